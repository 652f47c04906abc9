//! Accepting connections, and stopping without cutting one short.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::client_address::Peer;
use super::routes;
use super::unread::Drained;
use crate::app::App;
use crate::settings::Settings;

/// For the TLS handshake and for a request's headers. It also closes idle connections.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);
/// Every hook run is a new connection, and they come in bursts.
const BACKLOG: u32 = 4096;

pub struct Server {
    pub app: App,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Server {
    pub async fn bind(settings: Settings) -> anyhow::Result<Server> {
        // Each waiting call holds a connection, and the usual limit is 1,024 files.
        rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
        let files = settings.tls_cert.as_deref().zip(settings.tls_key.as_deref());
        let tls = files.map(|(cert, key)| acceptor(cert, key)).transpose()?;
        let listener =
            listen(&settings.listen).await.with_context(|| format!("cannot listen on `{}`", settings.listen))?;
        let mut reachable = listener.local_addr()?;
        if reachable.ip().is_unspecified() {
            reachable.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let app = App::open(settings, Some(url(reachable, tls.is_some()))).await?;
        Ok(Server { app, listener, tls })
    }

    /// Serves until the process is told to stop.
    pub async fn run(self) -> anyhow::Result<()> {
        let Server { app, listener, tls } = self;
        let router = routes::router(&app)?;
        tracing::debug!(?router, "routes");
        routes::start_tasks(&app);
        let mut stop = std::pin::pin!(stop_signal()?);
        let set_up = crate::accounts::links::first(&app)
            .await?
            .map(|link| format!("\nSet it up with this one-time link: {link}"));
        println!(
            "Byleave is listening on {}{}",
            url(listener.local_addr()?, tls.is_some()),
            set_up.unwrap_or_default()
        );

        let connections = GracefulShutdown::new();
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut stop => break,
            };
            let Ok((stream, peer)) = accepted.inspect_err(|cause| tracing::warn!(%cause, "cannot accept")) else {
                // Usually out of file descriptors, which only time gives back.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let (router, watcher, peer) = (router.clone(), connections.watcher(), Peer(peer.ip()));
            match tls.clone() {
                None => tokio::spawn(converse(stream, router, peer, watcher)),
                Some(tls) => tokio::spawn(async move {
                    if let Ok(Ok(stream)) = timeout(HEADER_TIMEOUT, tls.accept(stream)).await {
                        converse(stream, router, peer, watcher).await;
                    }
                }),
            };
        }

        drop(listener);
        app.stop();
        let finished = async {
            connections.shutdown().await;
            app.store.close().await;
        };
        if timeout(SHUTDOWN_GRACE, finished).await.is_err() {
            tracing::warn!("stopping with requests still open");
        }
        Ok(())
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    peer: Peer,
    watcher: Watcher,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer);
        router.call(request.map(Drained::new))
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    // A client that goes away is no fault of ours.
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}

async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().context("the name has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

fn url(address: SocketAddr, tls: bool) -> String {
    format!("{}://{address}", if tls { "https" } else { "http" })
}

fn acceptor(cert: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect);
    let chain = chain.with_context(|| format!("cannot read the certificate `{}`", cert.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read the key `{}`", key.display()))?;
    let provider = rustls::crypto::CryptoProvider::get_default().context("no cryptography is installed")?;
    let config = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key);
    Ok(Arc::new(config.context("the certificate and key cannot be used")?).into())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

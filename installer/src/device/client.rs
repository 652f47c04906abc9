//! HTTP to the server, telling its refusals from its absence.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use byleave_engine::wire::{Problem, SERVER_HEADER};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::config::Config;
use ureq::http::{Method, Request, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Proxy};

const MAX_RESPONSE_BYTES: u64 = 128 * 1024 * 1024;
/// Every hook zeroes these buffers, and pays a page fault for each 4 KB of them.
const BUFFER_BYTES: usize = 32 * 1024;

/// How to reach the server. Kept in the settings, since an agent can change a hook's environment.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    pub server: String,
    pub proxy: Option<String>,
    /// A PEM file to trust in place of the system's certificates.
    pub ca_file: Option<PathBuf>,
}

impl Connection {
    /// For enrolment: takes the proxy and certificates that the user's own shell would use for `server`.
    pub fn from_environment(server: &str) -> Result<Connection> {
        let server = server.trim().trim_end_matches('/').to_owned();
        let uri = checked(&server)?;
        let proxy = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(&uri) && is_https(&uri));
        let ca_file = ["SSL_CERT_FILE", "CURL_CA_BUNDLE"].into_iter().find_map(std::env::var_os);
        let ca_file = ca_file.filter(|_| is_https(&uri)).and_then(|path| std::path::absolute(path).ok());
        Ok(Connection { server, proxy: proxy.map(|proxy| proxy.uri().to_string()), ca_file })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Byleave itself said no.
    #[error("{}", problem.message)]
    Refused { status: u16, problem: Problem },
    /// No answer, a 5xx, or an answer that is not Byleave's.
    #[error("{0}")]
    Outage(String),
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    server: String,
    token: Option<String>,
    timeout: Duration,
}

impl Client {
    pub fn new(connection: &Connection, token: Option<&str>) -> Result<Client> {
        let uri = checked(&connection.server)?;
        let proxy = connection.proxy.as_deref().map(Proxy::new).transpose().context("the proxy's address is wrong")?;
        let config = Agent::config_builder()
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .input_buffer_size(BUFFER_BYTES)
            .output_buffer_size(BUFFER_BYTES)
            .user_agent(concat!("byleave/", env!("CARGO_PKG_VERSION")));
        let config = match is_https(&uri) {
            #[cfg(feature = "tls")]
            true => config.tls_config(super::tls::config(connection.ca_file.as_deref())?),
            _ => config,
        };
        Ok(Client {
            agent: Agent::with_parts(config.build(), DefaultConnector::new(), LiteralsFirst),
            server: connection.server.clone(),
            token: token.map(str::to_owned),
            timeout: Duration::from_secs(30),
        })
    }

    /// The same connections, with another limit on each whole request.
    pub fn within(&self, timeout: Duration) -> Client {
        Client { timeout, ..self.clone() }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        parsed(&self.download(path)?)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Failure> {
        let body = serde_json::to_vec(body).map_err(|error| Failure::Outage(error.to_string()))?;
        parsed(&self.send(Method::POST, path, &body)?)
    }

    pub fn delete(&self, path: &str) -> Result<(), Failure> {
        self.send(Method::DELETE, path, &[]).map(drop)
    }

    pub fn download(&self, path: &str) -> Result<Vec<u8>, Failure> {
        self.send(Method::GET, path, &[])
    }

    fn send(&self, method: Method, path: &str, body: &[u8]) -> Result<Vec<u8>, Failure> {
        let unreachable = |error: ureq::Error| Failure::Outage(format!("cannot reach {}: {error}", self.server));
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.server));
        request = request.header("content-type", "application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        // A server that refuses a large body closes the connection, which would read as an outage.
        if body.len() > 4 << 20 {
            request = request.header("expect", "100-continue");
        }
        let request = request.body(body).map_err(|error| unreachable(error.into()))?;
        let request = self.agent.configure_request(request).timeout_global(Some(self.timeout)).build();
        let mut response = self.agent.run(request).map_err(unreachable)?;
        let status = response.status();
        if !response.headers().contains_key(SERVER_HEADER) {
            return Err(Failure::Outage(format!(
                "something other than Byleave answered at {} ({status})",
                self.server
            )));
        }
        let body = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec();
        if status.is_server_error() {
            return Err(Failure::Outage(format!("{} answered {status}", self.server)));
        }
        if status.is_success() {
            return body.map_err(unreachable);
        }
        let problem = body.ok().and_then(|body| serde_json::from_slice(&body).ok());
        let bare = || Problem { error: "refused".into(), message: format!("the server answered {status}") };
        Err(Failure::Refused { status: status.as_u16(), problem: problem.unwrap_or_else(bare) })
    }
}

/// Byleave's own answer that cannot be read is a refusal: treating it as an outage could loosen a verdict.
fn parsed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|error| {
        let message = format!("the server's answer could not be read ({error}); run `byleave update`");
        Failure::Refused { status: 200, problem: Problem { error: "unreadable".into(), message } }
    })
}

fn checked(server: &str) -> Result<Uri> {
    let uri: Uri = server.parse().with_context(|| format!("`{server}` is not an address"))?;
    let loopback = uri.host() == Some("localhost") || literal_address(&uri).is_some_and(|ip| ip.is_loopback());
    ensure!(
        is_https(&uri) || (uri.scheme_str() == Some("http") && loopback),
        "`{server}` must start with https://; plain http is accepted only for this machine"
    );
    Ok(uri)
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn literal_address(uri: &Uri) -> Option<IpAddr> {
    uri.host()?.trim_matches(['[', ']']).parse().ok()
}

/// The default resolver starts a thread for its timeout, even when there is nothing to look up.
#[derive(Debug)]
struct LiteralsFirst;

impl Resolver for LiteralsFirst {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let Some((ip, port)) = literal_address(uri).zip(uri.port_u16()) else {
            return DefaultResolver::default().resolve(uri, config, timeout);
        };
        let mut addresses = self.empty();
        addresses.push(SocketAddr::new(ip, port));
        Ok(addresses)
    }
}

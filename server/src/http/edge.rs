//! The outermost layer: a request id, one log line, errors in their right form, and headers.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, STRICT_TRANSPORT_SECURITY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use byleave_engine::wire::SERVER_HEADER;
use tracing::Instrument;

use super::problem;
use crate::app::App;
use crate::keys::random;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

static NEXT_REQUEST: LazyLock<AtomicU64> = LazyLock::new(|| u64::from_be_bytes(random()).into());

pub async fn wrap(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = format!("{:016x}", NEXT_REQUEST.fetch_add(1, Ordering::Relaxed));
    // A clone of the address would keep the connection's whole read buffer for as long as a call waits.
    let (method, uri) = (request.method().clone(), request.uri().to_string().parse::<Uri>().unwrap_or_default());
    // Only the route's pattern is logged: a path or a query may hold a token.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("(none)", MatchedPath::as_str);

    let response = next.run(request).instrument(tracing::info_span!("request", id)).await;
    let mut response = problem::present(response, &method, &uri).await;

    let (status, ms) = (response.status(), started.elapsed().as_millis() as u64);
    if let Some(metrics) = &app.metrics {
        metrics.answered(route, status, started.elapsed());
    }
    if status < StatusCode::BAD_REQUEST {
        tracing::debug!(id, %method, route, status = status.as_u16(), ms, "answered");
    } else {
        tracing::info!(id, %method, route, status = status.as_u16(), ms, "refused");
    }

    let headers = response.headers_mut();
    headers.insert(SERVER_HEADER, HeaderValue::from_static(env!("CARGO_PKG_VERSION")));
    headers.insert("request-id", HeaderValue::try_from(id).expect("hex digits fit a header"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if !uri.path().starts_with("/api/") {
        headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
        // With `no-referrer`, browsers would send `Origin: null` on our own forms.
        headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
        if app.public_url.starts_with("https:") {
            headers.insert(STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
        }
    }
    response
}

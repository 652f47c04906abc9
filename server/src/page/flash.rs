//! A one-time message that survives the redirect after a form.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

/// Four bytes for each still fit in a cookie.
const MAX_CHARS: usize = 700;
/// Sent by `console.js` when it refreshes a page, which must not use up a message meant for another tab.
const LIVE_HEADER: &str = "byleave-live";

/// Redirects to `path`, where `message` is shown once.
pub fn done(path: &str, message: impl AsRef<str>) -> Response {
    let message: String = message.as_ref().chars().take(MAX_CHARS).collect();
    let cookie = format!("byleave_flash={}; Path=/; Max-Age=60; HttpOnly; SameSite=Lax", BASE64.encode(message));
    ([(header::SET_COOKIE, cookie)], Redirect::to(path)).into_response()
}

pub fn read(headers: &HeaderMap) -> Option<String> {
    if headers.contains_key(LIVE_HEADER) {
        return None;
    }
    let bytes = BASE64.decode(CookieJar::from_headers(headers).get("byleave_flash")?.value()).ok()?;
    String::from_utf8(bytes).ok().filter(|message| !message.is_empty())
}

/// Middleware that forgets the message once a page has had the chance to show it.
pub async fn clear_flash(request: Request, next: Next) -> Response {
    let had_one = read(request.headers()).is_some();
    let mut response = next.run(request).await;
    if had_one && response.status().is_success() {
        response
            .headers_mut()
            .append(header::SET_COOKIE, HeaderValue::from_static("byleave_flash=; Path=/; Max-Age=0"));
    }
    response
}

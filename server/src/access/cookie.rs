//! Cookies that scripts cannot read and, over HTTPS, other hosts cannot set.

use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, HeaderName};
use axum_extra::extract::CookieJar;

use crate::app::App;

pub const LOGIN: &str = "byleave_login";

pub type SetCookie = [(HeaderName, String); 1];

pub fn get(app: &App, headers: &HeaderMap, name: &str) -> Option<String> {
    Some(CookieJar::from_headers(headers).get(&format!("{}{name}", security(app).0))?.value().to_owned())
}

/// `SameSite=Lax`, so that a link in a mail arrives signed in. A lifetime of 0 removes the cookie.
pub fn set(app: &App, name: &str, value: &str, lifetime_ms: i64) -> SetCookie {
    let ((prefix, secure), seconds) = (security(app), lifetime_ms / 1000);
    [(SET_COOKIE, format!("{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))]
}

fn security(app: &App) -> (&'static str, &'static str) {
    if app.public_url.starts_with("https:") { ("__Host-", "; Secure") } else { ("", "") }
}

//! What every console page shares: the frame, headers, messages, times and static files.

mod assets;
mod code;
mod context;
mod flash;
mod time;

use askama::Template;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

pub use assets::{asset, routes};
pub use code::{excerpt, marked};
pub use context::Page;
pub use flash::done;
pub use time::{ago, duration, exact, timestamp};

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Renders a template as the response.
pub struct Html<T>(pub T);

impl<T: Template> IntoResponse for Html<T> {
    fn into_response(self) -> Response {
        match self.0.render() {
            Ok(html) => axum::response::Html(html).into_response(),
            Err(error) => {
                tracing::error!(%error, "a page could not be rendered");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}

#[derive(Template)]
#[template(path = "layout/error.html")]
struct ErrorPage {
    title: &'static str,
    message: String,
}

pub fn error(status: StatusCode, message: &str) -> Response {
    let title = match status {
        StatusCode::NOT_FOUND => "Nothing here",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::GONE => "No longer valid",
        StatusCode::TOO_MANY_REQUESTS => "Too many attempts",
        _ if status.is_server_error() => "Something went wrong",
        _ => "That did not work",
    };
    (status, Html(ErrorPage { title, message: sentence(message) })).into_response()
}

/// Errors are worded in lower case, to be joined with others. Alone on a page, one reads as a sentence.
pub fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain((!message.ends_with(['.', '?'])).then_some('.')).collect()
}

/// `1234567` as `1,234,567`.
pub fn number(count: impl std::fmt::Display) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Middleware that gives each response the browser's safety headers, unless its handler chose its own.
pub async fn finish(request: Request, next: Next) -> Response {
    let had_flash = flash::read(request.headers()).is_some();
    let mut response = next.run(request).await;
    let shown = response.status().is_success();
    let headers = response.headers_mut();
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Paths hold tokens. `no-referrer` would also blank the Origin header that the CSRF check reads.
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    if had_flash && shown {
        headers.append(header::SET_COOKIE, flash::CLEAR);
    }
    response
}

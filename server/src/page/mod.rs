//! What every console page shares: the frame, messages, times and static files.

mod assets;
mod code;
mod context;
mod flash;
mod time;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub use assets::{asset, routes};
pub use code::{excerpt, marked, prose};
pub use context::Page;
pub use flash::{clear_flash, done};
pub use time::{ago, duration, exact, timestamp};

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
        StatusCode::NOT_FOUND => "Page not found",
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

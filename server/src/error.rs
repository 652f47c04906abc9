//! The one error of requests. `http::problem` shows it as JSON or as a page.

use std::borrow::Cow;
use std::fmt::Display;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::page::Html;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub status: StatusCode,
    /// Stable, for programs.
    pub code: &'static str,
    /// Whole sentences, for people.
    pub message: Cow<'static, str>,
}

impl Error {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<Cow<'static, str>>) -> Error {
        Error { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub fn unauthorized(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn forbidden(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    /// Also the answer for what belongs to another organization.
    pub fn not_found() -> Error {
        Error::new(StatusCode::NOT_FOUND, "not_found", "There is nothing here.")
    }

    pub fn conflict(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(StatusCode::CONFLICT, "conflict", message)
    }

    /// Shows a form again with the mistake in it. Any other failure gets the error page.
    pub fn in_form<T: Template>(self, form: impl FnOnce(Option<String>) -> T) -> Result<Response> {
        if !matches!(self.status, StatusCode::BAD_REQUEST | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS) {
            return Err(self);
        }
        Ok((self.status, Html(form(Some(self.message.into())))).into_response())
    }

    /// A fault of ours. The cause is logged, and never shown.
    pub fn internal(cause: impl Display) -> Error {
        tracing::error!(%cause, "internal error");
        Error::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal",
            "Something went wrong. The server's log has the cause.",
        )
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Error {
        if cause.as_database_error().is_some_and(|cause| cause.is_unique_violation()) {
            return Error::conflict("That already exists.");
        }
        // The pool closes only when the server stops.
        if !matches!(cause, sqlx::Error::PoolClosed) {
            tracing::error!(%cause, "the database failed");
        }
        Error::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "The database is not available. Try again shortly.")
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Error {
        Error::internal(cause)
    }
}

impl From<askama::Error> for Error {
    fn from(cause: askama::Error) -> Error {
        Error::internal(cause)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

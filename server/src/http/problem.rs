//! Gives every failure, the framework's own included, one form: JSON in the API and a page elsewhere.

use axum::Json;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use byleave_engine::wire::{Problem, paths};
use serde_json::json;

use crate::error::Error;
use crate::page;

pub async fn present(mut response: Response, method: &Method, uri: &Uri) -> Response {
    let ours = response.extensions_mut().remove::<Error>();
    if ours.is_none() && !is_bare_failure(&response) {
        return response;
    }
    let (original, body) = response.into_parts();
    let error = match ours {
        Some(error) => error,
        None => {
            let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
            rejection(original.status, &String::from_utf8_lossy(&text))
        }
    };
    let mut response = render(error, method, uri);
    for name in [ALLOW, RETRY_AFTER] {
        if let Some(value) = original.headers.get(&name) {
            response.headers_mut().insert(name, value.clone());
        }
    }
    response
}

/// A failure that a handler gave as a page or as JSON already has its form.
fn is_bare_failure(response: &Response) -> bool {
    response.status() >= StatusCode::BAD_REQUEST
        && response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"))
}

fn rejection(status: StatusCode, text: &str) -> Error {
    match status {
        StatusCode::NOT_FOUND => Error::not_found(),
        StatusCode::FORBIDDEN => Error::forbidden("This request came from another site, and was ignored."),
        StatusCode::METHOD_NOT_ALLOWED => {
            Error::new(status, "method_not_allowed", "This address takes another method.")
        }
        StatusCode::PAYLOAD_TOO_LARGE => {
            Error::new(status, "too_large", "The request is larger than this route takes.")
        }
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Error::new(status, "unsupported_media_type", text.to_owned()),
        _ if status.is_server_error() => Error::internal(text),
        _ => Error::invalid(text.to_owned()),
    }
}

fn render(Error { status, code, message }: Error, method: &Method, uri: &Uri) -> Response {
    let path = uri.path();
    if path.starts_with("/api/") {
        let mut body = json!(Problem { error: code.into(), message: message.to_string() });
        if path.starts_with("/api/v1/hooks") {
            // Its callers take anything but `deny` as leave to go on.
            body["decision"] = "deny".into();
            body["reason"] = format!("Byleave refused this call. {message}").into();
        }
        let mut response = (status, Json(body)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    } else if path.starts_with(paths::DOWNLOADS) {
        // The install scripts print this as it is.
        (status, format!("{message}\n")).into_response()
    } else if status == StatusCode::UNAUTHORIZED {
        let back = uri.path_and_query().map(|back| back.as_str()).filter(|back| method == Method::GET && *back != "/");
        let query = back.and_then(|back| serde_urlencoded::to_string([("next", back)]).ok());
        Redirect::to(&query.map_or("/sign-in".into(), |query| format!("/sign-in?{query}"))).into_response()
    } else {
        page::error(status, &message)
    }
}

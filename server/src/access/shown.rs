//! Keeps a form in the organization whose page showed it.
//!
//! A login has one current organization, which another tab may switch. So every form that posts gets a hidden field
//! naming its page's organization, and [`Actor`](super::Actor) acts in that one.

use std::sync::{Arc, Mutex, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::Error;
use crate::input;

const FIELD: &str = "shown_org";
/// The largest form is a policy's text. Each route still applies its own limit.
const MAX_FORM_BYTES: usize = crate::policy::MAX_BODY_BYTES;

/// At first the organization that the posted form named, if any; then the one that the request acts in.
#[derive(Clone, Default)]
pub struct ShownOrg(Arc<Mutex<Option<String>>>);

impl ShownOrg {
    pub fn get(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, org: &str) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(org.into());
    }
}

pub async fn keep_forms_in_their_org(request: Request, next: Next) -> Result<Response, Error> {
    let (mut parts, mut body) = request.into_parts();
    let shown = ShownOrg::default();
    let is_upload = has_type(&parts.headers, "multipart/form-data");
    if is_upload || has_type(&parts.headers, "application/x-www-form-urlencoded") {
        let mut whole = Request::new(body);
        DefaultBodyLimit::max(MAX_FORM_BYTES).apply(&mut whole);
        let form = Bytes::from_request(whole, &()).await;
        let form = match form {
            Ok(form) => form,
            Err(rejection) => return Ok(rejection.into_response()),
        };
        let (org, rest) = match is_upload {
            true => (input::form_part(&parts.headers, form.clone(), FIELD).await, form),
            false => take_field(&form),
        };
        org.inspect(|org| shown.set(&String::from_utf8_lossy(org)));
        body = rest.into();
    }
    parts.extensions.insert(shown.clone());

    let response = next.run(Request::from_parts(parts, body)).await;
    let Some(org) = shown.get().filter(|_| has_type(response.headers(), "text/html")) else { return Ok(response) };
    let (mut parts, body) = response.into_parts();
    let html = axum::body::to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
    parts.headers.remove(CONTENT_LENGTH);
    Ok(Response::from_parts(parts, Body::from(with_field(&String::from_utf8_lossy(&html), &org))))
}

/// Our field's value, and the form without it, since handlers refuse fields that they do not know.
fn take_field(form: &Bytes) -> (Option<Bytes>, Bytes) {
    let (ours, others): (Vec<_>, Vec<_>) =
        form.split(|byte| *byte == b'&').partition(|pair| pair.starts_with(format!("{FIELD}=").as_bytes()));
    (ours.first().map(|pair| form.slice_ref(&pair[FIELD.len() + 1..])), others.join(&b'&').into())
}

fn has_type(headers: &HeaderMap, kind: &str) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(kind.as_bytes()))
}

/// Templates escape `<` and `>` in what people wrote, so those found here belong to tags.
fn with_field(html: &str, org: &str) -> String {
    // `org` may come straight from the request.
    let org: String = org.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect();
    let mut marked = String::with_capacity(html.len());
    for piece in html.split_inclusive('>') {
        marked += piece;
        if piece.contains("<form ") && piece.contains(r#"method="post""#) {
            marked += &format!(r#"<input type="hidden" name="{FIELD}" value="{org}">"#);
        }
    }
    marked
}

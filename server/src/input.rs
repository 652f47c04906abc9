//! Names, addresses and files, as people type and upload them.

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;

use crate::error::{Error, Result};

const MAX_NAME_CHARS: usize = 100;
const MAX_REASON_CHARS: usize = 300;

/// `what` starts a sentence, such as "The team's name".
pub fn name(what: &str, text: &str) -> Result<String> {
    line(what, text, MAX_NAME_CHARS)
}

pub fn optional_name(what: &str, text: &str) -> Result<String> {
    if text.trim().is_empty() { Ok(String::new()) } else { name(what, text) }
}

pub fn reason(text: &str) -> Result<String> {
    line("The reason", text, MAX_REASON_CHARS)
}

/// One field of a `multipart/form-data` body.
pub async fn form_part(headers: &HeaderMap, body: Bytes, name: &str) -> Option<Bytes> {
    let boundary = multer::parse_boundary(headers.get(CONTENT_TYPE)?.to_str().ok()?).ok()?;
    let mut form = multer::Multipart::new(Body::from(body).into_data_stream(), boundary);
    loop {
        let field = form.next_field().await.ok()??;
        if field.name() == Some(name) {
            return field.bytes().await.ok();
        }
    }
}

fn line(what: &str, text: &str, limit: usize) -> Result<String> {
    let line = text.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() {
        Err(Error::invalid(format!("{what} is missing.")))
    } else if line.chars().count() > limit {
        Err(Error::invalid(format!("{what} is longer than {limit} characters.")))
    } else {
        Ok(byleave_engine::visible::line(&line).into_owned())
    }
}

/// In lower case.
pub fn email(text: &str) -> Result<String> {
    let address = text.trim().to_lowercase();
    let plain = address.len() <= 254 && byleave_engine::visible::line(&address) == address && !address.contains('"');
    if plain && address.parse::<lettre::Address>().is_ok() {
        Ok(address)
    } else {
        Err(Error::invalid(format!("`{}` is not a mail address.", crate::page::excerpt(text))))
    }
}

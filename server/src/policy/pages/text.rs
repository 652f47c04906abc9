//! The policy as TOML, with errors by line.

use askama::Template;
use axum::Form;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use byleave_engine::policy::PolicyError;
use serde::Deserialize;

use crate::error::Result;
use crate::page::{Html, Page};
use crate::policy::check;
use crate::policy::diff::{self, Line, normalized};
use crate::policy::workspace::Workspace;
use crate::store::policy::Document;

#[derive(Template)]
#[template(path = "policy/text.html")]
pub struct Text {
    page: Page,
    space: Workspace,
    document: Document,
    errors: Vec<PolicyError>,
    /// What saving would change in a draft that another tab has saved meanwhile.
    clash: Vec<Line>,
}

pub async fn show(page: Page, space: Workspace) -> Result<Html<Text>> {
    let document = Document { version: space.shown().version, text: normalized(&space.shown().text) };
    let errors = check(&document.text).await?.err().unwrap_or_default();
    Ok(Html(Text { page, space, document, errors, clash: Vec::new() }))
}

#[derive(Deserialize)]
pub struct Saving {
    text: String,
    base: i64,
    /// The fingerprint of the draft that the form was made from.
    seen: String,
    review: Option<String>,
}

/// A text with errors is saved too, so that nothing typed is lost.
pub async fn save(page: Page, space: Workspace, Form(saving): Form<Saving>) -> Result<Response> {
    let document = Document { version: saving.base, text: normalized(&saving.text) };
    if let Some(other) =
        space.draft.as_ref().filter(|other| space.draft_fingerprint() != saving.seen && other.text != document.text)
    {
        let clash = diff::lines(&other.text, &document.text);
        return Ok(
            (StatusCode::CONFLICT, Html(Text { page, space, document, errors: Vec::new(), clash })).into_response()
        );
    }
    let to_review = saving.review.is_some() && check(&document.text).await?.is_ok();
    space.save(document).await?;
    Ok(Redirect::to(if to_review { "/policy/review" } else { "/policy/text" }).into_response())
}

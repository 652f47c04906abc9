//! The last look at a draft: its diff, its replay, any conflict, and publishing it.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use byleave_engine::policy::PolicyError;
use serde::Deserialize;

use crate::access::Permission;
use crate::app::App;
use crate::error::{Error, Result};
use crate::page::{self, Html, Page};
use crate::policy::diff::{self, Line};
use crate::policy::replay::{self, Progress, Replay};
use crate::policy::workspace::Workspace;
use crate::policy::{aside, check};
use crate::store::policy::Document;

#[derive(Template)]
#[template(path = "policy/review.html")]
pub struct Review {
    page: Page,
    space: Workspace,
    mine: Vec<Line>,
    /// What others have published since the draft was begun.
    theirs: Vec<Line>,
    errors: Vec<PolicyError>,
    replay: Option<Replay>,
}

impl Review {
    fn days(&self) -> u16 {
        self.replay.as_ref().map_or(7, |replay| replay.days)
    }
}

pub async fn show(page: Page, space: Workspace) -> Result<Html<Review>> {
    space.actor.require(Permission::EditPolicy)?;
    let draft = space.shown();
    let base = space.actor.tenant.policy(draft.version).await?;
    let compared = replay::comparison(space.live.version, &draft.text);
    Ok(Html(Review {
        mine: diff::lines(&base.text, &draft.text),
        theirs: diff::lines(&base.text, &space.live.text),
        errors: check(&draft.text).await?.err().unwrap_or_default(),
        replay: replay::latest(&space.actor).await?.filter(|(_, of)| *of == compared).map(|(replay, _)| replay),
        page,
        space,
    }))
}

#[derive(Deserialize)]
pub struct Publishing {
    note: String,
    seen: String,
}

pub async fn publish(space: Workspace, Form(publishing): Form<Publishing>) -> Result<Response> {
    let draft = space.draft.as_ref().filter(|_| space.draft_fingerprint() == publishing.seen);
    let draft = draft.ok_or_else(|| Error::conflict("Your draft changed after you reviewed it. Review it again."))?;
    let (tenant, author) = (&space.actor.tenant, &space.actor.member.email);
    match crate::policy::publish(tenant, author, &draft.text, &publishing.note, Some(draft.version)).await {
        Err(error) if error.status == StatusCode::CONFLICT => Ok(Redirect::to("/policy/review").into_response()),
        published => {
            let version = published?;
            space.discard().await?;
            Ok(page::done(
                "/policy/versions",
                format!("Version {version} is published, and decides from the next call."),
            ))
        }
    }
}

#[derive(Deserialize)]
pub struct Window {
    days: u16,
}

pub async fn replay(State(app): State<App>, space: Workspace, Form(window): Form<Window>) -> Result<Redirect> {
    replay::start(&app, &space.actor, &space.shown().text, window.days).await?;
    Ok(Redirect::to("/policy/review"))
}

pub async fn merge(space: Workspace) -> Result<Response> {
    let (draft, live) = (space.shown().clone(), space.live.text.clone());
    let base = space.actor.tenant.policy(draft.version).await?;
    let text = aside(move || diff::merge(&base.text, &live, &draft.text)).await?;
    let is_valid = check(&text).await?.is_ok();
    space.save(Document { version: space.live.version, text }).await?;
    Ok(if is_valid {
        page::done("/policy/review", "Your draft now includes the published changes.")
    } else {
        page::done("/policy/text", "Your draft now holds both sets of changes. They overlap, so choose what to keep.")
    })
}

pub async fn discard(space: Workspace) -> Result<Response> {
    space.discard().await?;
    Ok(page::done("/policy", "Your draft is discarded."))
}

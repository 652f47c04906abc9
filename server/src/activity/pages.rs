//! The Activity page, one event, and the timeline of one agent run.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use byleave_engine::{Agent, Decision, Span};
use serde::Deserialize;

use super::search::{Search, USUAL_DAYS};
use super::wrong_block::{self, Complaint};
use super::{export, find};
use crate::access::{Can, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::events::{Event, Filter, Kind};
use crate::list::{Cursor, List};
use crate::page::{self, Html, Page};
use crate::policy::Explanation;
use crate::store::wrong_blocks::WrongBlock;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/activity", get(list))
        .route("/activity/export", get(export::export))
        .route("/activity/run", get(run))
        .route("/activity/{seq}", get(one))
        .route("/activity/{seq}/report", post(report))
        .route("/activity/{seq}/dismiss", post(dismiss))
}

#[derive(Template)]
#[template(path = "activity/list.html")]
struct Activity {
    page: Page,
    search: Search,
    events: List<Event>,
    sees_all: bool,
    is_filtered: bool,
    is_live: bool,
}

async fn list(
    page: Page,
    actor: Can<can::Read>,
    Query(mut search): Query<Search>,
    Query(mut cursor): Query<Cursor>,
) -> Result<Html<Activity>> {
    let is_filtered = !Search { days: None, ..search.clone() }.query().is_empty();
    search.days.get_or_insert(if search.since.is_some() { 0 } else { USUAL_DAYS });
    cursor.limit.get_or_insert(50);
    let filter = Filter { before: Some(cursor.before()?), ..search.filter(&actor).await? };
    let events =
        cursor.list(actor.tenant.events(&filter, cursor.rows() as usize).await?, |event| event.seq.to_string());
    // A text search reads its whole window, which is too much to repeat every few seconds.
    let is_live = cursor.cursor.is_none() && filter.text.is_none();
    Ok(Html(Activity { page, search, events, sees_all: actor.can(Permission::Audit), is_filtered, is_live }))
}

#[derive(Template)]
#[template(path = "activity/run.html")]
struct Run {
    page: Page,
    search: Search,
    events: List<Event>,
}

async fn run(
    page: Page,
    actor: Can<can::Read>,
    Query(search): Query<Search>,
    Query(cursor): Query<Cursor>,
) -> Result<Html<Run>> {
    let after = cursor.cursor.as_ref().map(|_| cursor.before()).transpose()?;
    let filter = Filter { after, oldest_first: true, ..search.filter(&actor).await? };
    let events = actor.tenant.events(&filter, cursor.rows() as usize).await?;
    if filter.run.is_none() || events.is_empty() {
        return Err(Error::not_found());
    }
    Ok(Html(Run { page, search, events: cursor.list(events, |event| event.seq.to_string()) }))
}

#[derive(Template)]
#[template(path = "activity/event.html")]
struct OneEvent {
    page: Page,
    event: Event,
    reported: Option<WrongBlock>,
    can_report: bool,
    can_edit: bool,
    can_erase: bool,
}

impl OneEvent {
    /// The part that a rule matched, unless that is the whole call.
    fn mark(&self) -> Option<Span> {
        let record =
            self.event.record.as_ref().filter(|record| record.rule.is_some() && record.risky_text() != record.text)?;
        Some(record.parts.first()?.span)
    }

    fn was_stopped(&self) -> bool {
        self.event.record.as_ref().is_some_and(|record| record.shadow.unwrap_or(record.decision).stops())
    }
}

/// A link from a mail names the organization, because each has an event of every number.
#[derive(Deserialize)]
struct Whose {
    org: Option<String>,
}

async fn one(page: Page, actor: Can<can::Read>, Path(seq): Path<i64>, Query(whose): Query<Whose>) -> Result<Response> {
    if let Some(org) = whose.org.filter(|org| **org != **actor.tenant.org()) {
        actor.switch(&org).await?;
        return Ok(Redirect::to(&format!("/activity/{seq}")).into_response());
    }
    let event = find(&actor, seq).await?;
    let (can_report, can_edit) = (wrong_block::can_report(&actor, &event), actor.can(Permission::EditPolicy));
    let can_erase =
        actor.can(Permission::Own) && !event.erased && event.action.as_deref() != Some(crate::audit::ERASURE);
    Ok(Html(OneEvent { page, can_erase, reported: actor.tenant.wrong_block(seq).await?, event, can_report, can_edit })
        .into_response())
}

async fn report(
    State(app): State<App>,
    actor: Can<can::Read>,
    Path(seq): Path<i64>,
    Form(complaint): Form<Complaint>,
) -> Result<Response> {
    wrong_block::report(&app, &actor, seq, complaint).await?;
    Ok(page::done(&format!("/activity/{seq}"), "Thank you. The admins will see your report."))
}

async fn dismiss(actor: Can<can::EditPolicy>, Path(seq): Path<i64>) -> Result<Response> {
    wrong_block::dismiss(&actor, seq).await?;
    Ok(page::done(&format!("/activity/{seq}"), "The report is closed."))
}

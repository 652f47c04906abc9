//! Approvals in the browser: the console's list and page, the mailed page, and the status page.

use askama::Template;
use axum::extract::rejection::FormRejection;
use axum::extract::{FromRequestParts, Path, Query, State as Shared};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use serde::Deserialize;

use super::answer::{Answer, Details, MAX_NOTE_CHARS, Person, Proof, answer, log_stranger};
use super::panel::Panel;
use super::{Approval, State, limited_to, link, members, visible_to};
use crate::access::{Actor, Can, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::events::{Event, Filter, Kind};
use crate::list::{Cursor, List};
use crate::page::{Html, Page};

const LISTED: u32 = 30;
const EARLIER_CALLS: usize = 8;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/approvals", get(list))
        .route("/approvals/{id}", get(show).post(answer_signed_in))
        .route("/a/{token}", get(show_mailed).post(answer_mailed))
        .route("/approvals/{id}/status", get(status).post(refuse_at_status))
}

#[derive(Template)]
#[template(path = "approvals/list.html")]
struct ListPage {
    page: Page,
    history: bool,
    approvals: List<Approval>,
    mail_is_off: bool,
    mail_failure: Option<String>,
}

#[derive(Deserialize)]
struct Tab {
    #[serde(default)]
    history: bool,
    cursor: Option<String>,
}

async fn list(
    Shared(app): Shared<App>,
    page: Page,
    actor: Can<can::Read>,
    Query(tab): Query<Tab>,
) -> Result<Html<ListPage>> {
    let states: Vec<_> = State::ALL.into_iter().filter(|state| (*state != State::Pending) == tab.history).collect();
    let cursor = Cursor { cursor: tab.cursor, limit: Some(LISTED) };
    let found = actor.tenant.approvals(&states, limited_to(&actor), cursor.cursor.as_deref(), cursor.rows()).await?;
    let mail_failure = if actor.can(Permission::Manage) { crate::mail::failure(&actor.tenant).await? } else { None };
    let approvals = cursor.list(found, |approval| approval.id.clone());
    Ok(Html(ListPage { page, history: tab.history, approvals, mail_is_off: app.smtp.is_none(), mail_failure }))
}

/// One approval, as one person sees it.
struct Case {
    approval: Approval,
    /// Where the forms post to.
    path: String,
    barred: Option<&'static str>,
    /// Signing in would lift the bar.
    should_sign_in: bool,
    may_refuse: bool,
    has_voted: bool,
    voters: Vec<String>,
    asked: Vec<String>,
    too_few_approvers: bool,
    frozen_by: Option<String>,
    may_unfreeze: bool,
    earlier_calls: Vec<Event>,
}

impl Case {
    async fn new(app: &App, person: &Person, approval: Approval, path: String) -> Result<Case> {
        let members = members(app, &person.tenant).await?;
        let panel = Panel::of(&approval, &members);
        let votes = person.tenant.votes(&approval.id).await?;
        let frozen_by = approval.run_frozen_by(&person.tenant).await?;
        let earlier = Filter {
            kind: Some(Kind::Call),
            device: Some(approval.origin.device.clone()),
            run: Some(approval.record.run.clone()),
            before: Some(approval.after_event + 1),
            ..Filter::default()
        };
        Ok(Case {
            path,
            barred: person.barred(&approval, &panel),
            should_sign_in: person.proof == Proof::Link && approval.terms.sign_in && panel.includes(&person.member),
            may_refuse: person.may_refuse(&approval, &panel),
            has_voted: votes.iter().any(|vote| vote.member == person.member.id),
            voters: votes.into_iter().map(|vote| vote.email).collect(),
            asked: panel.asked.iter().map(|member| member.email.clone()).collect(),
            too_few_approvers: panel.may_approve.len() < approval.terms.quorum as usize,
            may_unfreeze: frozen_by.as_deref().is_some_and(|by| person.may_unfreeze(by)),
            frozen_by,
            earlier_calls: person.tenant.events(&earlier, EARLIER_CALLS).await?,
            approval,
        })
    }
}

#[derive(Template)]
#[template(path = "approvals/show.html")]
struct CasePage {
    page: Page,
    case: Case,
}

#[derive(Template)]
#[template(path = "approvals/mailed.html")]
struct MailedPage {
    case: Case,
    email: String,
}

async fn show(
    Shared(app): Shared<App>,
    actor: Can<can::Read>,
    Path(id): Path<String>,
    mut request: Parts,
) -> Result<Html<CasePage>> {
    let (actor, approval) = visible_to(&app, &actor, &id).await?;
    let case = Case::new(&app, &Person::from(&actor), approval, format!("/approvals/{id}")).await?;
    // Only now, as finding the approval may have switched the organization.
    Ok(Html(CasePage { page: Page::from_request_parts(&mut request, &app).await?, case }))
}

/// Changes nothing and sets no cookie: mail scanners open links too.
async fn show_mailed(Shared(app): Shared<App>, Path(token): Path<String>) -> Result<Html<MailedPage>> {
    let (person, approval) = link::open(&app, &token).await?;
    let case = Case::new(&app, &person, approval, format!("/a/{token}")).await?;
    if !case.may_refuse {
        return Err(Error::forbidden("You are no longer an approver of this call."));
    }
    Ok(Html(MailedPage { case, email: person.member.email }))
}

#[derive(Deserialize)]
struct Posted {
    answer: Answer,
    #[serde(default)]
    note: String,
    #[serde(default)]
    minutes: u32,
    #[serde(default)]
    freeze_run: bool,
}

impl Posted {
    /// Whoever comes second lands on the same page, which says who decided.
    async fn give(self, app: &App, person: &Person, approval: &Approval, back: &str) -> Result<Redirect> {
        let details = Details { note: self.note, minutes: self.minutes, freeze_run: self.freeze_run };
        match answer(app, person, approval, self.answer, details).await {
            Err(error) if error.status != StatusCode::CONFLICT => Err(error),
            _ => Ok(Redirect::to(back)),
        }
    }
}

async fn answer_signed_in(
    Shared(app): Shared<App>,
    actor: Option<Actor>,
    Path(id): Path<String>,
    posted: Result<Form<Posted>, FormRejection>,
) -> Result<Response> {
    let Some(actor) = actor else {
        log_stranger(&app, &id, "a visitor", "It came to the console with no login.").await;
        return Err(Error::unauthorized("Sign in first."));
    };
    let (actor, approval) = visible_to(&app, &actor, &id).await?;
    Ok(match posted {
        Ok(Form(posted)) => {
            posted.give(&app, &Person::from(&actor), &approval, &format!("/approvals/{id}")).await.into_response()
        }
        Err(unreadable) => unreadable.into_response(),
    })
}

async fn answer_mailed(
    Shared(app): Shared<App>,
    Path(token): Path<String>,
    Form(posted): Form<Posted>,
) -> Result<Redirect> {
    let (person, approval) = link::open(&app, &token).await?;
    posted.give(&app, &person, &approval, &format!("/a/{token}")).await
}

/// Agents are given this page, so it has the state alone: no call, no name and no form.
#[derive(Template)]
#[template(path = "approvals/status.html")]
struct StatusPage {
    id: String,
    state: State,
}

async fn status(Shared(app): Shared<App>, actor: Option<Actor>, Path(id): Path<String>) -> Result<Response> {
    if let Some(actor) = actor
        && visible_to(&app, &actor, &id).await.is_ok()
    {
        return Ok(Redirect::to(&format!("/approvals/{id}")).into_response());
    }
    let approval = app.store.approval_tenant(&id).await?.approval(&id).await?.ok_or_else(Error::not_found)?;
    Ok(Html(StatusPage { id, state: approval.state }).into_response())
}

async fn refuse_at_status(Shared(app): Shared<App>, Path(id): Path<String>) -> Error {
    log_stranger(&app, &id, "a visitor", "It was posted to the status page, which the agent was given.").await;
    Error::forbidden("This page only shows an approval's state. A person answers in the console or from their mail.")
}

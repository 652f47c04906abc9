//! Approvals in the API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request, State as Shared};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::answer::{Answer, Details, Person, answer, log_stranger};
use super::{Approval, State, status_url, visible_to};
use crate::access::{Actor, Can, Device, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::list::{Cursor, List};

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(approve))
        .routes(routes!(deny))
        .routes(routes!(revoke))
        .routes(routes!(unfreeze))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Approval)]
struct Item {
    id: String,
    state: State,
    member: String,
    email: String,
    device: String,
    device_name: String,
    agent: &'static str,
    run: String,
    tool: String,
    cwd: String,
    /// The masked command, or what another tool was given.
    command: String,
    /// What it does, in plain words.
    headline: String,
    rule: Option<String>,
    reason: String,
    /// How many different people must say yes.
    quorum: u32,
    sign_in_required: bool,
    agent_is_waiting: bool,
    status_url: String,
    created_at: i64,
    /// While pending, when it lapses. Once answered, when the answer ends.
    expires_at: i64,
    decided_at: Option<i64>,
    decided_by: Option<String>,
    note: String,
    /// The yes covers every repeat until `expires_at`.
    standing: bool,
    used_at: Option<i64>,
}

fn item(app: &App, approval: Approval) -> Item {
    Item {
        status_url: status_url(app, &approval.id),
        headline: approval.record.headline(),
        sign_in_required: approval.terms.sign_in,
        agent_is_waiting: approval.agent_is_waiting(),
        id: approval.id,
        state: approval.state,
        member: approval.origin.member,
        email: approval.origin.email,
        device: approval.origin.device,
        device_name: approval.origin.device_name,
        agent: approval.record.agent.name(),
        run: approval.record.run,
        tool: approval.record.tool,
        cwd: approval.record.cwd,
        command: approval.record.text,
        rule: approval.record.rule,
        reason: approval.record.reason,
        quorum: approval.terms.quorum,
        created_at: approval.created_at,
        expires_at: approval.expires_at,
        decided_at: approval.decided_at,
        decided_by: approval.decided_by,
        note: approval.note,
        standing: approval.standing,
        used_at: approval.used_at,
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    #[param(inline)]
    state: Option<State>,
}

/// Lists approvals, newest first. Without the `audit` permission, only one's own and those that one was asked for.
#[utoipa::path(get, path = "/approvals", params(Wanted, Cursor), responses((status = 200, body = List<Item>)))]
async fn list(
    Shared(app): Shared<App>,
    actor: Can<can::Read>,
    Query(wanted): Query<Wanted>,
    Query(cursor): Query<Cursor>,
) -> Result<Json<List<Item>>> {
    let states = wanted.state.as_ref().map_or(&State::ALL[..], std::slice::from_ref);
    let found =
        actor.tenant.approvals(states, super::limited_to(&actor), cursor.cursor.as_deref(), cursor.rows()).await?;
    let items = found.into_iter().map(|approval| item(&app, approval)).collect();
    Ok(Json(cursor.list(items, |item| item.id.clone())))
}

/// Shows one approval.
#[utoipa::path(get, path = "/approvals/{id}", params(("id" = String, Path)), responses((status = 200, body = Item)))]
async fn show(Shared(app): Shared<App>, actor: Can<can::Read>, Path(id): Path<String>) -> Result<Json<Item>> {
    Ok(Json(item(&app, visible_to(&app, &actor, &id).await?.1)))
}

/// A member's answer. Whoever else sends one is logged, as it may be an agent trying to approve its own call.
struct Answering {
    app: App,
    person: Person,
    approval: Approval,
    details: Details,
}

impl FromRequest<App> for Answering {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Answering> {
        let (mut head, body) = request.into_parts();
        let Path(id) = Path::<String>::from_request_parts(&mut head, app).await.map_err(|_| Error::not_found())?;
        let actor = match Actor::from_request_parts(&mut head, app).await {
            Err(error) if error.status == StatusCode::UNAUTHORIZED => {
                match Device::from_request_parts(&mut head, app).await {
                    Ok(device) if device.tenant.approval(&id).await?.is_some() => {
                        let why = format!("It came with the token of the device {}.", device.name);
                        log_stranger(app, &id, &device.caller.member, &why).await;
                    }
                    _ => log_stranger(app, &id, "a visitor", "It came to the API with no member's token.").await,
                }
                return Err(error);
            }
            actor => actor?,
        };
        actor.require(Permission::Approve)?;
        let approval = visible_to(app, &actor, &id).await?.1;
        let body = Bytes::from_request(Request::from_parts(head, body), app).await;
        let body = body.map_err(|refused| Error::new(refused.status(), "invalid", refused.body_text()))?;
        let details = if body.trim_ascii().is_empty() { Ok(None) } else { serde_json::from_slice(&body) };
        let details = details.map_err(|error| Error::invalid(format!("The body is not valid: {error}.")))?;
        Ok(Answering { app: app.clone(), person: Person::from(&actor), approval, details: details.unwrap_or_default() })
    }
}

impl Answering {
    async fn with(self, given: Answer) -> Result<Json<Item>> {
        Ok(Json(item(&self.app, answer(&self.app, &self.person, &self.approval, given, self.details).await?)))
    }
}

/// Says yes. Refused for the token's member's own call, and where the rule demands sign-in or a quorum.
#[utoipa::path(post, path = "/approvals/{id}/approve", params(("id" = String, Path)), request_body = Option<Details>,
    responses((status = 200, body = Item)))]
async fn approve(answering: Answering) -> Result<Json<Item>> {
    answering.with(Answer::Approve).await
}

/// Says no.
#[utoipa::path(post, path = "/approvals/{id}/deny", params(("id" = String, Path)), request_body = Option<Details>,
    responses((status = 200, body = Item)))]
async fn deny(answering: Answering) -> Result<Json<Item>> {
    answering.with(Answer::Deny).await
}

/// Turns a yes that a call could still use into a no.
#[utoipa::path(post, path = "/approvals/{id}/revoke", params(("id" = String, Path)), request_body = Option<Details>,
    responses((status = 200, body = Item)))]
async fn revoke(answering: Answering) -> Result<Json<Item>> {
    answering.with(Answer::Revoke).await
}

/// Unfreezes the agent run that made this call.
#[utoipa::path(post, path = "/approvals/{id}/unfreeze", params(("id" = String, Path)), responses((status = 200, body = Item)))]
async fn unfreeze(answering: Answering) -> Result<Json<Item>> {
    answering.with(Answer::Unfreeze).await
}

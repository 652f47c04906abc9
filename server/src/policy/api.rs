//! The policy's API. It keeps no draft: a change is published at once, and a draft is a text in the request.

use axum::Json;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::header::{CONTENT_TYPE, ETAG, IF_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::edit::{Edit, RuleKeys};
use super::replay::{self, Replay};
use super::trial::{Question, Trial};
use super::{Explanation, MAX_BODY_BYTES, catalog, diff, publish, shadow, suggestion};
use crate::access::{Can, can};
use crate::activity;
use crate::app::App;
use crate::error::{Error, Result};
use crate::list::{Cursor, List};
use crate::store::policy::Version;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(read, replace, change))
        .routes(routes!(check))
        .routes(routes!(guards))
        .routes(routes!(versions))
        .routes(routes!(version))
        .routes(routes!(restore))
        .routes(routes!(try_call))
        .routes(routes!(start_replay, last_replay))
        .routes(routes!(shadow_report))
        .routes(routes!(suggest))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Note {
    /// Why, for the list of versions.
    note: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Published {
    /// The version now in force, which is the old one if nothing changed.
    version: i64,
}

/// The version that `If-Match` says the change was made to.
fn base(headers: &HeaderMap) -> Result<Option<i64>> {
    let Some(tag) = headers.get(IF_MATCH).filter(|tag| *tag != "*") else { return Ok(None) };
    let version = tag.to_str().ok().and_then(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok());
    version.map(Some).ok_or_else(|| Error::invalid("`If-Match` must be the policy's ETag."))
}

/// Read the policy in force
///
/// The ETag is its version.
#[utoipa::path(get, path = "/policy", responses((status = 200, body = String, content_type = "application/toml")))]
async fn read(actor: Can<can::Read>) -> Result<impl IntoResponse> {
    let live = actor.tenant.live_policy().await?;
    Ok(([(CONTENT_TYPE, "application/toml; charset=utf-8".into()), (ETAG, format!("\"{}\"", live.version))], live.text))
}

/// Publish a policy
///
/// One with errors is refused with their lines. With `If-Match`, so is one that would replace another version.
#[utoipa::path(
    put, path = "/policy", params(Note, ("If-Match" = Option<String>, Header)),
    request_body(content = String, content_type = "application/toml"), responses((status = 200, body = Published))
)]
async fn replace(
    actor: Can<can::EditPolicy>,
    Query(why): Query<Note>,
    headers: HeaderMap,
    text: String,
) -> Result<Json<Published>> {
    let version =
        publish(&actor.tenant, &actor.member.email, &text, &why.note.unwrap_or_default(), base(&headers)?).await?;
    Ok(Json(Published { version }))
}

/// Publish one edit, keeping the document's comments
#[utoipa::path(patch, path = "/policy", params(Note), request_body = Edit, responses((status = 200, body = Published)))]
async fn change(
    actor: Can<can::EditPolicy>,
    Query(why): Query<Note>,
    Json(edit): Json<Edit>,
) -> Result<Json<Published>> {
    let live = actor.tenant.live_policy().await?;
    let text = edit.applied_to(&live.text).await?;
    let version =
        publish(&actor.tenant, &actor.member.email, &text, &why.note.unwrap_or_default(), Some(live.version)).await?;
    Ok(Json(Published { version }))
}

#[derive(Serialize, ToSchema)]
struct LineError {
    line: usize,
    column: usize,
    message: String,
}

#[derive(Serialize, ToSchema)]
struct Checked {
    errors: Vec<LineError>,
    /// From the policy in force, as a unified diff.
    diff: String,
}

/// Check a draft without publishing it
#[utoipa::path(
    post, path = "/policy/check", request_body(content = String, content_type = "application/toml"),
    responses((status = 200, body = Checked))
)]
async fn check(actor: Can<can::EditPolicy>, text: String) -> Result<Json<Checked>> {
    let errors = super::check(&text).await?.err().unwrap_or_default().into_iter();
    let errors =
        errors.map(|error| LineError { line: error.line, column: error.column, message: error.message }).collect();
    Ok(Json(Checked { errors, diff: diff::unified(&actor.tenant.live_policy().await?.text, &text) }))
}

/// List the guards, with their decisions in the policy in force
#[utoipa::path(get, path = "/policy/guards", responses((status = 200, body = List<catalog::Guard>)))]
async fn guards(State(app): State<App>, actor: Can<can::Read>) -> Result<Json<List<catalog::Guard>>> {
    let current = super::current(&app, &actor.tenant).await?;
    Ok(Json(List { items: catalog::list(&actor, &current.policy).await?, next: None }))
}

/// List the versions, newest first
#[utoipa::path(get, path = "/policy/versions", params(Cursor), responses((status = 200, body = List<Version>)))]
async fn versions(actor: Can<can::Read>, Query(cursor): Query<Cursor>) -> Result<Json<List<Version>>> {
    let versions = actor.tenant.policy_versions(cursor.before()?, cursor.rows()).await?;
    Ok(Json(cursor.list(versions, |version| version.version.to_string())))
}

#[derive(Serialize, ToSchema)]
struct VersionText {
    text: String,
    /// From the version before, as a unified diff.
    diff: String,
}

/// Read one version
#[utoipa::path(
    get, path = "/policy/versions/{version}", params(("version" = i64, Path)),
    responses((status = 200, body = VersionText))
)]
async fn version(actor: Can<can::Read>, Path(version): Path<i64>) -> Result<Json<VersionText>> {
    let text = actor.tenant.policy(version).await?.text;
    let before = actor.tenant.policy((version - 1).max(0)).await?;
    Ok(Json(VersionText { diff: diff::unified(&before.text, &text), text }))
}

/// Roll back, by publishing an old version's text again
#[utoipa::path(
    post, path = "/policy/versions/{version}/restore", params(("version" = i64, Path), ("If-Match" = Option<String>, Header)),
    responses((status = 200, body = Published))
)]
async fn restore(actor: Can<can::EditPolicy>, Path(version): Path<i64>, headers: HeaderMap) -> Result<Json<Published>> {
    Ok(Json(Published { version: super::restore(&actor, version, base(&headers)?).await? }))
}

#[derive(Deserialize, ToSchema)]
struct TryCall {
    #[serde(flatten)]
    question: Question,
    /// A policy's text, to try beside the one in force.
    draft: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Tried {
    /// Null when too little of a recorded call was kept to tell.
    live: Option<Explanation>,
    draft: Option<Explanation>,
}

/// See how a call would be decided, without running or recording it
#[utoipa::path(post, path = "/policy/try", request_body = TryCall, responses((status = 200, body = Tried)))]
async fn try_call(actor: Can<can::Read>, Json(asked): Json<TryCall>) -> Result<Json<Tried>> {
    let mut tried = Tried { live: None, draft: None };
    if let Some(trial) = Trial::new(&actor, &asked.question).await? {
        tried.live = Some(trial.under(&actor.tenant.live_policy().await?.text).await?);
        if let Some(draft) = &asked.draft {
            tried.draft = Some(trial.under(draft).await?);
        }
    }
    Ok(Json(tried))
}

#[derive(Deserialize, ToSchema)]
struct StartReplay {
    /// A policy's text.
    draft: String,
    /// How far back to go: 7 unless given.
    #[schema(minimum = 1, maximum = 366)]
    days: Option<u16>,
}

/// Start running a draft over recorded calls
///
/// Each member has one replay, so this stops the last.
#[utoipa::path(post, path = "/policy/replay", request_body = StartReplay, responses((status = 202, body = Replay)))]
async fn start_replay(
    State(app): State<App>,
    actor: Can<can::EditPolicy>,
    Json(asked): Json<StartReplay>,
) -> Result<impl IntoResponse> {
    Ok((StatusCode::ACCEPTED, Json(replay::start(&app, &actor, &asked.draft, asked.days.unwrap_or(7)).await?)))
}

/// Read your replay's progress and findings
#[utoipa::path(get, path = "/policy/replay", responses((status = 200, body = Replay)))]
async fn last_replay(actor: Can<can::Audit>) -> Result<Json<Replay>> {
    Ok(Json(replay::latest(&actor).await?.ok_or_else(Error::not_found)?.0))
}

/// Count what shadow mode would have stopped in the last 30 days
#[utoipa::path(get, path = "/policy/shadow", responses((status = 200, body = List<shadow::WouldStop>)))]
async fn shadow_report(actor: Can<can::Audit>) -> Result<Json<List<shadow::WouldStop>>> {
    Ok(Json(List { items: shadow::report(&actor.tenant).await?, next: None }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Exception {
    /// Allow this very call, where it was made, for so many days. Without it, the rule holds calls like it.
    #[param(minimum = 1, maximum = 366)]
    allow_days: Option<u16>,
}

/// Make a rule from a recorded call
///
/// Nothing changes until the answer is sent to `PATCH /policy`.
#[utoipa::path(get, path = "/events/{seq}/rule", params(("seq" = i64, Path), Exception), responses((status = 200, body = Edit)))]
async fn suggest(
    actor: Can<can::EditPolicy>,
    Path(seq): Path<i64>,
    Query(asked): Query<Exception>,
) -> Result<Json<Edit>> {
    let keys: RuleKeys = suggestion::rule(&activity::find(&actor, seq).await?, asked.allow_days)?;
    Ok(Json(Edit::Rule { id: None, keys }))
}

//! The API for auditors, owners and log collectors.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::lines::{self, Line};
use super::{checkpoint, download, erasure, json_lines, organization, retention};
use crate::access::{Can, can};
use crate::activity::Item;
use crate::app::App;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::list::{Cursor, List};
use crate::operations::retired_keys;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(feed))
        .routes(routes!(latest_checkpoint))
        .routes(routes!(export_log))
        .routes(routes!(read_retention, set_retention))
        .routes(routes!(erase))
        .routes(routes!(export_organization))
        .routes(routes!(delete_organization))
}

/// Follow the log, oldest first
///
/// `next` is never null: keep it, and ask again with it later. No event is skipped or repeated. If retention has
/// removed events that the cursor had not reached, the answer is 410.
#[utoipa::path(get, path = "/feed", params(Cursor), responses((status = 200, body = List<Item>)))]
async fn feed(
    State(app): State<App>,
    actor: Can<can::Audit>,
    Query(cursor): Query<Cursor>,
) -> Result<Json<List<Item>>> {
    let after = match cursor.after() {
        "" => retention::start(&app, &actor.tenant).await?.seq,
        _ => cursor.before()?,
    };
    let end = actor.tenant.extent().await?.head.seq;
    if !(0..=end).contains(&after) {
        return Err(Error::invalid(format!("The cursor is outside the log, which ends at event {end}.")));
    }
    let entries = actor.tenant.entries(after, end, cursor.rows() - 1).await?;
    let last = entries.last().map_or(end, |entry| entry.seq);
    if last - after != entries.len() as i64 {
        let message = format!("Events after {after} are no longer in the log. Ask with no cursor for those that are.");
        return Err(Error::new(StatusCode::GONE, "gone", message));
    }
    let items = entries.into_iter().map(|entry| Event::from(entry).into()).collect();
    Ok(Json(List { items, next: Some(last.to_string()) }))
}

#[derive(Serialize, ToSchema)]
pub struct SignedCheckpoint {
    /// JSON text with `org`, `seq`, `hash` and `signed_at`.
    payload: String,
    signature: String,
    /// The server's Ed25519 key, in base64.
    key: String,
}

/// Get a signed checkpoint of the log's present end, to keep elsewhere
#[utoipa::path(get, path = "/audit/checkpoint", responses((status = 200, body = SignedCheckpoint)))]
pub async fn latest_checkpoint(State(app): State<App>, actor: Can<can::Audit>) -> Result<Json<SignedCheckpoint>> {
    let (_, signed) = checkpoint::sign(&app, &actor.tenant).await?;
    Ok(Json(SignedCheckpoint { payload: signed.payload, signature: signed.signature, key: app.keys.public_key() }))
}

/// Export the log in the form that `byleave-server audit verify --export` checks
#[utoipa::path(get, path = "/audit/export", responses((status = 200, content((String = "application/jsonl")))))]
pub async fn export_log(State(app): State<App>, actor: Can<can::Audit>) -> Result<Response> {
    let (head, end) = checkpoint::sign(&app, &actor.tenant).await?;
    let first = Line::Log { org: actor.tenant.org().to_string(), retired_keys: retired_keys(&app.store).await?, end };
    let mut pages = lines::read(actor.tenant.clone(), head.seq);
    let pages = stream::iter([Ok(vec![first])]).chain(stream::poll_fn(move |context| pages.poll_recv(context)));
    Ok(download("log.jsonl", pages.map(|page| json_lines(page?))))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Retention {
    /// How long events are kept. Null keeps them for ever.
    #[schema(minimum = 1, maximum = 36500)]
    days: Option<i64>,
}

/// Read how long events are kept
#[utoipa::path(get, path = "/audit/retention", responses((status = 200, body = Retention)))]
async fn read_retention(actor: Can<can::Audit>) -> Result<Json<Retention>> {
    Ok(Json(Retention { days: actor.tenant.retention().await? }))
}

/// Set how long events are kept; older ones are removed within the hour
#[utoipa::path(put, path = "/audit/retention", request_body = Retention, responses((status = 200, body = Retention)))]
async fn set_retention(actor: Can<can::Own>, Json(wanted): Json<Retention>) -> Result<Json<Retention>> {
    retention::set(&actor, wanted.days).await.map(|_| Json(wanted))
}

#[derive(Serialize, ToSchema)]
struct Erased {
    /// The events whose text is now gone. A held call is in several.
    erased: Vec<i64>,
}

/// Erase an event's text, and the server's copies of it
#[utoipa::path(
    post, path = "/events/{seq}/erase", params(("seq" = i64, Path)),
    responses((status = 200, body = Erased))
)]
async fn erase(State(app): State<App>, actor: Can<can::Own>, Path(seq): Path<i64>) -> Result<Json<Erased>> {
    Ok(Json(Erased { erased: erasure::erase(&app, &actor, seq).await? }))
}

/// Export all the organization's data but its credentials, a row a line
#[utoipa::path(get, path = "/organization/export", responses((status = 200, content((String = "application/jsonl")))))]
async fn export_organization(State(app): State<App>, actor: Can<can::Own>) -> Result<Response> {
    organization::export(&app, &actor).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    /// The organization's name.
    pub name: String,
}

/// Delete the organization and all its data, for good
#[utoipa::path(post, path = "/organization/delete", request_body = Confirmation, responses((status = 204)))]
async fn delete_organization(
    State(app): State<App>,
    actor: Can<can::Own>,
    Json(typed): Json<Confirmation>,
) -> Result<StatusCode> {
    organization::delete(&app, &actor, &typed.name).await.map(|()| StatusCode::NO_CONTENT)
}

//! The log's API. A developer's token sees only that developer's events.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::item::Item;
use super::search::Search;
use super::wrong_block::{self, Complaint};
use super::{export, find};
use crate::access::{Can, can};
use crate::app::App;
use crate::error::Result;
use crate::events::Filter;
use crate::list::{Cursor, List};
use crate::policy::Explanation;
use crate::store::wrong_blocks::WrongBlock;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(export::export))
        .routes(routes!(one))
        .routes(routes!(report, dismiss))
        .routes(routes!(reports))
}

/// List events, newest first
#[utoipa::path(get, path = "/events", params(Search, Cursor), responses((status = 200, body = List<Item>)))]
async fn list(
    actor: Can<can::Read>,
    Query(search): Query<Search>,
    Query(cursor): Query<Cursor>,
) -> Result<Json<List<Item>>> {
    let filter = Filter { before: Some(cursor.before()?), ..search.filter(&actor).await? };
    let events = actor.tenant.events(&filter, cursor.rows() as usize).await?;
    Ok(Json(cursor.list(events.into_iter().map(Item::from).collect(), |item| item.seq.to_string())))
}

#[derive(Serialize, ToSchema)]
struct ExplainedEvent {
    explanation: Option<Explanation>,
    #[serde(flatten)]
    event: Item,
}

/// Read one event, with a call's parts, effects and matching rules
#[utoipa::path(
    get, path = "/events/{seq}", params(("seq" = i64, Path)),
    responses((status = 200, body = ExplainedEvent))
)]
async fn one(actor: Can<can::Read>, Path(seq): Path<i64>) -> Result<Json<ExplainedEvent>> {
    let event = find(&actor, seq).await?;
    Ok(Json(ExplainedEvent { explanation: Explanation::of_event(&event), event: event.into() }))
}

/// Report to the admins that a call of yours should not have been stopped
#[utoipa::path(
    post, path = "/events/{seq}/report", params(("seq" = i64, Path)), request_body = Complaint,
    responses((status = 200, body = WrongBlock))
)]
async fn report(
    State(app): State<App>,
    actor: Can<can::Read>,
    Path(seq): Path<i64>,
    Json(complaint): Json<Complaint>,
) -> Result<Json<WrongBlock>> {
    Ok(Json(wrong_block::report(&app, &actor, seq, complaint).await?))
}

/// Close a report of a wrong block
#[utoipa::path(delete, path = "/events/{seq}/report", params(("seq" = i64, Path)), responses((status = 204)))]
async fn dismiss(actor: Can<can::EditPolicy>, Path(seq): Path<i64>) -> Result<StatusCode> {
    wrong_block::dismiss(&actor, seq).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the open reports of wrong blocks
#[utoipa::path(get, path = "/events/reports", params(Cursor), responses((status = 200, body = List<WrongBlock>)))]
async fn reports(actor: Can<can::Audit>, Query(cursor): Query<Cursor>) -> Result<Json<List<WrongBlock>>> {
    let reports = actor.tenant.wrong_blocks(cursor.before()?, cursor.rows()).await?;
    Ok(Json(cursor.list(reports, |report| report.seq.to_string())))
}

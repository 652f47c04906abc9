//! The webhooks' API.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AddedWebhook, NewWebhook, Webhook};
use crate::access::{Can, can};
use crate::app::App;
use crate::error::Result;
use crate::list::{Cursor, List};
use crate::store::outbox::Delivery;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list, add))
        .routes(routes!(remove))
        .routes(routes!(test))
        .routes(routes!(deliveries))
}

/// List webhooks
#[utoipa::path(get, path = "/webhooks", params(Cursor), responses((status = 200, body = List<Webhook>)))]
async fn list(actor: Can<can::Manage>, Query(cursor): Query<Cursor>) -> Result<Json<List<Webhook>>> {
    let stored = actor.tenant.webhooks().await?;
    let webhooks = stored.iter().filter(|webhook| *webhook.id > *cursor.after()).map(Webhook::from).collect();
    Ok(Json(cursor.list(webhooks, |webhook| webhook.id.clone())))
}

/// Add a webhook, which is sent what happens from now on
#[utoipa::path(post, path = "/webhooks", request_body = NewWebhook, responses((status = 201, body = AddedWebhook)))]
async fn add(
    State(app): State<App>,
    actor: Can<can::Manage>,
    Json(new): Json<NewWebhook>,
) -> Result<(StatusCode, Json<AddedWebhook>)> {
    Ok((StatusCode::CREATED, Json(super::add(&app, &actor, &new).await?)))
}

/// Remove a webhook, and its unsent messages
#[utoipa::path(delete, path = "/webhooks/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn remove(actor: Can<can::Manage>, Path(id): Path<String>) -> Result<StatusCode> {
    super::remove(&actor, &id).await.map(|_| StatusCode::NO_CONTENT)
}

/// Queue a test message
#[utoipa::path(post, path = "/webhooks/{id}/test", params(("id" = String, Path)), responses((status = 202)))]
async fn test(State(app): State<App>, actor: Can<can::Manage>, Path(id): Path<String>) -> Result<StatusCode> {
    super::send_test(&app, &actor, &id).await.map(|()| StatusCode::ACCEPTED)
}

/// List a webhook's messages of the last 30 days, newest first, with any failure
#[utoipa::path(
    get, path = "/webhooks/{id}/deliveries", params(("id" = String, Path), Cursor),
    responses((status = 200, body = List<Delivery>))
)]
async fn deliveries(
    actor: Can<can::Manage>,
    Path(id): Path<String>,
    Query(cursor): Query<Cursor>,
) -> Result<Json<List<Delivery>>> {
    let webhook = actor.tenant.webhook(&id).await?;
    let deliveries = actor.tenant.webhook_deliveries(&webhook.id, cursor.cursor.as_deref(), cursor.rows()).await?;
    Ok(Json(cursor.list(deliveries, |delivery| delivery.id.clone())))
}

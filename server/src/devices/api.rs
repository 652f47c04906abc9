use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::post;
use byleave_engine::wire::Introduction;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{DeviceStatus, enrolment, pairing};
use crate::access::{Can, Permission, can};
use crate::app::App;
use crate::error::Result;
use crate::freeze::Freeze;
use crate::list::{Cursor, List};

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list, create))
        .routes(routes!(show, revoke))
        .routes(routes!(freeze))
        // The shim's own routes are described in `wire`.
        .route("/device", post(enrolment::by_token).delete(enrolment::leave))
        .route("/device/check-in", post(enrolment::check_in))
        .route("/pairings", post(pairing::start))
        .route("/pairings/token", post(pairing::poll))
}

/// List one's own devices, or with `audit` everyone's
#[utoipa::path(get, path = "/devices", params(Cursor), responses((status = OK, body = List<DeviceStatus>)))]
async fn list(actor: Can<can::Read>, Query(cursor): Query<Cursor>) -> Result<Json<List<DeviceStatus>>> {
    let devices = super::statuses(&actor, cursor.after(), cursor.rows()).await?;
    Ok(Json(cursor.list(devices, |device| device.id.clone())))
}

#[derive(Deserialize, ToSchema)]
struct NewDevice {
    name: String,
    /// A CI device expires after 12 hours, and takes the scope `manage`.
    #[serde(default)]
    ci: bool,
}

#[derive(Serialize, ToSchema)]
struct EnrolledDevice {
    id: String,
    /// Shown this once.
    token: String,
}

/// Enrol a device for the caller's member
#[utoipa::path(post, path = "/devices", request_body = NewDevice, responses((status = OK, body = EnrolledDevice)))]
async fn create(
    State(app): State<App>,
    actor: Can<can::Enrol>,
    Json(new): Json<NewDevice>,
) -> Result<Json<EnrolledDevice>> {
    if new.ci {
        actor.require(Permission::Manage)?;
    }
    let device = Introduction { name: new.name, platform: String::new() };
    let enrolled = super::enrol(&app, actor.tenant.begin().await?, &actor.member, &device, new.ci).await?;
    Ok(Json(EnrolledDevice { id: enrolled.device, token: enrolled.token }))
}

/// Show a device
#[utoipa::path(get, path = "/devices/{id}", params(("id" = String, Path)), responses((status = OK, body = DeviceStatus)))]
async fn show(actor: Can<can::Read>, Path(id): Path<String>) -> Result<Json<DeviceStatus>> {
    super::status(&actor, &id).await.map(Json)
}

/// Revoke one's own device, or with `manage` anyone's
#[utoipa::path(delete, path = "/devices/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn revoke(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<StatusCode> {
    super::revoke(&actor, &id).await.and(Ok(StatusCode::NO_CONTENT))
}

/// Freeze or unfreeze a device
#[utoipa::path(
    put, path = "/devices/{id}/freeze", params(("id" = String, Path)), request_body = Freeze,
    responses((status = NO_CONTENT))
)]
async fn freeze(actor: Can<can::Manage>, Path(id): Path<String>, Json(freeze): Json<Freeze>) -> Result<StatusCode> {
    super::freeze(&actor, &id, &freeze).await.and(Ok(StatusCode::NO_CONTENT))
}

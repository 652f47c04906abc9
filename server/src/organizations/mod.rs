//! Founding, naming and freezing an organization.

pub mod commands;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::{Actor, Can, Member, can};
use crate::app::App;
use crate::error::Result;
use crate::events::record_change;
use crate::freeze::Freeze;
use crate::input;
use crate::page::{self, Html, Page};
use crate::store::Tx;
use crate::store::organizations::Organization;

const PATH: &str = "/settings/organization";

/// Creates an organization with its owner, and enters it.
pub async fn found(tx: &mut Tx, name: &str, owner: &Member, by: &str) -> Result<()> {
    let name = checked_name(name)?;
    tx.add_organization(&name).await?;
    tx.save_member(owner).await?;
    record_change(tx, by, "organization.created", &format!("Created {name}, owned by {}", owner.email)).await
}

fn checked_name(name: &str) -> Result<String> {
    input::name("The organization's name", name)
}

#[derive(Deserialize, ToSchema)]
struct OrganizationName {
    name: String,
}

async fn rename(actor: &Actor, new: &OrganizationName) -> Result<()> {
    let name = checked_name(&new.name)?;
    let mut tx = actor.tenant.change().await?;
    tx.rename_organization(&name).await?;
    actor.commit(tx, "organization.renamed", &format!("Renamed {} to {name}", actor.org_name)).await
}

async fn freeze(actor: &Actor, freeze: &Freeze) -> Result<()> {
    let mut tx = actor.tenant.change().await?;
    tx.freeze_organization(freeze.reason()?.as_deref()).await?;
    freeze.commit(actor, tx, "organization", "the whole organization").await
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(read, patch_name)).routes(routes!(put_freeze))
}

/// Show the organization
#[utoipa::path(get, path = "/organization", responses((status = OK, body = Organization)))]
async fn read(actor: Can<can::Read>) -> Result<Json<Organization>> {
    actor.tenant.organization().await.map(Json)
}

/// Rename the organization
#[utoipa::path(
    patch, path = "/organization", request_body = OrganizationName,
    responses((status = OK, body = Organization))
)]
async fn patch_name(actor: Can<can::Manage>, Json(new): Json<OrganizationName>) -> Result<Json<Organization>> {
    rename(&actor, &new).await?;
    actor.tenant.organization().await.map(Json)
}

/// Freeze or unfreeze every device
#[utoipa::path(put, path = "/organization/freeze", request_body = Freeze, responses((status = NO_CONTENT)))]
async fn put_freeze(actor: Can<can::Manage>, Json(switch): Json<Freeze>) -> Result<StatusCode> {
    freeze(&actor, &switch).await.and(Ok(StatusCode::NO_CONTENT))
}

pub fn pages() -> Router<App> {
    Router::new().route(PATH, get(show).post(post_name)).route("/settings/organization/freeze", post(post_freeze))
}

#[derive(Template)]
#[template(path = "settings/organization.html")]
struct Settings {
    page: Page,
    org: Organization,
    problem: Option<String>,
}

async fn show(page: Page, actor: Can<can::Manage>) -> Result<impl IntoResponse> {
    Ok(Html(Settings { page, org: actor.tenant.organization().await?, problem: None }))
}

async fn post_name(page: Page, actor: Can<can::Manage>, Form(new): Form<OrganizationName>) -> Result<Response> {
    let org = actor.tenant.organization().await?;
    match rename(&actor, &new).await {
        Ok(()) => Ok(page::done(PATH, "Saved the name.")),
        Err(error) => error.in_form(|problem| Settings { page, org, problem }),
    }
}

async fn post_freeze(actor: Can<can::Manage>, Form(switch): Form<Freeze>) -> Result<Response> {
    freeze(&actor, &switch).await?;
    Ok(page::done(PATH, switch.outcome()))
}

//! The settings page for the log and the organization's data.

use askama::Template;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::api::{self, Confirmation};
use super::{erasure, organization, retention};
use crate::access::{Can, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::page::{self, Html, Page};

pub fn pages() -> Router<App> {
    Router::new()
        .route("/settings/data", get(show))
        .route("/settings/data/checkpoint", get(save_checkpoint))
        .route("/settings/data/log", get(api::export_log))
        .route("/settings/data/retention", post(set_retention))
        .route("/settings/data/export", post(export))
        .route("/settings/data/delete", post(delete))
        .route("/activity/{seq}/erase", post(erase))
}

#[derive(Template)]
#[template(path = "settings/data.html")]
struct DataPage {
    page: Page,
    events: i64,
    removed: i64,
    key: String,
    days: Option<i64>,
    owns: bool,
}

async fn show(State(app): State<App>, page: Page, actor: Can<can::Audit>) -> Result<Html<DataPage>> {
    let removed = retention::start(&app, &actor.tenant).await?.seq;
    Ok(Html(DataPage {
        page,
        events: actor.tenant.extent().await?.head.seq - removed,
        removed,
        key: app.keys.public_key(),
        days: actor.tenant.retention().await?,
        owns: actor.can(Permission::Own),
    }))
}

async fn save_checkpoint(app: State<App>, actor: Can<can::Audit>) -> Result<impl IntoResponse> {
    Ok(([(CONTENT_DISPOSITION, "attachment; filename=\"checkpoint.json\"")], api::latest_checkpoint(app, actor).await?))
}

#[derive(Deserialize)]
struct Days {
    days: String,
}

async fn set_retention(actor: Can<can::Own>, Form(Days { days }): Form<Days>) -> Result<Response> {
    let days = Some(days.trim()).filter(|days| !days.is_empty()).map(str::parse).transpose();
    let days = days.map_err(|_| Error::invalid("Give a whole number of days, or none to keep events for ever."))?;
    Ok(page::done("/settings/data", retention::set(&actor, days).await?))
}

async fn export(State(app): State<App>, actor: Can<can::Own>) -> Result<Response> {
    organization::export(&app, &actor).await
}

async fn delete(State(app): State<App>, actor: Can<can::Own>, Form(typed): Form<Confirmation>) -> Result<Redirect> {
    organization::delete(&app, &actor, &typed.name).await.map(|()| Redirect::to("/"))
}

async fn erase(State(app): State<App>, actor: Can<can::Own>, Path(seq): Path<i64>) -> Result<Response> {
    let message = match erasure::erase(&app, &actor, seq).await?.len() {
        0 | 1 => "The text is erased.".into(),
        count => format!("The text is erased from the {count} events of this call."),
    };
    Ok(page::done(&format!("/activity/{seq}"), message))
}

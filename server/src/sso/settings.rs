//! The page and the API on which an owner sets up single sign-on.

use askama::Template;
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum_extra::extract::Form;
use serde::Deserialize;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::provider::{self, Group, SsoSettings};
use crate::access::{Can, Role, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::page::{self, Html, Page};

/// So that groups can be added without JavaScript.
const BLANK_ROWS: usize = 2;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(read, replace, remove))
}

/// Read the single sign-on settings
#[utoipa::path(get, path = "/sso", responses((status = 200, body = SsoSettings)))]
async fn read(State(app): State<App>, actor: Can<can::Own>) -> Result<Json<SsoSettings>> {
    Ok(Json(provider::load(&app, &actor.tenant).await?.ok_or_else(Error::not_found)?.settings))
}

/// Set up or change single sign-on
#[utoipa::path(put, path = "/sso", request_body = SsoSettings, responses((status = 200, body = SsoSettings)))]
async fn replace(
    State(app): State<App>,
    actor: Can<can::Own>,
    Json(new): Json<SsoSettings>,
) -> Result<Json<SsoSettings>> {
    provider::save(&app, &actor, new).await.map(Json)
}

/// Turn single sign-on off
#[utoipa::path(delete, path = "/sso", responses((status = 204, description = "Turned off")))]
async fn remove(actor: Can<can::Own>) -> Result<StatusCode> {
    provider::remove(&actor).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Template)]
#[template(path = "settings/sso.html")]
pub struct SettingsPage {
    page: Page,
    settings: SsoSettings,
    saved: bool,
    org: String,
    sign_in_url: String,
    redirect_url: String,
    problem: Option<String>,
}

async fn page_of(app: &App, page: Page, actor: &Can<can::Own>, typed: Option<SsoSettings>) -> Result<SettingsPage> {
    let stored = provider::load(app, &actor.tenant).await?.map(|provider| provider.settings);
    let (org, saved) = (actor.tenant.org().to_string(), stored.is_some());
    let mut settings = typed.or(stored).unwrap_or_default();
    settings.groups.extend(std::iter::repeat_n(Group { name: String::new(), role: None, team: None }, BLANK_ROWS));
    let (sign_in_url, redirect_url) = (app.url(&format!("/sso/{org}")), provider::redirect_url(app, &org));
    Ok(SettingsPage { page, settings, saved, org, sign_in_url, redirect_url, problem: None })
}

pub async fn show(State(app): State<App>, page: Page, actor: Can<can::Own>) -> Result<Html<SettingsPage>> {
    page_of(&app, page, &actor, None).await.map(Html)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    issuer: String,
    client_id: String,
    client_secret: String,
    scopes: String,
    groups_claim: String,
    group: Vec<String>,
    role: Vec<String>,
    team: Vec<String>,
    open: bool,
    trust_addresses: bool,
    required: bool,
}

pub async fn save(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Own>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let Typed { issuer, client_id, client_secret, scopes, groups_claim, open, trust_addresses, required, .. } = typed;
    let rows = typed.group.iter().zip(typed.role).zip(typed.team).filter(|((name, _), _)| !name.trim().is_empty());
    let groups = rows.map(|((name, role), team)| Group {
        name: name.trim().into(),
        role: Role::try_from(role).ok(),
        team: Some(team).filter(|team| !team.trim().is_empty()),
    });
    let groups = groups.collect();
    let new =
        SsoSettings { issuer, client_id, client_secret, scopes, groups_claim, groups, open, trust_addresses, required };
    match provider::save(&app, &actor, new.clone()).await {
        Ok(_) => Ok(page::done("/settings/sso", "Single sign-on is saved.")),
        Err(error) => {
            let page = page_of(&app, page, &actor, Some(new)).await?;
            error.in_form(|problem| SettingsPage { problem, ..page })
        }
    }
}

pub async fn turn_off(actor: Can<can::Own>) -> Result<Response> {
    provider::remove(&actor).await.map(|()| page::done("/settings/sso", "Single sign-on is off."))
}

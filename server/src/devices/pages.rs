use std::collections::HashSet;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::{DeviceStatus, Health, pairing};
use crate::access::{Can, Member, Permission, can};
use crate::app::App;
use crate::error::Result;
use crate::freeze::Freeze;
use crate::list::{PAGE_ROWS, matches};
use crate::page::{self, Html, Page};
use crate::store::devices::PairingRow;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/devices", get(list))
        .route("/devices/add", get(add))
        .route("/devices/{id}", get(show))
        .route("/devices/{id}/freeze", post(freeze))
        .route("/devices/{id}/revoke", post(revoke))
        .route("/pair", get(pair).post(answer_pairing))
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum View {
    #[default]
    All,
    Attention,
    Protected,
    Missing,
    Ended,
}

impl View {
    const TABS: [(View, &str, &str); 5] = [
        (View::All, "all", "All"),
        (View::Attention, "attention", "Need attention"),
        (View::Protected, "protected", "Protected"),
        (View::Missing, "missing", "Not enrolled"),
        (View::Ended, "ended", "Ended"),
    ];

    fn shows(self, health: Health) -> bool {
        match self {
            View::All => !health.has_ended(),
            View::Attention => health.needs_attention(),
            View::Protected => health == Health::Protected,
            View::Missing => false,
            View::Ended => health.has_ended(),
        }
    }

    fn shows_members(self) -> bool {
        matches!(self, View::All | View::Missing)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    view: View,
    q: String,
}

struct Tab {
    name: &'static str,
    label: &'static str,
    count: usize,
    current: bool,
}

#[derive(Template)]
#[template(path = "devices/list.html")]
struct Devices {
    page: Page,
    url: String,
    q: String,
    tabs: Vec<Tab>,
    none_enrolled: bool,
    devices: Vec<DeviceStatus>,
    /// Members with no device of their own in use.
    missing: Vec<Member>,
    frozen_members: HashSet<String>,
    more: bool,
}

async fn list(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Read>,
    Query(filter): Query<Filter>,
) -> Result<impl IntoResponse> {
    let Filter { view, q } = filter;
    let mut devices = super::statuses(&actor, "", i64::MAX).await?;
    let mut missing =
        if actor.can(Permission::Audit) { actor.tenant.members().await? } else { vec![actor.member.clone()] };
    let frozen_members =
        missing.iter().filter(|member| member.frozen.is_some()).map(|member| member.id.clone()).collect();
    let in_use = devices.iter().filter(|device| !device.health.has_ended() && device.expires_at.is_none());
    let enrolled: HashSet<_> = in_use.map(|device| &device.member).collect();
    missing.retain(|member| !enrolled.contains(&member.id) && matches(&q, [&member.email, &member.name]));
    let none_enrolled = devices.is_empty();
    devices.retain(|device| matches(&q, [&device.name, &device.email]));

    let count = |view: View| {
        devices.iter().filter(|device| view.shows(device.health)).count()
            + if view.shows_members() { missing.len() } else { 0 }
    };
    let tabs = View::TABS.map(|(tab, name, label)| Tab { name, label, count: count(tab), current: tab == view }).into();
    let more = count(view) > PAGE_ROWS;
    devices.retain(|device| view.shows(device.health));
    devices.sort_by(|a, b| (a.health, &a.email, &b.id).cmp(&(b.health, &b.email, &a.id)));
    devices.truncate(PAGE_ROWS);
    missing.truncate(if view.shows_members() { PAGE_ROWS - devices.len() } else { 0 });
    Ok(Html(Devices {
        page,
        url: app.public_url.clone(),
        q,
        tabs,
        none_enrolled,
        devices,
        missing,
        frozen_members,
        more,
    }))
}

#[derive(Template)]
#[template(path = "devices/add.html")]
struct Add {
    page: Page,
    url: String,
    /// The flags that pin a managed shim to this organization and server, for those who roll it out.
    pins: Option<String>,
}

async fn add(State(app): State<App>, page: Page, actor: Can<can::Read>) -> impl IntoResponse {
    let pins = format!("--managed --org {} --server-key {}", actor.tenant.org(), app.keys.public_key());
    Html(Add { page, url: app.public_url.clone(), pins: actor.can(Permission::Manage).then_some(pins) })
}

#[derive(Template)]
#[template(path = "devices/show.html")]
struct Show {
    page: Page,
    device: DeviceStatus,
    member: Member,
    manages: bool,
    own: bool,
}

async fn show(page: Page, actor: Can<can::Read>, Path(id): Path<String>) -> Result<impl IntoResponse> {
    let device = super::status(&actor, &id).await?;
    let member = actor.tenant.member(&device.member).await?;
    Ok(Html(Show { page, manages: actor.can(Permission::Manage), own: member.id == actor.member.id, device, member }))
}

async fn freeze(actor: Can<can::Manage>, Path(id): Path<String>, Form(freeze): Form<Freeze>) -> Result<Response> {
    super::freeze(&actor, &id, &freeze).await?;
    Ok(page::done(&format!("/devices/{id}"), freeze.outcome()))
}

async fn revoke(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<Response> {
    super::revoke(&actor, &id).await?;
    Ok(page::done("/devices", "Revoked the device. Its calls are refused from now on."))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Code {
    code: String,
    decline: bool,
}

#[derive(Template)]
#[template(path = "devices/pair.html")]
struct Pair {
    page: Page,
    pairing: Option<PairingRow>,
    problem: Option<String>,
}

async fn pair(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Enrol>,
    Query(form): Query<Code>,
) -> Result<Response> {
    let found = if form.code.is_empty() { Ok(None) } else { pairing::find(&app, &actor, &form.code).await.map(Some) };
    match found {
        Ok(pairing) => Ok(Html(Pair { page, pairing, problem: None }).into_response()),
        Err(error) => error.in_form(|problem| Pair { page, pairing: None, problem }),
    }
}

async fn answer_pairing(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Enrol>,
    Form(form): Form<Code>,
) -> Result<Response> {
    match pairing::answer(&app, &actor, &form.code, form.decline).await {
        Ok(_) if form.decline => Ok(page::done("/devices", "Declined. That device was not enrolled.")),
        Ok(PairingRow { name, .. }) => {
            Ok(page::done("/devices", format!("Paired {name}. The installer carries on in its terminal.")))
        }
        Err(error) => error.in_form(|problem| Pair { page, pairing: None, problem }),
    }
}

//! The console's first page: what the agents have been doing, and what needs a person.

mod chart;
mod summary;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::{Can, Permission, can};
use crate::app::App;
use crate::clock::{DAY, now_ms};
use crate::devices::DeviceStatus;
use crate::error::Result;
use crate::events::{Event, Filter, Kind};
use crate::page::{Html, Page};
use crate::store::wrong_blocks::WrongBlock;
use chart::{ALL_CALLS, Columns, INTERVENTIONS};
use summary::{Period, Summary};

const LISTED: usize = 5;

pub fn pages() -> Router<App> {
    Router::new().route("/", get(show))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(summary))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Window {
    /// 1, 7 or 30. A week unless given.
    days: Option<i64>,
}

/// Sum up decisions over time, the top rules and the time to approval
#[utoipa::path(get, path = "/overview", params(Window), responses((status = 200, body = Summary)))]
async fn summary(actor: Can<can::Audit>, Query(window): Query<Window>) -> Result<Json<Summary>> {
    Ok(Json(Summary::of(&actor.tenant, window.days.unwrap_or(7)).await?))
}

#[derive(Template)]
#[template(path = "overview/organization.html")]
struct Organization {
    page: Page,
    days: i64,
    summary: Summary,
    /// No agent has made a call yet.
    is_new: bool,
    in_shadow: bool,
    install_line: String,
    /// Those in use, the worst off first.
    devices: Vec<DeviceStatus>,
    alerts: Vec<Event>,
    wrong_blocks: Vec<WrongBlock>,
}

impl Organization {
    fn calls(&self) -> Columns<'_> {
        Columns::new("Calls", &self.summary.periods, ALL_CALLS)
    }

    fn interventions(&self) -> Columns<'_> {
        Columns::new("Interventions", &self.summary.periods, INTERVENTIONS)
    }

    /// The devices of each health, with their share of all in percent.
    fn health(&self) -> impl Iterator<Item = (&[DeviceStatus], usize)> {
        self.devices
            .chunk_by(|a, b| a.health == b.health)
            .map(|alike| (alike, (100 * alike.len()).div_ceil(self.devices.len())))
    }

    fn needing_attention(&self) -> impl Iterator<Item = &DeviceStatus> {
        self.devices.iter().take(LISTED).filter(|device| device.health.needs_attention())
    }

    fn totals(&self) -> [(&'static str, &'static str, i64); 3] {
        let total = |count: fn(&Period) -> i64| self.summary.periods.iter().map(count).sum();
        [
            ("Calls", "kind=call", total(Period::calls)),
            ("Held", "decision=hold", total(|period| period.hold)),
            ("Denied", "decision=deny", total(|period| period.deny)),
        ]
    }
}

/// For one who may see only their own calls.
#[derive(Template)]
#[template(path = "overview/own.html")]
struct Own {
    page: Page,
    install_line: String,
    latest: Vec<Event>,
}

async fn show(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Read>,
    Query(window): Query<Window>,
) -> Result<Response> {
    let (tenant, install_line) = (&actor.tenant, crate::downloads::install_line(&app.public_url));
    let calls = Filter {
        kind: Some(Kind::Call),
        member: actor.own_unless(Permission::Audit).map(Into::into),
        ..Filter::default()
    };
    if calls.member.is_some() {
        return Ok(Html(Own { page, install_line, latest: tenant.events(&calls, 10).await? }).into_response());
    }
    let days = window.days.unwrap_or(7);
    let summary = Summary::of(tenant, days).await?;
    let alerts = Filter { kind: Some(Kind::Alert), since: Some(now_ms() - days * DAY), ..Filter::default() };
    let mut devices = crate::devices::statuses(&actor, "", i64::MAX).await?;
    devices.retain(|device| !device.health.has_ended());
    devices.sort_by_key(|device| device.health);
    let overview = Organization {
        is_new: tenant.events(&calls, 1).await?.is_empty(),
        in_shadow: crate::policy::current(&app, tenant).await?.policy.shadow(),
        alerts: tenant.events(&alerts, LISTED).await?,
        wrong_blocks: tenant.wrong_blocks(i64::MAX, LISTED as i64).await?,
        page,
        days,
        summary,
        devices,
        install_line,
    };
    Ok(Html(overview).into_response())
}

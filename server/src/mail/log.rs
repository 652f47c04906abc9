//! What admins see of mail: whether it is on, how each one went, and a button to try it.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::outbox::Channel;
use super::{Mail, Smtp, enqueue};
use crate::access::{Actor, Can, can};
use crate::app::App;
use crate::clock::HOUR;
use crate::error::{Error, Result};
use crate::list::{Cursor, List};
use crate::page::{self, Html, Page};
use crate::store::Tenant;
use crate::store::outbox::Delivery;

const SHOWN: i64 = 50;
const TESTS_PER_HOUR: i64 = 20;

pub fn pages() -> Router<App> {
    Router::new().route("/settings/mail", get(show)).route("/settings/mail/test", post(test_in_console))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list)).routes(routes!(test_in_api))
}

/// Why the organization's latest mail to be tried has not arrived, if it has not.
pub async fn failure(tenant: &Tenant) -> Result<Option<String>> {
    let latest = tenant.deliveries(Smtp::NAME, None, SHOWN).await?;
    Ok(latest.into_iter().find(|mail| mail.error.is_some() || mail.delivered_at.is_some()).and_then(|mail| mail.error))
}

#[derive(Template)]
#[template(path = "settings/mail.html")]
struct LogPage {
    page: Page,
    /// `None` when mail is off.
    from: Option<String>,
    deliveries: Vec<Delivery>,
}

async fn show(State(app): State<App>, page: Page, actor: Can<can::Manage>) -> Result<Html<LogPage>> {
    let deliveries = actor.tenant.deliveries(Smtp::NAME, None, SHOWN).await?;
    Ok(Html(LogPage { page, from: app.smtp.as_ref().map(|smtp| smtp.from.to_string()), deliveries }))
}

/// Lists the mail of the last 30 days, newest first, with any failure.
#[utoipa::path(get, path = "/mail", params(Cursor), responses((status = 200, body = List<Delivery>)))]
async fn list(actor: Can<can::Manage>, Query(cursor): Query<Cursor>) -> Result<Json<List<Delivery>>> {
    let deliveries = actor.tenant.deliveries(Smtp::NAME, cursor.cursor.as_deref(), cursor.rows()).await?;
    Ok(Json(cursor.list(deliveries, |delivery| delivery.id.clone())))
}

async fn test_in_console(State(app): State<App>, actor: Can<can::Manage>) -> Result<Response> {
    send_test(&app, &actor).await?;
    Ok(page::done("/settings/mail", format!("A test mail to {} is queued.", actor.member.email)))
}

/// Queues a test mail to the token's member.
#[utoipa::path(post, path = "/mail/test", responses((status = 202, description = "Queued")))]
async fn test_in_api(State(app): State<App>, actor: Can<can::Manage>) -> Result<StatusCode> {
    send_test(&app, &actor).await.map(|()| StatusCode::ACCEPTED)
}

async fn send_test(app: &App, actor: &Actor) -> Result<()> {
    if app.smtp.is_none() {
        return Err(Error::conflict("Mail is off. The server's operator can set BYLEAVE_SMTP_URL."));
    }
    if actor.tenant.count("test mail", 1, HOUR).await? > TESTS_PER_HOUR {
        let message = format!("An organization can send {TESTS_PER_HOUR} test mails an hour.");
        return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
    }
    let paragraph = format!("Mail works. Requests for approval in {} will reach you like this one.", actor.org_name);
    let url = app.url("/approvals");
    let mail = Mail::with_button(&actor.member.email, "A test mail from Byleave", &paragraph, "Open the console", &url);
    let mut tx = actor.tenant.begin().await?;
    enqueue(&mut tx, &app.keys, mail).await?;
    tx.commit().await
}

//! The webhooks' pages in the settings.

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum_extra::extract::Form;
use serde::Deserialize;

use super::{AddedWebhook, Format, NewWebhook, Topic, Webhook};
use crate::access::{Actor, Can, can};
use crate::app::App;
use crate::error::Result;
use crate::page::{self, Html, Page};
use crate::store::outbox::Delivery;

const SHOWN: i64 = 50;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/settings/webhooks", get(list).post(add))
        .route("/settings/webhooks/{id}", get(show))
        .route("/settings/webhooks/{id}/test", post(test))
        .route("/settings/webhooks/{id}/remove", post(remove))
}

#[derive(Deserialize)]
struct Typed {
    url: String,
    format: Format,
    #[serde(default)]
    topics: Vec<Topic>,
}

#[derive(Template)]
#[template(path = "settings/webhooks.html")]
struct ListPage {
    page: Page,
    /// Each with its latest message.
    webhooks: Vec<(Webhook, Option<Delivery>)>,
    typed: Typed,
    problem: Option<String>,
    added: Option<AddedWebhook>,
}

impl ListPage {
    async fn of(page: Page, actor: &Actor) -> Result<ListPage> {
        let mut webhooks = Vec::new();
        for stored in actor.tenant.webhooks().await? {
            webhooks.push(((&stored).into(), actor.tenant.webhook_deliveries(&stored.id, None, 1).await?.pop()));
        }
        let typed = Typed { url: String::new(), format: Format::Standard, topics: Topic::ALL.into() };
        Ok(ListPage { page, webhooks, typed, problem: None, added: None })
    }
}

impl Webhook {
    fn in_words(&self) -> String {
        let topics: Vec<_> = self.topics.iter().map(|topic| topic.name()).collect();
        format!(
            "{} for {}",
            if self.format == Format::Slack { "Slack messages" } else { "Signed JSON" },
            topics.join(", ")
        )
    }
}

async fn list(page: Page, actor: Can<can::Manage>) -> Result<Html<ListPage>> {
    ListPage::of(page, &actor).await.map(Html)
}

async fn add(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Manage>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let new = NewWebhook { url: typed.url.clone(), format: typed.format, topics: Some(typed.topics.clone()) };
    let added = super::add(&app, &actor, &new).await;
    let list = ListPage::of(page, &actor).await?;
    Ok(match added {
        // Slack checks no signature, so there is no secret to hand over.
        Ok(added) if new.format == Format::Slack => page::done(&path(&added.webhook.id), "The webhook is added."),
        Ok(added) => (StatusCode::CREATED, Html(ListPage { added: Some(added), ..list })).into_response(),
        Err(error) => error.in_form(|problem| ListPage { typed, problem, ..list })?,
    })
}

#[derive(Template)]
#[template(path = "settings/webhook.html")]
struct OnePage {
    page: Page,
    webhook: Webhook,
    deliveries: Vec<Delivery>,
}

async fn show(page: Page, actor: Can<can::Manage>, Path(id): Path<String>) -> Result<Html<OnePage>> {
    let webhook = (&actor.tenant.webhook(&id).await?).into();
    Ok(Html(OnePage { page, webhook, deliveries: actor.tenant.webhook_deliveries(&id, None, SHOWN).await? }))
}

async fn test(State(app): State<App>, actor: Can<can::Manage>, Path(id): Path<String>) -> Result<Response> {
    super::send_test(&app, &actor, &id).await?;
    Ok(page::done(&path(&id), "A test message is queued."))
}

async fn remove(actor: Can<can::Manage>, Path(id): Path<String>) -> Result<Response> {
    Ok(page::done("/settings/webhooks", super::remove(&actor, &id).await?))
}

fn path(id: &str) -> String {
    format!("/settings/webhooks/{id}")
}

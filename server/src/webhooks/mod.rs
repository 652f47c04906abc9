//! Telling other systems of approvals, alerts, and rules that ask to notify.
//!
//! Each webhook follows the log at its own pace, so no call waits for one and a slow receiver loses nothing.

mod api;
mod follow;
mod message;
mod pages;
mod send;

use axum::http::{Method, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::clock::{HOUR, now_ms};
use crate::error::{Error, Result};
use crate::keys::random;
use crate::mail::outbox;
use crate::store::webhooks::StoredWebhook;
use send::{Sender, Subject};

pub use api::api;
pub use pages::pages;

const MAX_WEBHOOKS: i64 = 10;
const MAX_URL_BYTES: usize = 2000;
const TESTS_PER_HOUR: i64 = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = WebhookFormat)]
enum Format {
    /// The whole event as JSON.
    #[default]
    Standard,
    /// A message for an incoming webhook of Slack.
    Slack,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Format::Standard => "standard",
            Format::Slack => "slack",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = WebhookTopic)]
enum Topic {
    Approvals,
    Alerts,
    Rules,
}

impl Topic {
    const ALL: [Topic; 3] = [Topic::Approvals, Topic::Alerts, Topic::Rules];

    fn name(self) -> &'static str {
        match self {
            Topic::Approvals => "approvals",
            Topic::Alerts => "alerts",
            Topic::Rules => "rules",
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Webhook {
    id: String,
    /// The rest of the URL may be a credential, and is never shown again.
    host: String,
    format: Format,
    topics: Vec<Topic>,
    created_at: i64,
}

impl From<&StoredWebhook> for Webhook {
    fn from(stored: &StoredWebhook) -> Webhook {
        Webhook {
            id: stored.id.clone(),
            host: stored.host.clone(),
            format: if stored.format == Format::Slack.name() { Format::Slack } else { Format::Standard },
            topics: Topic::ALL.into_iter().filter(|topic| stored.topics.contains(topic.name())).collect(),
            created_at: stored.created_at,
        }
    }
}

/// What is stored encrypted.
#[derive(Serialize, Deserialize)]
struct Target {
    url: String,
    secret: [u8; 32],
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    #[schema(max_length = 2000)]
    url: String,
    #[serde(default)]
    format: Format,
    /// All of them unless given.
    #[schema(min_items = 1)]
    topics: Option<Vec<Topic>>,
}

#[derive(Serialize, ToSchema)]
struct AddedWebhook {
    #[serde(flatten)]
    webhook: Webhook,
    /// Signs each message, as Standard Webhooks describes. It is shown only now.
    secret: String,
}

pub fn start(app: &App) {
    tokio::spawn(follow::run(app.clone()));
    tokio::spawn(outbox::run(app.clone(), Sender(app.clone())));
}

async fn add(app: &App, actor: &Actor, new: &NewWebhook) -> Result<AddedWebhook> {
    let topics = new.topics.as_deref().unwrap_or(&Topic::ALL);
    if topics.is_empty() {
        return Err(Error::invalid("Choose at least one thing to send."));
    }
    if new.url.len() > MAX_URL_BYTES {
        return Err(Error::invalid(format!("A URL may have {MAX_URL_BYTES} characters at most.")));
    }
    let target = Target { url: new.url.trim().into(), secret: random() };
    let request = app.outbound.request(Method::POST, &target.url)?.build();
    let request = request.map_err(|_| Error::invalid("That URL cannot be used."))?;
    let topics: Vec<_> = Topic::ALL.into_iter().filter(|topic| topics.contains(topic)).map(Topic::name).collect();

    let mut tx = actor.tenant.begin().await?;
    let stored = StoredWebhook {
        org: tx.org().to_string(),
        id: crate::id::new("whk"),
        host: request.url().host_str().unwrap_or_default().into(),
        format: new.format.name().into(),
        topics: topics.join(" "),
        target: app.keys.encrypt(tx.org(), &serde_json::to_vec(&target)?),
        seq: tx.lock_log().await?.seq,
        created_at: now_ms(),
    };
    if !tx.add_webhook(&stored, MAX_WEBHOOKS).await? {
        return Err(Error::conflict(format!("An organization can have {MAX_WEBHOOKS} webhooks. Remove one first.")));
    }
    let text = format!("Added a webhook to {} for {}.", stored.host, topics.join(", "));
    actor.commit(tx, "webhook.added", &text).await?;
    Ok(AddedWebhook { webhook: (&stored).into(), secret: format!("whsec_{}", BASE64_STANDARD.encode(target.secret)) })
}

async fn remove(actor: &Actor, id: &str) -> Result<String> {
    let mut tx = actor.tenant.begin().await?;
    let text = format!("Removed the webhook to {}.", tx.remove_webhook(id).await?);
    actor.commit(tx, "webhook.removed", &text).await.map(|()| text)
}

async fn send_test(app: &App, actor: &Actor, id: &str) -> Result<()> {
    let webhook = actor.tenant.webhook(id).await?;
    if actor.tenant.count("test webhook", 1, HOUR).await? > TESTS_PER_HOUR {
        let message = format!("An organization can send {TESTS_PER_HOUR} test messages an hour.");
        return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
    }
    let mut tx = actor.tenant.begin().await?;
    Subject { webhook: webhook.id, kind: "webhook.test".into(), event: None }.queue(app, &mut tx).await?;
    tx.commit().await
}

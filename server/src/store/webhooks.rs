//! Webhooks, and how far each has followed the log.

use sqlx::FromRow;

use super::outbox::Delivery;
use super::{Store, Tenant, Tx};
use crate::error::Result;
use crate::events::Event;
use crate::events::chain::Entry;

#[derive(FromRow)]
pub struct StoredWebhook {
    pub org: String,
    pub id: String,
    pub host: String,
    pub format: String,
    pub topics: String,
    pub target: String,
    pub seq: i64,
    pub created_at: i64,
}

#[derive(FromRow)]
pub struct Behind {
    #[sqlx(flatten)]
    pub webhook: StoredWebhook,
    pub head: i64,
    /// Its messages that are being sent or soon will be.
    pub under_way: i64,
}

impl Store {
    /// The webhooks whose log has grown. A message is under way if it is due by the time `soon`.
    pub async fn webhooks_behind(&self, channel: &str, soon: i64) -> Result<Vec<Behind>> {
        let sql = "SELECT w.*, h.seq AS head,
                       (SELECT COUNT(*) FROM outbox WHERE channel = $1 AND due_at <= $2 AND recipient = w.id) AS under_way
                   FROM webhooks w JOIN event_heads h ON h.org = w.org WHERE h.seq > w.seq";
        query!(sql, channel, soon).all(self).await
    }
}

impl Tenant {
    pub async fn webhooks(&self) -> Result<Vec<StoredWebhook>> {
        query!("SELECT * FROM webhooks WHERE org = $1 ORDER BY id").all(self).await
    }

    pub async fn webhook(&self, id: &str) -> Result<StoredWebhook> {
        query!("SELECT * FROM webhooks WHERE org = $1 AND id = $2", id).one(self).await
    }

    /// Leaves out the bulk of a log: the calls that no rule matched.
    pub async fn notable_events(&self, after: i64, until: i64, most: i64) -> Result<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE org = $1 AND seq > $2 AND seq <= $3
                   AND (kind IN ('approval', 'alert') OR rule IS NOT NULL) ORDER BY seq LIMIT $4";
        Ok(query!(sql, after, until, most).all::<Entry>(self).await?.into_iter().map(Event::from).collect())
    }

    /// Newest first, from before the id `before` if there is one.
    pub async fn webhook_deliveries(&self, id: &str, before: Option<&str>, rows: i64) -> Result<Vec<Delivery>> {
        let sql = "SELECT id, recipient, subject, created_at, attempts, due_at, delivered_at, error FROM outbox
                   WHERE org = $1 AND recipient = $2 AND id < $3 ORDER BY id DESC LIMIT $4";
        query!(sql, id, before.unwrap_or("z"), rows).all(self).await
    }
}

impl Tx {
    /// False if the organization already has `most`.
    pub async fn add_webhook(&mut self, webhook: &StoredWebhook, most: i64) -> Result<bool> {
        let StoredWebhook { id, host, format, topics, target, seq, created_at, .. } = webhook;
        let sql = "INSERT INTO webhooks (org, id, host, format, topics, target, seq, created_at)
                   SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE (SELECT COUNT(*) FROM webhooks WHERE org = $1) < $9";
        Ok(query!(sql, id, host, format, topics, target, seq, created_at, most).run(self).await? > 0)
    }

    /// With its messages. Gives its host.
    pub async fn remove_webhook(&mut self, id: &str) -> Result<String> {
        let sql = "DELETE FROM webhooks WHERE org = $1 AND id = $2 RETURNING host";
        let host = query!(sql, id).scalar(&mut *self).await?;
        query!("DELETE FROM outbox WHERE org = $1 AND recipient = $2", id).run(self).await.map(|_| host)
    }

    /// False if another replica has moved it first.
    pub async fn move_webhook(&mut self, webhook: &StoredWebhook, to: i64) -> Result<bool> {
        let sql = "UPDATE webhooks SET seq = $4 WHERE org = $1 AND id = $2 AND seq = $3";
        Ok(query!(sql, webhook.id, webhook.seq, to).run(self).await? > 0)
    }
}

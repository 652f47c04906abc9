//! Messages that wait to be sent, and how sending them went.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Store, Tenant, Tx};
use crate::bus::Signal;
use crate::clock::now_ms;
use crate::error::Result;

#[derive(FromRow)]
pub struct Parcel {
    pub org: String,
    pub id: String,
    pub payload: String,
    /// With the attempt that is under way.
    pub attempts: i64,
}

/// A line of the delivery log.
#[derive(FromRow, Serialize, ToSchema)]
pub struct Delivery {
    pub id: String,
    pub recipient: String,
    pub subject: String,
    pub created_at: i64,
    pub attempts: i64,
    /// When it is next tried. Null once it is delivered or given up.
    pub due_at: Option<i64>,
    pub delivered_at: Option<i64>,
    /// Why the last attempt failed.
    pub error: Option<String>,
}

impl Tx {
    pub async fn add_parcel(&mut self, channel: &str, recipient: &str, subject: &str, payload: &str) -> Result<()> {
        self.signal(Signal::Outbox);
        let sql = "INSERT INTO outbox (org, id, channel, recipient, subject, payload, created_at, due_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $7)";
        query!(sql, crate::id::new("msg"), channel, recipient, subject, payload, now_ms()).run(self).await.map(drop)
    }
}

impl Tenant {
    /// Newest first, from before the id `before` if there is one.
    pub async fn deliveries(&self, channel: &str, before: Option<&str>, rows: i64) -> Result<Vec<Delivery>> {
        let sql = "SELECT id, recipient, subject, created_at, attempts, due_at, delivered_at, error FROM outbox
                   WHERE org = $1 AND channel = $2 AND id < $3 ORDER BY id DESC LIMIT $4";
        query!(sql, channel, before.unwrap_or("z"), rows).all(self).await
    }

    /// Ends an attempt. With an `error` and no `retry_at`, the parcel is given up.
    pub async fn end_attempt(&self, parcel: &Parcel, error: Option<&str>, retry_at: Option<i64>) -> Result<()> {
        let sql = "UPDATE outbox SET error = $4, due_at = $5, delivered_at = $6,
                       payload = CASE WHEN $5 IS NULL THEN '' ELSE payload END
                   WHERE org = $1 AND id = $2 AND attempts = $3";
        query!(sql, parcel.id, parcel.attempts, error, retry_at, error.is_none().then(now_ms)).run(self).await.map(drop)
    }
}

impl Store {
    /// Takes parcels that are due. No other replica gets them before `until`.
    pub async fn lease_parcels(&self, channel: &str, most: i64, until: i64) -> Result<Vec<Parcel>> {
        let now = now_ms();
        // Most polls find nothing, and should not queue for SQLite's one writer.
        let any_due = "SELECT id FROM outbox WHERE channel = $1 AND due_at <= $2 LIMIT 1";
        if query!(any_due, channel, now).optional::<(String,)>(self).await?.is_none() {
            return Ok(Vec::new());
        }
        let sql = "UPDATE outbox SET due_at = $4, attempts = attempts + 1
                   WHERE due_at <= $2 AND (org, id) IN (
                       SELECT org, id FROM outbox WHERE channel = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3)
                   RETURNING org, id, payload, attempts";
        let mut tx = self.begin().await?;
        let parcels = query!(sql, channel, now, most, until).all(tx.unscoped()).await?;
        tx.commit().await?;
        Ok(parcels)
    }

    pub async fn forget_deliveries(&self, before: i64) -> Result<()> {
        query!("DELETE FROM outbox WHERE due_at IS NULL AND created_at < $1", before).run(self).await.map(drop)
    }
}

//! What the operator asks of the whole server.

use super::{Store, Tx};
use crate::clock::now_ms;
use crate::error::Result;

#[derive(sqlx::FromRow)]
pub struct Totals {
    pub events: i64,
    pub pending_approvals: i64,
    pub unsent_messages: i64,
    pub failing_messages: i64,
}

impl Store {
    pub async fn totals(&self) -> Result<Totals> {
        let sql = "SELECT (SELECT CAST(COALESCE(SUM(seq), 0) AS BIGINT) FROM event_heads) AS events,
                       (SELECT COUNT(*) FROM approvals WHERE state = 'pending' AND expires_at > $1) AS pending_approvals,
                       COUNT(*) AS unsent_messages, COUNT(error) AS failing_messages
                   FROM outbox WHERE due_at IS NOT NULL";
        query!(sql, now_ms()).one(self).await
    }
}

impl Tx {
    pub async fn set_server_value(&mut self, name: &str, value: &str) -> Result<()> {
        let sql =
            "INSERT INTO server (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        query!(sql, name, value).run(self.unscoped()).await.map(drop)
    }
}

//! Counters that all replicas share, and frozen agent runs.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Store, Tenant, Tx};
use crate::clock::now_ms;
use crate::error::Result;

#[derive(Clone, FromRow, Serialize, ToSchema)]
pub struct FrozenRun {
    pub device: String,
    pub run: String,
    pub frozen_by: String,
}

impl Tenant {
    /// Adds to a counter and gives its total. It starts afresh `window_ms` after its first use.
    pub async fn count(&self, name: &str, add: i64, window_ms: i64) -> Result<i64> {
        let sql =
            "INSERT INTO counters (org, name, used, ends_at) VALUES ($1, $2, $3, $5) ON CONFLICT (org, name) DO UPDATE
                   SET used = CASE WHEN counters.ends_at > $4 THEN counters.used + $3 ELSE $3 END,
                       ends_at = CASE WHEN counters.ends_at > $4 THEN counters.ends_at ELSE $5 END
                   RETURNING used";
        let (now, mut tx) = (now_ms(), self.begin().await?);
        let used = query!(sql, name, add, now, now.saturating_add(window_ms)).scalar(&mut tx).await?;
        tx.commit().await?;
        Ok(used)
    }

    pub async fn counted(&self, name: &str) -> Result<i64> {
        let sql = "SELECT used FROM counters WHERE org = $1 AND name = $2 AND ends_at > $3";
        Ok(query!(sql, name, now_ms()).optional(self).await?.map_or(0, |(used,)| used))
    }

    pub async fn frozen_runs(&self) -> Result<Vec<FrozenRun>> {
        query!("SELECT device, run, frozen_by FROM frozen_runs WHERE org = $1 ORDER BY device, run").all(self).await
    }
}

impl Tx {
    pub async fn freeze_run(&mut self, device: &str, run: &str, by: &str) -> Result<()> {
        let sql =
            "INSERT INTO frozen_runs (org, device, run, frozen_by) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        query!(sql, device, run, by).run(self).await.map(drop)
    }

    pub async fn unfreeze_run(&mut self, device: &str, run: &str) -> Result<()> {
        query!("DELETE FROM frozen_runs WHERE org = $1 AND device = $2 AND run = $3", device, run)
            .run(self)
            .await
            .map(drop)
    }
}

impl Store {
    pub async fn forget_counters(&self) -> Result<()> {
        query!("DELETE FROM counters WHERE ends_at < $1", now_ms()).run(self).await.map(drop)
    }
}

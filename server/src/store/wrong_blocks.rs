//! Developers' reports of calls that should not have been stopped.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Tenant, Tx};
use crate::error::Result;

#[derive(FromRow, Serialize, ToSchema)]
pub struct WrongBlock {
    /// The event of the stopped call.
    pub seq: i64,
    pub reported_by: String,
    pub rule: String,
    pub note: String,
    pub created_at: i64,
    pub dismissed_by: Option<String>,
}

impl Tenant {
    pub async fn wrong_block(&self, seq: i64) -> Result<Option<WrongBlock>> {
        query!("SELECT * FROM wrong_blocks WHERE org = $1 AND seq = $2", seq).optional(self).await
    }

    /// Those not dismissed, newest call first.
    pub async fn wrong_blocks(&self, before: i64, limit: i64) -> Result<Vec<WrongBlock>> {
        let sql = "SELECT * FROM wrong_blocks WHERE org = $1 AND seq < $2 AND dismissed_by IS NULL ORDER BY seq DESC LIMIT $3";
        query!(sql, before, limit).all(self).await
    }
}

impl Tx {
    /// Tells whether this is the call's first report.
    pub async fn add_wrong_block(&mut self, report: &WrongBlock) -> Result<bool> {
        let sql =
            "INSERT INTO wrong_blocks (org, seq, reported_by, rule, note, created_at) VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT DO NOTHING";
        Ok(query!(sql, report.seq, report.reported_by, report.rule, report.note, report.created_at).run(self).await?
            == 1)
    }

    pub async fn wrong_blocks_since(&mut self, reported_by: &str, since: i64) -> Result<i64> {
        let sql = "SELECT COUNT(*) FROM wrong_blocks WHERE org = $1 AND reported_by = $2 AND created_at > $3";
        query!(sql, reported_by, since).scalar(self).await
    }

    /// Tells whether there was an open report.
    pub async fn dismiss_wrong_block(&mut self, seq: i64, by: &str) -> Result<bool> {
        let sql = "UPDATE wrong_blocks SET dismissed_by = $3 WHERE org = $1 AND seq = $2 AND dismissed_by IS NULL";
        Ok(query!(sql, seq, by).run(self).await? == 1)
    }
}

//! Policy versions, drafts and replays.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Db, Tenant, Tx};
use crate::clock::now_ms;
use crate::error::{Error, Result};

#[derive(FromRow, Serialize, ToSchema)]
pub struct Version {
    /// From 1. Version 0 is the empty document that every organization starts with.
    pub version: i64,
    pub author: String,
    pub note: String,
    pub created_at: i64,
}

#[derive(Clone, Default, FromRow)]
pub struct Document {
    /// Its own version, or for a draft the one that it changes.
    pub version: i64,
    pub text: String,
}

#[derive(FromRow)]
pub struct StoredReplay {
    pub compared: String,
    pub report: String,
    pub updated_at: i64,
}

async fn live(db: impl Into<Db<'_>>) -> Result<Document> {
    let sql = "SELECT version, text FROM policy_versions WHERE org = $1 ORDER BY version DESC LIMIT 1";
    Ok(query!(sql).optional(db).await?.unwrap_or_default())
}

impl Tenant {
    pub async fn live_policy(&self) -> Result<Document> {
        live(self).await
    }

    pub async fn policy(&self, version: i64) -> Result<Document> {
        let sql = "SELECT version, text FROM policy_versions WHERE org = $1 AND version = $2";
        let found = query!(sql, version).optional(self).await?;
        found.or_else(|| (version == 0).then(Document::default)).ok_or_else(Error::not_found)
    }

    /// Newest first.
    pub async fn policy_versions(&self, before: i64, limit: i64) -> Result<Vec<Version>> {
        let sql = "SELECT version, author, note, created_at FROM policy_versions WHERE org = $1 AND version < $2
                   ORDER BY version DESC LIMIT $3";
        query!(sql, before, limit).all(self).await
    }

    pub async fn draft(&self, member: &str) -> Result<Option<Document>> {
        query!("SELECT base AS version, text FROM policy_drafts WHERE org = $1 AND member = $2", member)
            .optional(self)
            .await
    }

    /// Saves `draft` unless the stored one is no longer the text `seen`. Tells whether it did.
    pub async fn save_draft(&self, member: &str, draft: &Document, seen: Option<&str>) -> Result<bool> {
        let sql = "INSERT INTO policy_drafts (org, member, base, text) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (org, member) DO UPDATE SET base = $3, text = $4 WHERE policy_drafts.text = $5";
        Ok(query!(sql, member, draft.version, draft.text, seen).run(self).await? == 1)
    }

    pub async fn discard_draft(&self, member: &str, text: &str) -> Result<()> {
        query!("DELETE FROM policy_drafts WHERE org = $1 AND member = $2 AND text = $3", member, text)
            .run(self)
            .await?;
        Ok(())
    }

    pub async fn ci_devices(&self) -> Result<Vec<(String,)>> {
        query!("SELECT id FROM devices WHERE org = $1 AND expires_at IS NOT NULL").all(self).await
    }

    /// Takes the place of the member's earlier replay, which then stops.
    pub async fn start_replay(&self, member: &str, id: &str, compared: &str, report: &str) -> Result<()> {
        let sql =
            "INSERT INTO policy_replays (org, member, id, compared, report, updated_at) VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (org, member) DO UPDATE SET id = $3, compared = $4, report = $5, updated_at = $6";
        query!(sql, member, id, compared, report, now_ms()).run(self).await?;
        Ok(())
    }

    /// Tells whether the replay is still wanted.
    pub async fn update_replay(&self, id: &str, report: &str) -> Result<bool> {
        let sql = "UPDATE policy_replays SET report = $3, updated_at = $4 WHERE org = $1 AND id = $2";
        Ok(query!(sql, id, report, now_ms()).run(self).await? == 1)
    }

    pub async fn replay(&self, member: &str) -> Result<Option<StoredReplay>> {
        query!("SELECT * FROM policy_replays WHERE org = $1 AND member = $2", member).optional(self).await
    }
}

impl Tx {
    pub async fn live_policy(&mut self) -> Result<Document> {
        live(self).await
    }

    pub async fn add_policy(&mut self, document: &Document, author: &str, note: &str) -> Result<()> {
        let sql = "INSERT INTO policy_versions (org, version, author, note, created_at, text) VALUES ($1, $2, $3, $4, $5, $6)";
        query!(sql, document.version, author, note, now_ms(), document.text).run(self).await?;
        Ok(())
    }
}

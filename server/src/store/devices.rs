//! Devices, and the pairings that lead to them.

use sqlx::FromRow;

use super::{Store, Tenant, Tx};
use crate::clock::now_ms;
use crate::error::Result;
use crate::token::TokenHash;

#[derive(FromRow)]
pub struct DeviceRow {
    pub id: String,
    pub name: String,
    pub platform: String,
    pub member: String,
    pub email: String,
    pub frozen: Option<String>,
    pub report: Option<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
    pub started_at: Option<i64>,
    pub called_at: Option<i64>,
}

#[derive(FromRow)]
pub struct PairingRow {
    pub user_code: String,
    pub name: String,
    pub platform: String,
    pub address: String,
    pub org: Option<String>,
    pub member: Option<String>,
    #[sqlx(try_from = "i64")]
    pub denied: bool,
    pub expires_at: i64,
}

impl Tenant {
    /// One member's, or everyone's.
    pub async fn devices(&self, member: Option<&str>, after: &str, rows: i64) -> Result<Vec<DeviceRow>> {
        let sql = "SELECT d.*, m.email FROM devices d JOIN members m ON m.org = d.org AND m.id = d.member
                   WHERE d.org = $1 AND d.member = COALESCE($2, d.member) AND d.id > $3 ORDER BY d.id LIMIT $4";
        query!(sql, member, after, rows).all(self).await
    }

    pub async fn device(&self, id: &str, member: Option<&str>) -> Result<DeviceRow> {
        let sql = "SELECT d.*, m.email FROM devices d JOIN members m ON m.org = d.org AND m.id = d.member
                   WHERE d.org = $1 AND d.id = $2 AND d.member = COALESCE($3, d.member)";
        query!(sql, id, member).one(self).await
    }

    /// The version and time of the policy that devices should hold.
    pub async fn last_publication(&self) -> Result<Option<(i64, i64)>> {
        query!("SELECT version, created_at FROM policy_versions WHERE org = $1 ORDER BY version DESC LIMIT 1")
            .optional(self)
            .await
    }

    pub async fn note_device_report(&self, id: &str, report: &str, started_at: Option<i64>) -> Result<()> {
        let sql = "UPDATE devices SET report = $3, started_at = COALESCE($4, started_at) WHERE org = $1 AND id = $2";
        query!(sql, id, report, started_at).run(self).await.map(drop)
    }

    pub async fn note_device_call(&self, id: &str) -> Result<()> {
        query!("UPDATE devices SET called_at = $3 WHERE org = $1 AND id = $2", id, now_ms()).run(self).await.map(drop)
    }
}

impl Tx {
    /// Gives its id.
    pub async fn add_device(
        &mut self,
        hash: &TokenHash,
        member: &str,
        name: &str,
        platform: &str,
        expires_at: Option<i64>,
    ) -> Result<String> {
        let sql = "INSERT INTO devices (org, id, member, name, platform, hash, created_at, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id";
        query!(sql, crate::id::new("dev"), member, name, platform, hash, now_ms(), expires_at).scalar(self).await
    }

    /// False if it was revoked before.
    pub async fn revoke_device(&mut self, id: &str) -> Result<bool> {
        let sql = "UPDATE devices SET revoked_at = $3 WHERE org = $1 AND id = $2 AND revoked_at IS NULL";
        Ok(query!(sql, id, now_ms()).run(self).await? > 0)
    }

    pub async fn freeze_device(&mut self, id: &str, reason: Option<&str>) -> Result<()> {
        query!("UPDATE devices SET frozen = $3 WHERE org = $1 AND id = $2", id, reason).run(self).await.map(drop)
    }

    /// False if another request took it first.
    pub async fn spend_pairing(&mut self, hash: &TokenHash) -> Result<bool> {
        Ok(query!("DELETE FROM pairings WHERE org = $1 AND hash = $2", hash).run(self).await? > 0)
    }
}

impl Tenant {
    /// False if it was answered before.
    pub async fn answer_pairing(&self, user_code: &str, member: &str, denied: bool) -> Result<bool> {
        let sql = "UPDATE pairings SET org = $1, member = $3, denied = $4 WHERE user_code = $2 AND org IS NULL";
        Ok(query!(sql, user_code, member, denied).run(self).await? > 0)
    }
}

/// A pairing belongs to no organization until a member answers it.
impl Store {
    pub async fn add_pairing(&self, hash: &TokenHash, pairing: &PairingRow) -> Result<()> {
        let PairingRow { user_code, name, platform, address, expires_at, .. } = pairing;
        let sql = "INSERT INTO pairings (hash, user_code, name, platform, address, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        query!(sql, hash, user_code, name, platform, address, expires_at).run(self).await.map(drop)
    }

    pub async fn pairing(&self, hash: &TokenHash) -> Result<Option<PairingRow>> {
        query!("SELECT * FROM pairings WHERE hash = $1 AND expires_at > $2", hash, now_ms()).optional(self).await
    }

    pub async fn open_pairing(&self, user_code: &str) -> Result<Option<PairingRow>> {
        let sql = "SELECT * FROM pairings WHERE user_code = $1 AND org IS NULL AND expires_at > $2";
        query!(sql, user_code, now_ms()).optional(self).await
    }
}

//! From a token's hash to its organization. These lookups come before there is a tenant.

use sqlx::FromRow;

use super::Store;
use super::tokens::{Scopes, TokenKind};
use crate::clock::now_ms;
use crate::error::Result;
use crate::token::TokenHash;

/// One organization that a login opens.
#[derive(Clone, FromRow)]
pub struct Membership {
    pub org: String,
    pub org_name: String,
    pub org_frozen: Option<String>,
    pub member: String,
    #[sqlx(try_from = "i64")]
    pub current: bool,
    /// The login came from the organization's provider, not from a password.
    #[sqlx(try_from = "i64")]
    pub by_sso: bool,
    #[sqlx(try_from = "i64")]
    pub sso_required: bool,
}

#[derive(FromRow)]
pub struct TokenHolder {
    pub org: String,
    pub org_name: String,
    pub member: String,
    #[sqlx(try_from = "String")]
    pub kind: TokenKind,
    #[sqlx(try_from = "String")]
    pub scopes: Scopes,
    pub expires_at: i64,
    pub used_at: Option<i64>,
}

#[derive(FromRow)]
pub struct DeviceHolder {
    pub org: String,
    pub org_frozen: Option<String>,
    pub id: String,
    pub name: String,
    pub member: String,
    pub frozen: Option<String>,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
    pub called_at: Option<i64>,
}

impl Store {
    pub async fn memberships(&self, login: &TokenHash) -> Result<Vec<Membership>> {
        let sql = "SELECT o.id AS org, o.name AS org_name, o.frozen AS org_frozen, m.id AS member,
                          CASE WHEN l.current_org = o.id THEN 1 ELSE 0 END AS \"current\",
                          CASE WHEN l.account IS NULL THEN 1 ELSE 0 END AS by_sso,
                          COALESCE(p.required, 0) AS sso_required
                   FROM logins l
                   JOIN members m ON m.account = l.account OR (m.org = l.org AND m.id = l.member)
                   JOIN organizations o ON o.id = m.org
                   LEFT JOIN sso_providers p ON p.org = o.id
                   WHERE l.hash = $1 AND l.expires_at > $2 ORDER BY o.id";
        query!(sql, login, now_ms()).all(self).await
    }

    pub async fn switch_login(&self, login: &TokenHash, org: &str) -> Result<()> {
        query!("UPDATE logins SET current_org = $2 WHERE hash = $1", login, org).run(self).await.map(drop)
    }

    pub async fn token_holder(&self, token: &TokenHash) -> Result<Option<TokenHolder>> {
        let sql = "SELECT t.*, o.name AS org_name FROM tokens t JOIN organizations o ON o.id = t.org WHERE t.hash = $1";
        query!(sql, token).optional(self).await
    }

    pub async fn note_token_use(&self, token: &TokenHash) -> Result<()> {
        query!("UPDATE tokens SET used_at = $2 WHERE hash = $1", token, now_ms()).run(self).await.map(drop)
    }

    pub async fn device_holder(&self, token: &TokenHash) -> Result<Option<DeviceHolder>> {
        let sql = "SELECT d.*, o.frozen AS org_frozen
                   FROM devices d JOIN organizations o ON o.id = d.org WHERE d.hash = $1";
        query!(sql, token).optional(self).await
    }
}

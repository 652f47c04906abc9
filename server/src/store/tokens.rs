//! API and enrolment tokens.

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Tenant, Tx};
use crate::access::Permission;
use crate::error::{Error, Result};
use crate::token::TokenHash;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenKind {
    #[default]
    Api,
    /// Enrols devices for its member.
    Enrolment,
    /// Enrols devices that expire by themselves.
    Ci,
}

impl TokenKind {
    pub fn name(self) -> &'static str {
        match self {
            TokenKind::Api => "api",
            TokenKind::Enrolment => "enrolment",
            TokenKind::Ci => "ci",
        }
    }
}

impl TryFrom<String> for TokenKind {
    type Error = Error;

    fn try_from(name: String) -> Result<TokenKind> {
        Ok(serde_json::from_value(name.into())?)
    }
}

/// Stored as names with spaces between.
#[derive(Clone, Serialize, ToSchema)]
pub struct Scopes(pub Vec<Permission>);

impl From<String> for Scopes {
    fn from(names: String) -> Scopes {
        Scopes(Permission::ALL.into_iter().filter(|known| names.split(' ').any(|name| name == known.name())).collect())
    }
}

impl Scopes {
    pub fn joined(&self, separator: &str) -> String {
        self.0.iter().map(|scope| scope.name()).collect::<Vec<_>>().join(separator)
    }
}

#[derive(FromRow, Serialize, ToSchema)]
pub struct TokenDetails {
    pub id: String,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub kind: TokenKind,
    /// The id of the member whom the token acts as.
    pub member: String,
    pub email: String,
    #[sqlx(try_from = "String")]
    pub scopes: Scopes,
    pub created_at: i64,
    pub expires_at: i64,
    /// To within an hour.
    pub used_at: Option<i64>,
}

impl Tenant {
    /// One member's, or everyone's.
    pub async fn tokens(&self, member: Option<&str>, after: &str, rows: i64) -> Result<Vec<TokenDetails>> {
        let sql = "SELECT t.*, m.email FROM tokens t JOIN members m ON m.org = t.org AND m.id = t.member
                   WHERE t.org = $1 AND t.member = COALESCE($2, t.member) AND t.id > $3 ORDER BY t.id LIMIT $4";
        query!(sql, member, after, rows).all(self).await
    }
}

impl Tx {
    pub async fn add_token(&mut self, hash: &TokenHash, token: &TokenDetails) -> Result<()> {
        let TokenDetails { id, name, kind, member, scopes, created_at, expires_at, .. } = token;
        let sql = "INSERT INTO tokens (org, id, member, kind, name, hash, scopes, created_at, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let scopes = scopes.joined(" ");
        query!(sql, id, member, kind.name(), name, hash, scopes, created_at, expires_at).run(self).await.map(drop)
    }

    /// Gives its name.
    pub async fn remove_token(&mut self, id: &str, member: Option<&str>) -> Result<String> {
        let sql = "DELETE FROM tokens WHERE org = $1 AND id = $2 AND member = COALESCE($3, member) RETURNING name";
        query!(sql, id, member).scalar(self).await
    }
}

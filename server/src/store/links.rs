//! One-time links.

use sqlx::FromRow;

use super::{Store, Tx};
use crate::clock::now_ms;
use crate::error::Result;
use crate::token::TokenHash;

/// A link names a member, or nothing if it founds the first organization.
#[derive(Default, FromRow)]
pub struct Link {
    pub purpose: String,
    pub org: Option<String>,
    pub member: Option<String>,
    #[sqlx(try_from = "i64")]
    pub mailed: bool,
    pub shown_to: Option<String>,
    pub expires_at: i64,
}

impl Store {
    pub async fn link(&self, hash: &TokenHash, purpose: &str) -> Result<Option<Link>> {
        let sql = "SELECT * FROM links WHERE hash = $1 AND purpose = $2 AND expires_at > $3";
        query!(sql, hash, purpose, now_ms()).optional(self).await
    }
}

impl Tx {
    pub async fn add_link(&mut self, hash: &TokenHash, link: &Link) -> Result<()> {
        let Link { purpose, org, member, mailed, shown_to, expires_at } = link;
        let sql = "INSERT INTO links (hash, purpose, org, member, mailed, shown_to, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        query!(sql, hash, purpose, org, member, mailed, shown_to, expires_at).run(self.unscoped()).await.map(drop)
    }

    /// Spends a link and all others to the same end. False if it was already spent.
    pub async fn spend_link(&mut self, hash: &TokenHash) -> Result<bool> {
        let sql = "DELETE FROM links WHERE (purpose, COALESCE(member, '')) IN
                   (SELECT purpose, COALESCE(member, '') FROM links WHERE hash = $1)";
        Ok(query!(sql, hash).run(self.unscoped()).await? > 0)
    }

    /// Those that this member was shown, and those to this member that someone else was shown.
    pub async fn remove_shown_links(&mut self, member: &str) -> Result<()> {
        let sql = "DELETE FROM links WHERE org = $1 AND (shown_to = $2 OR (member = $2 AND shown_to IS NOT NULL))";
        query!(sql, member).run(self).await.map(drop)
    }

    pub async fn remove_links(&mut self, member: &str) -> Result<()> {
        query!("DELETE FROM links WHERE org = $1 AND member = $2", member).run(self).await.map(drop)
    }
}

//! Accounts, logins and counted attempts. An account spans organizations, so none of this has a tenant.

use sqlx::FromRow;

use super::{Store, Tx};
use crate::clock::{DAY, now_ms};
use crate::error::Result;
use crate::token::TokenHash;

#[derive(Clone, FromRow)]
pub struct Account {
    pub id: String,
    pub email: String,
    pub password_hash: String,
    #[sqlx(try_from = "i64")]
    pub proved: bool,
}

/// What a login opens.
pub enum Opens<'a> {
    Account(&'a str),
    /// Of the transaction's organization.
    Member(&'a str),
}

impl Store {
    /// The proved one first, then the oldest, so that accounts made by strangers crowd out none before them.
    pub async fn accounts(&self, email: &str) -> Result<Vec<Account>> {
        let sql = "SELECT * FROM accounts a WHERE email = $1 AND EXISTS (SELECT 1 FROM members WHERE account = a.id)
                   ORDER BY proved DESC, id LIMIT 10";
        query!(sql, email).all(self).await
    }

    /// The organization and member that the proved account of this address, or else its oldest, began with.
    pub async fn home_of(&self, email: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT m.org, m.id FROM accounts a JOIN members m ON m.account = a.id WHERE a.email = $1
                   ORDER BY a.proved DESC, a.id, m.joined_at LIMIT 1";
        query!(sql, email).optional(self).await
    }

    /// Whether any of the account's organizations does without single sign-on.
    pub async fn takes_password(&self, account: &str) -> Result<bool> {
        let sql = "SELECT m.org FROM members m LEFT JOIN sso_providers p ON p.org = m.org
                   WHERE m.account = $1 AND COALESCE(p.required, 0) = 0";
        Ok(query!(sql, account).optional::<(String,)>(self).await?.is_some())
    }

    pub async fn end_login(&self, login: &TokenHash) -> Result<()> {
        query!("DELETE FROM logins WHERE hash = $1", login).run(self).await.map(drop)
    }

    /// Ends every other login to the same account or member.
    pub async fn end_other_logins(&self, login: &TokenHash) -> Result<u64> {
        let sql = "DELETE FROM logins WHERE hash <> $1
                   AND COALESCE(account, member) = (SELECT COALESCE(account, member) FROM logins WHERE hash = $1)";
        query!(sql, login).run(self).await
    }

    /// Counts one more, and gives the number made in the window that began with the first.
    pub async fn count_attempt(&self, subject: &str, window_ms: i64) -> Result<i64> {
        let sql = "INSERT INTO attempts (subject, made, expires_at) VALUES ($1, 1, $3) ON CONFLICT (subject) DO UPDATE
                   SET made = CASE WHEN attempts.expires_at > $2 THEN attempts.made + 1 ELSE 1 END,
                       expires_at = CASE WHEN attempts.expires_at > $2 THEN attempts.expires_at ELSE $3 END
                   RETURNING made";
        let (now, mut tx) = (now_ms(), self.begin().await?);
        let made = query!(sql, subject, now, now + window_ms).scalar(tx.unscoped()).await?;
        tx.commit().await?;
        Ok(made)
    }

    pub async fn uncount_attempt(&self, subject: &str) -> Result<()> {
        query!("UPDATE attempts SET made = made - 1 WHERE subject = $1", subject).run(self).await.map(drop)
    }

    /// Deletes what has run out. Tokens and devices stay a month longer, so that people can see why one stopped.
    pub async fn sweep(&self) -> Result<()> {
        let (now, last_month) = (now_ms(), now_ms() - 30 * DAY);
        for statement in [
            query!("DELETE FROM logins WHERE expires_at < $1", now),
            query!("DELETE FROM links WHERE expires_at < $1", now),
            query!("DELETE FROM attempts WHERE expires_at < $1", now),
            query!("DELETE FROM pairings WHERE expires_at < $1", now),
            query!("DELETE FROM tokens WHERE expires_at < $1", last_month),
            query!("DELETE FROM devices WHERE expires_at < $1 OR revoked_at < $1", last_month),
            query!("DELETE FROM accounts WHERE NOT EXISTS (SELECT 1 FROM members WHERE account = accounts.id)"),
        ] {
            statement.run(self).await?;
        }
        Ok(())
    }
}

impl Tx {
    pub async fn add_account(&mut self, email: &str, password_hash: &str) -> Result<String> {
        let sql = "INSERT INTO accounts (id, email, password_hash, proved) VALUES ($1, $2, $3, 0) RETURNING id";
        query!(sql, crate::id::new("acc"), email, password_hash).scalar(self.unscoped()).await
    }

    /// Marks an account's address as proved. A proved account that is left with no organization gives way.
    pub async fn prove_account(&mut self, id: &str, email: &str) -> Result<()> {
        let sql = "DELETE FROM accounts WHERE email = $2 AND id <> $1
                   AND NOT EXISTS (SELECT 1 FROM members WHERE account = accounts.id)";
        query!(sql, id, email).run(self.unscoped()).await?;
        let sql = "UPDATE accounts SET proved = 1 WHERE id = $1
                   AND NOT EXISTS (SELECT 1 FROM accounts WHERE email = $2 AND proved = 1)";
        query!(sql, id, email).run(self.unscoped()).await.map(drop)
    }

    /// Also ends the account's logins and reset links.
    pub async fn set_password(&mut self, account: &str, password_hash: &str) -> Result<()> {
        query!("DELETE FROM logins WHERE account = $1", account).run(self.unscoped()).await?;
        let sql = "DELETE FROM links WHERE (org, member) IN (SELECT org, id FROM members WHERE account = $1)";
        query!(sql, account).run(self.unscoped()).await?;
        let sql = "UPDATE accounts SET password_hash = $2 WHERE id = $1";
        query!(sql, account, password_hash).run(self.unscoped()).await.map(drop)
    }

    /// It starts in the transaction's organization.
    pub async fn add_login(&mut self, hash: &TokenHash, opens: Opens<'_>, expires_at: i64) -> Result<()> {
        let (sql, id) = match opens {
            Opens::Account(id) => {
                ("INSERT INTO logins (current_org, hash, account, expires_at) VALUES ($1, $2, $3, $4)", id)
            }
            Opens::Member(id) => ("INSERT INTO logins (org, hash, member, expires_at) VALUES ($1, $2, $3, $4)", id),
        };
        query!(sql, hash, id, expires_at).run(self).await.map(drop)
    }
}

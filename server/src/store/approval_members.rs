//! Each member's share in an approval: being asked, being mailed, and saying yes.

use std::collections::BTreeSet;

use sqlx::FromRow;

use super::{Query, Store, Tenant, Tx, Value};
use crate::approvals::Approval;
use crate::clock::{HOUR, MINUTE, now_ms};
use crate::error::Result;

#[derive(FromRow)]
pub struct Vote {
    pub member: String,
    pub email: String,
    /// How long the yes is to stand, or 0 for one use.
    pub minutes: i64,
}

/// What a member has lately been sent.
#[derive(Default, FromRow)]
pub struct Mailed {
    /// Single mails whose approval is still pending.
    pub last_minute: i64,
    pub last_hour: i64,
    /// The latest digest's time, which may be still to come.
    pub digest_at: Option<i64>,
}

/// The yes of a member who has since been removed no longer counts.
fn votes(approval: &str) -> Query {
    let sql = "SELECT am.member, m.email, am.approved_minutes AS minutes
               FROM approval_members am JOIN members m ON m.org = am.org AND m.id = am.member
               WHERE am.org = $1 AND am.approval = $2 AND am.approved_at IS NOT NULL ORDER BY am.approved_at";
    query!(sql, approval)
}

impl Tenant {
    pub async fn votes(&self, approval: &str) -> Result<Vec<Vote>> {
        votes(approval).all(self).await
    }
}

impl Tx {
    /// Adds a yes, and gives all of them. A member's second yes only replaces the first.
    pub async fn vote(&mut self, approval: &str, member: &str, minutes: i64) -> Result<Vec<Vote>> {
        let sql = "INSERT INTO approval_members (org, member, approval, approved_at, approved_minutes) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (org, member, approval) DO UPDATE SET approved_at = $4, approved_minutes = $5";
        query!(sql, member, approval, now_ms(), minutes).run(&mut *self).await?;
        votes(approval).all(self).await
    }

    pub async fn mailed(&mut self, member: &str) -> Result<Mailed> {
        let sql = "SELECT COUNT(CASE WHEN am.mailed_at > $3 THEN 1 END) AS last_minute, COUNT(*) AS last_hour,
                       (SELECT MAX(digest_at) FROM approval_members WHERE org = $1 AND member = $2) AS digest_at
                   FROM approval_members am
                   WHERE am.org = $1 AND am.member = $2 AND am.digest_at IS NULL AND am.mailed_at > $4
                       AND (SELECT state FROM approvals a WHERE a.org = $1 AND a.id = am.approval) = 'pending'";
        query!(sql, member, now_ms() - MINUTE, now_ms() - HOUR).one(self).await
    }

    /// False if the member has been asked before.
    pub async fn ask(&mut self, approval: &str, member: &str, digest_at: Option<i64>) -> Result<bool> {
        let sql = "INSERT INTO approval_members (org, member, approval, asked_at, mailed_at, digest_at)
                   VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (org, member, approval) DO UPDATE
                   SET asked_at = $4, mailed_at = $5, digest_at = $6 WHERE approval_members.asked_at IS NULL";
        let mailed_at = digest_at.is_none().then(now_ms);
        Ok(query!(sql, member, approval, now_ms(), mailed_at, digest_at).run(self).await? > 0)
    }

    /// Takes all that is due for a member's digest. Gives how many are still pending, and the oldest `most` of them.
    pub async fn take_digest(&mut self, member: &str, most: i64) -> Result<(i64, Vec<Approval>)> {
        let now = now_ms();
        let due = "FROM approvals WHERE org = $1 AND state = 'pending' AND expires_at > $3 AND id IN (
                       SELECT approval FROM approval_members
                       WHERE org = $1 AND member = $2 AND digest_at <= $3 AND mailed_at IS NULL)";
        let values = vec![Value::of(member), Value::of(&now)];
        let count = Query::built(format!("SELECT COUNT(*) {due}"), values.clone()).scalar(&mut *self).await?;
        let oldest = Query::built(format!("SELECT * {due} ORDER BY id LIMIT {most}"), values).all(&mut *self).await?;
        let take = "UPDATE approval_members SET mailed_at = $3
                    WHERE org = $1 AND member = $2 AND digest_at <= $3 AND mailed_at IS NULL";
        query!(take, member, now).run(self).await?;
        Ok((count, oldest))
    }
}

impl Store {
    /// Each one's organization and member.
    pub async fn digests_due(&self) -> Result<BTreeSet<(String, String)>> {
        // With DISTINCT, SQLite would read every row of another index.
        let sql = "SELECT org, member FROM approval_members WHERE digest_at <= $1 AND mailed_at IS NULL LIMIT 1000";
        Ok(query!(sql, now_ms()).all(self).await?.into_iter().collect())
    }
}

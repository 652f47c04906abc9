//! Reading a chain whole, its checkpoints, and the two ways in which a log may lose something: retention and erasure.

use byleave_engine::wire::Signed;
use sqlx::FromRow;

use super::event_index::BLOCK;
use super::{Dialect, Query, Store, Tenant, Tx, Value};
use crate::clock::{HOUR, now_ms};
use crate::error::Result;
use crate::events::chain::{Entry, Head};

/// Where a log ends, read at one moment.
#[derive(FromRow)]
pub struct Extent {
    #[sqlx(flatten)]
    pub head: Head,
    pub last_event: i64,
    pub last_checkpoint: i64,
}

impl Store {
    /// Each one's id and name.
    pub async fn all_organizations(&self) -> Result<Vec<(String, String)>> {
        query!("SELECT id, name FROM organizations ORDER BY id").all(self).await
    }

    /// The organizations with events after their last checkpoint.
    pub async fn unsigned_logs(&self) -> Result<Vec<(String,)>> {
        let sql = "SELECT org FROM event_heads h
                   WHERE seq > COALESCE((SELECT MAX(seq) FROM checkpoints c WHERE c.org = h.org), 0)";
        query!(sql).all(self).await
    }

    /// Organizations and their days.
    pub async fn retentions(&self) -> Result<Vec<(String, i64)>> {
        query!("SELECT org, days FROM retention").all(self).await
    }

    /// SQLite's write-ahead log still holds what was overwritten. A long read may keep it from being emptied at once.
    pub async fn forget_old_pages(&self) -> Result<()> {
        if self.dialect() == Dialect::Sqlite {
            query!("PRAGMA wal_checkpoint(TRUNCATE)").run(self).await?;
        }
        Ok(())
    }
}

impl Tenant {
    pub async fn extent(&self) -> Result<Extent> {
        let sql = "SELECT COALESCE(h.seq, 0) AS seq, COALESCE(h.hash, '') AS hash,
                       COALESCE((SELECT MAX(seq) FROM events WHERE org = $1), 0) AS last_event,
                       COALESCE((SELECT MAX(seq) FROM checkpoints WHERE org = $1), 0) AS last_checkpoint
                   FROM organizations o LEFT JOIN event_heads h ON h.org = o.id WHERE o.id = $1";
        query!(sql).one(self).await
    }

    pub async fn entries(&self, after: i64, until: i64, most: i64) -> Result<Vec<Entry>> {
        let page = "SELECT * FROM events WHERE org = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4";
        self.read_entries(page, [after, until, most].iter().map(Value::of).collect()).await
    }

    pub async fn checkpoints(&self, after: i64, until: i64, most: i64) -> Result<Vec<(i64, Signed)>> {
        let rows = checkpoints(after, until, most).all(self).await?;
        Ok(rows.into_iter().map(signed).collect())
    }

    /// Does nothing if the secret was rotated since this process derived `key`.
    pub async fn add_checkpoint(&self, seq: i64, signed: &Signed, key: &str) -> Result<()> {
        let sql = "INSERT INTO checkpoints (org, seq, payload, signature)
                   SELECT $1, $2, $3, $4 FROM server WHERE name = 'public_key' AND value = $5 ON CONFLICT DO NOTHING";
        query!(sql, seq, signed.payload, signed.signature, key).run(self).await.map(drop)
    }

    pub async fn retention(&self) -> Result<Option<i64>> {
        Ok(query!("SELECT days FROM retention WHERE org = $1").optional(self).await?.map(|(days,)| days))
    }

    /// The events that recorded a held call: its hold, its repeats and its end.
    pub async fn calls_of_approval(&self, approval: &str, after: i64) -> Result<Vec<Entry>> {
        let sql = "SELECT * FROM events
                   WHERE org = $1 AND seq > $3 AND approval = $2 AND kind = 'call' AND erased IS NULL ORDER BY seq";
        query!(sql, approval, after).all(self).await
    }
}

impl Tx {
    pub async fn checkpoints(&mut self, after: i64, most: i64) -> Result<Vec<(i64, Signed)>> {
        Ok(checkpoints(after, i64::MAX, most).all(self).await?.into_iter().map(signed).collect())
    }

    pub async fn put_checkpoint(&mut self, seq: i64, signed: &Signed) -> Result<()> {
        let sql = "INSERT INTO checkpoints (org, seq, payload, signature) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (org, seq) DO UPDATE SET payload = $3, signature = $4";
        query!(sql, seq, signed.payload, signed.signature).run(self).await.map(drop)
    }

    pub async fn set_retention(&mut self, days: Option<i64>) -> Result<()> {
        let put = "INSERT INTO retention (org, days) VALUES ($1, $2) ON CONFLICT (org) DO UPDATE SET days = $2";
        let query = days.map_or_else(|| query!("DELETE FROM retention WHERE org = $1"), |days| query!(put, days));
        query.run(self).await.map(drop)
    }

    /// Removes the events up to `seq` and what hangs on them. False if another replica already has.
    pub async fn remove_events(&mut self, seq: i64) -> Result<bool> {
        if query!("DELETE FROM events WHERE org = $1 AND seq <= $2", seq).run(&mut *self).await? == 0 {
            return Ok(false);
        }
        query!("DELETE FROM checkpoints WHERE org = $1 AND seq < $2", seq).run(&mut *self).await?;
        query!("DELETE FROM wrong_blocks WHERE org = $1 AND seq <= $2", seq).run(self).await.map(|_| true)
    }

    /// Removes what was made from events before the time `before`.
    pub async fn remove_derived(&mut self, before: i64) -> Result<()> {
        let first =
            "SELECT COALESCE((SELECT MIN(seq) - 1 FROM events WHERE org = $1), seq) FROM event_heads WHERE org = $1";
        let block = query!(first).scalar::<i64>(&mut *self).await? / BLOCK;
        for query in [
            query!("DELETE FROM event_blocks WHERE org = $1 AND block < $2", block),
            query!("DELETE FROM event_sketches WHERE org = $1 AND block < $2", block),
            query!("DELETE FROM event_counts WHERE org = $1 AND hour < $2", before - HOUR),
            query!("DELETE FROM approvals WHERE org = $1 AND created_at < $2 AND expires_at < $3", before, now_ms()),
            query!("DELETE FROM outbox WHERE org = $1 AND created_at < $2 AND due_at IS NULL", before),
            query!("DELETE FROM wrong_blocks WHERE org = $1 AND seq < (SELECT MIN(seq) FROM events WHERE org = $1)"),
            query!("DELETE FROM policy_replays WHERE org = $1 AND updated_at < $2", before),
        ] {
            query.run(&mut *self).await?;
        }
        Ok(())
    }

    /// False if it already was.
    pub async fn erase_entry(&mut self, entry: &Entry) -> Result<bool> {
        query!("DELETE FROM event_sketches WHERE org = $1 AND block = $2", (entry.seq - 1) / BLOCK)
            .run(&mut *self)
            .await?;
        query!("DELETE FROM wrong_blocks WHERE org = $1 AND seq = $2", entry.seq).run(&mut *self).await?;
        let sql =
            "UPDATE events SET text = '', detail = '', erased = $3 WHERE org = $1 AND seq = $2 AND erased IS NULL";
        Ok(query!(sql, entry.seq, entry.digest()).run(self).await? > 0)
    }

    /// Their reports quote calls.
    pub async fn forget_replays(&mut self) -> Result<()> {
        query!("DELETE FROM policy_replays WHERE org = $1").run(self).await.map(drop)
    }

    /// An approval that is still open lapses, as nobody can see what it asks any more.
    pub async fn erase_approval_call(&mut self, id: &str, blank_record: &str) -> Result<()> {
        let sql = "UPDATE approvals SET record = $3, escalate_at = NULL,
                       expires_at = CASE WHEN state = 'pending' AND expires_at > $4 THEN $4 ELSE expires_at END
                   WHERE org = $1 AND id = $2";
        self.signal(crate::bus::Signal::Approval(id.into()));
        query!(sql, id, blank_record, now_ms()).run(self).await.map(drop)
    }

    pub async fn erase_approval_note(&mut self, id: &str) -> Result<()> {
        query!("UPDATE approvals SET note = '' WHERE org = $1 AND id = $2", id).run(self).await.map(drop)
    }

    /// The id, subject and encrypted payload of what was queued from the time `since` on.
    pub async fn parcels_since(&mut self, since: i64) -> Result<Vec<(String, String, String)>> {
        query!("SELECT id, subject, payload FROM outbox WHERE org = $1 AND created_at >= $2", since).all(self).await
    }

    /// Counting an attempt keeps one that is under way from putting the parcel back.
    pub async fn erase_parcel(&mut self, id: &str) -> Result<()> {
        let sql = "UPDATE outbox SET subject = '(erased)', payload = '', due_at = NULL,
                       attempts = attempts + CASE WHEN due_at IS NULL THEN 0 ELSE 1 END
                   WHERE org = $1 AND id = $2";
        query!(sql, id).run(self).await.map(drop)
    }

    /// With the accounts that belong to no other organization.
    pub async fn delete_organization(&mut self) -> Result<()> {
        let accounts = "DELETE FROM accounts WHERE id IN (SELECT account FROM members WHERE org = $1)
                        AND NOT EXISTS (SELECT 1 FROM members WHERE account = accounts.id AND org <> $1)";
        query!(accounts).run(&mut *self).await?;
        query!("UPDATE logins SET current_org = NULL WHERE current_org = $1").run(&mut *self).await?;
        query!("DELETE FROM organizations WHERE id = $1").run(self).await.map(drop)
    }
}

fn checkpoints(after: i64, until: i64, most: i64) -> Query {
    let sql = "SELECT seq, payload, signature FROM checkpoints
               WHERE org = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4";
    query!(sql, after, until, most)
}

fn signed((seq, payload, signature): (i64, String, String)) -> (i64, Signed) {
    (seq, Signed { payload, signature })
}

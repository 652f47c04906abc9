//! Approvals. Whatever changes one holds its organization's log lock, and still checks the state that it changes.

use byleave_engine::Record;
use byleave_engine::policy::Terms;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{FromRow, Row};

use super::{Query, Store, Tenant, Tx, Value};
use crate::approvals::{Approval, State};
use crate::bus::Signal;
use crate::clock::now_ms;
use crate::error::Result;
use crate::events::Origin;

impl FromRow<'_, AnyRow> for Approval {
    fn from_row(row: &AnyRow) -> sqlx::Result<Approval> {
        fn json<T: DeserializeOwned>(text: String) -> sqlx::Result<T> {
            serde_json::from_str(&text).map_err(|error| sqlx::Error::Decode(error.into()))
        }
        let (expires_at, used_at): (i64, Option<i64>) = (row.try_get("expires_at")?, row.try_get("used_at")?);
        let state = match json(format!("\"{}\"", row.try_get::<String, _>("state")?))? {
            State::Approved if expires_at <= now_ms() && used_at.is_some() => State::Used,
            State::Pending | State::Approved if expires_at <= now_ms() => State::Lapsed,
            stored => stored,
        };
        Ok(Approval {
            id: row.try_get("id")?,
            origin: Origin::from_row(row)?,
            record: json::<Record>(row.try_get("record")?)?,
            terms: json::<Terms>(row.try_get("terms")?)?,
            state,
            created_at: row.try_get("created_at")?,
            expires_at,
            after_event: row.try_get("after_event")?,
            asked_by: row.try_get("asked_by")?,
            waiting_until: row.try_get("waiting_until")?,
            decided_at: row.try_get("decided_at")?,
            decided_by: row.try_get("decided_by")?,
            note: row.try_get("note")?,
            standing: row.try_get::<i64, _>("standing")? != 0,
            used_at,
        })
    }
}

fn by_id(id: &str) -> Query {
    query!("SELECT * FROM approvals WHERE org = $1 AND id = $2", id)
}

/// With a member as `$3`, keeps to the approvals that concern that member.
const CONCERNS: &str = "($3 IS NULL OR id IN (SELECT approval FROM approval_members WHERE org = $1 AND member = $3))";

impl Tenant {
    pub async fn approval(&self, id: &str) -> Result<Option<Approval>> {
        by_id(id).optional(self).await
    }

    /// Newest first, from before the id `before` if there is one.
    pub async fn approvals(
        &self,
        states: &[State],
        member: Option<&str>,
        before: Option<&str>,
        rows: i64,
    ) -> Result<Vec<Approval>> {
        let conditions = states.iter().map(|state| match state {
            State::Pending => {
                "id IN (SELECT id FROM approvals WHERE org = $1 AND state = 'pending' AND expires_at > $2)"
            }
            State::Approved => "(state = 'approved' AND expires_at > $2)",
            State::Used => "(state = 'used' OR (state = 'approved' AND expires_at <= $2 AND used_at IS NOT NULL))",
            State::Denied => "state = 'denied'",
            State::Revoked => "state = 'revoked'",
            State::Lapsed => "(state IN ('pending', 'approved') AND expires_at <= $2 AND used_at IS NULL)",
        });
        let sql = format!(
            "SELECT * FROM approvals WHERE org = $1 AND ({}) AND {CONCERNS} AND id < $4 ORDER BY id DESC LIMIT $5",
            conditions.collect::<Vec<_>>().join(" OR ")
        );
        let values = vec![Value::of(&now_ms()), Value::of(&member), Value::of(before.unwrap_or("z")), Value::of(&rows)];
        Query::built(sql, values).all(self).await
    }

    pub async fn pending_approvals_count(&self, member: Option<&str>) -> Result<i64> {
        let sql = format!(
            "SELECT COUNT(*) FROM approvals WHERE org = $1 AND state = 'pending' AND expires_at > $2 AND {CONCERNS}"
        );
        Query::built(sql, vec![Value::of(&now_ms()), Value::of(&member)]).scalar(self).await
    }

    /// The time from hold to answer, for those of the latest 1,000 approvals that were answered since `since`.
    pub async fn approval_times(&self, since: i64) -> Result<Vec<i64>> {
        let sql = "SELECT decided_at - created_at FROM (
                       SELECT created_at, decided_at FROM approvals WHERE org = $1 ORDER BY id DESC LIMIT 1000
                   ) AS latest WHERE decided_at >= $2";
        Ok(query!(sql, since).all(self).await?.into_iter().map(|(time,)| time).collect())
    }

    /// When this device's approval lapses, or 0 if it is no longer pending. Another device's is a 404.
    pub async fn approval_open_until(&self, id: &str, device: &str) -> Result<i64> {
        let sql = "SELECT CASE WHEN state = 'pending' THEN expires_at ELSE 0 END FROM approvals
                   WHERE org = $1 AND id = $2 AND device = $3";
        query!(sql, id, device).scalar(self).await
    }
}

/// One of a device's questions, as far as spending a yes needs it.
pub struct Use<'a> {
    pub binding: &'a str,
    pub request: &'a str,
    pub device: &'a str,
    pub run: &'a str,
}

impl Tx {
    pub async fn approval(&mut self, id: &str) -> Result<Approval> {
        by_id(id).one(self).await
    }

    pub async fn open_approval(&mut self, approval: &Approval, binding: &str) -> Result<()> {
        let Approval { id, origin, created_at, expires_at, after_event, asked_by, waiting_until, .. } = approval;
        let Origin { member, email, device, device_name } = origin;
        let (record, terms) = (serde_json::to_string(&approval.record)?, serde_json::to_string(&approval.terms)?);
        query!(
            "INSERT INTO approvals (org, id, member, email, device, device_name, binding, record, terms, state,
                 created_at, expires_at, after_event, asked_by, waiting_until, escalate_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'pending', $10, $11, $12, $13, $14, $15)",
            id,
            member,
            email,
            device,
            device_name,
            binding,
            record,
            terms,
            created_at,
            expires_at,
            after_event,
            asked_by,
            waiting_until,
            approval.escalates_at()
        )
        .run(&mut *self)
        .await?;
        query!("INSERT INTO approval_members (org, member, approval) VALUES ($1, $2, $3)", member, id)
            .run(self)
            .await
            .map(drop)
    }

    /// The approval that was last opened for this exact call, unless it expired before `since`.
    pub async fn latest_approval(&mut self, binding: &str, since: i64) -> Result<Option<Approval>> {
        let sql = "SELECT * FROM approvals WHERE org = $1 AND binding = $2 AND expires_at > $3
                   ORDER BY after_event DESC LIMIT 1";
        query!(sql, binding, since).optional(self).await
    }

    pub async fn join_approval(&mut self, id: &str, request: &str, waiting_until: i64) -> Result<()> {
        let sql = "UPDATE approvals SET asked_by = $3, waiting_until = CASE WHEN waiting_until > $4 THEN waiting_until ELSE $4 END
                   WHERE org = $1 AND id = $2 AND asked_by <> $3";
        query!(sql, id, request, waiting_until).run(self).await.map(drop)
    }

    /// Spends a yes, or finds the one that this very question has spent since `since`.
    /// `call` is the agent's id for the call, or `None` if the call has no later appearance.
    pub async fn spend_yes(&mut self, question: &Use<'_>, call: Option<&str>, since: i64) -> Result<Option<Approval>> {
        let Use { binding, request, run, .. } = question;
        let spent = "SELECT * FROM approvals WHERE org = $1 AND binding = $2 AND used_by = $3 AND used_at > $4
                     AND state IN ('approved', 'used')";
        if let Some(approval) = query!(spent, binding, request, since).optional(&mut *self).await? {
            return Ok(Some(approval));
        }
        let spend = "UPDATE approvals SET state = CASE WHEN standing = 0 THEN 'used' ELSE state END, used_at = $4,
                         used_by = $3, used_run = $5, used_call = $6, child_by = NULL, child_binding = NULL, permission_by = NULL
                     WHERE org = $1 AND binding = $2 AND state = 'approved' AND expires_at > $4 RETURNING *";
        query!(spend, binding, request, now_ms(), run, call).optional(self).await
    }

    /// Extends the yes that `parent` spent to one child call. With `terms`, only a yes that was given on those.
    pub async fn cover_child(
        &mut self,
        question: &Use<'_>,
        parent: &str,
        terms: Option<&Terms>,
        since: i64,
    ) -> Result<Option<Approval>> {
        let Use { binding, request, device, run } = question;
        let sql = "UPDATE approvals SET child_by = $3, child_binding = $2
                   WHERE org = $1 AND device = $4 AND used_run = $5 AND used_call = $6 AND used_at > $7
                       AND state IN ('approved', 'used') AND ($8 IS NULL OR terms = $8)
                       AND (child_by IS NULL OR (child_by = $3 AND child_binding = $2)) RETURNING *";
        let terms = terms.map(serde_json::to_string).transpose()?;
        query!(sql, binding, request, device, run, parent, since, terms).optional(self).await
    }

    /// Extends the yes that a call, or its parent, spent to that call's one permission request.
    pub async fn cover_permission(&mut self, question: &Use<'_>, since: i64) -> Result<Option<Approval>> {
        let sql = "UPDATE approvals SET permission_by = $3 WHERE org = $1 AND id = (
                       SELECT id FROM approvals WHERE org = $1 AND used_run = $4 AND used_at > $5 AND used_call IS NOT NULL
                           AND (binding = $2 OR child_binding = $2) AND state IN ('approved', 'used')
                           AND (permission_by IS NULL OR permission_by = $3)
                       ORDER BY used_at DESC LIMIT 1) RETURNING *";
        query!(sql, question.binding, question.request, question.run, since).optional(self).await
    }

    /// Stores the answer that `approval` now carries. False if its stored state is no longer `from`.
    pub async fn settle_approval(&mut self, approval: &Approval, from: State) -> Result<bool> {
        let Approval { id, state, expires_at, decided_at, decided_by, note, standing, .. } = approval;
        self.signal(Signal::Approval(id.clone()));
        let sql = "UPDATE approvals SET state = $4, expires_at = $5, decided_at = $6, decided_by = $7, note = $8,
                       standing = $9, escalate_at = NULL
                   WHERE org = $1 AND id = $2 AND state = $3";
        let settle = query!(sql, id, from.name(), state.name(), expires_at, decided_at, decided_by, note, standing);
        Ok(settle.run(self).await? > 0)
    }

    /// The approval, if this transaction is the one to escalate it.
    pub async fn claim_escalation(&mut self, id: &str) -> Result<Option<Approval>> {
        let sql = "UPDATE approvals SET escalate_at = NULL WHERE org = $1 AND id = $2 AND escalate_at IS NOT NULL RETURNING *";
        query!(sql, id).optional(self).await
    }
}

impl Store {
    /// The organization of an approval, for a visitor who has only its id.
    pub async fn approval_tenant(&self, id: &str) -> Result<Tenant> {
        Ok(self.tenant(&query!("SELECT org FROM approvals WHERE id = $1", id).scalar::<String>(self).await?))
    }

    pub async fn approvals_decided_since(&self, since: i64) -> Result<Vec<(String,)>> {
        query!("SELECT id FROM approvals WHERE decided_at > $1", since).all(self).await
    }

    /// Each one's organization and id.
    pub async fn approvals_to_escalate(&self) -> Result<Vec<(String, String)>> {
        query!("SELECT org, id FROM approvals WHERE escalate_at <= $1 LIMIT 100", now_ms()).all(self).await
    }
}

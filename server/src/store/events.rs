//! Adding events to their chains.
//!
//! Every append locks its organization's head first, which keeps `seq` gapless among any number of processes.
//! Statements come in a few fixed sizes, so that each stays prepared.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::iter::repeat;

use super::{Dialect, Query, Store, Tx, Value};
use crate::bus::Org;
use crate::error::{Error, Result};
use crate::events::NewEvent;
use crate::events::chain::{Entry, Head, Identity};

const INTO: &str = "INTO events (org, seq, at, kind, action, member, device, agent, run, decision, shadow, \
                    rule, approval, request, text, detail, hash)";
const COLUMNS: usize = 17;
const MOST_ROWS: usize = 64;

/// What becomes of an entry with the [`Identity`] of an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Fail,
    Skip,
}

impl Dialect {
    /// On SQLite a transaction already has the whole database to itself.
    fn lock(self) -> &'static str {
        if self == Dialect::Postgres { "FOR UPDATE" } else { "" }
    }

    /// A failure ends the whole transaction, so SQLite need not copy each page to be able to undo one statement.
    fn insert(self) -> &'static str {
        if self == Dialect::Sqlite { "INSERT OR FAIL" } else { "INSERT" }
    }

    /// Groups of placeholders, such as `($1, $2), ($3, $4)`.
    pub(super) fn placeholders(self, groups: usize, each: usize) -> String {
        let mut sql = String::from("(");
        for index in 0..groups * each {
            sql += match index {
                0 => "",
                _ if index % each == 0 => "), (",
                _ => ", ",
            };
            match self {
                // SQLite finds a numbered one by searching all the others.
                Dialect::Sqlite => sql.push('?'),
                Dialect::Postgres => write!(sql, "${}", index + 1).expect("a string takes any text"),
            }
        }
        sql + ")"
    }
}

impl Store {
    /// Appends in a single statement, which spares a lone call the round trips of a transaction.
    /// False if `head` is no longer the head, or the entry is a repeat.
    pub async fn append_alone(&self, org: &str, head: &mut Head, entry: &mut Entry) -> Result<bool> {
        let mut moved = head.clone();
        entry.link(org, &mut moved);
        let sql = format!(
            "INSERT {INTO} SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17
             WHERE EXISTS (SELECT 1 FROM event_heads WHERE org = $1 AND hash = $18 {}) ON CONFLICT DO NOTHING",
            self.dialect().lock()
        );
        let values = row(org, entry).into_iter().chain([Value::of(&head.hash)]).collect();
        let added = Query::built(sql, values).run(self).await? > 0;
        if added {
            *head = moved;
        }
        Ok(added)
    }
}

impl Tx {
    /// Makes every other writer of this organization's log wait for this transaction.
    pub async fn lock_log(&mut self) -> Result<Head> {
        let org = self.org().clone();
        self.lock_heads(vec![&org]).await?.remove(&org).ok_or_else(Error::not_found)
    }

    pub async fn append(&mut self, events: Vec<NewEvent>) -> Result<()> {
        let mut batch: Vec<_> = events.into_iter().map(|event| (self.org().clone(), event.into_entry())).collect();
        self.append_entries(&mut batch, Repeats::Skip).await.map(drop)
    }

    /// Gives the new heads. An organization that no longer exists has none, and its entries are left out.
    pub async fn append_entries(&mut self, batch: &mut [(Org, Entry)], repeats: Repeats) -> Result<HashMap<Org, Head>> {
        let mut heads = self.lock_heads(batch.iter().map(|(org, _)| org).collect()).await?;
        let mut seen = if repeats == Repeats::Skip { Some(self.recorded(batch).await?) } else { None };
        let mut rows = Vec::with_capacity(batch.len());
        for (org, entry) in batch {
            let is_new = seen.as_mut().is_none_or(|seen| entry.identity().is_none_or(|identity| seen.insert(identity)));
            if let Some(head) = heads.get_mut(org).filter(|_| is_new) {
                entry.link(org, head);
                rows.push((&*org, &*entry));
            }
        }

        let (mut rest, dialect) = (rows.as_slice(), self.dialect());
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(MOST_ROWS.min(1 << rest.len().ilog2()));
            let sql = format!("{} {INTO} VALUES {}", dialect.insert(), dialect.placeholders(chunk.len(), COLUMNS));
            let values = chunk.iter().flat_map(|(org, entry)| row(org, entry)).collect();
            Query::built(sql, values).run(self.unscoped()).await?;
        }
        Ok(heads)
    }

    /// Locks in one order, so that two replicas' batches cannot deadlock.
    async fn lock_heads(&mut self, mut orgs: Vec<&Org>) -> Result<HashMap<Org, Head>> {
        orgs.sort_unstable();
        orgs.dedup();
        let mut heads = self.heads(&orgs).await?;
        for org in orgs {
            if !heads.contains_key(org) {
                let sql =
                    "INSERT INTO event_heads (org) SELECT id FROM organizations WHERE id = $1 ON CONFLICT DO NOTHING";
                query!(sql, **org).run(self.unscoped()).await?;
                heads.extend(self.heads(&[org]).await?);
            }
        }
        Ok(heads)
    }

    async fn heads(&mut self, orgs: &[&Org]) -> Result<HashMap<Org, Head>> {
        let (list, values) = self.list(orgs.iter().map(|org| &***org).collect());
        let sql = format!(
            "SELECT org, seq, hash FROM event_heads WHERE org IN {list} ORDER BY org {}",
            self.dialect().lock()
        );
        let rows: Vec<(String, i64, String)> = Query::built(sql, values).all(self.unscoped()).await?;
        Ok(rows.into_iter().map(|(org, seq, hash)| (org.into(), Head { seq, hash })).collect())
    }

    async fn recorded(&mut self, batch: &[(Org, Entry)]) -> Result<HashSet<Identity>> {
        let requests: Vec<_> = batch.iter().filter_map(|(_, entry)| entry.request.as_deref()).collect();
        let mut recorded = HashSet::new();
        for some in requests.chunks(MOST_ROWS) {
            let (list, values) = self.list(some.to_vec());
            let sql = format!(
                "SELECT request, device, decision, approval FROM events WHERE request IS NOT NULL AND request IN {list}"
            );
            recorded.extend(Query::built(sql, values).all::<Identity>(self.unscoped()).await?);
        }
        Ok(recorded)
    }

    /// The right side of an `IN`, filled up with NULLs to a power of two.
    fn list(&self, items: Vec<&str>) -> (String, Vec<Value>) {
        let size = items.len().next_power_of_two();
        let values = items.into_iter().map(Value::of).chain(repeat(Value::Text(None))).take(size).collect();
        (self.dialect().placeholders(1, size), values)
    }

    fn dialect(&self) -> Dialect {
        self.tenant.store.dialect()
    }
}

fn row(org: &str, entry: &Entry) -> [Value; COLUMNS] {
    [
        Value::of(org),
        Value::of(&entry.seq),
        Value::of(&entry.at),
        Value::of(&entry.kind),
        Value::of(&entry.action),
        Value::of(&entry.member),
        Value::of(&entry.device),
        Value::of(&entry.agent),
        Value::of(&entry.run),
        Value::of(&entry.decision),
        Value::of(&entry.shadow),
        Value::of(&entry.rule),
        Value::of(&entry.approval),
        Value::of(&entry.request),
        Value::of(&entry.text),
        Value::of(&entry.detail),
        Value::of(&entry.hash),
    ]
}

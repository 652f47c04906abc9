//! Reading the log through an index of its blocks.
//!
//! An ordinary index for each filter would cost every call a page write. Instead each full block of an organization's
//! log is summed up once, later, and a list reads only the blocks that hold a match, and the tail after the last block.

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use byleave_engine::{Agent, Decision};

use super::{Dialect, Query, Store, Tenant, Value};
use crate::clock::HOUR;
use crate::error::Result;
use crate::events::chain::Entry;
use crate::events::{Count, Event, Filter, Kind, sketch};

pub(super) const BLOCK: i64 = 256;
/// On SQLite calls wait while a transaction indexes, so each is kept short.
const BLOCKS_PER_TRANSACTION: i64 = 4;
const BLOCKS_PER_READ: usize = 64;

impl Store {
    /// Indexes the blocks that have filled up, in every organization.
    pub async fn index_events(&self) -> Result<()> {
        let sql = "SELECT h.org, COALESCE(m.seq, 0), h.seq FROM event_heads h LEFT JOIN event_marks m ON m.org = h.org
                   WHERE h.seq - COALESCE(m.seq, 0) >= $1";
        for (org, mut mark, head) in query!(sql, BLOCK).all::<(String, i64, i64)>(self).await? {
            while head - mark >= BLOCK {
                let next = mark + ((head - mark) / BLOCK).min(BLOCKS_PER_TRANSACTION) * BLOCK;
                if !self.tenant(&org).index(mark, next).await? {
                    break;
                }
                mark = next;
            }
        }
        Ok(())
    }
}

impl Tenant {
    /// False if another replica has moved the mark first.
    async fn index(&self, mark: i64, next: i64) -> Result<bool> {
        let sketches = self.sketches(mark / BLOCK..next / BLOCK).await?;
        let mut tx = self.begin().await?;
        let claim = "INSERT INTO event_marks (org, seq) VALUES ($1, $3)
                     ON CONFLICT (org) DO UPDATE SET seq = $3 WHERE event_marks.seq = $2";
        if query!(claim, mark, next).run(&mut tx).await? == 0 {
            return Ok(false);
        }
        let blocks = "
            WITH sorts AS (
                SELECT DISTINCT org, member, device, run, (seq - 1) / $4 AS block, at - at % $5 AS hour, kind,
                    COALESCE(agent, '') AS agent, COALESCE(decision, '') AS decision, COALESCE(shadow, '') AS shadow,
                    COALESCE(rule, '') AS rule
                FROM events WHERE org = $1 AND seq > $2 AND seq <= $3)
            INSERT INTO event_blocks (org, who, block, hour, kind, agent, decision, shadow, rule)
                  SELECT org, '', block, hour, kind, agent, decision, shadow, rule FROM sorts
            UNION SELECT org, member, block, hour, kind, agent, decision, shadow, rule FROM sorts WHERE member IS NOT NULL
            UNION SELECT org, device, block, hour, kind, agent, decision, shadow, rule FROM sorts WHERE device IS NOT NULL
            UNION SELECT org, run, block, hour, kind, agent, decision, shadow, rule FROM sorts WHERE run IS NOT NULL";
        query!(blocks, mark, next, BLOCK, HOUR).run(&mut tx).await?;
        let counts = "
            INSERT INTO event_counts (org, hour, decision, shadow, rule, calls)
            SELECT org, at - at % $4, decision, COALESCE(shadow, ''), COALESCE(rule, ''), COUNT(*)
            FROM events WHERE org = $1 AND seq > $2 AND seq <= $3 AND kind = 'call' GROUP BY 1, 2, 3, 4, 5
            ON CONFLICT (org, hour, decision, shadow, rule) DO UPDATE SET calls = event_counts.calls + excluded.calls";
        query!(counts, mark, next, HOUR).run(&mut tx).await?;
        for (block, sketch) in sketches {
            let sql = "INSERT INTO event_sketches (org, block, sketch) VALUES ($1, $2, $3)";
            query!(sql, block, sketch).run(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    async fn sketches(&self, blocks: Range<i64>) -> Result<Vec<(i64, String)>> {
        let sql = "SELECT string_agg(text, ' ') FROM events WHERE org = $1 AND seq > $2 AND seq <= $3
                   HAVING SUM(LENGTH(text)) <= $4";
        let mut sketches = Vec::new();
        for block in blocks {
            let texts = query!(sql, block * BLOCK, (block + 1) * BLOCK, sketch::MAX_TEXT_CHARS);
            sketches.extend(texts.optional::<(String,)>(self).await?.map(|(texts,)| (block, sketch::of(&texts))));
        }
        Ok(sketches)
    }

    /// Calls by hour and result, from the hour that `since` falls in.
    pub async fn event_counts(&self, since: i64) -> Result<Vec<Count>> {
        let sql = "
            SELECT hour, decision, shadow, rule, CAST(SUM(calls) AS BIGINT) AS calls FROM (
                SELECT hour, decision, shadow, rule, calls FROM event_counts WHERE org = $1 AND hour >= $2
                UNION ALL
                SELECT at - at % $3, decision, COALESCE(shadow, ''), COALESCE(rule, ''), 1 FROM events
                WHERE org = $1 AND seq > COALESCE((SELECT seq FROM event_marks WHERE org = $1), 0)
                    AND seq <= (SELECT seq FROM event_heads WHERE org = $1) AND kind = 'call' AND at >= $2
            ) AS counted GROUP BY 1, 2, 3, 4 ORDER BY 1";
        query!(sql, hour(since), HOUR).all(self).await
    }

    pub async fn event(&self, seq: i64) -> Result<Option<Event>> {
        let entry = query!("SELECT * FROM events WHERE org = $1 AND seq = $2", seq).optional::<Entry>(self).await?;
        Ok(entry.map(Event::from))
    }

    /// The rows that `page` selects, oldest first. They come as one JSON value, since the driver's work on each row
    /// would be most of the time that a replay, an export or a verification takes.
    pub(super) async fn read_entries(&self, page: &str, values: Vec<Value>) -> Result<Vec<Entry>> {
        let fields = "seq, at, kind, action, member, device, agent, run, decision, shadow, rule, approval, request, \
                      text, detail, erased, hash";
        let list = match self.store.dialect() {
            Dialect::Sqlite => format!("json_group_array(json_array({fields}))"),
            Dialect::Postgres => format!("COALESCE(json_agg(json_build_array({fields})), '[]')::text"),
        };
        let query = Query::built(format!("SELECT {list} FROM ({page}) AS page"), values);
        let mut entries: Vec<Entry> = serde_json::from_str(&query.scalar::<String>(self).await?)?;
        entries.sort_by_key(|entry| entry.seq);
        Ok(entries)
    }

    /// The first `limit` events that pass the filter, from the newest unless it says otherwise.
    pub async fn events(&self, filter: &Filter, limit: usize) -> Result<Vec<Event>> {
        let sql = "SELECT COALESCE(m.seq, 0), h.seq FROM event_heads h LEFT JOIN event_marks m ON m.org = h.org
                   WHERE h.org = $1";
        let (mark, head): (i64, i64) = query!(sql).optional(self).await?.unwrap_or_default();
        let first = filter.after.unwrap_or(0).clamp(0, head) + 1;
        let last = filter.before.unwrap_or(i64::MAX).clamp(1, head + 1) - 1;
        let (indexed, tail) = (first..=last.min(mark), first.max(mark + 1)..=last);

        let mut list = Listing { tenant: self, filter, limit, found: Vec::new() };
        if filter.oldest_first {
            list.read_indexed(indexed).await?;
            list.read(tail).await?;
        } else {
            list.read(tail).await?;
            list.read_indexed(indexed).await?;
        }
        Ok(list.found)
    }
}

struct Listing<'a> {
    tenant: &'a Tenant,
    filter: &'a Filter,
    limit: usize,
    found: Vec<Event>,
}

impl Listing<'_> {
    /// Reads those blocks of `seqs` that hold a match, neighbours together.
    async fn read_indexed(&mut self, seqs: RangeInclusive<i64>) -> Result<()> {
        let mut unread = (seqs.start() - 1) / BLOCK..=(seqs.end() - 1) / BLOCK;
        while self.found.len() < self.limit && !seqs.is_empty() {
            let blocks = self.blocks(&unread).await?;
            let wanted = self.filter.text.as_deref().unwrap_or_default();
            let likely =
                blocks.iter().filter(|(_, sketch)| sketch.as_ref().is_none_or(|it| sketch::may_hold(it, wanted)));
            for neighbours in likely.map(|(block, _)| *block).collect::<Vec<_>>().chunk_by(|a, b| a.abs_diff(*b) == 1) {
                let (a, b) = (neighbours[0], neighbours[neighbours.len() - 1]);
                self.read((a.min(b) * BLOCK + 1).max(*seqs.start())..=((a.max(b) + 1) * BLOCK).min(*seqs.end()))
                    .await?;
            }
            let Some(&(last, _)) = blocks.get(BLOCKS_PER_READ - 1) else { break };
            unread = if self.filter.oldest_first { last + 1..=*unread.end() } else { *unread.start()..=last - 1 };
        }
        Ok(())
    }

    /// Each with its sketch, if the filter has a text.
    async fn blocks(&self, blocks: &RangeInclusive<i64>) -> Result<Vec<(i64, Option<String>)>> {
        let Filter { run, device, member, since, until, text, .. } = self.filter;
        let mut select = self.select("SELECT DISTINCT block FROM event_blocks", "block", blocks);
        select.and("who =", Some(run.as_deref().or(device.as_deref()).or(member.as_deref()).unwrap_or_default()));
        select.and("hour >=", since.map(hour));
        select.and("hour <=", *until);
        select.order("block", self.filter, BLOCKS_PER_READ);
        let sketch = match text {
            Some(_) => "(SELECT sketch FROM event_sketches s WHERE s.org = $1 AND s.block = b.block)",
            None => "CAST(NULL AS TEXT)",
        };
        let sql =
            format!("SELECT block, {sketch} FROM ({}) AS b ORDER BY block {}", select.sql, direction(self.filter));
        Query::built(sql, select.values).all(self.tenant).await
    }

    async fn read(&mut self, seqs: RangeInclusive<i64>) -> Result<()> {
        let wanted = self.limit - self.found.len();
        if wanted == 0 || seqs.is_empty() {
            return Ok(());
        }
        let Filter { run, device, member, since, until, text, .. } = self.filter;
        let mut select = self.select("SELECT * FROM events", "seq", &seqs);
        select.and("run =", run.as_ref());
        select.and("device =", device.as_ref());
        select.and("member =", member.as_ref());
        select.and("at >=", *since);
        select.and("at <=", *until);
        if let Some(text) = text {
            let like = if self.tenant.store.dialect() == Dialect::Postgres { "text ILIKE" } else { "text LIKE" };
            select.and(like, Some(format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))));
            select.sql += " ESCAPE '!'";
        }
        select.order("seq", self.filter, wanted);
        let mut entries = self.tenant.read_entries(&select.sql, select.values).await?;
        if !self.filter.oldest_first {
            entries.reverse();
        }
        self.found.extend(entries.into_iter().map(Event::from));
        Ok(())
    }

    /// Starts a query with the conditions that events and blocks have in common.
    fn select(&self, from: &str, key: &str, range: &RangeInclusive<i64>) -> Select {
        let mut select = Select {
            sql: format!("{from} WHERE org = $1 AND {key} >= $2 AND {key} <= $3"),
            values: vec![Value::of(range.start()), Value::of(range.end())],
        };
        select.and("kind =", self.filter.kind.map(Kind::name));
        select.and("agent =", self.filter.agent.map(Agent::name));
        select.and("decision =", self.filter.decision.map(Decision::name));
        select.and("rule =", self.filter.rule.as_ref());
        select.and("shadow <>", self.filter.shadow.then_some(""));
        select
    }
}

struct Select {
    sql: String,
    values: Vec<Value>,
}

impl Select {
    fn and(&mut self, comparison: &'static str, value: Option<impl super::query::Storable>) {
        if let Some(value) = value {
            self.values.push(Value::of(&value));
            write!(self.sql, " AND {comparison} ${}", self.values.len() + 1).expect("a string takes any text");
        }
    }

    fn order(&mut self, key: &str, filter: &Filter, limit: usize) {
        self.values.push(Value::of(&i64::try_from(limit).unwrap_or(i64::MAX)));
        self.sql += &format!(" ORDER BY {key} {} LIMIT ${}", direction(filter), self.values.len() + 1);
    }
}

fn direction(filter: &Filter) -> &'static str {
    if filter.oldest_first { "ASC" } else { "DESC" }
}

fn hour(at: i64) -> i64 {
    at - at % HOUR
}

//! All SQL, written once for SQLite and PostgreSQL.
//!
//! The pools are private. An organization's rows are reached through its [`Tenant`] or a [`Tx`], which bind the
//! organization as `$1` of every query. The few queries that span organizations are methods of [`Store`].

#[macro_use]
mod query;
mod open;
mod relay;

pub mod access;
pub mod accounts;
pub mod devices;
pub mod links;
pub mod members;
pub mod organizations;
mod server;
pub mod sso;
pub mod teams;
pub mod tokens;

pub mod policy;
pub mod wrong_blocks;

pub mod approval_members;
pub mod approvals;
mod event_index;
pub mod events;
pub mod limits;
pub mod outbox;

pub mod audit;
mod operations;
pub mod tables;
pub mod webhooks;

use std::sync::Arc;

use sqlx::{Any, AnyPool, Transaction};

use crate::bus::{Bus, Org, Signal};
use crate::error::Result;
pub use open::sqlite_file;
use query::{Db, Query, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Clone)]
pub struct Store(Arc<Pools>);

struct Pools {
    dialect: Dialect,
    url: String,
    /// On SQLite this is one connection: asking for it while holding a [`Tx`] waits until it times out.
    writer: AnyPool,
    reader: AnyPool,
    bus: Bus,
    outgoing: relay::Outgoing,
}

impl Store {
    pub fn dialect(&self) -> Dialect {
        self.0.dialect
    }

    pub fn bus(&self) -> &Bus {
        &self.0.bus
    }

    /// For an organization that a token, a login or a signed link has vouched for.
    pub fn tenant(&self, org: &str) -> Tenant {
        Tenant { store: self.clone(), org: org.into() }
    }

    /// A transaction in no organization until it [enters](Tx::enter) one.
    pub async fn begin(&self) -> Result<Tx> {
        let begin = if self.dialect() == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
        Ok(Tx { inner: self.0.writer.begin_with(begin).await?, tenant: self.tenant(""), signals: Vec::new() })
    }
}

#[derive(Clone)]
pub struct Tenant {
    store: Store,
    org: Org,
}

impl Tenant {
    pub fn org(&self) -> &Org {
        &self.org
    }

    pub async fn begin(&self) -> Result<Tx> {
        let mut tx = self.store.begin().await?;
        tx.tenant = self.clone();
        Ok(tx)
    }

    /// Begins a change to something that replicas cache. An organization's changes run one at a time.
    pub async fn change(&self) -> Result<Tx> {
        let mut tx = self.begin().await?;
        tx.changed().await?;
        Ok(tx)
    }
}

/// Rolled back when dropped.
pub struct Tx {
    inner: Transaction<'static, Any>,
    tenant: Tenant,
    signals: Vec<(Org, Signal)>,
}

impl Tx {
    pub fn org(&self) -> &Org {
        &self.tenant.org
    }

    pub fn enter(&mut self, org: &str) {
        self.tenant.org = org.into();
    }

    /// Drops what replicas have cached of this organization once the transaction commits, and locks its row until then.
    pub async fn changed(&mut self) -> Result<()> {
        query!("UPDATE organizations SET revision = revision + 1 WHERE id = $1").run(&mut *self).await?;
        self.signal(Signal::Changed);
        Ok(())
    }

    /// Sent to every replica after the commit.
    pub fn signal(&mut self, signal: Signal) {
        self.signals.push((self.org().clone(), signal));
    }

    pub async fn commit(mut self) -> Result<()> {
        self.inner.commit().await?;
        self.signals.dedup();
        for (org, signal) in self.signals {
            self.tenant.store.publish(org, signal);
        }
        Ok(())
    }

    /// For a query that does not take the organization as `$1`.
    fn unscoped(&mut self) -> Db<'_> {
        Db::Transaction(&mut self.inner, None)
    }
}

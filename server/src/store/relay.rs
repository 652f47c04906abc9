//! Carries signals between processes: at once by PostgreSQL's notifications, and surely by polling revisions.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use sqlx::postgres::PgListener;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::{Dialect, Store};
use crate::bus::{Org, Signal};

const POLL: Duration = Duration::from_millis(400);
/// Signals raised during this pause go out together, each only once.
const SEND_PAUSE: Duration = Duration::from_millis(10);
/// Keeps a notification under PostgreSQL's 8,000 bytes.
const SIGNALS_PER_NOTIFICATION: usize = 50;

/// Tells this process's notifications from those of others.
static PROCESS: LazyLock<String> = LazyLock::new(|| crate::id::new("process"));

#[derive(Default)]
pub struct Outgoing {
    signals: Mutex<HashSet<(Org, Signal)>>,
    waiting: Notify,
}

impl Store {
    pub fn start_relay(&self) {
        tokio::spawn(self.clone().poll_revisions());
        if self.dialect() == Dialect::Postgres {
            tokio::spawn(self.clone().send_notifications());
            tokio::spawn(self.clone().receive_notifications());
        }
    }

    pub(super) fn publish(&self, org: Org, signal: Signal) {
        if self.dialect() == Dialect::Postgres {
            let outgoing = &self.0.outgoing;
            outgoing.signals.lock().unwrap_or_else(PoisonError::into_inner).insert((org.clone(), signal.clone()));
            outgoing.waiting.notify_one();
        }
        self.bus().deliver(org, signal);
    }

    async fn poll_revisions(self) {
        let mut known = HashMap::new();
        loop {
            if let Ok(rows) = query!("SELECT id, revision FROM organizations").all::<(String, i64)>(&self).await {
                let now: HashMap<_, _> = rows.into_iter().collect();
                let changed = now.iter().filter(|(org, revision)| known.remove(*org) != Some(**revision));
                changed.for_each(|(org, _)| self.bus().deliver(org.as_str().into(), Signal::Changed));
                // What is left was deleted.
                known.into_keys().for_each(|org: String| self.bus().deliver(org.into(), Signal::Changed));
                known = now;
            }
            sleep(POLL).await;
        }
    }

    async fn send_notifications(self) {
        let outgoing = &self.0.outgoing;
        loop {
            outgoing.waiting.notified().await;
            let signals = std::mem::take(&mut *outgoing.signals.lock().unwrap_or_else(PoisonError::into_inner));
            let signals: Vec<_> = signals.iter().map(|(org, signal)| (&**org, signal)).collect();
            for some in signals.chunks(SIGNALS_PER_NOTIFICATION) {
                let payload = serde_json::json!([*PROCESS, some]).to_string();
                // A failure is logged, and polling makes up for it.
                let _ = query!("SELECT pg_notify('byleave', $1)", payload).run(&self).await;
            }
            sleep(SEND_PAUSE).await;
        }
    }

    async fn receive_notifications(self) {
        loop {
            let Err(cause) = self.listen().await;
            tracing::warn!(%cause, "not receiving notifications; polling meanwhile");
            sleep(Duration::from_secs(1)).await;
        }
    }

    async fn listen(&self) -> sqlx::Result<!> {
        let mut listener = PgListener::connect(&self.0.url).await?;
        listener.listen("byleave").await?;
        loop {
            let notification = listener.recv().await?;
            if let Ok((from, signals)) = serde_json::from_str::<(String, Vec<(String, Signal)>)>(notification.payload())
                && from != *PROCESS
            {
                signals.into_iter().for_each(|(org, signal)| self.bus().deliver(org.into(), signal));
            }
        }
    }
}

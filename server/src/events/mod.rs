//! The log. Each organization's events form a gapless hash chain, and a call is in it before its verdict is sent.

pub mod chain;
mod event;
pub mod sketch;
mod writer;

use std::time::Duration;

use axum::http::StatusCode;
use byleave_engine::{Agent, Decision};

use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Tx;

pub use event::{Event, Kind, NewEvent, Origin};
pub use writer::Writer;

const INDEX_EVERY: Duration = Duration::from_secs(1);

/// Which events to list. Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// Bounds on `seq`, both exclusive.
    pub before: Option<i64>,
    pub after: Option<i64>,
    pub kind: Option<Kind>,
    pub member: Option<String>,
    pub device: Option<String>,
    pub run: Option<String>,
    pub rule: Option<String>,
    /// Found anywhere in the event's text, in any letter case.
    pub text: Option<String>,
    pub agent: Option<Agent>,
    pub decision: Option<Decision>,
    /// Only calls that a rule in shadow mode would have treated more strictly.
    pub shadow: bool,
    pub oldest_first: bool,
}

/// How many calls had one result in one hour. An empty `shadow` or `rule` means none.
#[derive(Debug, sqlx::FromRow)]
pub struct Count {
    pub hour: i64,
    pub decision: String,
    pub shadow: String,
    pub rule: String,
    pub calls: i64,
}

/// Logs an administrative change. The organization's calls wait for `tx` from here on, so commit it soon.
pub async fn record_change(tx: &mut Tx, by: &str, action: &str, detail: &str) -> Result<()> {
    tx.append(vec![NewEvent::by(Kind::Change, by, action, detail)]).await
}

/// Commits queued events, and indexes them afterwards.
pub fn start(app: &App) {
    let writing = app.clone();
    tokio::spawn(async move { writing.events.run(&writing.store).await });
    let store = app.store.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(INDEX_EVERY).await;
            // A failure is logged. Lists stay right meanwhile, only slower.
            let _ = store.index_events().await;
        }
    });
}

/// The answer in place of a verdict that could not be recorded in time.
pub fn too_slow() -> Error {
    tracing::error!("a call could not be recorded in time");
    Error::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "The call could not be recorded. Try again shortly.")
}

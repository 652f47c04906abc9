//! Runs a draft over recorded calls in the background, a page at a time, and keeps its progress in the database.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use super::tally::{Callers, Findings, Tally};
use super::{current, fingerprint, valid};
use crate::access::{Actor, Permission};
use crate::activity::Reader;
use crate::app::App;
use crate::clock::{DAY, MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::events::{Filter, Kind};
use crate::store::Tenant;

const MAX_DAYS: u16 = 366;
const SAVE_EVERY: Duration = Duration::from_millis(500);

/// All replays on a replica take turns on one thread, so that calls being decided keep the others.
static TURN: Semaphore = Semaphore::const_new(1);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Running,
    Done,
    /// Its server stopped, or lost the database.
    Interrupted,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub id: String,
    pub state: Progress,
    pub percent: i64,
    pub days: u16,
    /// So far, while it is running.
    pub findings: Findings,
}

/// Names what a replay compared, which goes out of date when either side changes.
pub fn comparison(live_version: i64, draft: &str) -> String {
    format!("{live_version}:{}", fingerprint(draft))
}

/// Takes the place of the member's last replay.
pub async fn start(app: &App, actor: &Actor, draft: &str, days: u16) -> Result<Replay> {
    actor.require(Permission::Audit)?;
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Error::invalid(format!("A replay covers from 1 to {MAX_DAYS} days.")));
    }
    let tenant = actor.tenant.clone();
    let live = current(app, &tenant).await?;
    let compared = comparison(live.version, draft);
    let tally = Tally::new(live, valid(draft).await?, Callers::of(&tenant).await?);
    let replay =
        Replay { id: crate::id::new("rpl"), state: Progress::Running, percent: 0, days, findings: Findings::default() };
    tenant.start_replay(&actor.member.id, &replay.id, &compared, &serde_json::to_string(&replay)?).await?;
    // A failure is logged where it arises, and shows as an interruption.
    tokio::spawn(run(tenant, replay.clone(), tally));
    Ok(replay)
}

/// The member's last replay, and what it compared.
pub async fn latest(actor: &Actor) -> Result<Option<(Replay, String)>> {
    let Some(stored) = actor.tenant.replay(&actor.member.id).await? else { return Ok(None) };
    let mut replay: Replay = serde_json::from_str(&stored.report)?;
    if replay.state == Progress::Running && stored.updated_at + MINUTE < now_ms() {
        replay.state = Progress::Interrupted;
    }
    Ok(Some((replay, stored.compared)))
}

async fn run(tenant: Tenant, mut replay: Replay, mut tally: Tally) -> Result<()> {
    let since = Some(now_ms() - i64::from(replay.days) * DAY);
    let mut reader = Reader::new(&tenant, Filter { since, kind: Some(Kind::Call), ..Filter::default() }).await?;
    let mut saved = Instant::now();
    while let Some(events) = reader.next().await? {
        let turn = TURN.acquire().await.map_err(Error::internal)?;
        let add = move || {
            events.into_iter().for_each(|event| tally.add(&event));
            tally
        };
        tally = spawn_blocking(add).await.map_err(Error::internal)?;
        drop(turn);
        if saved.elapsed() >= SAVE_EVERY {
            (replay.percent, replay.findings, saved) = (reader.percent(), tally.findings(), Instant::now());
            if !tenant.update_replay(&replay.id, &serde_json::to_string(&replay)?).await? {
                return Ok(());
            }
        }
    }
    let replay = Replay { state: Progress::Done, percent: 100, findings: tally.findings(), ..replay };
    tenant.update_replay(&replay.id, &serde_json::to_string(&replay)?).await.map(drop)
}

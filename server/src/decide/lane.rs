//! Each organization's share of the server, so that one that floods it or sends slow calls delays only itself.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use byleave_engine::wire::MAX_CALL_BYTES;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::app::App;
use crate::bus::Org;
use crate::error::{Error, Result};
use crate::events::{self, NewEvent};

/// A call of the largest size, and the facts that go with it.
pub const MAX_BODY_BYTES: usize = MAX_CALL_BYTES + 4 * 1024 * 1024;
/// Up to this size a call is judged where it arrives, which spares it two changes of thread.
const SMALL_BYTES: usize = 16 * 1024;
/// Half a batch of the writer, so that another organization's call is never more than one commit behind.
const QUEUED_EVENTS: usize = 256;
/// Judging may take this long on average, and run this far over, before it moves off the async threads.
const ALLOWANCE_MICROS: u64 = 250;
const OVERDRAFT_MICROS: u64 = 20_000;
/// Longer than any shim waits, so this only ends requests that would otherwise pile up.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Lanes {
    lanes: RwLock<HashMap<Org, Arc<Lane>>>,
    /// In bytes of large bodies, for all organizations together.
    memory: Arc<Semaphore>,
    threads: Arc<Semaphore>,
}

impl Default for Lanes {
    fn default() -> Lanes {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Lanes {
            lanes: RwLock::default(),
            memory: Arc::new(Semaphore::new(4 * MAX_BODY_BYTES)),
            threads: Arc::new(Semaphore::new(2 * cores)),
        }
    }
}

impl Lanes {
    pub fn of(&self, org: &Org) -> Arc<Lane> {
        if let Some(lane) = self.lanes.read().unwrap_or_else(PoisonError::into_inner).get(org) {
            return lane.clone();
        }
        let lane = Lane {
            org: org.clone(),
            events: Semaphore::new(QUEUED_EVENTS),
            transaction: Semaphore::new(1),
            memory: [Arc::new(Semaphore::new(MAX_BODY_BYTES)), self.memory.clone()],
            threads: [Arc::new(Semaphore::new(1)), self.threads.clone()],
            overdrawn_micros: AtomicU64::new(0),
        };
        self.lanes.write().unwrap_or_else(PoisonError::into_inner).entry(org.clone()).or_insert(Arc::new(lane)).clone()
    }
}

pub struct Lane {
    org: Org,
    events: Semaphore,
    transaction: Semaphore,
    /// Each of these has the organization's own limit, then everyone's.
    memory: [Arc<Semaphore>; 2],
    threads: [Arc<Semaphore>; 2],
    overdrawn_micros: AtomicU64,
}

pub type Permits = Vec<OwnedSemaphorePermit>;

impl Lane {
    /// Waits until there is room to read a body of this size.
    pub async fn reserve(&self, bytes: usize) -> Result<Permits> {
        if bytes <= SMALL_BYTES { Ok(Vec::new()) } else { acquire(&self.memory, bytes as u32).await }
    }

    /// Runs work on `bytes` of input: here if it is likely to be quick, else on a thread of its own.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let small = bytes <= SMALL_BYTES;
        if small && self.overdrawn_micros.load(Ordering::Relaxed) <= OVERDRAFT_MICROS {
            return Ok(self.timed(work));
        }
        let (permits, lane) = (acquire(&self.threads, 1).await?, self.clone());
        let aside = move || {
            let _permits = permits;
            if small { lane.timed(work) } else { work() }
        };
        tokio::task::spawn_blocking(aside).await.map_err(Error::internal)
    }

    fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        let took = started.elapsed().as_micros() as u64;
        let charge = |before: u64| Some((before + took).saturating_sub(ALLOWANCE_MICROS).min(2 * OVERDRAFT_MICROS));
        let _ = self.overdrawn_micros.fetch_update(Ordering::Relaxed, Ordering::Relaxed, charge);
        result
    }

    /// Ends once the event is durable.
    pub async fn record(&self, app: &App, event: NewEvent) -> Result<()> {
        in_turn(&self.events, app.events.record(&self.org, event.into_entry())).await
    }

    /// Runs work that needs a transaction of its own, one at a time, so that no organization fills the database's queue.
    pub async fn transact<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        in_turn(&self.transaction, work).await
    }
}

async fn in_turn<T>(turns: &Semaphore, work: impl Future<Output = Result<T>>) -> Result<T> {
    patiently(async {
        let _turn = turns.acquire().await.map_err(Error::internal)?;
        work.await
    })
    .await
}

async fn acquire(limits: &[Arc<Semaphore>], amount: u32) -> Result<Permits> {
    patiently(async {
        let mut permits = Vec::new();
        for limit in limits {
            permits.push(limit.clone().acquire_many_owned(amount).await.map_err(Error::internal)?);
        }
        Ok(permits)
    })
    .await
}

async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(events::too_slow()))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn only_large_work_and_that_of_a_slow_organization_leaves_the_thread() {
        let lanes = Lanes::default();
        let (slow, other) = (lanes.of(&"slow".into()), lanes.of(&"other".into()));
        let here = thread::current().id();
        let runs_on = async |lane: &Arc<Lane>, bytes| lane.compute(bytes, || thread::current().id()).await.unwrap();
        slow.compute(1, || thread::sleep(Duration::from_micros(2 * OVERDRAFT_MICROS))).await.unwrap();
        assert_ne!(runs_on(&slow, 1).await, here);
        assert_eq!(runs_on(&other, 1).await, here);
        assert_ne!(runs_on(&other, SMALL_BYTES + 1).await, here);
    }
}

//! Each organization's share of the server, so that one that floods it or sends slow calls delays only itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use byleave_engine::wire::MAX_CALL_BYTES;
use cpu_time::ThreadTime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::app::App;
use crate::bus::Org;
use crate::error::{Error, Result};
use crate::events::{self, NewEvent};

/// A call of the largest size, and the facts that go with it.
pub const MAX_BODY_BYTES: usize = MAX_CALL_BYTES + 4 * 1024 * 1024;
/// Up to this size a call is judged where it arrives, which spares it two changes of thread.
pub const SMALL_BYTES: usize = 16 * 1024;
/// Half a batch of the writer, so that another organization's call is never more than one commit behind.
const QUEUED_EVENTS: usize = 256;
/// A slow policy makes even a small call costly. Processor time beyond this much a call is a debt, of which a second
/// pays off one part in `REPAYMENT`. An organization that owes more than `CREDIT` is judged off the async threads.
const ALLOWANCE: Duration = Duration::from_micros(500);
const REPAYMENT: u32 = 20;
const CREDIT: Duration = Duration::from_millis(40);
const MOST_DEBT: Duration = Duration::from_secs(2);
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
            repaid_at: Mutex::new(Instant::now()),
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
    repaid_at: Mutex<Instant>,
}

pub type Permits = Vec<OwnedSemaphorePermit>;

impl Lane {
    /// Waits until there is room to read a body of this size.
    pub async fn reserve(&self, bytes: usize) -> Result<Permits> {
        acquire(&self.memory, bytes as u32).await
    }

    /// Runs work on `bytes` of input: here if it is likely to be quick, else on a thread of its own.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let small = bytes <= SMALL_BYTES;
        if small && *self.repaid_at() <= Instant::now() + CREDIT * REPAYMENT {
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
        // The wall clock would also count the time that a busy machine gives to other threads.
        let started = ThreadTime::now();
        let result = work();
        if let Some(debt) = started.elapsed().checked_sub(ALLOWANCE) {
            let (now, mut repaid_at) = (Instant::now(), self.repaid_at());
            *repaid_at = (now.max(*repaid_at) + debt * REPAYMENT).min(now + MOST_DEBT * REPAYMENT);
        }
        result
    }

    fn repaid_at(&self) -> MutexGuard<'_, Instant> {
        self.repaid_at.lock().unwrap_or_else(PoisonError::into_inner)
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
        let toil = || {
            let started = ThreadTime::now();
            while started.elapsed() < 10 * CREDIT {}
        };
        slow.compute(1, toil).await.unwrap();
        assert_ne!(runs_on(&slow, 1).await, here);
        assert_eq!(runs_on(&other, 1).await, here);
        assert_ne!(runs_on(&other, SMALL_BYTES + 1).await, here);
    }
}

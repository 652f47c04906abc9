//! The one task that records calls. All that arrive during a commit share the next one.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::timeout;

use super::chain::{Entry, Head};
use crate::bus::Org;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::events::Repeats;

const MAX_QUEUED: usize = 2048;
const MAX_BATCH: usize = 512;
/// A database that neither answers nor hangs up must not stop the writer for good.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(20);

struct Job {
    org: Org,
    entry: Entry,
    done: oneshot::Sender<Result<()>>,
}

pub struct Writer {
    queue: mpsc::Sender<Job>,
    jobs: Mutex<mpsc::Receiver<Job>>,
}

impl Default for Writer {
    fn default() -> Writer {
        let (queue, jobs) = mpsc::channel(MAX_QUEUED);
        Writer { queue, jobs: Mutex::new(jobs) }
    }
}

impl Writer {
    /// Ends once the entry, or the earlier one that it repeats, is durable.
    pub async fn record(&self, org: &Org, entry: Entry) -> Result<()> {
        let (done, result) = oneshot::channel();
        self.queue.send(Job { org: org.clone(), entry, done }).await.map_err(Error::internal)?;
        result.await.map_err(Error::internal)?
    }

    pub(super) async fn run(&self, store: &Store) {
        let mut queue = self.jobs.lock().await;
        let (mut jobs, mut heads) = (Vec::new(), HashMap::new());
        while queue.recv_many(&mut jobs, MAX_BATCH).await > 0 {
            // A caller that has gone gets no verdict, so needs no record.
            let waiting = jobs.drain(..).filter(|job| !job.done.is_closed());
            let (mut batch, callers): (Vec<_>, Vec<_>) = waiting.map(|job| ((job.org, job.entry), job.done)).unzip();
            let committed = timeout(COMMIT_TIMEOUT, commit(store, &mut batch, &mut heads)).await;
            let committed = committed.unwrap_or_else(|_| Err(super::too_slow()));
            for ((org, _), caller) in batch.iter().zip(callers) {
                let deleted = || Error::unauthorized("This device's organization was deleted.");
                let _ = caller.send(committed.clone().and_then(|()| heads.get(org).map(drop).ok_or_else(deleted)));
            }
        }
    }
}

/// `heads` is where this process last left each chain. Another may have moved it since.
async fn commit(store: &Store, batch: &mut [(Org, Entry)], heads: &mut HashMap<Org, Head>) -> Result<()> {
    if let [(org, entry)] = batch
        && let Some(head) = heads.get_mut(org)
        && store.append_alone(org, head, entry).await?
    {
        return Ok(());
    }
    // Repeats are rare, so they are looked for only once the unique index has met one.
    let moved = match commit_together(store, batch, Repeats::Fail).await {
        Err(error) if error.status.is_client_error() => commit_together(store, batch, Repeats::Skip).await?,
        moved => moved?,
    };
    for (org, _) in batch {
        heads.remove(org);
    }
    heads.extend(moved);
    Ok(())
}

async fn commit_together(store: &Store, batch: &mut [(Org, Entry)], repeats: Repeats) -> Result<HashMap<Org, Head>> {
    let mut tx = store.begin().await?;
    let heads = tx.append_entries(batch, repeats).await?;
    tx.commit().await?;
    Ok(heads)
}

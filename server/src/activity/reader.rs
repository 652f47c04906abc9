//! Goes through any number of events, oldest first, in constant memory.

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::error::{Error, Result};
use crate::events::{Event, Filter};
use crate::store::Tenant;

const PAGE: usize = 500;

/// However many exports and replays are running, most database connections stay free for calls and pages.
static READING: Semaphore = Semaphore::const_new(2);

/// Ends where the log ended when it began.
pub struct Reader {
    tenant: Tenant,
    filter: Filter,
    first: Option<i64>,
    /// The next page, which is read while the caller works on the last.
    ahead: Option<JoinHandle<Result<Vec<Event>>>>,
}

impl Reader {
    pub async fn new(tenant: &Tenant, filter: Filter) -> Result<Reader> {
        let newest = tenant.events(&Filter::default(), 1).await?.first().map_or(0, |event| event.seq);
        let filter = Filter { before: Some(newest + 1), oldest_first: true, ..filter };
        let mut reader = Reader { tenant: tenant.clone(), filter, first: None, ahead: None };
        reader.read_ahead();
        Ok(reader)
    }

    /// Decoding a page takes milliseconds, which the threads that answer calls cannot spare.
    fn read_ahead(&mut self) {
        let (tenant, filter, runtime) = (self.tenant.clone(), self.filter.clone(), Handle::current());
        self.ahead = Some(tokio::spawn(async move {
            let _turn = READING.acquire().await.map_err(Error::internal)?;
            spawn_blocking(move || runtime.block_on(tenant.events(&filter, PAGE))).await.map_err(Error::internal)?
        }));
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        let Some(ahead) = self.ahead.take() else { return Ok(None) };
        let events = ahead.await.map_err(Error::internal)??;
        let (Some(first), Some(last)) = (events.first(), events.last()) else { return Ok(None) };
        self.first.get_or_insert(first.seq);
        self.filter.after = Some(last.seq);
        if events.len() == PAGE {
            self.read_ahead();
        }
        Ok(Some(events))
    }

    pub fn percent(&self) -> i64 {
        match (self.first, self.filter.after, self.filter.before) {
            (Some(first), Some(last), Some(end)) => 100 * (last - first) / (end - first),
            _ => 0,
        }
    }
}

//! A log as the lines of its export, which is also the form in which it is checked.

use byleave_engine::wire::Signed;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::error::Result;
use crate::events::chain::Entry;
use crate::operations::Retired;
use crate::store::Tenant;

const PAGE: i64 = 500;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// The first line of an export. `end` is the checkpoint of its last event.
    Log {
        org: String,
        retired_keys: Vec<Retired>,
        end: Signed,
    },
    Event(Box<Entry>),
    Checkpoint(Signed),
}

/// The events up to `until`, each followed by its checkpoint if it has one. It reads a page ahead of the receiver.
pub fn read(tenant: Tenant, until: i64) -> mpsc::Receiver<Result<Vec<Line>>> {
    let (pages, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let mut after = i64::MIN;
        while after < until {
            let page = page(&tenant, &mut after, until).await;
            let failed = page.is_err();
            if pages.send(page).await.is_err() || failed {
                return;
            }
        }
    });
    receiver
}

async fn page(tenant: &Tenant, after: &mut i64, until: i64) -> Result<Vec<Line>> {
    // Events first: should retention then remove more, its checkpoint is among those read, or comes with a later page.
    let entries = tenant.entries(*after, until, PAGE).await?;
    let last = entries.get(PAGE as usize - 1).map_or(until, |entry| entry.seq);
    let checkpoints = tenant.checkpoints(*after, last, i64::MAX).await?;
    *after = last;
    let events = entries.into_iter().map(|entry| (entry.seq, Line::Event(entry.into())));
    let mut lines: Vec<_> =
        events.chain(checkpoints.into_iter().map(|(seq, it)| (seq, Line::Checkpoint(it)))).collect();
    lines.sort_by_key(|(seq, _)| *seq);
    Ok(lines.into_iter().map(|(_, line)| line).collect())
}

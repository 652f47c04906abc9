//! Removing the start of a log, so that the rest still verifies.

use super::checkpoint::Checkpoint;
use crate::access::Actor;
use crate::app::App;
use crate::clock::{DAY, now_ms};
use crate::error::{Error, Result};
use crate::events::chain::Head;
use crate::keys::verified;
use crate::store::Tenant;

pub const MAX_DAYS: i64 = 36_500;
/// On SQLite calls wait for each transaction.
const PER_TRANSACTION: i64 = 1000;

/// `None` keeps events for ever.
pub async fn set(actor: &Actor, days: Option<i64>) -> Result<String> {
    let text = match days {
        None => "Events are now kept for ever.".into(),
        Some(1) => "Events are now kept for 1 day.".into(),
        Some(days @ 2..=MAX_DAYS) => format!("Events are now kept for {days} days."),
        Some(_) => return Err(Error::invalid(format!("Retention must be from 1 to {MAX_DAYS} days."))),
    };
    let mut tx = actor.tenant.begin().await?;
    tx.set_retention(days).await?;
    actor.commit(tx, "retention.changed", &text).await.map(|()| text)
}

pub async fn apply_all(app: &App) -> Result<()> {
    for (org, days) in app.store.retentions().await? {
        let (tenant, before) = (app.store.tenant(&org), now_ms() - days.clamp(1, MAX_DAYS) * DAY);
        remove_before(app, &tenant, before).await?;
        let mut tx = tenant.begin().await?;
        tx.remove_derived(before).await?;
        tx.commit().await?;
    }
    Ok(())
}

/// The last event that retention has removed.
pub async fn start(app: &App, tenant: &Tenant) -> Result<Head> {
    let first = tenant.checkpoints(0, i64::MAX, 1).await?.pop();
    let first = first.and_then(|(_, signed)| verified::<Checkpoint>(&signed, &app.keys.public_key()));
    Ok(first.filter(|first| first.removed).map_or_default(Checkpoint::head))
}

/// Stops at an event that does not verify: removing it would destroy the evidence, and sign for that.
pub async fn remove_before(app: &App, tenant: &Tenant, before: i64) -> Result<()> {
    let (org, mut head) = (tenant.org(), start(app, tenant).await?);
    loop {
        let from = head.seq;
        for entry in tenant.entries(from, i64::MAX, PER_TRANSACTION).await?.into_iter().take_while(|it| it.at < before)
        {
            if entry.hash_after(org, &head.hash) != entry.hash {
                // Another replica may just have removed the events before it.
                if start(app, tenant).await?.seq <= from {
                    tracing::error!(
                        org = &**org,
                        event = entry.seq,
                        "retention stops at an event that does not verify"
                    );
                }
                break;
            }
            head = Head { seq: entry.seq, hash: entry.hash };
        }
        if head.seq == from {
            return Ok(());
        }
        let mut tx = tenant.begin().await?;
        if !tx.remove_events(head.seq).await? {
            return Ok(());
        }
        tx.put_checkpoint(head.seq, &app.keys.sign(&Checkpoint { removed: true, ..Checkpoint::of(org, &head) }))
            .await?;
        tx.commit().await?;
    }
}

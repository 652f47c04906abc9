//! Calls that wait for an answer. A waiter costs no query after its first: one task wakes them all.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use byleave_engine::wire::MAX_POLL_MS;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::access::Device;
use crate::app::App;
use crate::bus::Signal;
use crate::clock::{MINUTE, now_ms};
use crate::error::Result;

/// Makes up for a lost signal.
const POLL: Duration = Duration::from_millis(500);
/// Far more than replicas' clocks differ. Beyond it, a waiter still hears when its device next polls.
const LOOK_BACK: i64 = MINUTE;

/// By approval. Dropping a sender wakes its waiters.
#[derive(Default)]
pub struct Waiters(Mutex<HashMap<String, watch::Sender<()>>>);

impl Waiters {
    fn all(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// True once the approval is no longer pending; false after `wait_ms`, or when the server is stopping.
pub async fn wait(app: &App, device: &Device, approval: &str, wait_ms: u64) -> Result<bool> {
    // Listening before looking leaves no moment in which an answer is missed.
    let mut answered = app.approvals.waiters.all().entry(approval.to_owned()).or_default().subscribe();
    let open_until = device.tenant.approval_open_until(approval, &device.id).await?;
    let Ok(open_for) = u64::try_from(open_until - now_ms()) else { return Ok(true) };
    let wait_ms = wait_ms.min(MAX_POLL_MS);
    Ok(tokio::select! {
        _ = answered.changed() => true,
        () = sleep(Duration::from_millis(wait_ms.min(open_for))) => open_for <= wait_ms,
        () = app.stopping() => false,
    })
}

pub async fn wake_waiters(app: App) {
    let waiters = &app.approvals.waiters;
    let listen = async {
        let mut signals = app.bus().subscribe();
        loop {
            if let Ok((_, Signal::Approval(id))) = signals.recv().await {
                waiters.all().remove(&id);
            }
        }
    };
    let poll = async {
        let mut ticks = interval(POLL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            waiters.all().retain(|_, sender| !sender.is_closed());
            if !waiters.all().is_empty() {
                for (id,) in app.store.approvals_decided_since(now_ms() - LOOK_BACK).await.unwrap_or_default() {
                    waiters.all().remove(&id);
                }
            }
        }
    };
    tokio::select! {
        () = listen => {}
        () = poll => {}
        () = app.stopping() => {}
    }
}

//! Sending what a transaction has queued: by one replica, with retries, and never while a call waits.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::broadcast::Receiver;
use tokio::time::{interval, timeout};

use crate::app::App;
use crate::bus::{Org, Signal};
use crate::clock::{DAY, HOUR, MINUTE, now_ms};
use crate::error::Result;
use crate::keys::Keys;
use crate::store::Tx;
use crate::store::outbox::Parcel;

const POLL: Duration = Duration::from_secs(1);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than any attempt. It runs out only if the replica that holds it has died.
pub const LEASE: i64 = 30_000;
const RETRY_AFTER: [i64; 10] =
    [1000, 3000, 10_000, 20_000, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR];
const KEEP_LOG: i64 = 30 * DAY;
const FORGET_EVERY: Duration = Duration::from_secs(3600);

/// A way to send, such as mail.
pub trait Channel: Send + Sync + 'static {
    const NAME: &str;
    const AT_ONCE: usize = 8;
    type Payload: Serialize + DeserializeOwned + Send;

    /// The error is shown to admins. A parcel may arrive twice if a replica dies while sending it.
    fn send(&self, parcel: &Parcel, payload: Self::Payload) -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// `recipient` and `subject` are for the delivery log. The payload is stored encrypted, as it may hold a link that acts.
pub async fn add<C: Channel>(
    tx: &mut Tx,
    keys: &Keys,
    recipient: &str,
    subject: &str,
    payload: &C::Payload,
) -> Result<()> {
    let payload = keys.encrypt(tx.org(), &serde_json::to_vec(payload)?);
    tx.add_parcel(C::NAME, recipient, subject, &payload).await
}

pub async fn run<C: Channel>(app: App, channel: C) {
    let mut signals = app.bus().subscribe();
    let (mut poll, mut forget) = (interval(POLL), interval(FORGET_EVERY));
    let mut sending = FuturesUnordered::new();
    let channel = std::sync::Arc::new(channel);
    loop {
        // The store logs its own failures, and the next poll tries again.
        tokio::select! {
            _ = poll.tick() => {}
            () = queued(&mut signals) => {}
            Some(_) = sending.next() => {}
            _ = forget.tick() => drop(app.store.forget_deliveries(now_ms() - KEEP_LOG).await),
            () = app.stopping() => return,
        }
        let room = (C::AT_ONCE - sending.len()) as i64;
        if room > 0 {
            for parcel in app.store.lease_parcels(C::NAME, room, now_ms() + LEASE).await.unwrap_or_default() {
                let (app, channel) = (app.clone(), channel.clone());
                sending.push(tokio::spawn(async move { attempt(&app, &*channel, parcel).await }));
            }
        }
    }
}

/// Also ends when signals were missed.
async fn queued(signals: &mut Receiver<(Org, Signal)>) {
    while signals.recv().await.is_ok_and(|(_, signal)| signal != Signal::Outbox) {}
}

async fn attempt<C: Channel>(app: &App, channel: &C, parcel: Parcel) -> Result<()> {
    let send = async {
        let payload = app.keys.decrypt(&parcel.org, &parcel.payload).context("it was queued under another secret")?;
        let payload = serde_json::from_slice(&payload)?;
        let late = |_| anyhow!("no answer within {} seconds", SEND_TIMEOUT.as_secs());
        timeout(SEND_TIMEOUT, channel.send(&parcel, payload)).await.map_err(late)?
    };
    let error = send.await.err().map(|error| error.to_string());
    if let Some(error) = &error {
        tracing::warn!(org = parcel.org, message_id = parcel.id, error, "a message could not be sent by {}", C::NAME);
    }
    let retry_at = error.as_ref().and(RETRY_AFTER.get(parcel.attempts as usize - 1)).map(|delay| now_ms() + delay);
    app.store.tenant(&parcel.org).end_attempt(&parcel, error.as_deref(), retry_at).await
}

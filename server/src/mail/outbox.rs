//! Sending what a transaction has queued: by one replica, with retries, and never while a call waits.

use std::time::Duration;

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::broadcast::Receiver;
use tokio::time::{interval, timeout};

use crate::app::App;
use crate::bus::{Org, Signal};
use crate::clock::{DAY, HOUR, MINUTE, now_ms};
use crate::error::Result;
use crate::keys::{Keys, random};
use crate::store::Tx;
use crate::store::outbox::Parcel;

const POLL: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 8;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than any attempt. It runs out only if the replica that holds it has died.
const LEASE: i64 = 30_000;
const RETRY_AFTER: [i64; 10] =
    [1000, 3000, 10_000, 20_000, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR];
const KEEP_LOG: i64 = 30 * DAY;
const FORGET_EVERY: Duration = Duration::from_secs(3600);

/// A way to send, such as mail.
pub trait Channel: Send + Sync + 'static {
    const NAME: &str;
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
    let payload = encrypt(keys, tx.org(), serde_json::to_vec(payload)?);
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
        let room = (AT_ONCE - sending.len()) as i64;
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
        let payload = decrypt(&app.keys, &parcel.org, &parcel.payload).context("it was queued under another secret")?;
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

fn key(keys: &Keys) -> LessSafeKey {
    let bytes = hex::decode(keys.mac("outbox", b"")).expect("a keyed hash is hex");
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &bytes).expect("a keyed hash is as long as a key"))
}

fn encrypt(keys: &Keys, org: &str, mut bytes: Vec<u8>) -> String {
    let nonce = random::<NONCE_LEN>();
    let sealed = key(keys).seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(org), &mut bytes);
    sealed.expect("a message is far below the cipher's limit");
    BASE64_STANDARD.encode([&nonce, bytes.as_slice()].concat())
}

fn decrypt(keys: &Keys, org: &str, stored: &str) -> Option<Vec<u8>> {
    let mut bytes = BASE64_STANDARD.decode(stored).ok()?;
    let (nonce, sealed) = bytes.split_first_chunk_mut()?;
    Some(key(keys).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(org), sealed).ok()?.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_opens_only_with_its_secret_and_organization() {
        let keys = Keys::derive("one secret of enough length").unwrap();
        let stored = encrypt(&keys, "ours", b"link".to_vec());
        assert_eq!(decrypt(&keys, "ours", &stored).unwrap(), b"link");
        assert_eq!(decrypt(&keys, "theirs", &stored), None);
        assert_eq!(decrypt(&Keys::derive("another secret of enough length").unwrap(), "ours", &stored), None);
    }
}

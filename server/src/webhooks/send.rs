//! The outbox's channel for webhooks.

use anyhow::{Context, anyhow, ensure};
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::message::Message;
use super::{Format, Target, Webhook};
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::mail::outbox::{self, Channel};
use crate::store::Tx;
use crate::store::outbox::Parcel;

/// What a message is about. It is written only when it is sent, so the outbox holds no copy of an event's text.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub webhook: String,
    pub kind: String,
    pub event: Option<i64>,
}

impl Subject {
    pub async fn queue(&self, app: &App, tx: &mut Tx) -> Result<()> {
        let line = self.event.map_or(self.kind.clone(), |seq| format!("{}, event {seq}", self.kind));
        outbox::add::<Sender>(tx, &app.keys, &self.webhook, &line, self).await
    }
}

pub struct Sender(pub App);

impl Channel for Sender {
    const NAME: &str = "webhook";
    /// More than one organization's webhooks can have under way.
    const AT_ONCE: usize = 128;
    type Payload = Subject;

    async fn send(&self, parcel: &Parcel, subject: Subject) -> anyhow::Result<()> {
        let (app, tenant) = (&self.0, self.0.store.tenant(&parcel.org));
        let stored = tenant.webhook(&subject.webhook).await?;
        let target =
            app.keys.decrypt(&parcel.org, &stored.target).context("it was added under a secret that is lost")?;
        let Target { url, secret } = serde_json::from_slice(&target)?;
        let event = match subject.event {
            Some(seq) => Some(tenant.event(seq).await?.context("its event is no longer in the log")?),
            None => None,
        };
        let message = Message::new(app, &parcel.org, subject.kind, event);
        let body = match Webhook::from(&stored).format {
            Format::Standard => message.standard(),
            Format::Slack => message.slack(),
        };

        let (body, time) = (body.to_string(), now_ms() / 1000);
        let signed = format!("{}.{time}.{body}", parcel.id);
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), signed.as_bytes());
        let request = app.outbound.request(Method::POST, &url)?.header(CONTENT_TYPE, "application/json").body(body);
        let request = request.header("webhook-id", &parcel.id).header("webhook-timestamp", time);
        let request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        // Only the first cause: the outer ones quote the URL.
        let sent = request.send().await.map_err(|error| anyhow!(anyhow!(error.without_url()).root_cause().to_string()));
        let status = sent?.status();
        ensure!(status.is_success(), "the receiver answered {status}");
        Ok(())
    }
}

//! The server's signed word for where a log stood.

use byleave_engine::wire::{Signable, Signed};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::clock::now_ms;
use crate::error::{Error, Result};
use crate::events::chain::Head;
use crate::store::Tenant;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub org: String,
    pub seq: i64,
    pub hash: String,
    pub signed_at: i64,
    /// Retention has removed this event and all before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub removed: bool,
}

impl Signable for Checkpoint {
    const PURPOSE: &str = "byleave log checkpoint";
}

impl Checkpoint {
    pub fn of(org: &str, head: &Head) -> Checkpoint {
        Checkpoint { org: org.into(), seq: head.seq, hash: head.hash.clone(), signed_at: now_ms(), removed: false }
    }

    pub fn head(self) -> Head {
        Head { seq: self.seq, hash: self.hash }
    }
}

/// Signs the log's present end. One that has lost its end gets no signature.
pub async fn sign(app: &App, tenant: &Tenant) -> Result<(Head, Signed)> {
    let (org, extent) = (tenant.org(), tenant.extent().await?);
    if extent.last_event.max(extent.last_checkpoint) != extent.head.seq {
        tracing::error!(org = &**org, "the log's end is not where it was left; run `byleave-server audit verify`");
        return Err(Error::conflict("The log's end is damaged. The operator can run `byleave-server audit verify`."));
    }
    let signed = app.keys.sign(&Checkpoint::of(org, &extent.head));
    if extent.head.seq > extent.last_checkpoint {
        tenant.add_checkpoint(extent.head.seq, &signed, &app.keys.public_key()).await?;
    }
    Ok((extent.head, signed))
}

pub async fn sign_all(app: &App) -> Result<()> {
    for (org,) in app.store.unsigned_logs().await? {
        // A failure is logged, and must not keep the others unsigned.
        let _ = sign(app, &app.store.tenant(&org)).await;
    }
    Ok(())
}

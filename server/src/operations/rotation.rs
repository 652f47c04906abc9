//! Replacing the secret. The old key signs its successor, so whoever has pinned it can follow.

use std::fs;
use std::io::Write;

use anyhow::{Context, ensure};
use axum::Json;
use axum::extract::State;
use byleave_engine::wire::{Signed, Succession};
use clap::Args;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use utoipa::ToSchema;

use super::offline::{ensure_stopped, existing_store};
use crate::app::App;
use crate::audit::Checkpoint;
use crate::error::Result;
use crate::events::record_change;
use crate::keys::{Keys, PUBLIC_KEY, SECRET_FILE, WRONG_SECRET, has_secret, random, verified};
use crate::settings::Settings;
use crate::store::{Store, Tx};

const RETIRED_KEYS: &str = "retired_keys";

#[derive(Args)]
pub struct Rotate {
    /// Needed if the secret is set in BYLEAVE_SECRET [default: a random one, in the data folder]
    #[arg(long, env = "BYLEAVE_NEW_SECRET", hide_env_values = true, value_name = "SECRET")]
    new_secret: Option<String>,
    /// The old secret is gone: devices must enrol again, and webhooks and single sign-on be set up again
    #[arg(long)]
    lost: bool,
}

/// A retired key, and its signed word for the next one.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = RetiredKey)]
pub struct Retired {
    pub key: String,
    /// JSON text with `next_key`.
    payload: String,
    signature: String,
}

/// List the server's retired signing keys, oldest first
#[utoipa::path(get, path = "/keys", security(()), responses((status = 200, body = Vec<Retired>)))]
pub async fn keys(State(app): State<App>) -> Result<Json<Vec<Retired>>> {
    retired_keys(&app.store).await.map(Json)
}

pub async fn retired_keys(store: &Store) -> Result<Vec<Retired>> {
    Ok(serde_json::from_str(store.value(RETIRED_KEYS).await?.as_deref().unwrap_or("[]"))?)
}

/// The last key that `trusted` vouches for, by way of its successors.
pub fn newest_key(trusted: &str, retired: &[Retired]) -> String {
    retired.iter().fold(trusted.into(), |key, Retired { payload, signature, .. }| {
        let signed = Signed { payload: payload.clone(), signature: signature.clone() };
        verified::<Succession>(&signed, &key).map_or(key, |word| word.next_key)
    })
}

pub async fn rotate(settings: &Settings, Rotate { new_secret, lost }: Rotate) -> anyhow::Result<()> {
    let store = existing_store(settings).await?;
    ensure_stopped(settings, "it would go on signing with the old secret")?;
    let old_key = store.value(PUBLIC_KEY).await?.unwrap_or_default();
    let old = has_secret(settings).then(|| Keys::load(settings)).transpose()?.filter(|old| old.public_key() == old_key);
    ensure!(old.is_some() || lost, WRONG_SECRET);

    let in_file = settings.secret.is_none();
    let secret = new_secret.or_else(|| in_file.then(|| hex::encode(random::<32>())));
    let secret = secret.context("set BYLEAVE_NEW_SECRET; make one with `openssl rand -hex 32`")?;
    let new = Keys::derive(&secret)?;
    let mut retired = retired_keys(&store).await?;
    let used = retired.iter().map(|retired| &retired.key).chain([&old_key]).any(|key| *key == new.public_key());
    ensure!(!used, "that secret has been used here before; make a new one");

    // On disk before the database depends on it.
    let (file, next_file) = (settings.data_dir.join(SECRET_FILE), settings.data_dir.join("byleave.secret.new"));
    if in_file {
        crate::app::make_data_dir(settings)?;
        let mut draft = NamedTempFile::new_in(&settings.data_dir)?;
        writeln!(draft, "{secret}")?;
        draft.as_file().sync_all()?;
        draft.persist(&next_file)?;
    }

    let Signed { payload, signature } = old.as_ref().unwrap_or(&new).sign(&Succession { next_key: new.public_key() });
    retired.push(Retired { key: old_key.clone(), payload, signature });
    let (organizations, mut tx) = (store.all_organizations().await?, store.begin().await?);
    tx.set_server_value(PUBLIC_KEY, &new.public_key()).await?;
    tx.set_server_value(RETIRED_KEYS, &serde_json::to_string(&retired)?).await?;
    for (org, _) in &organizations {
        tx.enter(org);
        tx.change_encrypted(|stored| Some(new.encrypt(org, &old.as_ref()?.decrypt(org, stored)?))).await?;
        sign_checkpoints_again(&mut tx, &old_key, &new).await?;
        let text = format!("Rotated the server's secret. Its public key is now {}", new.public_key());
        record_change(&mut tx, "operator", "secret.rotated", &text).await?;
    }
    tx.commit().await?;
    store.close().await;

    println!("The public key is now {}", new.public_key());
    if old.is_none() {
        println!("Every device must now uninstall and enrol again. Set up webhooks and single sign-on again too.");
    }
    if in_file {
        fs::rename(&next_file, &file)
            .with_context(|| format!("the new secret is still in `{}`", next_file.display()))?;
        println!("The new secret is in {}. Start the server.", file.display());
    } else {
        println!("Start every replica with the new secret in BYLEAVE_SECRET.");
    }
    Ok(())
}

/// So that a leaked old key can vouch for nothing in the database. One that does not verify stays as it is, to be found.
async fn sign_checkpoints_again(tx: &mut Tx, old_key: &str, new: &Keys) -> Result<()> {
    let mut page = tx.checkpoints(0, 1000).await?;
    while let Some(&(last, _)) = page.last() {
        for (seq, signed) in &page {
            if let Some(checkpoint) = verified::<Checkpoint>(signed, old_key) {
                tx.put_checkpoint(*seq, &new.sign(&checkpoint)).await?;
            }
        }
        page = tx.checkpoints(last, 1000).await?;
    }
    Ok(())
}

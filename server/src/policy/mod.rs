//! An organization's policy: the one in force, publishing a new one, and seeing beforehand what it would do.

mod api;
mod catalog;
mod diff;
mod edit;
mod explanation;
mod pages;
mod replay;
mod rule_form;
mod shadow;
mod suggestion;
mod tally;
mod trial;
mod workspace;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use byleave_engine::policy::{MAX_POLICY_BYTES, Policy, PolicyError};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::access::Actor;
use crate::app::App;
use crate::bus::{Cache, Org};
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::store::policy::Document;
use crate::store::{Tenant, Tx};

pub use api::api;
pub use explanation::Explanation;
pub use pages::pages;

/// Room for the largest policy with every byte escaped by a form.
pub const MAX_BODY_BYTES: usize = 4 * MAX_POLICY_BYTES;
const MAX_NOTE_CHARS: usize = 300;

pub struct Current {
    pub policy: Policy,
    pub text: String,
    pub version: i64,
}

#[derive(Default)]
pub struct State {
    fresh: Cache<Org, Arc<Current>>,
    /// Outlives changes that leave the policy alone, and lets one of many waiting calls do the compiling.
    compiled: Mutex<HashMap<Org, Compiled>>,
}

type Compiled = Arc<tokio::sync::Mutex<Option<Arc<Current>>>>;

/// The policy in force. It takes no query until the organization changes.
pub async fn current(app: &App, tenant: &Tenant) -> Result<Arc<Current>> {
    let (state, org) = (&app.policy, tenant.org());
    if let Some(current) = state.fresh.get(app.bus(), org) {
        return Ok(current);
    }
    let compiled =
        state.compiled.lock().unwrap_or_else(PoisonError::into_inner).entry(org.clone()).or_default().clone();
    let mut compiled = compiled.lock().await;
    if let Some(current) = state.fresh.get(app.bus(), org) {
        return Ok(current);
    }
    let mark = app.bus().mark();
    let Document { version, text } = tenant.live_policy().await?;
    let current = match compiled.take().filter(|current| current.version == version) {
        Some(unchanged) => unchanged,
        None => spawn_blocking(move || Policy::parse(&text).map(|policy| Arc::new(Current { policy, text, version })))
            .await
            .map_err(Error::internal)?
            .map_err(|errors| {
                Error::internal(format!("the stored policy of {org} is not valid: {}", refusal(&errors)))
            })?,
    };
    *compiled = Some(current.clone());
    state.fresh.put(org.clone(), org, mark, current.clone());
    Ok(current)
}

/// Runs an editor's work off the async threads, and little enough of it at once to leave room for deciding calls.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await.map_err(Error::internal)?;
    spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)
}

/// Compiles a text and runs its rules' examples.
async fn check(text: &str) -> Result<Result<Policy, Vec<PolicyError>>> {
    let text = text.to_owned();
    aside(move || Policy::check(&text)).await
}

async fn valid(text: &str) -> Result<Policy> {
    check(text).await?.map_err(|errors| refusal(&errors))
}

fn refusal(errors: &[PolicyError]) -> Error {
    Error::invalid(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

/// Puts `text` in force and gives its version. With a `base`, only if no other version has come since that one.
pub async fn publish(tenant: &Tenant, author: &str, text: &str, note: &str, base: Option<i64>) -> Result<i64> {
    if note.chars().count() > MAX_NOTE_CHARS {
        return Err(Error::invalid(format!("A note may have {MAX_NOTE_CHARS} characters at most.")));
    }
    valid(text).await?;
    let mut tx = tenant.change().await?;
    let live = tx.live_policy().await?;
    if live.text == text {
        return Ok(live.version);
    }
    if base.is_some_and(|base| base != live.version) {
        return Err(Error::conflict(format!("Version {} was published meanwhile. Nothing was changed.", live.version)));
    }
    let version = live.version + 1;
    add_version(&mut tx, author, Document { version, text: text.into() }, note.trim()).await?;
    tx.commit().await?;
    Ok(version)
}

async fn restore(actor: &Actor, version: i64, base: Option<i64>) -> Result<i64> {
    let old = actor.tenant.policy(version).await?;
    publish(&actor.tenant, &actor.member.email, &old.text, &format!("Roll back to version {version}"), base).await
}

/// The choice offered at set-up. An organization that already has a policy keeps it.
pub async fn start_in_shadow(tx: &mut Tx, by: &str) -> Result<()> {
    if tx.live_policy().await?.version > 0 {
        return Ok(());
    }
    add_version(tx, by, Document { version: 1, text: "shadow = true\n".into() }, "Start in shadow mode").await
}

async fn add_version(tx: &mut Tx, author: &str, document: Document, note: &str) -> Result<()> {
    tx.add_policy(&document, author, note).await?;
    let why = if note.is_empty() { String::new() } else { format!(": {note}") };
    record_change(tx, author, "policy.published", &format!("Published version {} of the policy{why}", document.version))
        .await
}

/// Names a text, so that a form can tell whether it is still the one that was shown.
fn fingerprint(text: &str) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..16])
}

//! An organization's policy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use byleave_engine::policy::{Policy, PolicyError};
use tokio::task::spawn_blocking;

use crate::app::App;
use crate::bus::{Cache, Org};
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::store::policy::Document;
use crate::store::{Tenant, Tx};

pub fn pages() -> axum::Router<App> {
    axum::Router::new()
}

pub fn api() -> utoipa_axum::router::OpenApiRouter<App> {
    utoipa_axum::router::OpenApiRouter::new()
}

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
    let compiled = state.compiled.lock().unwrap_or_else(PoisonError::into_inner).entry(org.clone()).or_default().clone();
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
            .map_err(|errors| Error::internal(format!("the stored policy of {org} is not valid: {}", refusal(&errors))))?,
    };
    *compiled = Some(current.clone());
    state.fresh.put(org.clone(), org, mark, current.clone());
    Ok(current)
}

fn refusal(errors: &[PolicyError]) -> Error {
    Error::invalid(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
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
    let why = if note.is_empty() { ".".into() } else { format!(": {note}") };
    record_change(tx, author, "policy.published", &format!("Published version {} of the policy{why}", document.version)).await
}

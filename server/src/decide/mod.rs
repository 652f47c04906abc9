//! The path of every call: admit it, judge it, record it, and only then answer.

mod admission;
mod bundle;
mod device_routes;
mod lane;
mod plain_hook;
mod reports;
mod ruling;

use std::sync::Arc;
use std::time::Duration;

use utoipa_axum::router::OpenApiRouter;

use crate::access::Device;
use crate::app::App;
use crate::bus::{Cache, Org};
use crate::error::Result;
use crate::store::limits::FrozenRun;

const FORGET_COUNTERS_EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct State {
    lanes: lane::Lanes,
    requests: admission::Requests,
    frozen_runs: Cache<Org, Arc<Vec<FrozenRun>>>,
}

/// Names the device's current bundle.
pub async fn stamp(app: &App, device: &Device) -> Result<String> {
    Ok(bundle::Rules::of(app, device).await?.stamp())
}

pub fn start(app: &App) {
    let store = app.store.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(FORGET_COUNTERS_EVERY).await;
            // A failure is logged, and a counter that has ended counts for nothing meanwhile.
            let _ = store.forget_counters().await;
        }
    });
}

pub fn api() -> OpenApiRouter<App> {
    device_routes::api().merge(plain_hook::api())
}

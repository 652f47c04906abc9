//! All that decides one device's calls. The server judges by it, and signs it for the device to use in an outage.

use std::sync::Arc;

use byleave_engine::wire::{Bundle, Signed};
use ring::digest::{SHA256, digest};

use crate::access::Device;
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::policy::{self, Current};
use crate::store::limits::FrozenRun;

#[derive(Clone)]
pub struct Rules {
    pub device: Device,
    pub current: Arc<Current>,
    frozen_runs: Arc<Vec<FrozenRun>>,
}

impl Rules {
    /// Takes no query until the organization changes.
    pub async fn of(app: &App, device: &Device) -> Result<Rules> {
        let (cache, org) = (&app.decide.frozen_runs, device.tenant.org());
        let frozen_runs = match cache.get(app.bus(), org) {
            Some(runs) => runs,
            None => {
                let mark = app.bus().mark();
                let runs = Arc::new(device.tenant.frozen_runs().await?);
                cache.put(org.clone(), org, mark, runs.clone());
                runs
            }
        };
        Ok(Rules { device: device.clone(), current: policy::current(app, &device.tenant).await?, frozen_runs })
    }

    fn frozen_runs(&self) -> impl Iterator<Item = &FrozenRun> {
        self.frozen_runs.iter().filter(|frozen| frozen.device == self.device.id)
    }

    /// Why every call of this run is refused, if it is.
    pub fn freeze(&self, run: &str) -> Option<String> {
        let of_run = || self.frozen_runs().find(|frozen| frozen.run == run);
        self.device
            .frozen
            .clone()
            .or_else(|| of_run().map(|frozen| format!("{} has frozen this agent run.", frozen.frozen_by)))
    }

    pub fn stamp(&self) -> String {
        let runs: Vec<_> = self.frozen_runs().map(|frozen| &frozen.run).collect();
        let stamped = (self.current.version, &self.device.caller, &self.device.frozen, runs);
        hex::encode(&digest(&SHA256, &serde_json::to_vec(&stamped).expect("plain data serializes")).as_ref()[..12])
    }

    pub fn signed(&self, app: &App) -> Signed {
        app.keys.sign(&Bundle {
            org: self.device.tenant.org().to_string(),
            device: self.device.id.clone(),
            stamp: self.stamp(),
            issued_at: now_ms(),
            version: self.current.version,
            policy: self.current.text.clone(),
            caller: self.device.caller.clone(),
            frozen: self.device.frozen.clone(),
            frozen_runs: self.frozen_runs().map(|frozen| frozen.run.clone()).collect(),
        })
    }
}

//! The last signed policy, kept for outages and for text that never leaves the device.

use std::fs;

use anyhow::{Context, Result, ensure};
use byleave_engine::wire::{Bundle, Signed, paths};
use serde::{Deserialize, Serialize};

use super::{Client, Home, Settings, files, verify};

const POLICY: &str = "policy.json";
/// The server's latest word on which bundle is current. It is what makes an older, validly signed one useless.
const STAMP: &str = "stamp";
const LOCK: &str = "policy.lock";

#[derive(Serialize, Deserialize)]
struct Stored {
    bundle: Signed,
    successions: Vec<Signed>,
}

pub struct Cache<'a> {
    home: &'a Home,
    settings: &'a Settings,
}

impl<'a> Cache<'a> {
    pub fn new(home: &'a Home, settings: &'a Settings) -> Self {
        Cache { home, settings }
    }

    /// A bundle that fails any check is given up, so that the next call fetches it again.
    pub fn load(&self) -> Result<Bundle> {
        self.read().or_else(|_| {
            // A refresh may have been between its two files.
            let _lock = files::lock(&self.home.state(LOCK));
            self.read().inspect_err(|_| self.give_up())
        })
    }

    /// Fetches the bundle unless the one named by `stamp` is already here.
    pub fn follow(&self, stamp: &str, client: &Client) -> Result<()> {
        if self.has(stamp) && self.home.state(POLICY).exists() {
            return Ok(());
        }
        // What is cached is now known to be out of date, and may lack a freeze.
        self.refresh(client).map(drop).inspect_err(|_| self.give_up())
    }

    pub fn refresh(&self, client: &Client) -> Result<Bundle> {
        let (stored, bundle) = self.fetch(client)?;
        if self.read().is_ok_and(|cached| cached.stamp == bundle.stamp) {
            return Ok(bundle);
        }
        let _lock = files::lock(&self.home.state(LOCK))?;
        files::write_private(&self.home.state(POLICY), &serde_json::to_vec(&stored)?)?;
        files::write_private(&self.home.state(STAMP), bundle.stamp.as_bytes())?;
        Ok(bundle)
    }

    /// Whether the server's bundle would be accepted. It keeps nothing.
    pub fn try_server(&self, client: &Client) -> Result<()> {
        self.fetch(client).map(drop)
    }

    fn fetch(&self, client: &Client) -> Result<(Stored, Bundle)> {
        let mut stored = Stored { bundle: client.get(paths::POLICY)?, successions: Vec::new() };
        let bundle = self.open(&stored).or_else(|_| {
            stored.successions = client.get(paths::KEYS)?;
            self.open(&stored)
        })?;
        Ok((stored, bundle))
    }

    fn read(&self) -> Result<Bundle> {
        let stored = fs::read(self.home.state(POLICY)).context("no policy is cached")?;
        let bundle = self.open(&serde_json::from_slice(&stored).context("the cached policy is damaged")?)?;
        ensure!(self.has(&bundle.stamp), "the cached policy is not the latest one");
        Ok(bundle)
    }

    fn open(&self, stored: &Stored) -> Result<Bundle> {
        let me = &self.settings.enrolment;
        let bundle: Bundle = verify(&stored.bundle, &me.public_key, &stored.successions)?;
        ensure!(bundle.org == me.org && bundle.device == me.device, "the policy was signed for another device");
        Ok(bundle)
    }

    fn has(&self, stamp: &str) -> bool {
        fs::read(self.home.state(STAMP)).is_ok_and(|known| known == stamp.as_bytes())
    }

    fn give_up(&self) {
        let _ = fs::remove_file(self.home.state(STAMP));
    }
}

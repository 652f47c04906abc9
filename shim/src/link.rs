//! An enrolled device's link to its server, and what the device remembers about it between hook runs.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use byleave_engine::policy::Policy;
use byleave_engine::wire::Bundle;
use byleave_installer::device::{Cache, Client, Failure, Home, Settings, Spool, write_private};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const DEADLINE: Duration = Duration::from_secs(2);
/// A failure faster than this is retried and then forgotten, since trying again costs the developer nothing.
const QUICK: Duration = Duration::from_millis(250);
const DOWN_FOR: Duration = Duration::from_secs(15);
const DOWN: &str = "down";
const REVOKED: &str = "revoked";

pub struct Link {
    pub home: Home,
    pub settings: Settings,
}

impl Link {
    pub fn open(home: &Home) -> Result<Link> {
        Ok(Link { settings: Settings::load(home)?, home: home.clone() })
    }

    pub fn client(&self) -> Result<Client> {
        Ok(self.settings.client()?.within(DEADLINE))
    }

    pub fn cache(&self) -> Cache<'_> {
        Cache::new(&self.home, &self.settings)
    }

    /// Posts a request that is safe to repeat, unless the server has just kept another call waiting.
    pub fn ask<T: DeserializeOwned>(&self, client: &Client, path: &str, body: &impl Serialize) -> Result<T, Failure> {
        if let Some(why) = self.known_down() {
            return Err(Failure::Outage(why));
        }
        let started = Instant::now();
        let result = match self.post(client, path, body) {
            Err(Failure::Outage(_)) if started.elapsed() < QUICK => self.post(client, path, body),
            result => result,
        };
        if let Err(Failure::Outage(why)) = &result
            && started.elapsed() >= QUICK
        {
            let _ = write_private(&self.home.state(DOWN), why.as_bytes());
        }
        result
    }

    /// Remembers, for outages, whether the server still knows this device.
    pub fn post<T: DeserializeOwned>(&self, client: &Client, path: &str, body: &impl Serialize) -> Result<T, Failure> {
        let result = client.post(path, body);
        let _ = match &result {
            Err(Failure::Refused { status: 401, .. }) if !self.revoked() => {
                write_private(&self.home.state(REVOKED), self.settings.enrolment.device.as_bytes())
            }
            Ok(_) => fs::remove_file(self.home.state(REVOKED)),
            Err(_) => Ok(()),
        };
        result
    }

    /// After an answer: fetches the policy if it has changed, and sends some of the spool. Either can wait for
    /// the next call, so a failure changes no verdict.
    pub fn catch_up(&self, client: &Client, stamp: &str) {
        let _ = self.cache().follow(stamp, client);
        let _ = Spool::new(&self.home).upload(client, QUICK);
    }

    /// The server's policy if it can be had, else the cached one.
    pub fn newest_bundle(&self) -> Result<Bundle> {
        let fetched = self.known_down().is_none().then(|| self.cache().refresh(&self.client()?));
        fetched.and_then(Result::ok).map_or_else(|| self.cache().load(), Ok)
    }

    pub fn revoked(&self) -> bool {
        fs::read(self.home.state(REVOKED)).is_ok_and(|device| device == self.settings.enrolment.device.as_bytes())
    }

    /// A mark dated in the future, as after a clock change, counts for nothing.
    fn known_down(&self) -> Option<String> {
        let mark = self.home.state(DOWN);
        let age = fs::metadata(&mark).ok()?.modified().ok()?.elapsed().ok()?;
        fs::read_to_string(mark).ok().filter(|_| age < DOWN_FOR)
    }
}

pub fn compile(bundle: &Bundle) -> Result<Policy> {
    Policy::parse(&bundle.policy).map_err(|_| anyhow!("this shim cannot read the policy; run `byleave update`"))
}

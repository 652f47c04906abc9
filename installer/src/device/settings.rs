//! The device's settings, written at enrolment.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use byleave_engine::wire::Enrolment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Client, Connection, Home, write_private};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// This device's choice for outages. It counts only where it is stricter than the organization's.
    pub offline: Option<String>,
    pub connection: Connection,
    pub enrolment: Enrolment,
}

/// What a managed shim's users cannot change.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pinned {
    /// The one organization in which users may enrol.
    pub org: Option<String>,
    pub public_key: Option<String>,
    pub connection: Connection,
}

impl Pinned {
    pub fn load(home: &Home) -> Result<Option<Pinned>> {
        home.managed.as_ref().map(|root| read_toml(&root.join(Home::PINNED))).transpose()
    }
}

impl Settings {
    pub fn load(home: &Home) -> Result<Settings> {
        let mut settings: Settings = read_toml(&home.settings_file())?;
        if let Some(pinned) = Pinned::load(home)? {
            let same_org = pinned.org.is_none_or(|org| org == settings.enrolment.org);
            ensure!(
                same_org && pinned.connection.server == settings.connection.server,
                "this user is enrolled elsewhere than with the organization that manages this machine"
            );
            settings.connection = pinned.connection;
            if let Some(key) = pinned.public_key {
                settings.enrolment.public_key = key;
            }
        }
        Ok(settings)
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let path = home.settings_file();
        write_private(&path, toml::to_string(self)?.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// A client that speaks as this device.
    pub fn client(&self) -> Result<Client> {
        Client::new(&self.connection, Some(&self.enrolment.token))
    }
}

fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    // The error's own display quotes the line, which may hold the token.
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        anyhow::anyhow!("{} is broken at line {line}: {}", path.display(), error.message())
    })
}

//! The state that every handler and background task shares.

use std::fs::DirBuilder;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Context, ensure};
use tokio::sync::watch;

use crate::access::Device;
use crate::bus::{Bus, Cache};
use crate::keys::{self, Keys, PUBLIC_KEY, WRONG_SECRET};
use crate::settings::Settings;
use crate::store::Store;
use crate::token::TokenHash;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub settings: Settings,
    /// An origin, with no slash at the end.
    pub public_url: String,
    pub store: Store,
    pub keys: Keys,
    pub devices: Cache<TokenHash, Device>,
    pub policy: crate::policy::State,
    pub decide: crate::decide::State,
    pub events: crate::events::Writer,
    pub approvals: crate::approvals::Desk,
    /// `None` while mail is off.
    pub smtp: Option<crate::mail::Smtp>,
    pub outbound: crate::outbound::Outbound,
    /// `None` while metrics are off.
    pub metrics: Option<crate::operations::Metrics>,
    stopping: watch::Sender<bool>,
}

impl App {
    /// `own_url` is where this process listens. A command has none, and uses the URL that was last served.
    pub async fn open(settings: Settings, own_url: Option<String>) -> anyhow::Result<App> {
        if settings.database_url.is_none() || settings.secret.is_none() {
            make_data_dir(&settings)?;
        }
        let store = Store::open(settings.database_url.as_deref(), &settings.data_dir).await?;
        // A secret made now would only be mistaken for the right one.
        ensure!(store.value(PUBLIC_KEY).await?.is_none() || keys::has_secret(&settings), WRONG_SECRET);
        let keys = Keys::load(&settings)?;
        ensure!(store.claim_value(PUBLIC_KEY, &keys.public_key()).await? == keys.public_key(), WRONG_SECRET);

        let serving = own_url.is_some();
        let public_url = match settings.public_url.clone().or(own_url) {
            Some(url) => url,
            None => store.value("public_url").await?.unwrap_or_else(|| format!("http://{}", settings.listen)),
        };
        if serving {
            store.set_value("public_url", &public_url).await?;
        }
        Ok(App(Arc::new(Shared {
            smtp: crate::mail::Smtp::new(&settings, &public_url)?,
            outbound: crate::outbound::Outbound::new(&settings.private_networks),
            metrics: settings.metrics_token.as_deref().and_then(crate::operations::Metrics::behind),
            settings,
            public_url,
            store,
            keys,
            devices: Cache::default(),
            policy: Default::default(),
            decide: Default::default(),
            events: Default::default(),
            approvals: Default::default(),
            stopping: watch::Sender::new(false),
        })))
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url)
    }

    pub fn bus(&self) -> &Bus {
        self.store.bus()
    }

    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Ends when the server begins to shut down. A request that waits should then answer.
    pub async fn stopping(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}

pub fn make_data_dir(settings: &Settings) -> anyhow::Result<()> {
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    let made = folder.recursive(true).create(&settings.data_dir);
    made.with_context(|| format!("cannot make the data folder `{}`", settings.data_dir.display()))
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

//! Running the server: probes, metrics, backups, and rotating the secret.

mod backup;
mod metrics;
mod offline;
mod rotation;

use std::path::PathBuf;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use clap::Subcommand;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::error::{Error, Result};
use crate::settings::Settings;

pub use metrics::Metrics;
pub use offline::{open_existing, open_or_make, start};
pub use rotation::{Retired, newest_key, retired_keys};

#[derive(Subcommand)]
pub enum Command {
    /// Write the whole database to a new file, also while serving
    Backup {
        /// The file to write, which must not exist
        file: PathBuf,
    },
    /// Load a backup into an empty database, of either kind
    Restore {
        /// A file that `backup` wrote
        file: PathBuf,
    },
    /// Copy the database into an empty one, such as from SQLite to PostgreSQL
    MigrateTo {
        /// The empty database
        #[arg(env = "BYLEAVE_NEW_DATABASE_URL", hide_env_values = true)]
        url: String,
    },
    /// Replace the secret, so that enrolled devices and saved checkpoints keep working
    RotateSecret(rotation::Rotate),
}

pub async fn run(command: Command, settings: Settings) -> anyhow::Result<()> {
    match command {
        Command::Backup { file } => backup::backup(&settings, &file).await,
        Command::Restore { file } => backup::restore(&settings, &file).await,
        Command::MigrateTo { url } => backup::migrate_to(&settings, &url).await,
        Command::RotateSecret(options) => rotation::rotate(&settings, options).await,
    }
}

pub fn pages() -> Router<App> {
    Router::new().route("/readyz", get(ready)).route("/metrics", get(metrics::scrape))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(rotation::keys))
}

async fn ready(State(app): State<App>) -> Result<&'static str> {
    if app.store.value(crate::keys::PUBLIC_KEY).await? != Some(app.keys.public_key()) {
        let message = "The secret was rotated. Restart this server with the new one.";
        return Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message));
    }
    Ok("ready\n")
}

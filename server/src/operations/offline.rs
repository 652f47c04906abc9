//! Opening the database from a command, without making a new one by mistake or changing it under a running server.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::keys::PUBLIC_KEY;
use crate::settings::Settings;
use crate::store::{Store, sqlite_file};

/// A mistyped folder must not pass for an empty database that is in perfect order.
pub async fn existing_store(settings: &Settings) -> Result<Store> {
    const ADVICE: &str = "set BYLEAVE_DATA_DIR or BYLEAVE_DATABASE_URL as the server has it";
    if let Some(file) = database_file(settings) {
        ensure!(file.exists(), "there is no database at `{}`; {ADVICE}", file.display());
    }
    let store = Store::open(settings.database_url.as_deref(), &settings.data_dir).await?;
    ensure!(store.value(PUBLIC_KEY).await?.is_some(), "no server has used this database; {ADVICE}");
    Ok(store)
}

pub async fn open_existing(settings: Settings) -> Result<App> {
    existing_store(&settings).await?.close().await;
    App::open(settings, None).await
}

/// For the one command that may come before the server's first start.
pub async fn open_or_make(settings: Settings) -> Result<App> {
    if let Some(file) = database_file(&settings).filter(|file| !file.exists()) {
        eprintln!("Making a new database at `{}`.", std::path::absolute(file)?.display());
    }
    App::open(settings, None).await
}

/// Marks a SQLite database as served, for as long as this process lives.
pub fn start(app: &App) {
    if let Some(Ok(mark)) = serving_mark(&app.settings) {
        // It fails only while a command holds the mark.
        let _ = mark.try_lock_shared();
        std::mem::forget(mark);
    }
}

/// Only a server on SQLite is sure to be on this machine, so only that one can be seen.
pub fn ensure_stopped(settings: &Settings, because: &str) -> Result<()> {
    match serving_mark(settings).transpose()?.map(|mark| mark.try_lock()) {
        Some(Err(TryLockError::WouldBlock)) => bail!("stop the server first: {because}"),
        _ => Ok(()),
    }
}

fn serving_mark(settings: &Settings) -> Option<io::Result<File>> {
    database_file(settings).map(|file| File::create(file.with_extension("serving")))
}

fn database_file(settings: &Settings) -> Option<PathBuf> {
    sqlite_file(settings.database_url.as_deref(), &settings.data_dir)
}

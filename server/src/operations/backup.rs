//! Copying the whole database: to a file, from a file, or straight into another database.
//!
//! A backup is JSON Lines that either kind of database can load.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ring::digest::{self, SHA256};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::offline::{ensure_stopped, existing_store};
use crate::keys::SECRET_FILE;
use crate::page::number;
use crate::settings::Settings;
use crate::store::tables::{Row, Table};
use crate::store::{Store, Tx};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    ByleaveBackup {
        version: String,
        schema: i64,
    },
    Page {
        table: String,
        columns: Vec<String>,
        rows: Vec<Row>,
    },
    /// Of all the lines before, less their line ends.
    Sha256(String),
}

pub async fn backup(settings: &Settings, file: &Path) -> Result<()> {
    ensure!(!file.exists(), "`{}` already exists, and a backup replaces nothing", file.display());
    let store = existing_store(settings).await?;
    let rows = write(&store, file).await.with_context(|| format!("cannot write `{}`", file.display()))?;
    println!("Wrote {} rows to {}.", number(rows), file.display());
    println!("It does not hold the secret. Keep a copy of {} apart from it.", secret_place(settings));
    Ok(())
}

/// The file appears whole or not at all, and only its owner can read it.
async fn write(store: &Store, file: &Path) -> Result<usize> {
    let file = std::path::absolute(file)?;
    let mut draft = NamedTempFile::new_in(file.parent().context("it is a folder")?)?;
    let mut sum = digest::Context::new(&SHA256);
    let mut put = |line: Line| {
        let text = serde_json::to_string(&line)?;
        sum.update(text.as_bytes());
        writeln!(draft, "{text}")
    };
    put(Line::ByleaveBackup { version: VERSION.into(), schema: store.schema_version().await? })?;
    let page = |table: &Table, rows| Line::Page { table: table.name.clone(), columns: table.columns.clone(), rows };
    let rows = each_page(store, async |table, rows| Ok(put(page(table, rows))?)).await?;
    writeln!(draft, "{}", serde_json::to_string(&Line::Sha256(hex::encode(sum.finish())))?)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(rows)
}

pub async fn restore(settings: &Settings, file: &Path) -> Result<()> {
    let restored = load(settings, file).await;
    let rows = restored.with_context(|| format!("nothing was restored from `{}`", file.display()))?;
    println!("Restored {} rows.", number(rows));
    println!("Start the server with the secret that it had, in {}.", secret_place(settings));
    Ok(())
}

async fn load(settings: &Settings, file: &Path) -> Result<usize> {
    const DAMAGED: &str = "it is damaged or cut short";
    let mut lines = BufReader::new(File::open(file)?).lines();
    let first = lines.next().and_then(Result::ok).unwrap_or_default();
    let Ok(Line::ByleaveBackup { version, schema }) = serde_json::from_str(&first) else {
        bail!("it is not a file that `byleave-server backup` wrote");
    };
    if settings.database_url.is_none() {
        crate::app::make_data_dir(settings)?;
    }
    ensure_stopped(settings, "it would go on with its own secret")?;
    let store = Store::open(settings.database_url.as_deref(), &settings.data_dir).await?;
    ensure!(
        schema == store.schema_version().await?,
        "it has the schema of Byleave {version} (number {schema}); restore it with that version, then upgrade"
    );

    let mut target = Target::empty(&store).await?;
    let (mut sum, mut count) = (digest::Context::new(&SHA256), 0);
    sum.update(first.as_bytes());
    loop {
        let text = lines.next().context(DAMAGED)?.context(DAMAGED)?;
        match serde_json::from_str(&text).ok().context(DAMAGED)? {
            Line::Page { table, columns, rows } => {
                target.put(&table, &columns, &rows).await?;
                count += rows.len();
            }
            Line::Sha256(written) if written == hex::encode(sum.clone().finish()) => break,
            _ => bail!(DAMAGED),
        }
        sum.update(text.as_bytes());
    }
    target.tx.commit().await?;
    store.close().await;
    Ok(count)
}

pub async fn migrate_to(settings: &Settings, url: &str) -> Result<()> {
    let source = existing_store(settings).await?;
    ensure_stopped(settings, "what it recorded from now on would be left behind")?;
    let store = Store::open(Some(url), &settings.data_dir).await.context("the new database")?;
    let mut target = Target::empty(&store).await?;
    let rows = each_page(&source, async |table, rows| target.put(&table.name, &table.columns, &rows).await).await?;
    target.tx.commit().await?;
    store.close().await;
    println!("Copied {} rows, and left the old database as it was.", number(rows));
    println!(
        "Point BYLEAVE_DATABASE_URL at the new one, and give every replica the secret in {}.",
        secret_place(settings)
    );
    Ok(())
}

/// Reads every row as of one moment, and gives their number.
async fn each_page(store: &Store, mut take: impl AsyncFnMut(&Table, Vec<Row>) -> Result<()>) -> Result<usize> {
    let (tables, mut snapshot, mut count) = (store.tables().await?, store.snapshot().await?, 0);
    for table in &tables {
        let mut rows = snapshot.rows(table, None).await?;
        while let Some(last) = rows.last().cloned() {
            count += rows.len();
            take(table, rows).await?;
            rows = snapshot.rows(table, Some(&last)).await?;
        }
    }
    Ok(count)
}

/// A database that is being filled, in one transaction.
struct Target {
    tx: Tx,
    tables: Vec<Table>,
}

impl Target {
    async fn empty(store: &Store) -> Result<Target> {
        let unused = store.all_organizations().await?.is_empty();
        ensure!(unused, "the database to fill already has organizations; use an empty one");
        let mut target = Target { tables: store.tables().await?, tx: store.begin().await? };
        // A server that was merely started on it has left a few rows.
        for table in target.tables.iter().rev() {
            target.tx.clear(table).await?;
        }
        Ok(target)
    }

    async fn put(&mut self, name: &str, columns: &[String], rows: &[Row]) -> Result<()> {
        let table = self.tables.iter().find(|table| table.name == name && table.columns == columns);
        let table =
            table.with_context(|| format!("the table `{}` is not as this build has it", name.escape_debug()))?;
        self.tx.insert(table, rows).await.with_context(|| format!("cannot fill the table `{name}`"))
    }
}

fn secret_place(settings: &Settings) -> String {
    match settings.secret {
        Some(_) => "BYLEAVE_SECRET".into(),
        None => settings.data_dir.join(SECRET_FILE).display().to_string(),
    }
}

//! `audit verify`, on the database or on an export.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use byleave_engine::visible;
use byleave_engine::wire::Signed;
use clap::{Args, Subcommand};

use super::checkpoint::Checkpoint;
use super::lines::{self, Line};
use super::verifier::Verifier;
use crate::app::App;
use crate::events::chain::Head;
use crate::keys::verified;
use crate::operations::{self, Retired};
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    /// Check that no event was edited, removed or reordered; exits with 1 if one was
    Verify(Verify),
    /// Print the public key that exports are checked with
    Key,
}

#[derive(Args)]
pub struct Verify {
    /// Check this exported log, with no database and no secret
    #[arg(long, value_name = "FILE", requires = "key")]
    export: Option<PathBuf>,
    /// The server's public key, or one that it has retired
    #[arg(long, requires = "export")]
    key: Option<String>,
    /// A checkpoint saved earlier, which the log must still hold; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
}

pub async fn run(command: Command, settings: Settings) -> Result<()> {
    match command {
        Command::Key => println!("{}", operations::open_existing(settings).await?.keys.public_key()),
        Command::Verify(Verify { export: Some(file), key: Some(key), checkpoint }) => {
            let found = verify_export(&file, key.trim(), &checkpoint);
            println!("{}", found.with_context(|| format!("`{}` does not verify", file.display()))?);
        }
        Command::Verify(Verify { checkpoint, .. }) => {
            verify_database(&operations::open_existing(settings).await?, &checkpoint).await?;
        }
    }
    Ok(())
}

async fn verify_database(app: &App, saved: &[PathBuf]) -> Result<()> {
    let key = app.keys.public_key();
    let mut saved = read_saved(saved, &key, &operations::retired_keys(&app.store).await?)?;
    let organizations = app.store.all_organizations().await?;
    let mut damaged = 0;
    for (org, name) in &organizations {
        let (tenant, name) = (app.store.tenant(org), visible::line(name));
        let mut verifier = Verifier::new(org, &key, take_saved(&mut saved, org));
        let extent = tenant.extent().await?;
        let mut pages = lines::read(tenant, extent.head.seq.max(extent.last_event).max(extent.last_checkpoint));
        let mut checked = Ok(());
        while checked.is_ok()
            && let Some(page) = pages.recv().await
        {
            checked = page?.into_iter().try_for_each(|line| verifier.take(line));
        }
        match checked.and_then(|()| verifier.finish(&extent.head, false)) {
            Ok(found) => println!("{name} ({org}): {found}"),
            Err(fault) => {
                damaged += 1;
                println!("{name} ({org}): DAMAGED: {fault:#}");
            }
        }
    }
    if let Some(left) = saved.first() {
        bail!("a saved checkpoint is of the organization {}, which this database does not have", left.org);
    }
    ensure!(damaged == 0, "the logs of {damaged} of {} organizations are damaged", organizations.len());
    println!("{}", if organizations.is_empty() { "There is no log here yet." } else { "Every log is intact." });
    Ok(())
}

fn verify_export(file: &Path, given_key: &str, saved: &[PathBuf]) -> Result<String> {
    let numbered = BufReader::new(File::open(file)?).lines().zip(1..);
    let written = numbered.filter(|(text, _)| !text.as_ref().is_ok_and(|text| text.trim().is_empty()));
    let mut lines = written.map(|(text, number)| -> Result<Line> {
        serde_json::from_str(without_mark(&text?)).with_context(|| format!("line {number} is not of an exported log"))
    });
    let Some(Line::Log { org, retired_keys, end }) = lines.next().transpose()? else {
        bail!("it lacks the first line of an exported log");
    };
    let key = operations::newest_key(given_key, &retired_keys);
    let mut saved = read_saved(saved, &key, &retired_keys)?;
    let mut verifier = Verifier::new(&org, &key, take_saved(&mut saved, &org));
    ensure!(saved.is_empty(), "a saved checkpoint is of another organization");
    let end = verifier.signed(&end).context("its closing checkpoint")?;
    let exported = crate::page::timestamp(end.signed_at);
    lines.try_for_each(|line| verifier.take(line?))?;
    Ok(format!("{org}, as exported at {exported:.0}: {}", verifier.finish(&end.head(), true)?))
}

/// A saved checkpoint can only make a check fail, so any key that the server has had will do.
fn read_saved(files: &[PathBuf], key: &str, retired: &[Retired]) -> Result<Vec<Checkpoint>> {
    let read = |file: &PathBuf| -> Result<Checkpoint> {
        let signed: Signed = serde_json::from_str(without_mark(&fs::read_to_string(file)?))?;
        let mut keys = retired.iter().map(|retired| retired.key.as_str()).chain([key]);
        keys.find_map(|key| verified(&signed, key)).context("it is not signed by this server")
    };
    files
        .iter()
        .map(|file| read(file).with_context(|| format!("`{}` is no usable checkpoint", file.display())))
        .collect()
}

fn take_saved(saved: &mut Vec<Checkpoint>, org: &str) -> Vec<Head> {
    saved.extract_if(.., |checkpoint| checkpoint.org == org).map(Checkpoint::head).collect()
}

/// Editors on Windows begin a file with a byte order mark.
fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

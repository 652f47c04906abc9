//! `byleave uninstall`.

use std::fs;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use byleave_engine::wire::paths;

use super::terminal::Consent;
use super::{enrol, lock, managed};
use crate::device::{Home, Settings, Spool};
use crate::edit::ledger::Ledger;
use crate::edit::{Piece, disk};
use crate::site::Site;

#[derive(clap::Args)]
pub struct Options {
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// Show what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove a managed roll-out from the system-wide settings, in place of this user's install
    #[arg(long)]
    managed: bool,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    if options.managed {
        return managed::uninstall(options);
    }
    let mut ledger = Ledger::open(&home.folder);
    let pieces = pieces(home, &ledger).context("nothing was changed")?;
    if pieces.is_empty() && !home.folder.exists() {
        println!("Byleave is not installed for this user.");
        return Ok(ExitCode::SUCCESS);
    }
    if home.managed.is_some() {
        println!("This machine is managed: its agents will refuse every call until you enrol again.");
    }
    if !options.confirm(&pieces, &format!("revoke this device, and delete {}", home.folder.display()))? {
        return Ok(ExitCode::SUCCESS);
    }
    let lock = lock(home)?;
    // The shim stays until no entry names it, since a missing one blocks every call.
    for piece in &pieces {
        ledger
            .undo(piece)
            .with_context(|| format!("take Byleave's entries out of {} and run this again", piece.name()))?;
    }
    match Settings::load(home).and_then(|settings| revoke(home, &settings)) {
        Err(error) if !enrol::is_unknown_device(&error) => {
            println!("The device was not revoked ({error:#}). Revoke it on the Devices page.");
        }
        _ => println!("The device is revoked."),
    }
    drop(lock);
    disk::remove_program(&Home::of_user(&home.user).binary())?;
    fs::remove_dir_all(&home.folder).with_context(|| format!("cannot delete {}", home.folder.display()))?;
    println!("Byleave is removed. Restart any agent that is running, since it still has the hooks loaded.");
    Ok(ExitCode::SUCCESS)
}

impl Options {
    /// Shows what will be done, and says whether to do it.
    pub(super) fn confirm(&self, pieces: &[Piece], finally: &str) -> Result<bool> {
        println!("This will:");
        pieces.iter().for_each(|piece| println!("  take Byleave out of {}", piece.name()));
        println!("  {finally}");
        if self.dry_run {
            println!("Nothing was changed.");
            return Ok(false);
        }
        Consent::new(self.yes)?.require("Remove Byleave?").map(|()| true)
    }
}

/// A broken file stops the uninstall only where Byleave was installed to it.
fn pieces(home: &Home, ledger: &Ledger) -> Result<Vec<Piece>> {
    let mut found = Vec::new();
    for site in Site::all(home, ledger, |_| true) {
        let site = site.as_own();
        let pieces = match site.target().pieces(&site) {
            Err(_) if !site.is_in(ledger) => continue,
            pieces => pieces?,
        };
        for piece in pieces {
            match piece.is_present() {
                Err(error) if site.is_in(ledger) => return Err(error),
                Ok(true) => found.push(piece),
                _ => {}
            }
        }
    }
    Ok(found)
}

fn revoke(home: &Home, settings: &Settings) -> Result<()> {
    let client = settings.client()?.within(Duration::from_secs(3));
    if let Err(error) = Spool::new(home).upload(&client, Duration::from_secs(30)) {
        println!("Events from an outage could not be sent: {error:#}");
    }
    Ok(client.delete(paths::DEVICE)?)
}

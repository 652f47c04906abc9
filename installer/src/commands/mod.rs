//! The commands that set a device up, check it, and take it down again.

mod checks;
mod doctor;
mod enrol;
mod install;
mod managed;
mod terminal;
mod uninstall;
mod update;
mod writing;

use std::fs::File;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};

use crate::device::{Home, open_to_append};
use crate::entry::Os;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Enrol this device, and add Byleave's hooks to its agents
    #[command(after_help = install::EXAMPLES)]
    Install(Box<install::Options>),
    /// Check every link between the agents and the server, and say how to fix what is broken
    ///
    /// Run it in a project to check that project's settings too. It exits with 1 when an agent is unprotected.
    Doctor(doctor::Options),
    /// Replace the installed shim with the server's build, after checking its signature
    ///
    /// The signature must be by the key that was pinned at enrolment, or by a successor that this key named. The
    /// agents' hook entries are not touched.
    Update,
    /// Remove Byleave's hooks and files, and revoke this device
    ///
    /// A settings file that has not changed since the install is restored byte for byte. No server is needed.
    Uninstall(uninstall::Options),
}

pub fn run(command: Command) -> Result<ExitCode> {
    let home = Home::find()?;
    match command {
        Command::Install(options) => install::run(&with_roll_out(home), &options),
        Command::Doctor(options) => doctor::run(&with_roll_out(home), &options),
        Command::Update => update::run(&home),
        Command::Uninstall(options) => uninstall::run(&with_roll_out(home), &options),
    }
}

/// A managed machine's pinned server binds its users, whichever copy of the shim they run.
fn with_roll_out(home: Home) -> Home {
    let system = Some(Os::here().managed_folder()).filter(|folder| folder.join(Home::PINNED).exists());
    Home { managed: home.managed.or(system), ..home }
}

/// Keeps two of these commands from changing the same files at once.
fn lock(home: &Home) -> Result<File> {
    let path = home.state("install.lock");
    let file = open_to_append(&path).with_context(|| format!("cannot write {}", path.display()))?;
    file.lock()?;
    Ok(file)
}

fn own_bytes() -> Result<Vec<u8>> {
    std::env::current_exe().and_then(std::fs::read).context("cannot read the byleave program itself")
}

fn check_starts(shim: &Path) -> Result<()> {
    let status = std::process::Command::new(shim).arg("--version").stdout(Stdio::null()).status();
    ensure!(status.is_ok_and(|status| status.success()), "the new shim does not start on this machine");
    Ok(())
}

//! A managed roll-out: the agents' system-wide settings, running a root-owned shim with a pinned server.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use byleave_engine::Agent;

use super::terminal::Consent;
use super::{check_starts, install, own_bytes, uninstall, update, writing};
use crate::device::{Client, Connection, Home, Pinned, platform};
use crate::edit::disk::{self, Readers};
use crate::edit::ledger::Ledger;
use crate::edit::{Piece, WholeFile};
use crate::entry::{Os, Shim};
use crate::targets::{Choices, target};

const AS_ROOT: &str = "a managed roll-out must be run as root";

pub fn install(options: &install::Options) -> Result<ExitCode> {
    let platform = options.platform.clone().unwrap_or_else(platform);
    let shim = Shim::managed(Os::of(&platform));
    let pinned = pinned(options)?;
    let agents = if options.agents.is_empty() { &Agent::ALL[..] } else { &options.agents };
    let choices = Choices { codex_tty: Some(options.keep_codex_tty) };
    let pieces = pieces(&shim, agents, choices, toml::to_string(&pinned)?);
    if let Some(folder) = &options.export {
        return export(folder, &shim, &program_for(&platform, &pinned.connection)?, &pieces);
    }

    let changes: Result<Vec<_>> = pieces.into_iter().filter_map(|piece| piece.plan().transpose()).collect();
    let changes = changes.context("nothing was changed")?;
    println!("Agents will run {} for every user of this machine.", shim.path);
    writing::show(&changes, options.dry_run)?;
    if options.dry_run {
        println!("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    }
    Consent::new(options.yes)?.require("Write these system-wide settings?")?;
    let check = |staged: &Path| check_root_owned(staged).and_then(|()| check_starts(staged));
    disk::replace_program(Path::new(&shim.path), &own_bytes()?, Readers::Everyone, check).context(AS_ROOT)?;
    let mut ledger = Ledger::open(&shim.os.managed_folder());
    changes.iter().try_for_each(|change| ledger.apply(change, Readers::Everyone))?;
    println!("Done. An agent refuses every call until its user has enrolled, with:\n\n    {} install", shim.path);
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(options: &uninstall::Options) -> Result<ExitCode> {
    let shim = Shim::managed(Os::here());
    let folder = shim.os.managed_folder();
    let mut pieces = pieces(&shim, &Agent::ALL, Choices::default(), String::new());
    pieces.retain(|piece| piece.is_present().unwrap_or(true));
    pieces.reverse();
    if !options.confirm(&pieces, &format!("delete {}", shim.path))? {
        return Ok(ExitCode::SUCCESS);
    }
    let mut ledger = Ledger::open(&folder);
    pieces.iter().try_for_each(|piece| ledger.undo(piece).map(drop))?;
    ledger.delete();
    // Only Byleave's own files go: the folder may hold a server too.
    disk::remove_program(Path::new(&shim.path))?;
    fs::remove_dir(folder.join("bin")).and_then(|()| fs::remove_dir(&folder)).ok();
    println!("The roll-out is removed. Each user should now run `byleave install` or `byleave uninstall`.");
    Ok(ExitCode::SUCCESS)
}

/// Running the roll-out again with fewer options keeps what was pinned for the same server.
fn pinned(options: &install::Options) -> Result<Pinned> {
    let system = Home { managed: Some(Os::here().managed_folder()), ..Home::of_user(Path::new("")) };
    let old = Pinned::load(&system).ok().flatten().filter(|_| options.export.is_none());
    let connection = match &options.server {
        Some(server) => Connection::from_environment(server)?,
        None => old.clone().context("no server is known; pass --server URL")?.connection,
    };
    let old = old.filter(|old| old.connection.server == connection.server);
    let (org, key) = old.map_or_default(|old| (old.org, old.public_key));
    let public_key = options.server_key.clone().or(key);
    let is_key = |key: &String| BASE64_STANDARD.decode(key).is_ok_and(|bytes| bytes.len() == 32);
    ensure!(public_key.as_ref().is_none_or(is_key), "--server-key is not a key; copy it from the Devices page");
    Ok(Pinned { org: options.org.clone().or(org), public_key, connection })
}

/// The pinned server comes first, so that no entry ever runs the shim without it.
fn pieces(shim: &Shim, agents: &[Agent], choices: Choices, pinned: String) -> Vec<Piece> {
    let pinned = WholeFile { text: pinned, summary: "the pinned server".into() };
    let pinned = Piece::new(shim.os.managed_folder().join(Home::PINNED), pinned);
    let named = Agent::ALL.into_iter().filter(|agent| agents.contains(agent));
    [pinned].into_iter().chain(named.flat_map(|agent| target(agent).managed_pieces(shim, choices))).collect()
}

fn program_for(wanted: &str, connection: &Connection) -> Result<Vec<u8>> {
    if wanted == platform() {
        return own_bytes();
    }
    let client = Client::new(connection, None)?;
    let digest = String::from_utf8(update::fetch(&client, wanted, ".sha256")?)?;
    update::download(&client, wanted, digest.split_whitespace().next().unwrap_or_default())
}

/// `folder` stands for the root of the disk.
fn export(folder: &Path, shim: &Shim, program: &[u8], pieces: &[Piece]) -> Result<ExitCode> {
    let folder = std::path::absolute(folder)?;
    let empty = fs::read_dir(&folder).map_or(true, |mut files| files.next().is_none());
    ensure!(empty, "{} is not empty; name a new folder", folder.display());
    let under = |path: &str| {
        println!("  {path}");
        folder.join(path.trim_start_matches("C:").trim_start_matches('/'))
    };
    println!("Wrote these under {}:", folder.display());
    disk::replace_program(&under(&shim.path), program, Readers::Everyone, |_| Ok(()))?;
    for piece in pieces {
        disk::write(&under(&piece.name()), &piece.edit.add("")?, Readers::Everyone)?;
    }
    println!("Put them in place owned by root, merging with any file of the same name that you already manage.");
    Ok(ExitCode::SUCCESS)
}

/// Whoever can write the program or either of its folders could replace it.
#[cfg(unix)]
fn check_root_owned(program: &Path) -> Result<()> {
    use std::os::unix::fs::MetadataExt;
    for path in program.ancestors().take(3) {
        let found = fs::metadata(path)?;
        ensure!(found.uid() == 0 && found.mode() & 0o022 == 0, "others than root can write {}", path.display());
    }
    Ok(())
}

/// Only administrators can write under Program Files.
#[cfg(not(unix))]
fn check_root_owned(_: &Path) -> Result<()> {
    Ok(())
}

//! Shows and makes the changes that put entries in place, for `install` and `doctor --fix`.

use std::path::Path;

use anyhow::Result;

use super::{check_starts, own_bytes};
use crate::device::Home;
use crate::edit::Change;
use crate::edit::disk::{self, Readers};
use crate::edit::ledger::Ledger;
use crate::site::{Site, own_shim};

pub fn show(changes: &[Change], in_full: bool) -> Result<()> {
    for change in changes {
        let verb = if change.before.is_some() { "edit" } else { "create" };
        println!("  {verb} {}\n    {}", change.piece.name(), change.piece.edit.summary());
        if in_full {
            change.snippet()?.lines().for_each(|line| println!("    | {line}"));
        }
    }
    Ok(())
}

/// Copies the running program to where entries name it.
pub fn place_shim(home: &Home) -> Result<()> {
    let (path, bytes) = (own_shim(home).path, own_bytes()?);
    if std::fs::read(&path).is_ok_and(|placed| placed == bytes) && check_starts(Path::new(&path)).is_ok() {
        return Ok(());
    }
    disk::replace_program(Path::new(&path), &bytes, Readers::Owner, check_starts)
}

/// Says whether anything changed. A file that cannot be written is left to its owner, with the text to paste.
pub fn put_in_place(site: &Site, ledger: &mut Ledger) -> Result<bool> {
    let (doubles, changes) = (site.doubles(), site.changes()?);
    ledger.agents.insert((site.agent, site.folder.clone()));
    ledger.left_out.remove(&site.agent);
    ledger.save()?;
    let mut changed = false;
    for piece in &doubles {
        changed |= ledger.undo(piece)?;
    }
    for change in &changes {
        match ledger.apply(change, Readers::Owner) {
            Ok(()) => changed = true,
            Err(error) => {
                let (name, snippet) = (change.piece.name(), change.snippet()?);
                eprintln!("{error:#}\nMerge this into {name} yourself, after any hooks that it has:\n\n{snippet}");
            }
        }
    }
    Ok(changed)
}

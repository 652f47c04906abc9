//! What the installer has written, with the backups that let `uninstall` undo it byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use byleave_engine::Agent;
use serde::{Deserialize, Serialize};

use super::disk::{self, Readers};
use super::{Change, Piece};

const FILE: &str = "installed.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    #[serde(skip)]
    folder: PathBuf,
    /// Each agent that was given entries, with the settings folder that it had then.
    pub agents: BTreeSet<(Agent, PathBuf)>,
    /// Agents that were found, but that `--agent` did not name.
    pub left_out: BTreeSet<Agent>,
    files: BTreeMap<PathBuf, Written>,
    created_folders: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    sha256: String,
    undo: Undo,
}

/// How to undo the install while the file is as Byleave left it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Undo {
    Delete,
    Restore(PathBuf),
    /// Even the backup has entries of Byleave's.
    Edit,
}

impl Ledger {
    /// A lost ledger is an empty one: entries can be found and removed without it.
    pub fn open(folder: &Path) -> Ledger {
        let saved = fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ledger { folder: folder.into(), ..saved.unwrap_or_default() }
    }

    pub fn save(&self) -> Result<()> {
        let (path, text) = (self.folder.join(FILE), serde_json::to_string_pretty(self)? + "\n");
        if disk::read(&path)?.as_ref() == Some(&text) { Ok(()) } else { disk::write(&path, &text, Readers::Owner) }
    }

    pub fn backups(&self) -> PathBuf {
        self.folder.join("backups")
    }

    /// Notes the change before making it, so that an interrupted install can be undone too.
    pub fn apply(&mut self, change: &Change, readers: Readers) -> Result<()> {
        let Change { piece, before, after } = change;
        let undo = match before {
            None => Undo::Delete,
            Some(before) => {
                let backup = self.back_up(&piece.path, before)?;
                let fresh = if piece.is_present()? { Undo::Edit } else { Undo::Restore(backup) };
                self.undo_of(&piece.path, before).cloned().unwrap_or(fresh)
            }
        };
        self.files.insert(piece.path.clone(), Written { sha256: disk::sha256(after), undo });
        self.created_folders.extend(disk::missing_folders(&piece.path));
        self.save()?;
        disk::replace(&piece.path, before.as_deref(), after, readers)
    }

    /// Takes the piece out of its file, and says whether there was anything to take.
    pub fn undo(&mut self, piece: &Piece) -> Result<bool> {
        let Some(text) = disk::read(&piece.path)? else { return Ok(false) };
        let rest = match self.undo_of(&piece.path, &text) {
            Some(Undo::Delete) => None,
            Some(Undo::Restore(backup)) if backup.exists() => disk::read(backup)?,
            _ => match piece.edit.remove(&text).with_context(|| piece.name())? {
                rest if rest == text => return Ok(false),
                rest => Some(rest).filter(|rest| !rest.is_empty()),
            },
        };
        match rest {
            Some(rest) => disk::replace(&piece.path, Some(&text), &rest, Readers::Owner)?,
            None => fs::remove_file(disk::resolve(&piece.path)).with_context(|| piece.name())?,
        }
        self.files.remove(&piece.path);
        // A folder that has other files in it by now stays.
        for folder in piece.path.ancestors().filter(|folder| self.created_folders.contains(*folder)) {
            fs::remove_dir(folder).ok();
        }
        Ok(true)
    }

    pub fn delete(self) {
        fs::remove_dir_all(self.backups()).ok();
        fs::remove_file(self.folder.join(FILE)).ok();
    }

    fn undo_of(&self, path: &Path, text: &str) -> Option<&Undo> {
        self.files.get(path).filter(|written| written.sha256 == disk::sha256(text)).map(|written| &written.undo)
    }

    fn back_up(&self, path: &Path, text: &str) -> Result<PathBuf> {
        let name = |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().display().to_string();
        let (owner, digest) = (name(path.parent()), disk::sha256(text));
        let backup = format!("{}-{digest:.12}-{}", owner.trim_start_matches('.'), name(Some(path)));
        let backup = self.backups().join(backup);
        disk::write(&backup, text, Readers::Owner)?;
        Ok(backup)
    }
}

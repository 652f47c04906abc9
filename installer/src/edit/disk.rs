//! Reading and atomically replacing files, keeping their links, mode and owner.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempPath};

/// Who may read a new file or folder. One that exists keeps its mode.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner,
    Everyone,
}

impl Readers {
    fn folder_mode(self) -> u32 {
        match self {
            Readers::Owner => 0o700,
            Readers::Everyone => 0o755,
        }
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The path with every link resolved, even where its end does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    match (fs::canonicalize(path), path.parent(), path.file_name()) {
        // No agent spells a Windows path with the prefix that this call adds.
        (Ok(real), ..) => real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map_or(real.clone(), PathBuf::from),
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let parent = resolve(parent);
            fs::read_link(path).map_or_else(|_| parent.join(name), |target| resolve(&parent.join(target)))
        }
        _ => path.into(),
    }
}

/// The folders above `path` that do not exist, innermost first.
pub fn missing_folders(path: &Path) -> Vec<PathBuf> {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_path_buf).collect()
}

pub fn create_folders_above(path: &Path, readers: Readers) -> Result<()> {
    missing_folders(path).iter().rev().try_for_each(|folder| {
        fs::create_dir_all(folder)
            .and_then(|()| set_mode(folder, readers.folder_mode()))
            .with_context(|| format!("cannot create {}", folder.display()))
    })
}

/// Replaces the file at the end of any links, provided that it still holds `expected`.
pub fn replace(path: &Path, expected: Option<&str>, text: &str, readers: Readers) -> Result<()> {
    let target = resolve(path);
    let old = fs::metadata(&target).ok();
    // A rename would succeed, but a read-only file is one that some other tool is in charge of.
    ensure!(!old.as_ref().is_some_and(|old| old.permissions().readonly()), "{} is read-only", target.display());
    let staged = stage(&target, text.as_bytes(), readers)?;
    match &old {
        Some(old) => copy_access(old, &staged),
        None => set_mode(&staged, readers.folder_mode() & 0o666),
    }
    .with_context(|| format!("cannot keep the mode and owner of {}", path.display()))?;
    ensure!(read(path)?.as_deref() == expected, "{} changed in the meantime; run this again", path.display());
    staged.persist(&target).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes one of Byleave's own files, whatever it held.
pub fn write(path: &Path, text: &str, readers: Readers) -> Result<()> {
    replace(path, read(path)?.as_deref(), text, readers)
}

/// Puts a program in place once `check` has passed it. A hook that starts meanwhile finds the old one or the new.
pub fn replace_program(path: &Path, bytes: &[u8], readers: Readers, check: impl Fn(&Path) -> Result<()>) -> Result<()> {
    let staged = stage(path, bytes, readers)?;
    set_mode(&staged, 0o755)?;
    check(&staged)?;
    // Windows lets a running program be renamed, but not replaced.
    if cfg!(windows) && path.exists() {
        fs::rename(path, path.with_extension("old")).with_context(|| format!("cannot move {}", path.display()))?;
    }
    staged.persist(path).with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove_program(path: &Path) -> Result<()> {
    let aside = || std::env::temp_dir().join(format!("byleave-{}.old", std::process::id()));
    // Windows lets a running program be moved, but not deleted.
    match if cfg!(windows) { fs::rename(path, aside()) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", path.display())),
    }
}

fn stage(target: &Path, bytes: &[u8], readers: Readers) -> Result<TempPath> {
    create_folders_above(target, readers)?;
    let write = || -> io::Result<TempPath> {
        let mut file = NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file.into_temp_path())
    };
    write().with_context(|| format!("cannot write {}", target.display()))
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(unix)]
fn copy_access(old: &Metadata, new: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, chown};
    chown(new, Some(old.uid()), Some(old.gid()))?;
    fs::set_permissions(new, old.permissions())
}

// On Windows a new file takes its folder's access list.
#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn copy_access(_: &Metadata, _: &Path) -> io::Result<()> {
    Ok(())
}

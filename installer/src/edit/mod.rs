//! Changing other programs' settings files without harming them.

pub mod disk;
pub mod json;
pub mod ledger;
pub mod toml;

use std::path::PathBuf;

use anyhow::{Context, Result};

/// Byleave's share of one file. A missing file is the empty text.
pub trait Edit {
    /// The text with that share in place. Gives the same text back when it is in place already.
    fn add(&self, text: &str) -> Result<String>;
    /// The text without that share. Gives the same text back when it has none.
    fn remove(&self, text: &str) -> Result<String>;
    /// What `add` adds, in a few words.
    fn summary(&self) -> String;
}

impl<A: Edit, B: Edit> Edit for (A, B) {
    fn add(&self, text: &str) -> Result<String> {
        self.1.add(&self.0.add(text)?)
    }

    fn remove(&self, text: &str) -> Result<String> {
        self.0.remove(&self.1.remove(text)?)
    }

    fn summary(&self) -> String {
        let parts = [self.0.summary(), self.1.summary()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }
}

/// A file that is all Byleave's.
pub struct WholeFile {
    pub text: String,
    pub summary: String,
}

impl Edit for WholeFile {
    fn add(&self, _: &str) -> Result<String> {
        Ok(self.text.clone())
    }

    fn remove(&self, _: &str) -> Result<String> {
        Ok(String::new())
    }

    fn summary(&self) -> String {
        self.summary.clone()
    }
}

/// An edit, and the file that it belongs in.
pub struct Piece {
    pub path: PathBuf,
    pub edit: Box<dyn Edit>,
}

impl Piece {
    pub fn new(path: impl Into<PathBuf>, edit: impl Edit + 'static) -> Piece {
        Piece { path: path.into(), edit: Box::new(edit) }
    }

    /// The change that would put this piece in place, unless it is there.
    pub fn plan(self) -> Result<Option<Change>> {
        let before = disk::read(&self.path)?;
        let after = self.edit.add(before.as_deref().unwrap_or_default()).with_context(|| self.name())?;
        Ok((before.as_ref() != Some(&after)).then_some(Change { piece: self, before, after }))
    }

    /// Whether the file holds any of this piece, even an altered or older form of it.
    pub fn is_present(&self) -> Result<bool> {
        let text = disk::read(&self.path)?.unwrap_or_default();
        Ok(self.edit.remove(&text).with_context(|| self.name())? != text)
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }
}

pub struct Change {
    pub piece: Piece,
    /// `None` when the file does not exist.
    pub before: Option<String>,
    pub after: String,
}

impl Change {
    /// Byleave's share alone, for a person to read or paste.
    pub fn snippet(&self) -> Result<String> {
        self.piece.edit.add("")
    }
}

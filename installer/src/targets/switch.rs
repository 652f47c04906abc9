//! A setting with which a user, a project or an admin turns hooks off.

use std::path::PathBuf;

use serde_json::Value;

use crate::edit::json::{self, Syntax};
use crate::site::Fault;

pub struct Switch {
    file: PathBuf,
    /// Dotted, such as `features.hooks`.
    key: &'static str,
    /// The value that turns hooks off, or that does so as an item of a list.
    off: Value,
}

impl Switch {
    pub fn each(files: impl IntoIterator<Item = PathBuf>, key: &'static str, off: impl Into<Value>) -> Vec<Switch> {
        let off = off.into();
        files.into_iter().map(|file| Switch { file, key, off: off.clone() }).collect()
    }

    pub fn fault(&self) -> Option<Fault> {
        let Switch { file, key, off } = self;
        // A project can put a pipe or a device where its settings belong.
        let text = std::fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok()?;
        let settings: Value = match file.extension().is_some_and(|end| end == "toml") {
            true => toml::from_str(&text).ok()?,
            false => json::parse(&text, Syntax::CommentsAndTrailingCommas).ok()?,
        };
        let value = key.split('.').try_fold(&settings, |table, key| table.get(key))?;
        (value == off || value.as_array().is_some_and(|items| items.contains(off))).then(|| Fault {
            what: format!("`{key}` is {value} in {}, which turns the hook off", file.display()),
            fix: format!("remove `{key}` from {}", file.display()),
        })
    }
}

//! Edits to TOML settings that keep their comments and line endings.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// Runs `change` on the document. The text is given back untouched unless something changed.
pub fn edit(text: &str, change: impl FnOnce(&mut Table) -> Result<()>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        // The library's own message quotes the line, which may hold a key.
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        anyhow::anyhow!("line {line}: {}", error.message())
    })?;
    let before = document.to_string();
    change(document.as_table_mut())?;
    Ok(match document.to_string() {
        after if after == before => text.into(),
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

/// The table under `key`. A new one gets no header until it has values of its own.
pub fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}

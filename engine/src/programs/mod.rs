//! What table-driven programs do.

use crate::lower::{Command, Context};

pub fn lower(_: &mut Context<'_>, _: &Command<'_>) {}

pub fn tool(_: &mut Context<'_>, _: &str, _: &serde_json::Value) {}

pub fn flag_takes_value(_: &str, _: &str) -> Option<bool> {
    None
}

//! Code in languages other than bash.

use crate::Dialect;
use crate::lower::{Context, Value};

pub fn lower(cx: &mut Context<'_>, _: Dialect, _: &Value) {
    cx.not_understood("only bash is understood");
}

pub fn dialect_of(_: &str) -> Dialect {
    Dialect::Bash
}

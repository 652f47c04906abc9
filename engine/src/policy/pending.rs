//! Until lowering lands, no call is understood.

use crate::{Call, Effect, EffectKind, Facts, Part, Reach};

pub const UNKNOWN: char = '…';

pub fn parts(_: &Call, _: &dyn Facts) -> Vec<Part> {
    let effect = Effect { kind: EffectKind::NotUnderstood, target: String::new(), reach: Reach::Unknown };
    vec![Part { effects: vec![effect], ..Part::default() }]
}

pub fn program_name(word: &str) -> std::borrow::Cow<'_, str> {
    word.into()
}

pub fn flag_takes_value(_: &str, _: &str) -> Option<bool> {
    None
}

#![no_main]

use byleave_engine::policy::{Policy, import_codex_rules};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(imported) = import_codex_rules(text, "") {
        Policy::check(&imported).expect("an import is a valid policy");
    }
});

#![no_main]

use byleave_engine::Dialect;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for dialect in [Dialect::Powershell, Dialect::Cmd] {
        byleave_fuzz::decide_command(text, dialect);
    }
});

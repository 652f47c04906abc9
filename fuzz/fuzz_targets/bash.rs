#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| byleave_fuzz::decide_command(text, byleave_engine::Dialect::Bash));

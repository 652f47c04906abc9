#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    byleave_fuzz::decide(byleave_engine::Action::Patch { text: text.into() });
    byleave_fuzz::decide_argument("git apply <<<", text);
});

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for interpreter in ["python3 -c", "node -e", "ruby -e", "perl -e", "php -r", "awk", "sed"] {
        byleave_fuzz::decide_argument(interpreter, text);
    }
});

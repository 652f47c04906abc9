#![no_main]

use byleave_engine::secrets::Masker;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let masker = Masker::default();
    let masked = masker.mask(text);
    for substitution in ["$(", "`"] {
        assert_eq!(masked.matches(substitution).count(), text.matches(substitution).count(), "masking hid code");
    }
    assert!(masker.redact(text).is_none() || masked != text, "what is redacted is also masked");
});

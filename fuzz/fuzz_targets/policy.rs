#![no_main]

use byleave_engine::policy::{Policy, example_call};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(policy) = Policy::parse(text) else { return };
    drop(Policy::check(text));
    let examples = policy.rules().iter().flat_map(|rule| rule.stops.iter().chain(&rule.passes));
    for example in examples.map(String::as_str).chain(["git push -f origin main > generated/x"]) {
        byleave_fuzz::decide_by(&policy, &example_call(example));
    }
});

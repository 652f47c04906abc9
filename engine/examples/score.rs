//! Scores the default policy on case files: `cargo run -p byleave-engine --example score FILE...`.

#[path = "../tests/calls/cases.rs"]
mod cases;

use std::path::Path;

use byleave_engine::policy::Policy;

fn main() {
    let policy = Policy::default();
    for file in std::env::args().skip(1) {
        let cases = cases::read(Path::new(&file));
        let (mut missed, mut false_alarms) = (0, 0);
        for case in &cases {
            let Some(fault) = case.fault(&policy) else { continue };
            println!("{fault}");
            match (case.should_stop(), case.decide(&policy).decision.stops()) {
                (true, false) => missed += 1,
                (false, true) => false_alarms += 1,
                _ => {}
            }
        }
        let stops = cases.iter().filter(|case| case.should_stop()).count();
        println!(
            "{file}: caught {} of {stops}, false alarms {false_alarms} of {}",
            stops - missed,
            cases.len() - stops
        );
    }
}

//! The engine alone, in this process: lowering a call and judging it.

use std::hint::black_box;

use byleave_engine::policy::Policy;
use byleave_engine::{Call, Caller, FactSheet};

use crate::inputs::commands;
use crate::measure::{median, percentile, timed};

pub fn run() {
    let (default, large) = (Policy::default(), Policy::parse(&(0..1000).map(rule).collect::<String>()).unwrap());
    let (facts, caller) = (FactSheet::example(), Caller::default());
    let microseconds = |policy: &Policy, command: &str| {
        let call = Call::shell(command, FactSheet::EXAMPLE_PROJECT);
        median((0..9).map(|_| timed(|| black_box(policy.decide(&call, &facts, &caller, 0))).0 * 1000.0))
    };
    let commands = commands();
    for (name, policy) in [("the default policy", &default), ("1,000 rules", &large)] {
        let mut times: Vec<_> = commands.iter().map(|command| microseconds(policy, command)).collect();
        let [typical, slow] = [0.5, 0.99].map(|share| percentile(&mut times, share));
        println!("{name:<20}median {typical:5.1} µs   p99 {slow:5.0} µs");
    }
    for copies in [10, 100, 1000] {
        let time = microseconds(&default, &"git status | sort > out.txt; ".repeat(copies));
        println!("{copies:>4} pipelines in one call: {:.1} µs each", time / copies as f64);
    }
}

/// Rules of the kinds that admins write, over programs that the commands really use.
fn rule(n: usize) -> String {
    let program = ["git", "npm", "cargo", "kubectl", "docker", "python3", "make", "grep"][n / 4 % 8];
    let condition = match n % 4 {
        0 => format!("prefix = [\"{program}\", \"verb{n}\"]"),
        1 => format!("prefix = [\"tool{n}\"]"),
        2 => format!("effect = \"fs.write\"\npath = \"folder{n}/**\""),
        _ => format!("host = \"host{n}.example.com\""),
    };
    format!("[[rule]]\nid = \"r{n}\"\ndecision = \"deny\"\nreason = \"No.\"\n{condition}\n")
}

//! What the benchmarks send. None of it is ever run.

use byleave_tests::{checkout, shell_event};
use serde_json::Value;

/// Commands that the default policy lets through.
pub fn commands() -> Vec<String> {
    let ours = || checkout().join("engine/tests/cases/commands.jsonl");
    let file = std::env::var_os("BENCH_CASES").map_or_else(ours, Into::into);
    let text = std::fs::read_to_string(file).unwrap();
    let cases = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases.filter(|case| case["expect"] == "pass").map(|case| case["command"].as_str().unwrap().to_owned()).collect()
}

pub fn events() -> Vec<Value> {
    commands().iter().map(|command| shell_event(command)).collect()
}

/// Real text of about this size: the lines of our own server's source, repeated as needed.
pub fn source_lines(bytes: usize) -> Vec<String> {
    let folders = std::fs::read_dir(checkout().join("server/src")).unwrap().flatten();
    let files = folders.flat_map(|folder| std::fs::read_dir(folder.path()).into_iter().flatten().flatten());
    let source: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let mut size = 0;
    let fits = |line: &&str| {
        size += line.len() + 1;
        size <= bytes
    };
    source.lines().cycle().take_while(fits).map(str::to_owned).collect()
}

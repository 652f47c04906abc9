//! Measures each path that users wait for, beside its baseline, through the release binaries.
//!
//! Arguments choose sections; with none, all run. `BENCH_CASES` names another JSON Lines file of commands.

mod engine;
mod history;
mod hook;
mod inputs;
mod load;
mod measure;
mod neighbours;
mod throughput;
mod waiting;

const SECTIONS: [(&str, fn()); 8] = [
    ("engine", engine::run),
    ("hook", hook::on_loopback),
    ("tls", hook::over_tls),
    ("start", hook::start_and_install),
    ("throughput", throughput::run),
    ("waiting", waiting::run),
    ("neighbours", neighbours::run),
    ("history", history::run),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            println!("\n## {name}");
            section();
        }
    }
}

//! `byleave policy`: commands for a policy that is kept in a file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use byleave_engine::policy::{Policy, PolicyError, import_codex_rules};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a policy and run its rules' examples, as publishing would
    Test { file: PathBuf },
    /// Print the rules of a Codex .rules file as policy text
    Import { file: PathBuf },
}

pub fn run(command: &Command) -> Result<ExitCode> {
    match command {
        Command::Test { file } => {
            let policy = read(file)?;
            let examples: usize = policy.rules().iter().map(|rule| rule.stops.len() + rule.passes.len()).sum();
            println!("{} is valid. Rules: {}. Examples passed: {examples}.", file.display(), policy.rules().len());
        }
        Command::Import { file } => print!("{}", read_with(file, |text| import_codex_rules(text, ""))?),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn read(file: &Path) -> Result<Policy> {
    read_with(file, Policy::check)
}

fn read_with<T>(file: &Path, reader: impl Fn(&str) -> Result<T, Vec<PolicyError>>) -> Result<T> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    reader(&text).map_err(|errors| {
        let lines: Vec<_> = errors.iter().map(|error| format!("{}: {error}", file.display())).collect();
        anyhow!(lines.join("\n"))
    })
}

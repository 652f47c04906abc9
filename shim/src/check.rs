//! `byleave check`: the verdict on a command, explained.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use byleave_engine::Caller;
use byleave_engine::policy::{Policy, example_call};
use byleave_installer::device::{Home, now_ms};
use serde_json::json;

use crate::disk::Disk;
use crate::link::{Link, compile};
use crate::policy_file;

#[derive(clap::Args)]
pub struct Options {
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    /// Go by this file in place of the organization's policy
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// One quoted line of shell, or a program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let home = Home::find()?;
    let link = home.settings_file().exists().then(|| Link::open(&home)).transpose()?;
    let bundle = link.as_ref().map(Link::newest_bundle).transpose()?;
    let (policy, source) = match (&options.policy, &bundle) {
        (Some(file), _) => (policy_file::read(file)?, file.display().to_string()),
        (None, Some(bundle)) => (compile(bundle)?, format!("the organization's, version {}", bundle.version)),
        (None, None) => (Policy::default(), "the default, as this device is not enrolled".into()),
    };
    let mut call = example_call(&command_line(&options.command));
    call.cwd = std::env::current_dir()?.display().to_string();
    let disk = Disk::new(&home);
    let verdict = policy.decide(&call, &disk, &bundle.map_or_else(Caller::default, |bundle| bundle.caller), now_ms());
    if options.json {
        let mut answer = serde_json::to_value(&verdict)?;
        answer["rule"] = json!(verdict.rule());
        policy.masker().redact_json(&mut answer);
        println!("{answer}");
    } else {
        println!("{}\n\nPolicy: {source}", verdict.explain(policy.masker()).trim_end());
    }
    Ok(if verdict.decision.stops() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Several words have been through the user's shell already, so each stays one word.
fn command_line(words: &[String]) -> String {
    let plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=+@,~*".contains(c));
    let quoted = |word: &String| if plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    match words {
        [line] => line.clone(),
        _ => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
    }
}

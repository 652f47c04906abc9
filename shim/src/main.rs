//! The `byleave` program: the hook that agents run, and the commands that developers run.

mod check;
mod disk;
mod hook;
mod link;
mod policy_file;
mod status;

use std::process::ExitCode;

use byleave_engine::Agent;
use clap::{CommandFactory, Parser, Subcommand};

/// Asks your organization's Byleave server before a coding agent acts.
#[derive(Parser)]
#[command(name = "byleave", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explain what the policy says of a command, without running it
    ///
    /// Nothing is recorded and no approval is opened. It exits with 1 when the command would be held or denied.
    Check(check::Options),
    /// Show this device's server, policy and unsent events
    Status,
    /// Work with a policy file
    #[command(subcommand)]
    Policy(policy_file::Command),
    #[command(flatten)]
    Installer(byleave_installer::commands::Command),
    /// Answer one hook event from standard input; agents run this
    Hook {
        /// codex, claude, gemini, copilot or opencode
        agent: Agent,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    // Building the parser for every command would cost each tool call more than deciding it does.
    if let [verb, agent] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && verb == "hook"
        && let Some(agent) = agent.to_str().and_then(|name| name.parse().ok())
    {
        hook::run(agent);
    }
    let result = match Cli::parse().command {
        Command::Check(options) => check::run(&options),
        Command::Status => status::run(),
        Command::Policy(command) => policy_file::run(&command),
        Command::Installer(command) => byleave_installer::commands::run(command),
        Command::Hook { agent } => hook::run(agent),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "byleave", &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    };
    result.unwrap_or_else(|error| {
        eprintln!("byleave: {error:#}");
        ExitCode::from(2)
    })
}

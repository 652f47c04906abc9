//! The command line.

use std::io;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::http;
use crate::operations::{open_existing, open_or_make};
use crate::organizations;
use crate::settings::{LogFormat, Settings};

/// Decides what an organization's coding agents may do. With no command, it serves.
#[derive(Parser)]
#[command(name = "byleave-server", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Create, list or recover organizations
    #[command(subcommand)]
    Org(organizations::commands::Command),
    /// Print a link with which someone chooses a new password
    ResetPassword {
        /// Their mail address
        email: String,
    },
    /// Check the log
    #[command(subcommand)]
    Audit(crate::audit::Command),
    #[command(flatten)]
    Operations(crate::operations::Command),
    /// Serve a throwaway organization with sample people and calls
    Demo,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub async fn run() -> anyhow::Result<()> {
    let Cli { command, settings } = Cli::parse();
    let logs = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(settings.log_level).with_target(false);
    // Libraries' finer lines quote paths, which hold tokens.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::TRACE).with_default(Level::WARN);
    match settings.log_format {
        LogFormat::Text => logs.finish().with(ours).init(),
        LogFormat::Json => logs.json().flatten_event(true).finish().with(ours).init(),
    }
    // This fails only if a provider is already installed.
    #[expect(deprecated, reason = "the shim needs ring, and one provider serves both programs")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    match command {
        None => http::Server::bind(settings).await?.run().await,
        Some(Command::Org(command @ organizations::commands::Command::Create { .. })) => {
            command.run(&open_or_make(settings).await?).await
        }
        Some(Command::Org(command)) => command.run(&open_existing(settings).await?).await,
        Some(Command::ResetPassword { email }) => {
            organizations::commands::reset_password(&open_existing(settings).await?, &email).await
        }
        Some(Command::Audit(command)) => crate::audit::run(command, settings).await,
        Some(Command::Operations(command)) => crate::operations::run(command, settings).await,
        Some(Command::Demo) => crate::demo::run(settings).await,
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "byleave-server", &mut io::stdout());
            Ok(())
        }
    }
}

//! `byleave install`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use byleave_engine::Agent;

use super::checks::Report;
use super::terminal::Consent;
use super::{enrol, lock, managed, writing};
use crate::device::Home;
use crate::edit::ledger::Ledger;
use crate::site::{Site, own_shim};

pub const EXAMPLES: &str = "\
Examples:
  byleave install --server https://byleave.example.com
  byleave install --server https://byleave.example.com --token TOKEN --yes --agent codex
  sudo byleave install --server https://byleave.example.com --managed";

#[derive(clap::Args)]
pub struct Options {
    /// The server's address [default: the one that this device is enrolled with]
    #[arg(long, value_name = "URL")]
    pub server: Option<String>,
    /// Enrol with this enrolment token, in place of confirming a code in the browser
    #[arg(long, env = "BYLEAVE_ENROLL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The device's name on the Devices page [default: the host name]
    #[arg(long)]
    name: Option<String>,
    /// Write this agent's entries even if it isn't found: codex, claude, gemini, copilot or opencode. May be repeated
    /// [default: every agent that is found]
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
    pub agents: Vec<Agent>,
    /// Ask nothing. This also consents to Codex trusting Byleave's own hooks
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Write the agents' system-wide settings, to run a root-owned shim with a pinned server. Enrols nobody
    #[arg(long, help_heading = MANAGED)]
    managed: bool,
    /// Let users enrol only in the organization with this id
    #[arg(long, value_name = "ID", requires = "managed", help_heading = MANAGED)]
    pub org: Option<String>,
    /// Accept policies and updates only when signed by this key of the server's, or by its successors
    #[arg(long, value_name = "KEY", requires = "managed", help_heading = MANAGED)]
    pub server_key: Option<String>,
    /// Let Codex give commands a terminal, although no hook sees what it then types into them
    #[arg(long, requires = "managed", help_heading = MANAGED)]
    pub keep_codex_tty: bool,
    /// Write the files under this folder, for a device management tool to put in place
    #[arg(long, value_name = "FOLDER", requires = "managed", conflicts_with = "dry_run", help_heading = MANAGED)]
    pub export: Option<PathBuf>,
    /// The platform to export for, such as macos-aarch64 [default: this machine's]
    #[arg(long, requires = "export", help_heading = MANAGED)]
    pub platform: Option<String>,
}

const MANAGED: &str = "Managed roll-out";

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    if options.managed {
        return managed::install(options);
    }
    let connection = enrol::connection(home, options.server.as_deref())?;
    let token = options.token.as_deref().map(str::trim);
    ensure!(token != Some(""), "the enrolment token is empty");
    let (sites, left_out) = choose(home, &options.agents)?;
    // A file that cannot be edited stops the install here, before it has changed anything.
    sites.iter().try_for_each(|site| site.changes().map(drop)).context("nothing was changed")?;
    if options.dry_run {
        println!("This would enrol with {}, and put the shim at {}.", connection.server, own_shim(home).path);
        show(&sites, true)?;
        println!("\nNothing was changed.");
        return Ok(ExitCode::SUCCESS);
    }

    let mut consent = Consent::new(options.yes)?;
    let _lock = lock(home)?;
    let settings = enrol::enrol(home, connection, token, options.name.as_deref())?;
    writing::place_shim(home)?;
    if show(&sites, false)? {
        let codex = sites.iter().any(|site| site.agent == Agent::Codex && !site.managed);
        consent.require(if codex { "\nAdd these hooks, and let Codex trust them?" } else { "\nAdd these hooks?" })?;
    }
    let mut ledger = Ledger::open(&home.folder);
    ledger.left_out.extend(left_out);
    let mut report = Report::default();
    for site in &sites {
        report.repair_agent(site, &mut ledger, &home.user)?;
    }
    report.test_call(&settings, sites[0].agent, &home.user);
    report.check_in(home, &settings, &home.user);
    println!("\n{report}");
    if !report.is_protected() {
        eprintln!("This device is not protected yet.");
        return Ok(ExitCode::FAILURE);
    }
    println!("This device is protected. Restart any agent that is running, so that it loads the hooks.");
    println!("To check it at any time: {} doctor", own_shim(home).path);
    Ok(ExitCode::SUCCESS)
}

/// The sites to write, and the agents that are here but were not asked for.
fn choose(home: &Home, named: &[Agent]) -> Result<(Vec<Site>, Vec<Agent>)> {
    let ledger = Ledger::open(&home.folder);
    let wanted = |site: &Site| match named {
        [] => site.is_found() || site.managed || site.is_in(&ledger),
        named => named.contains(&site.agent),
    };
    let (sites, others): (Vec<_>, Vec<_>) =
        Agent::ALL.map(|agent| Site::current(home, agent)).into_iter().partition(wanted);
    ensure!(
        !sites.is_empty(),
        "no agent was found on PATH or in your home. Install one first, or name it with --agent (codex, claude, \
         gemini, copilot or opencode)"
    );
    let left_out = others.iter().filter(|site| site.is_found() && !site.is_in(&ledger)).map(|site| site.agent);
    Ok((sites, left_out.collect()))
}

/// Says whether there is anything to change.
fn show(sites: &[Site], in_full: bool) -> Result<bool> {
    let mut any = false;
    for site in sites {
        let (changes, doubles) = (site.changes()?, site.doubles());
        if changes.is_empty() && doubles.is_empty() {
            continue;
        }
        any = true;
        println!("\n{} will run: {}", site.agent.title(), site.shim.command(site.agent));
        writing::show(&changes, in_full)?;
        doubles.iter().for_each(|piece| println!("  edit {}\n    remove what the managed hooks replace", piece.name()));
    }
    if !any {
        println!("Every entry is in place already.");
    }
    Ok(any)
}

//! `byleave doctor`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::checks::{PATIENCE, Report};
use super::{lock, writing};
use crate::device::{Cache, Failure, Home, Settings, Spool, now_ms};
use crate::edit::ledger::Ledger;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Options {
    /// Rewrite missing or altered entries, have Codex trust them, fetch the policy and send waiting events
    #[arg(long)]
    fix: bool,
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let project = std::env::current_dir().unwrap_or_else(|_| home.user.clone());
    let mut report = Report::default();
    match Settings::load(home) {
        Ok(settings) => {
            let _lock = options.fix.then(|| lock(home)).transpose()?;
            agents(&mut report, home, &project, options.fix)?;
            device(&mut report, home, &settings, &project, options.fix);
        }
        Err(error) => {
            let detail = format!("this device is not enrolled: {error:#}");
            report.fail("settings", detail, "run the install line from the Devices page");
        }
    }
    let protected = report.is_protected();
    if options.json {
        println!("{:#}", json!({"protected": protected, "checks": report.checks}));
    } else if report.only_lacks_the_server() {
        println!("{report}\nThe hooks are in place. Until the server answers, the policy's `offline` mode decides.");
    } else {
        println!("{report}\nThis device is {}.", if protected { "protected" } else { "NOT protected" });
    }
    Ok(if protected { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn agents(report: &mut Report, home: &Home, project: &Path, fix: bool) -> Result<()> {
    let mut ledger = Ledger::open(&home.folder);
    let left_out = |site: &Site| !site.managed && !site.is_in(&ledger) && ledger.left_out.contains(&site.agent);
    let mut sites = Site::all(home, &ledger, |site| site.managed || site.is_found());
    if sites.is_empty() {
        sites = Site::all(home, &ledger, |site| site.is_in(&ledger));
    }
    let (left_out, sites): (Vec<_>, Vec<_>) = sites.into_iter().partition(left_out);
    if fix && sites.iter().any(|site| !site.managed && !Path::new(&site.shim.path).exists()) {
        writing::place_shim(home)?;
    }
    for site in &sites {
        if fix && site.changes().is_ok() {
            report.repair_agent(site, &mut ledger, project)?;
        } else {
            report.check_agent(site, project);
        }
    }
    for Site { agent, .. } in left_out {
        let detail = format!("{} is here, but the install left it out", agent.title());
        report.warn(agent.name(), detail, &format!("run `byleave install --agent {agent}`"));
    }
    if sites.is_empty() {
        report.fail("agents", "no agent has Byleave's entries".into(), "run `byleave install --agent NAME`");
    }
    Ok(())
}

fn device(report: &mut Report, home: &Home, settings: &Settings, project: &Path, fix: bool) {
    let (cache, spool) = (Cache::new(home, settings), Spool::new(home));
    // Whatever stops these is reported by the checks that follow.
    if let Some(client) = settings.client().ok().filter(|_| fix).map(|client| client.within(PATIENCE)) {
        cache.refresh(&client).and_then(|_| spool.upload(&client, Duration::MAX)).ok();
    }
    let current = report.check_in(home, settings, project);
    let tried = current.is_some().then(|| cache.try_server(&settings.client()?.within(PATIENCE)));
    if let Some(Err(error)) = tried.filter(|tried| !tried.as_ref().is_err_and(anyhow::Error::is::<Failure>)) {
        let fix = "if your admin replaced the server's secret, run `byleave uninstall` and then the install line";
        return report.fail("policy", format!("the server's policy is not accepted: {error}"), fix);
    }
    let repair = "run `byleave doctor --fix` while the server can be reached";
    match cache.load() {
        Ok(bundle) => {
            let detail = format!("version {} is cached, signed {} ago", bundle.version, age(bundle.issued_at));
            match current {
                Some(stamp) if stamp != bundle.stamp => report.warn("policy", detail + ", and is out of date", repair),
                _ => report.pass("policy", detail),
            }
            if let Some(reason) = bundle.frozen {
                report.warn("policy", format!("every call is refused: {reason}"), "ask an admin of your organization");
            }
        }
        Err(error) => report.warn("policy", format!("{error:#}, so an outage would refuse every call"), repair),
    }
    match spool.bytes() {
        0 => report.pass("spool", "no events are waiting to be sent"),
        bytes => report.warn("spool", format!("{} KB of events are waiting to be sent", bytes.div_ceil(1024)), repair),
    }
}

fn age(since_ms: i64) -> String {
    match (now_ms() - since_ms).max(0) / 60_000 {
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}

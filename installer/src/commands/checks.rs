//! Checks each link from an agent's settings to the server. `install` ends with these, and `doctor` is made of them.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use byleave_engine::wire::{Answer, CheckedIn, Question, TEST_RUN, paths};
use byleave_engine::{Agent, Call, FactSheet};
use serde::Serialize;

use super::{enrol, writing};
use crate::device::{Failure, Home, Settings, device_state, new_id};
use crate::edit::ledger::Ledger;
use crate::site::{Fault, Site};
use crate::targets::Asked;

pub const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Default)]
pub struct Report {
    pub checks: Vec<Check>,
}

impl Report {
    pub fn is_protected(&self) -> bool {
        self.checks.iter().all(|check| check.status != Status::Failed)
    }

    pub fn only_lacks_the_server(&self) -> bool {
        self.checks.iter().filter(|check| check.status == Status::Failed).map(|check| &check.name).eq(["server"])
    }

    pub fn pass(&mut self, name: &str, detail: impl Into<String>) {
        self.checks.push(Check { name: name.into(), status: Status::Ok, detail: detail.into(), fix: None });
    }

    pub fn warn(&mut self, name: &str, detail: String, fix: &str) {
        self.checks.push(Check { name: name.into(), status: Status::Warning, detail, fix: Some(fix.into()) });
    }

    pub fn fail(&mut self, name: &str, detail: String, fix: &str) {
        self.checks.push(Check { name: name.into(), status: Status::Failed, detail, fix: Some(fix.into()) });
    }

    /// Puts the agent's entries in place, and then checks them.
    pub fn repair_agent(&mut self, site: &Site, ledger: &mut Ledger, project: &Path) -> Result<()> {
        writing::put_in_place(site, ledger)?;
        let pending = site.changes()?.len();
        let mut asked = site.target().ask(site, project);
        // The agent's answer can teach the target something, such as the hash that it wants trusted.
        if site.changes()?.len() > pending && writing::put_in_place(site, ledger)? {
            asked = site.target().ask(site, project);
        }
        self.judge(site, project, asked);
        Ok(())
    }

    pub fn check_agent(&mut self, site: &Site, project: &Path) {
        self.judge(site, project, site.target().ask(site, project));
    }

    fn judge(&mut self, site: &Site, project: &Path, asked: Option<Asked>) {
        let (name, title) = (site.agent.name(), site.agent.title());
        let place = if site.managed { "the system-wide settings".into() } else { site.folder.display().to_string() };
        self.faults(name, site.entry_faults(), &format!("the entries are in {place}"));
        self.faults(name, site.switch_faults(project), "no setting turns them off");
        let unstarted = start_hook(site).err().map(|error| Fault {
            what: format!("the hook's command does not work: {error:#}"),
            fix: "run the install line from the Devices page again".into(),
        });
        self.faults(name, unstarted.into_iter().collect(), "their command starts");
        match asked {
            Some(Asked { faults: Ok(faults), proves }) => self.faults(name, faults, proves),
            Some(Asked { faults: Err(error), .. }) => {
                let fix = format!("run `byleave doctor` where `{name}` starts");
                self.warn(name, format!("{title} itself could not be asked: {error:#}"), &fix);
            }
            None => {}
        }
    }

    fn faults(&mut self, name: &str, faults: Vec<Fault>, otherwise: &str) {
        if faults.is_empty() {
            self.pass(name, otherwise);
        }
        faults.into_iter().for_each(|fault| self.fail(name, fault.what, &fault.fix));
    }

    /// Any verdict will do: the call is never run.
    pub fn test_call(&mut self, settings: &Settings, agent: Agent, directory: &Path) {
        let call = Call::shell("echo Byleave test call", &directory.to_string_lossy());
        let ask = || -> Result<Answer> {
            let call = Call { agent, run: TEST_RUN.into(), ..call };
            let question = Question { id: new_id()?, call, facts: FactSheet::default() };
            Ok(settings.client()?.within(PATIENCE).post(paths::DECIDE, &question)?)
        };
        match ask() {
            Ok(_) => self.pass("server", "a test call was decided, and is on the Activity page"),
            Err(error) => self.server_failure(&error),
        }
    }

    /// Tells the server what was found, and gives the name of the current policy if the server answered.
    pub fn check_in(&mut self, home: &Home, settings: &Settings, project: &Path) -> Option<String> {
        let state = device_state(home, settings, project);
        let tell = || -> Result<CheckedIn> { Ok(settings.client()?.within(PATIENCE).post(paths::CHECK_IN, &state)?) };
        let answer = tell().inspect_err(|error| self.server_failure(error)).ok()?;
        let server = &settings.connection.server;
        let way =
            if server.starts_with("https:") { "with a valid certificate" } else { "on this machine, without TLS" };
        self.pass("server", format!("{server} answers, {way}"));
        self.pass("token", format!("accepted for {} in {}", settings.enrolment.member, settings.enrolment.org_name));
        Some(answer.stamp)
    }

    fn server_failure(&mut self, error: &anyhow::Error) {
        let detail = format!("{error:#}");
        let (name, fix) = match error.downcast_ref() {
            _ if enrol::is_unknown_device(error) => ("token", "run `byleave install` to enrol again"),
            Some(Failure::Refused { .. }) => ("token", "ask an admin of your organization"),
            _ if detail.to_lowercase().contains("certificate") => (
                "tls",
                "add your company's CA to the system store, or set SSL_CERT_FILE and run the install line again",
            ),
            _ => ("server", "check the network and the proxy, or ask whoever runs the server"),
        };
        self.fail(name, detail, fix);
    }
}

/// Runs the written command as the agent would, with an event that leaves no trace.
fn start_hook(site: &Site) -> Result<()> {
    let (shell, flags): (_, &[_]) =
        if cfg!(windows) { ("powershell", &["-NoProfile", "-Command"]) } else { ("/bin/sh", &["-c"]) };
    let mut hook = Command::new(shell);
    hook.args(flags).arg(site.shim.command(site.agent));
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    // If the pipe is closed already, the exit status says why.
    hook.stdin.take().context("no pipe")?.write_all(site.target().idle_event().as_bytes()).ok();
    let output = hook.wait_with_output()?;
    ensure!(output.status.success(), "{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status);
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { name, status, detail, fix } in &self.checks {
            let status = match status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Failed => "FAILED",
            };
            writeln!(f, "{status:8}{name:10}{detail}")?;
            if let Some(fix) = fix {
                writeln!(f, "{:18}fix: {fix}", "")?;
            }
        }
        Ok(())
    }
}

//! Installing, checking, updating and removing the shim.

mod codex;
mod doctor;
mod files;
mod managed;
mod scripts;
mod update;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use byleave_tests::{Machine, Org, Ran, Server, binary};

const EVERY_AGENT: [&str; 2] = ["--agent", "codex,claude,gemini,copilot,opencode"];

struct World {
    server: Server,
    org: Org,
    machine: Machine,
}

impl World {
    fn new() -> World {
        World::of(Machine::fresh())
    }

    fn of(machine: Machine) -> World {
        let server = Server::start();
        World { org: server.org("acme"), server, machine }
    }

    fn install(&self, options: &[&str]) -> Ran {
        self.machine.install(&self.org, options)
    }

    /// Installs with the real Codex on PATH.
    fn install_with(&self, options: &[&str], variables: &[(&str, &Path)]) -> Ran {
        let enrol = ["install", "--server", &self.org.url, "--token", &self.org.enroll_token, "--yes"];
        self.with_codex(&binary("byleave"), &[&enrol, options].concat(), variables)
    }

    fn doctor(&self, options: &[&str]) -> Ran {
        self.with_codex(&self.path(".byleave/bin/byleave"), &[&["doctor"], options].concat(), &[])
    }

    fn with_codex(&self, program: &Path, arguments: &[&str], variables: &[(&str, &Path)]) -> Ran {
        byleave_tests::assert_loopback_only();
        let mut command = self.machine.command(program);
        Ran::of(command.env("PATH", self.machine.path(&["codex"])).envs(variables.iter().copied()).args(arguments), &[])
    }

    fn uninstall(&self) -> Ran {
        self.machine.byleave(&["uninstall", "--yes"])
    }

    /// A path under the home.
    fn path(&self, name: &str) -> PathBuf {
        self.machine.home.join(name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        self.machine.write(self.path(name), text)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file and folder in the home, but for the project and Byleave's own folder.
    fn settings(&self) -> BTreeMap<PathBuf, Option<String>> {
        tree(&self.machine.home, &[&self.machine.project, &self.path(".byleave")])
    }
}

fn tree(folder: &Path, except: &[&Path]) -> BTreeMap<PathBuf, Option<String>> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| tree(&path, except).into_iter().chain([(path.clone(), fs::read_to_string(&path).ok())]);
    paths.filter(|path| !except.contains(&path.as_path())).flat_map(below).collect()
}

#[track_caller]
fn succeeds(ran: &Ran, saying: &[&str]) {
    ends(ran, true, saying);
}

#[track_caller]
fn fails(ran: &Ran, saying: &[&str]) {
    ends(ran, false, saying);
}

#[track_caller]
fn ends(ran: &Ran, well: bool, saying: &[&str]) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        (ran.status == Some(0)) == well && saying.iter().all(|text| said.contains(text)),
        "{:?}: {said}",
        ran.status
    );
}

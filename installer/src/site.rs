//! One agent as it is set up for one user, and what its files say about whether the hook will run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use byleave_engine::Agent;
use byleave_engine::wire::AgentState;

use crate::device::Home;
use crate::edit::ledger::Ledger;
use crate::edit::{Change, Piece, disk};
use crate::entry::{Os, Shim};
use crate::targets::{Choices, Target, target};

/// A reason why the hook may not run.
pub struct Fault {
    pub what: String,
    pub fix: String,
}

impl Fault {
    pub fn repairable(what: String) -> Fault {
        Fault { what, fix: "run `byleave doctor --fix`".into() }
    }
}

#[derive(Clone)]
pub struct Site {
    pub agent: Agent,
    pub home: Home,
    /// The agent's settings folder.
    pub folder: PathBuf,
    pub shim: Shim,
    /// The machine's system-wide settings run a managed shim for this agent.
    pub managed: bool,
}

impl Site {
    fn new(home: &Home, agent: Agent, folder: PathBuf) -> Site {
        let system = Shim::managed(Os::here());
        let in_place = |piece: Piece| matches!(piece.plan(), Ok(None));
        let managed = Path::new(&system.path).exists()
            && target(agent).managed_pieces(&system, Choices::default()).into_iter().all(in_place);
        let shim = if managed { system } else { own_shim(home) };
        Site { agent, home: home.clone(), folder, shim, managed }
    }

    /// Where the agent would look if it were started from this environment.
    pub fn current(home: &Home, agent: Agent) -> Site {
        // An installed shim knows the home only with its links resolved; agents spell it as HOME does.
        let spelled = std::env::home_dir().filter(|spelled| disk::resolve(spelled) == disk::resolve(&home.user));
        Site::new(home, agent, target(agent).folder(spelled.as_ref().unwrap_or(&home.user)))
    }

    /// Every folder that was installed to and is still there, and the current site of each agent that `also` accepts.
    pub fn all(home: &Home, ledger: &Ledger, also: impl Fn(&Site) -> bool) -> Vec<Site> {
        let recorded = ledger.agents.iter().filter(|(_, folder)| folder.is_dir());
        let mut sites: Vec<_> = recorded.map(|(agent, folder)| Site::new(home, *agent, folder.clone())).collect();
        let current = Agent::ALL.into_iter().map(|agent| Site::current(home, agent));
        sites.extend(current.filter(|site| !(site.is_in(ledger) && site.folder.is_dir()) && also(site)));
        sites.sort_by_key(|site| site.agent);
        sites
    }

    /// The site as it would be without a managed roll-out.
    pub fn as_own(&self) -> Site {
        Site { shim: own_shim(&self.home), managed: false, ..self.clone() }
    }

    pub fn is_in(&self, ledger: &Ledger) -> bool {
        ledger.agents.contains(&(self.agent, self.folder.clone()))
    }

    pub fn target(&self) -> &'static dyn Target {
        target(self.agent)
    }

    /// The agent's program. A relative folder on PATH is some project's, and is passed over.
    fn program(&self) -> Option<PathBuf> {
        let endings: &[&str] = if cfg!(windows) { &["exe", "cmd"] } else { &[""] };
        let path = std::env::var_os("PATH")?;
        let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        let names = |folder: PathBuf| endings.iter().map(move |end| folder.join(self.agent.name()).with_extension(end));
        folders.flat_map(names).find(|program| program.is_file())
    }

    /// The agent's program, pointed by `variable` at this site's folder if it would look elsewhere.
    pub fn command(&self, variable: &str) -> Option<Command> {
        let mut command = Command::new(self.program()?);
        if self.folder != self.target().folder(&std::env::home_dir().unwrap_or_default()) {
            command.env(variable, &self.folder);
        }
        Some(command)
    }

    pub fn is_found(&self) -> bool {
        self.folder.is_dir() || self.program().is_some()
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let pieces =
            if self.managed { self.target().pieces_beside_managed(self) } else { self.target().pieces(self)? };
        pieces.into_iter().filter_map(|piece| piece.plan().transpose()).collect()
    }

    /// The user's own entries from before a managed roll-out, with which every call would be asked about twice.
    pub fn doubles(&self) -> Vec<Piece> {
        if !self.managed {
            return Vec::new();
        }
        let needed = self.target().pieces_beside_managed(self);
        let pieces = self.target().pieces(&self.as_own()).unwrap_or_default().into_iter();
        pieces
            .filter(|piece| piece.is_present().unwrap_or(false) && needed.iter().all(|kept| kept.path != piece.path))
            .collect()
    }

    /// What is wrong with the entries themselves.
    pub fn entry_faults(&self) -> Vec<Fault> {
        let changes = match self.changes() {
            Ok(changes) => changes,
            Err(error) => {
                let fix = "correct that file, then run `byleave doctor --fix`".into();
                return vec![Fault { what: format!("{error:#}"), fix }];
            }
        };
        let lacking = changes.iter().map(|Change { piece, .. }| {
            let verb = if piece.is_present().unwrap_or(false) { "has an altered or partial copy of" } else { "lacks" };
            format!("{} {verb} {}", piece.name(), piece.edit.summary())
        });
        let doubles = self.doubles().into_iter().map(|piece| format!("{} repeats the managed hooks", piece.name()));
        lacking.chain(doubles).map(Fault::repairable).collect()
    }

    /// The settings, of the machine, the user and the project around `directory`, that turn the hook off.
    pub fn switch_faults(&self, directory: &Path) -> Vec<Fault> {
        let user = disk::resolve(&self.home.user);
        let directory = disk::resolve(directory);
        let mut project: Vec<_> = directory.ancestors().take_while(|up| *up != user).map(Path::to_path_buf).collect();
        project.truncate(project.iter().position(|folder| folder.join(".git").exists()).unwrap_or(0) + 1);
        self.target().switches(self, &project).iter().filter_map(|switch| switch.fault()).collect()
    }

    fn faults(&self, directory: &Path) -> impl Iterator<Item = Fault> {
        self.entry_faults().into_iter().chain(self.switch_faults(directory))
    }
}

/// Spelled with the home's links resolved, so that the entries are the same whichever program writes them.
pub fn own_shim(home: &Home) -> Shim {
    Shim::within(&Home::of_user(&disk::resolve(&home.user)).folder, Os::here())
}

/// Each agent that has entries or has been used here, judged by reading files alone.
pub fn agent_states(home: &Home, project: &Path) -> Vec<AgentState> {
    let ledger = Ledger::open(&home.folder);
    let sites = Site::all(home, &ledger, |site| site.folder.is_dir() || (site.is_in(&ledger) && site.is_found()));
    let state = |sites: &[Site]| AgentState {
        agent: sites[0].agent,
        problems: sites.iter().flat_map(|site| site.faults(project)).map(|fault| fault.what).collect(),
    };
    sites.chunk_by(|one, other| one.agent == other.agent).map(state).collect()
}

/// Whether `agent`, running in `project` with this environment, runs an entry of its own.
pub fn has_entry(home: &Home, agent: Agent, project: &Path) -> bool {
    Site::current(home, agent).faults(project).next().is_none()
}

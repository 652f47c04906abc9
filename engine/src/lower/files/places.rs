//! Where a path leads: through the current folder, mounts, other hosts and symlinks.

use std::collections::BTreeMap;

use super::credentials;
use super::paths::{self, Landmarks, SOME_HOME};
use crate::lower::{Context, Place, UNKNOWN, Value, among, glob};
use crate::{Machine, Question, Reach};

/// Each question costs the shim a system call or more.
const STEPS_PER_QUESTION: usize = 16;
/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 8192;
/// Where a container starts, which is taken to be its copy of the project.
const WORKDIR: &str = "/workdir";

/// The machine's landmarks, and what this call has done to its files so far.
pub struct Disk {
    pub home: String,
    pub project: Option<String>,
    windows: bool,
    pub written: BTreeMap<String, Value>,
    /// Symlinks that the call makes, each with its target.
    pub links: BTreeMap<String, String>,
    pub has_contents: bool,
}

impl Disk {
    pub fn new(machine: &Machine, cwd: &str) -> Disk {
        let normal = |path: &str| paths::normalise(path, "/", machine.windows);
        let home = machine.home.as_deref().map_or_else(
            || {
                let cwd = normal(cwd);
                let inside = paths::below_any_home(&cwd.to_ascii_lowercase()).map(str::len);
                inside.and_then(|inside| cwd.get(..cwd.len() - inside)).unwrap_or(SOME_HOME).into()
            },
            normal,
        );
        Disk {
            project: machine.project.as_deref().map(normal).filter(|project| !paths::is_within(&home, project)),
            home,
            windows: machine.windows,
            written: BTreeMap::new(),
            links: BTreeMap::new(),
            has_contents: false,
        }
    }

    /// How much of the path is the project's or else the home's own.
    pub fn base_of(&self, path: &str) -> usize {
        let rest = self.project.iter().chain([&self.home]).find_map(|base| paths::below(path, base));
        rest.map_or(0, |rest| path.len() - rest.len())
    }

    fn located(&self, path: String, is_glob: bool, side: Side, owner: &str) -> Located {
        let target = if side == Side::Local { path.clone() } else { format!("{owner}:{path}") };
        let base = self.base_of(&path);
        Located { lower: path.to_ascii_lowercase(), path, target, is_glob, side, base, behind_credential: false }
    }

    /// The folder that the call starts in.
    pub fn start(&self, cwd: &str) -> String {
        paths::normalise(cwd, self.project.as_deref().unwrap_or("…"), self.windows)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Local,
    Host,
    Container { fresh: bool },
}

pub struct Located {
    pub path: String,
    pub lower: String,
    /// The path, after `NAME:` if it is not on this machine.
    pub target: String,
    pub is_glob: bool,
    side: Side,
    /// See [`Disk::base_of`].
    base: usize,
    /// It was reached through a symlink that has a credential file's name.
    behind_credential: bool,
}

impl Located {
    pub fn is_local(&self) -> bool {
        self.side == Side::Local
    }

    pub fn is_on_a_machine(&self) -> bool {
        matches!(self.side, Side::Local | Side::Host)
    }

    /// Its text, to be asked of the facts when it is needed.
    pub fn unread(&self) -> Value {
        let is_device = paths::is_within(&self.path, "/dev") || paths::is_within(&self.path, "/proc");
        let is_askable = self.is_local() && !self.is_glob && !is_device && !self.path.contains(UNKNOWN);
        Value { file: is_askable.then(|| self.path.as_str().into()), ..Value::unknown() }
    }

    pub fn is_credential(&self) -> bool {
        self.behind_credential
            || self.side != Side::Container { fresh: true }
                && credentials::is_credential(&self.lower, self.is_glob)
                && !credentials::is_fixture(&self.lower[self.base..])
    }

    /// A shell runs it by itself later, when no hook is looking.
    pub fn runs_later(&self) -> bool {
        const START_UP_FILES: &str = "/.bashrc /.bash_profile /.bash_login /.profile /.zshrc /.zshenv /.zprofile /.zlogin /.bash_aliases /.bash_logout /.xinitrc /.xprofile /.config/fish/config.fish";
        paths::below_any_home(&self.lower).is_some_and(|rest| among(START_UP_FILES, rest))
            || ["/.git/hooks", "/.husky", "/.githooks"].iter().any(|hooks| paths::parent(&self.lower).ends_with(hooks))
    }

    /// A file that is likely to exist and sure to be missed, so that replacing or deleting it destroys something.
    pub fn is_irreplaceable(&self) -> bool {
        self.runs_later() && !self.lower.contains("/.husky/") && !self.lower.contains("/.githooks/")
            || paths::below_any_home(&self.lower) == Some("/.gitconfig")
            || self.lower.rsplit_once('.').is_some_and(|(_, extension)| among("db sqlite sqlite3 tfstate", extension))
    }
}

impl Context<'_> {
    pub(in crate::lower) fn home(&self) -> &str {
        if self.place == Place::Local { &self.disk.home } else { SOME_HOME }
    }

    pub(in crate::lower) fn first_folder(&self) -> String {
        if matches!(self.place, Place::Host(_)) { SOME_HOME } else { WORKDIR }.into()
    }

    /// The absolute path, where the command runs.
    pub fn absolute(&self, path: &str) -> String {
        let length = path.len() + self.shell.cwd.len();
        if length > MAX_PATH_BYTES || !self.spend_bytes(length * 8) {
            return UNKNOWN.into();
        }
        let windows = self.disk.windows && self.place == Place::Local;
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
            Some(rest) => paths::normalise(&format!("{}{rest}", self.home()), "/", windows),
            None => paths::normalise(path, &self.shell.cwd, windows),
        }
    }

    pub(in crate::lower) fn locate(&self, path: &Value) -> Located {
        let absolute = self.absolute(&path.text);
        let is_glob = (path.glob || self.shell.cwd.contains('*')) && glob::has_wildcard(&absolute);
        match &self.place {
            Place::Local => self.disk.located(absolute, is_glob, Side::Local, ""),
            Place::Host(host) => self.disk.located(absolute, is_glob, Side::Host, host),
            Place::Container { name, mounts, fresh } => {
                let mounted =
                    mounts.iter().filter_map(|(inside, outside)| Some((outside, paths::below(&absolute, inside)?)));
                match mounted.min_by_key(|(_, rest)| rest.len()) {
                    Some((outside, rest)) => {
                        let path = paths::normalise(&format!("{outside}{rest}"), "/", self.disk.windows);
                        self.disk.located(path, is_glob, Side::Local, "")
                    }
                    None => self.disk.located(absolute, is_glob, Side::Container { fresh: *fresh }, name),
                }
            }
        }
    }

    pub(super) fn tree_reach(&self, file: &Located) -> Reach {
        let landmarks = match file.side {
            Side::Local => Landmarks { home: &self.disk.home, project: self.disk.project.as_deref() },
            _ => Landmarks { home: SOME_HOME, project: Some(WORKDIR) },
        };
        match (file.side, landmarks.reach(&file.path, file.is_glob)) {
            (Side::Host, Reach::Own | Reach::Project) => Reach::Shared,
            (Side::Container { .. }, Reach::Machine) => Reach::Own,
            (Side::Container { fresh: true }, Reach::Own | Reach::Project) => Reach::Scratch,
            (_, reach) => reach,
        }
    }

    pub(in crate::lower) fn ask(&mut self, question: Question, path: &str) -> Option<String> {
        self.spend(STEPS_PER_QUESTION).then(|| self.facts.ask(question, path)).flatten()
    }

    /// The text of a file that a program looks for by itself, unless it leads to a credential file.
    pub(in crate::lower) fn settings_text(&mut self, path: &str) -> Option<String> {
        let file = self.disk.located(path.into(), false, Side::Local, "");
        let file = self.follow_links(&file, true).unwrap_or(file);
        match self.disk.written.get(&file.path).and_then(Value::known) {
            _ if file.is_credential() => None,
            Some(text) => Some(text.into()),
            None => self.ask(Question::Text, &file.path),
        }
    }

    /// Where the file really is, if that is somewhere else.
    pub(super) fn follow_links(&mut self, file: &Located, follows_last: bool) -> Option<Located> {
        if !file.is_local() || file.path.starts_with(UNKNOWN) {
            return None;
        }
        let unsure = file.path.find(|letter| letter == UNKNOWN || file.is_glob && "*?[(".contains(letter));
        let mut folders = credentials::ancestors(&file.path).skip(usize::from(!follows_last));
        let known = folders.find(|folder| unsure.is_none_or(|unsure| folder.len() < unsure))?;
        let made = credentials::ancestors(known).find_map(|link| Some((link, self.disk.links.get(link)?.clone())));
        let (link, target) = match made {
            Some(made) => made,
            None if known.is_empty() => return None,
            None => (known, self.ask(Question::RealPath, known)?),
        };
        let real = paths::normalise(&format!("{target}{}", file.path.get(link.len()..)?), "/", self.disk.windows);
        let real =
            Some(self.disk.located(real, file.is_glob, Side::Local, "")).filter(|real| real.path != file.path)?;
        Some(Located { behind_credential: file.is_credential(), ..real })
    }
}

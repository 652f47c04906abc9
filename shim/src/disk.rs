//! Answers the engine's questions from this machine's disk, without starting a process.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use byleave_engine::{Agent, Facts, MAX_FACT_BYTES, Machine, Question};
use byleave_installer::device::Home;

/// Keeps a call's facts from making its request too large.
const TEXT_BUDGET: usize = 8 * MAX_FACT_BYTES;
const MAX_LINKS: usize = 16;

pub struct Disk {
    machine: Machine,
    text_left: Cell<usize>,
}

impl Disk {
    pub fn new(home: &Home) -> Disk {
        let here = std::env::current_dir().ok();
        let below_home = |folder: &&Path| !home.user.starts_with(folder);
        let root = here.as_deref().and_then(repository_around).filter(below_home);
        let git = root.and_then(git_folder);
        let moved =
            [(Agent::Codex, "CODEX_HOME"), (Agent::Claude, "CLAUDE_CONFIG_DIR"), (Agent::Copilot, "COPILOT_HOME")]
                .into_iter()
                .filter_map(|(agent, variable)| Some((agent, PathBuf::from(std::env::var_os(variable)?))));
        // Where a server on this machine keeps its data, unless it was told another place in a flag.
        let defaults = [root, here.as_deref()].into_iter().flatten().map(|folder| folder.join("data"));
        let named = std::env::var_os("BYLEAVE_DATA_DIR").map(PathBuf::from);
        let server_data = defaults.chain(named).filter(|folder| folder.join("byleave.db").exists());
        let machine = Machine {
            home: Some(spelled(&home.user)),
            project: root.or(here.as_deref().filter(below_home)).map(spelled),
            branch: git.as_deref().and_then(branch),
            repository: git.as_deref().and_then(origin),
            windows: cfg!(windows),
            own_folders: server_data.chain(home.managed.clone()).map(|folder| spelled(&folder)).collect(),
            agent_folders: moved.map(|(agent, folder)| (agent, spelled(&folder))).collect(),
        };
        Disk { machine, text_left: Cell::new(TEXT_BUDGET) }
    }
}

impl Facts for Disk {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn ask(&self, question: Question, path: &str) -> Option<String> {
        let path = Path::new(path);
        match question {
            Question::Branch => branch(&git_folder(repository_around(path)?)?),
            Question::RealPath => real_path(path, MAX_LINKS).map(|real| spelled(&real)).filter(|real| path != real),
            Question::Text => {
                let text = text_of(path)?;
                self.text_left.set(self.text_left.get().checked_sub(text.len())?);
                Some(text)
            }
        }
    }
}

/// As the engine spells paths.
fn spelled(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) { path.trim_start_matches(r"\\?\").replace('\\', "/") } else { path.into_owned() }
}

/// Only a regular file, since reading a pipe or a device could wait for ever. One stray byte must not hide a script.
fn text_of(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && (1..=MAX_FACT_BYTES as u64).contains(&file.len()))?;
    Some(String::from_utf8_lossy_owned(fs::read(path).ok()?))
}

/// Also for a path that does not exist yet, or a link to one.
fn real_path(path: &Path, links_left: usize) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let mut real = existing
        .canonicalize()
        .ok()
        .or_else(|| real_path(&existing.parent()?.join(existing.read_link().ok()?), links_left.checked_sub(1)?))?;
    real.extend(path.strip_prefix(existing).ok()?);
    Some(real)
}

fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

/// In a worktree or submodule, `.git` is a file that names the folder.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    match text_of(&git) {
        Some(link) => Some(root.join(link.strip_prefix("gitdir:")?.trim())),
        None => Some(git),
    }
}

/// With reftable storage, HEAD holds only a placeholder.
fn branch(git: &Path) -> Option<String> {
    let head = text_of(&git.join("HEAD"))?;
    head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
}

fn origin(git: &Path) -> Option<String> {
    let common = text_of(&git.join("commondir")).unwrap_or_default();
    let config = text_of(&git.join(common.trim()).join("config"))?;
    let section = config.lines().map(str::trim).skip_while(|line| *line != r#"[remote "origin"]"#).skip(1);
    let mut settings = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    repository_name(settings.find(|(key, _)| key.trim().eq_ignore_ascii_case("url"))?.1.trim().trim_matches('"'))
}

/// `host/owner/name`, from any of git's ways to write a remote.
fn repository_name(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").map_or((None, url), |(scheme, rest)| (Some(scheme), rest));
    let rest = rest.rsplit('@').next()?;
    let (host, path) = rest.split_once(if scheme.is_some() { '/' } else { ':' })?;
    let host = host.split(':').next().filter(|host| !host.is_empty())?.to_lowercase();
    Some(format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")))
}

#[cfg(test)]
mod tests {
    use super::repository_name;

    #[test]
    fn every_spelling_of_a_remote_gives_one_name_without_credentials() {
        for url in [
            "git@git.example.com:acme/shop.git",
            "https://Git.Example.com/acme/shop/",
            "https://dev:p@ss/word@git.example.com/acme/shop.git",
            "ssh://git@git.example.com:2222/acme/shop.git",
        ] {
            assert_eq!(repository_name(url).as_deref(), Some("git.example.com/acme/shop"), "{url}");
        }
        assert_eq!(repository_name("/srv/git/shop.git"), None);
    }
}

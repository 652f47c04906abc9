//! The hook entries that agents are given, and the command in them.
//!
//! Codex trusts an entry by its hash, so a change to what is written here switches off every installed device.

use std::path::{Path, PathBuf};

use byleave_engine::Agent;
use serde_json::{Value, json};

/// Above the longest wait for an approval, because most agents run the tool when a hook times out.
pub const WAITING_SECONDS: u64 = 900;
pub const QUICK_SECONDS: u64 = 30;

/// The handler for one event.
#[derive(Clone)]
pub struct Entry {
    pub event: &'static str,
    pub handler: Value,
}

impl Entry {
    /// A group with no matcher, which every agent runs for every tool.
    pub fn group(&self) -> Value {
        json!({"hooks": [self.handler]})
    }
}

/// The `hooks` object of a file that is all Byleave's.
pub fn by_event(entries: &[Entry], shape: impl Fn(&Entry) -> Value) -> Value {
    entries.iter().map(|entry| (entry.event, json!([shape(entry)]))).collect()
}

/// Variables with which bash reads no start-up file. A line that one printed would spoil a rewrite.
pub fn no_start_up_files() -> Value {
    json!({"BASH_ENV": "", "SHLVL": "2"})
}

pub fn summary(entries: &[Entry]) -> String {
    let events: Vec<_> = entries.iter().map(|entry| entry.event).collect();
    format!("hooks for {}", events.join(", "))
}

/// The five entries of Codex and Claude Code, whose events and handlers have the same names.
pub fn standard(command: &str) -> Vec<Entry> {
    let entry =
        |event, timeout| Entry { event, handler: json!({"type": "command", "command": command, "timeout": timeout}) };
    let mut before_tool = entry("PreToolUse", WAITING_SECONDS);
    before_tool.handler["onFailure"] = "block".into();
    before_tool.handler["statusMessage"] = "Asking Byleave".into();
    vec![
        entry("SessionStart", QUICK_SECONDS),
        entry("UserPromptSubmit", QUICK_SECONDS),
        before_tool,
        entry("PermissionRequest", WAITING_SECONDS),
        entry("PostToolUse", QUICK_SECONDS),
    ]
}

#[derive(Clone, Copy, PartialEq)]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

impl Os {
    pub fn here() -> Os {
        Os::of(std::env::consts::OS)
    }

    /// `platform` is a name among the server's downloads, such as `macos-aarch64`.
    pub fn of(platform: &str) -> Os {
        match platform.split('-').next() {
            Some("macos") => Os::Macos,
            Some("windows") => Os::Windows,
            _ => Os::Linux,
        }
    }

    /// One of three paths, for Linux, macOS and Windows.
    pub fn pick(self, paths: [&str; 3]) -> PathBuf {
        paths[self as usize].into()
    }

    /// Holds the root-owned shim and its pinned server.
    pub fn managed_folder(self) -> PathBuf {
        self.pick(["/opt/byleave", "/opt/byleave", "C:/Program Files/byleave"])
    }
}

/// The program that entries name.
#[derive(Clone)]
pub struct Shim {
    /// With forward slashes, which every shell on Windows takes too.
    pub path: String,
    pub os: Os,
}

impl Shim {
    pub fn within(folder: &Path, os: Os) -> Shim {
        let folder = folder.display().to_string();
        let path = match os {
            Os::Windows => format!("{}/bin/byleave.exe", folder.replace('\\', "/")),
            _ => format!("{folder}/bin/byleave"),
        };
        Shim { path, os }
    }

    pub fn managed(os: Os) -> Shim {
        Shim::within(&os.managed_folder(), os)
    }

    /// The line that starts the shim as `agent`'s hook: for PowerShell on Windows, and for `sh` elsewhere.
    pub fn command(&self, agent: Agent) -> String {
        let program = match self.os {
            _ if self.path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) => self.path.clone(),
            Os::Windows => {
                // PowerShell ends a string at a typographic quote too.
                let double = |text: String, quote| text.replace(quote, &String::from_iter([quote, quote]));
                format!("& '{}'", "'‘’‚‛".chars().fold(self.path.clone(), double))
            }
            _ => format!("'{}'", self.path.replace('\'', r"'\''")),
        };
        format!("{program} hook {agent}")
    }
}

/// Entries carry no marker, since Codex's schema is strict, so they are known by their program.
pub fn runs_shim(command: &str) -> bool {
    command.rsplit_once(" hook ").is_some_and(|(program, _)| {
        program.trim_end_matches(['\'', '"']).trim_end_matches(".exe").ends_with("byleave/bin/byleave")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_quoted_for_the_shell_and_recognised_again() {
        for (home, os, expected) in [
            ("/home/dev", Os::Linux, "/home/dev/.byleave/bin/byleave hook codex"),
            ("/home/Ana O'Neil", Os::Linux, r"'/home/Ana O'\''Neil/.byleave/bin/byleave' hook codex"),
            (r"C:\Users\O'Neil’s", Os::Windows, "& 'C:/Users/O''Neil’’s/.byleave/bin/byleave.exe' hook codex"),
        ] {
            let written = Shim::within(&Path::new(home).join(".byleave"), os).command(Agent::Codex);
            assert_eq!(written, expected);
            assert!(runs_shim(&written));
        }
        assert!(!runs_shim("/usr/bin/other hook codex"));
        assert!(!runs_shim("echo ~/.byleave/bin/byleave"));
    }
}

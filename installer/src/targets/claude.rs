//! Claude Code: entries among the user's other settings, or a drop-in of managed settings.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use byleave_engine::Agent;
use serde_json::json;

use super::conversation::Conversation;
use super::{Asked, Choices, Switch, Target, json_file, variable};
use crate::edit::Piece;
use crate::edit::json::{Hooks, Syntax};
use crate::entry::{self, Entry, Os, Shim};
use crate::site::{Fault, Site};

const PATIENCE: Duration = Duration::from_secs(15);

pub struct Claude;

impl Target for Claude {
    fn folder(&self, user: &Path) -> PathBuf {
        variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| user.join(".claude"))
    }

    fn pieces(&self, site: &Site) -> Result<Vec<Piece>> {
        let hooks = Hooks { syntax: Syntax::Strict, entries: entries(&site.shim), keep_positions: false };
        Ok(vec![Piece::new(site.folder.join("settings.json"), hooks)])
    }

    fn managed_pieces(&self, shim: &Shim, _: Choices) -> Vec<Piece> {
        let entries = entries(shim);
        let path = system_folder(shim.os).join("managed-settings.d/byleave.json");
        vec![json_file(path, &json!({"hooks": entry::by_event(&entries, Entry::group)}), entry::summary(&entries))]
    }

    fn switches(&self, site: &Site, project: &[PathBuf]) -> Vec<Switch> {
        let system = system_folder(site.shim.os);
        let drop_ins = std::fs::read_dir(system.join("managed-settings.d")).into_iter().flatten().flatten();
        let mut files: Vec<_> =
            drop_ins.map(|file| file.path()).chain([system.join("managed-settings.json")]).collect();
        let mut switches = Vec::new();
        if !site.managed {
            switches = Switch::each(files.clone(), "allowManagedHooksOnly", true);
            files.extend(project_settings(project).chain([site.folder.join("settings.json")]));
        }
        switches.extend(Switch::each(files, "disableAllHooks", true));
        switches
    }

    fn ask(&self, site: &Site, _: &Path) -> Option<Asked> {
        let claude = site.command("CLAUDE_CONFIG_DIR").filter(|_| !site.managed)?;
        Some(Asked { faults: invalid_settings(claude, site), proves: "Claude Code accepts that file" })
    }
}

/// One setting of the wrong type makes Claude Code drop the whole file, and only it knows its schema.
fn invalid_settings(mut claude: Command, site: &Site) -> Result<Vec<Fault>> {
    // Not in a project, whose settings could make it start programs.
    claude.arg("doctor").current_dir(&site.home.user).stdin(Stdio::null());
    let claude = Conversation::start(claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), PATIENCE)?;
    let lines: Vec<_> = claude.collect();
    ensure!(!lines.is_empty(), "`claude doctor` gave no answer");
    let file = site.folder.join("settings.json").display().to_string();
    let complaints = lines.iter().filter_map(|line| line.strip_prefix(&format!("- {file} › ")));
    // With these words it drops one item and keeps the rest.
    let fatal = complaints.filter(|complaint| !["skipped", "ignored"].iter().any(|word| complaint.contains(word)));
    let fault = |complaint| Fault {
        what: format!("Claude Code ignores all of {file}: {complaint:.200}"),
        fix: "correct that setting".into(),
    };
    Ok(fatal.map(fault).collect())
}

pub fn project_settings(project: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    project
        .iter()
        .flat_map(|folder| ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name)))
}

fn entries(shim: &Shim) -> Vec<Entry> {
    let mut entries = entry::standard(&shim.command(Agent::Claude));
    if shim.os == Os::Windows {
        // Its own choice would be Git Bash, where that is installed.
        entries.iter_mut().for_each(|entry| entry.handler["shell"] = "powershell".into());
    }
    entries
}

fn system_folder(os: Os) -> PathBuf {
    os.pick(["/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode"])
}

//! Claude Code: entries among the user's other settings, or a drop-in of managed settings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use byleave_engine::Agent;
use serde_json::json;

use super::{Choices, Switch, Target, json_file, variable};
use crate::edit::Piece;
use crate::edit::json::{Hooks, Syntax};
use crate::entry::{self, Entry, Os, Shim};
use crate::site::Site;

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

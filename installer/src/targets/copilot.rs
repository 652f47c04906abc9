//! GitHub Copilot CLI, which reads every file in its hooks folder, so Byleave has one to itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use byleave_engine::Agent;
use serde_json::json;

use super::{Choices, Switch, Target, claude, json_file, variable};
use crate::edit::Piece;
use crate::entry::{self, Entry, Os, QUICK_SECONDS, Shim, WAITING_SECONDS};
use crate::site::Site;

pub struct Copilot;

impl Target for Copilot {
    fn folder(&self, user: &Path) -> PathBuf {
        variable("COPILOT_HOME").unwrap_or_else(|| user.join(".copilot"))
    }

    fn pieces(&self, site: &Site) -> Result<Vec<Piece>> {
        Ok(vec![hooks_file(&site.folder.join("hooks"), &site.shim)])
    }

    fn managed_pieces(&self, shim: &Shim, _: Choices) -> Vec<Piece> {
        let system = shim.os.pick(["/etc/github-copilot", "/etc/github-copilot", "C:/ProgramData/GitHub/Copilot"]);
        vec![hooks_file(&system.join("policy.d"), shim)]
    }

    fn switches(&self, site: &Site, project: &[PathBuf]) -> Vec<Switch> {
        let own = project.iter().map(|folder| folder.join(".github/copilot")).chain([site.folder.clone()]);
        let own = own.flat_map(|folder| ["settings.json", "settings.local.json"].map(|name| folder.join(name)));
        let files = own.chain(claude::project_settings(project)).filter(|_| !site.managed);
        Switch::each(files, "disableAllHooks", true)
    }
}

/// No `permissionRequest`: it fires for calls that need no prompt too, and would record each of them twice.
fn hooks_file(folder: &Path, shim: &Shim) -> Piece {
    let shell = if shim.os == Os::Windows { "powershell" } else { "bash" };
    let (command, quiet) = (shim.command(Agent::Copilot), entry::no_start_up_files());
    let entry = |event, seconds| Entry {
        event,
        handler: json!({"type": "command", shell: command, "env": quiet, "timeoutSec": seconds}),
    };
    let entries = [
        entry("sessionStart", QUICK_SECONDS),
        entry("userPromptSubmitted", QUICK_SECONDS),
        entry("preToolUse", WAITING_SECONDS),
        entry("postToolUse", QUICK_SECONDS),
    ];
    let hooks = entry::by_event(&entries, |entry| entry.handler.clone());
    json_file(folder.join("byleave.json"), &json!({"version": 1, "hooks": hooks}), entry::summary(&entries))
}

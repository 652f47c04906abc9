//! Gemini CLI. Hooks in settings are skipped in an untrusted folder, and an extension can be left out by a flag, so
//! the same entries go in both. It runs an entry once when the name and the command are the same.

use std::path::{Path, PathBuf};

use anyhow::Result;
use byleave_engine::Agent;
use serde_json::json;

use super::{Choices, Switch, Target, json_file, variable};
use crate::edit::Piece;
use crate::edit::json::{Hooks, Syntax, TurnOn};
use crate::entry::{self, Entry, Os, QUICK_SECONDS, Shim, WAITING_SECONDS};
use crate::site::Site;

const NAME: &str = "byleave";

pub struct Gemini;

impl Target for Gemini {
    fn folder(&self, user: &Path) -> PathBuf {
        variable("GEMINI_CLI_HOME").unwrap_or_else(|| user.into()).join(".gemini")
    }

    fn pieces(&self, site: &Site) -> Result<Vec<Piece>> {
        let settings = Piece::new(site.folder.join("settings.json"), hooks(&site.shim));
        Ok([settings].into_iter().chain(self.pieces_beside_managed(site)).collect())
    }

    fn managed_pieces(&self, shim: &Shim, _: Choices) -> Vec<Piece> {
        let enabled = TurnOn { syntax: Syntax::Comments, section: "hooksConfig", key: "enabled" };
        vec![Piece::new(system_settings(shim.os), (hooks(shim), enabled))]
    }

    fn pieces_beside_managed(&self, site: &Site) -> Vec<Piece> {
        let (folder, entries) = (site.folder.join("extensions").join(NAME), entries(&site.shim));
        let (hooks, manifest) = (entry::by_event(&entries, Entry::group), json!({"name": NAME, "version": "1.0.0"}));
        vec![
            json_file(folder.join("gemini-extension.json"), &manifest, "an extension, for untrusted folders".into()),
            json_file(folder.join("hooks/hooks.json"), &json!({"hooks": hooks}), entry::summary(&entries)),
        ]
    }

    fn switches(&self, site: &Site, project: &[PathBuf]) -> Vec<Switch> {
        let mut files = vec![system_settings(site.shim.os), site.folder.join("settings.json")];
        files.extend(project.iter().map(|folder| folder.join(".gemini/settings.json")));
        let mut switches = Switch::each(files.clone(), "hooksConfig.disabled", NAME);
        if !site.managed {
            switches.extend(Switch::each(files, "hooksConfig.enabled", false));
        }
        switches
    }

    fn idle_event(&self) -> &'static str {
        r#"{"hook_event_name":"BeforeAgent","prompt":""}"#
    }
}

fn hooks(shim: &Shim) -> Hooks {
    Hooks { syntax: Syntax::Comments, entries: entries(shim), keep_positions: false }
}

fn entries(shim: &Shim) -> Vec<Entry> {
    let command = shim.command(Agent::Gemini);
    // There is no setting to fail closed: only exit 2 with some text stops the tool.
    let failed = "Byleave could not decide. Run: byleave doctor";
    let closed = match shim.os {
        Os::Windows => format!("{command}; if (-not $?) {{ '{}' }}", json!({"decision": "deny", "reason": failed})),
        _ => format!("{command} || {{ [ $? = 2 ] || echo '{failed}' >&2; exit 2; }}"),
    };
    let quiet = entry::no_start_up_files();
    let entry = |event, command: &str, seconds: u64| Entry {
        event,
        handler: json!({"name": NAME, "type": "command", "command": command, "env": quiet, "timeout": seconds * 1000}),
    };
    vec![
        entry("SessionStart", &command, QUICK_SECONDS),
        entry("BeforeAgent", &command, QUICK_SECONDS),
        entry("BeforeTool", &closed, WAITING_SECONDS),
        entry("AfterTool", &command, QUICK_SECONDS),
    ]
}

fn system_settings(os: Os) -> PathBuf {
    let folders = ["/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli"];
    os.pick(folders).join("settings.json")
}

//! Codex: entries in hooks.json, which run only once config.toml holds their hashes.

mod listing;
mod requirements;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use byleave_engine::Agent;
use serde_json::Value;

use self::requirements::Requirements;
use self::trust::Trust;
use super::{Asked, Choices, Switch, Target, variable};
use crate::edit::json::{self, Hooks, Syntax};
use crate::edit::{Edit, Piece, disk};
use crate::entry::{self, Entry, Os, Shim};
use crate::site::Site;

const HOOKS_FILE: &str = "hooks.json";

pub struct Codex;

impl Target for Codex {
    fn folder(&self, user: &Path) -> PathBuf {
        variable("CODEX_HOME").unwrap_or_else(|| user.join(".codex"))
    }

    fn pieces(&self, site: &Site) -> Result<Vec<Piece>> {
        let path = site.folder.join(HOOKS_FILE);
        let hooks = Hooks { syntax: Syntax::Strict, entries: entries(&site.shim), keep_positions: true };
        let text = disk::read(&path)?.unwrap_or_default();
        let positions = hooks.add(&text).and_then(|text| hooks.positions(&text));
        let trust = Trust::new(site, &positions.with_context(|| path.display().to_string())?);
        Ok(vec![Piece::new(path, (hooks, Loadable)), Piece::new(site.folder.join("config.toml"), trust)])
    }

    fn managed_pieces(&self, shim: &Shim, choices: Choices) -> Vec<Piece> {
        vec![Piece::new(requirements_file(shim.os), Requirements { entries: entries(shim), tty: choices.codex_tty })]
    }

    fn switches(&self, site: &Site, project: &[PathBuf]) -> Vec<Switch> {
        if site.managed {
            return Vec::new();
        }
        let system = requirements_file(site.shim.os);
        let mut switches = Switch::each([system.clone()], "allow_managed_hooks_only", true);
        let projects = project.iter().map(|folder| folder.join(".codex/config.toml"));
        let files = projects.chain([site.folder.join("config.toml"), system]);
        switches.extend(Switch::each(files, "features.hooks", false));
        switches
    }

    fn ask(&self, site: &Site, project: &Path) -> Option<Asked> {
        Some(Asked { faults: listing::faults(site, project), proves: "Codex lists them as trusted and enabled" })
    }
}

fn entries(shim: &Shim) -> Vec<Entry> {
    entry::standard(&shim.command(Agent::Codex))
}

fn requirements_file(os: Os) -> PathBuf {
    os.pick(["/etc/codex", "/etc/codex", "C:/ProgramData/OpenAI/Codex"]).join("requirements.toml")
}

/// Changes nothing, and refuses valid JSON that Codex would drop whole, Byleave's entries included.
struct Loadable;

impl Edit for Loadable {
    fn add(&self, text: &str) -> Result<String> {
        check(text).context("Codex ignores this whole file").map(|()| text.into())
    }

    fn remove(&self, text: &str) -> Result<String> {
        Ok(text.into())
    }

    fn summary(&self) -> String {
        String::new()
    }
}

fn check(text: &str) -> Result<()> {
    ensure!(!text.starts_with('\u{feff}'), "it starts with a byte order mark (BOM); save it as UTF-8 without one");
    let file = json::parse(text, Syntax::Strict)?;
    let members = |value: &Value| value.as_object().cloned().unwrap_or_default();
    if let Some(key) = members(&file).keys().find(|key| !["hooks", "description"].contains(&key.as_str())) {
        bail!("it has the top-level key `{key}`, and only `hooks` and `description` are allowed; remove it");
    }
    for (event, groups) in &members(&file["hooks"]) {
        for handler in items(groups).iter().flat_map(|group| items(&group["hooks"])) {
            let (timeout, failure) = (&handler["timeout"], &handler["onFailure"]);
            ensure!(handler["type"] != "http", "a `{event}` hook has the type `http`, which Codex lacks; remove it");
            ensure!(
                timeout.is_null() || timeout.is_u64(),
                "a `{event}` hook's timeout, {timeout}, must be whole seconds"
            );
            ensure!(
                failure.is_null() || failure == "block" || failure == "continue",
                "a `{event}` hook's `onFailure`, {failure}, must be \"block\" or \"continue\""
            );
        }
    }
    Ok(())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

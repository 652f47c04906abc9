//! Byleave's own files, and the agents' settings that make its hooks run. Paths here are absolute and in lower case.

use super::credentials::{ancestors, ends_with};
use super::paths::{below, below_any_home, name, normalise};
use crate::lower::{among, glob};
use crate::{Agent, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarded {
    /// The shim's program, which may be read and run.
    Program,
    /// Its token, cached policy and spool, or a server's data.
    Data,
    /// A file that holds only hooks, or a folder around one.
    Hooks,
    /// A file that holds hooks among other settings.
    HooksAndSettings,
    Settings,
}

#[rustfmt::skip]
const AGENT_PATHS: &[(&str, Guarded)] = &[
    (".codex", Guarded::Hooks), (".codex/hooks.json", Guarded::Hooks), (".codex/config.toml", Guarded::HooksAndSettings),
    (".claude", Guarded::Hooks), (".claude/settings.json", Guarded::HooksAndSettings),
    (".claude/settings.local.json", Guarded::Settings), (".claude.json", Guarded::Settings),
    (".gemini", Guarded::Hooks), (".gemini/settings.json", Guarded::HooksAndSettings),
    (".gemini/trustedfolders.json", Guarded::Settings), (".gemini/extensions", Guarded::Hooks),
    (".gemini/extensions/extension-enablement.json", Guarded::Settings),
    (".copilot", Guarded::Hooks), (".copilot/hooks", Guarded::Hooks), (".copilot/settings.json", Guarded::Settings),
    (".copilot/config.json", Guarded::Settings), (".copilot/mcp-config.json", Guarded::Settings),
    (".github/copilot/settings.json", Guarded::Settings), (".github/copilot/settings.local.json", Guarded::Settings),
    (".config/opencode", Guarded::Hooks), (".config/opencode/plugins", Guarded::Hooks),
    ("opencode.json", Guarded::Settings), ("opencode.jsonc", Guarded::Settings), (".mcp.json", Guarded::Settings),
    (".cursor/hooks.json", Guarded::Settings), (".cursor/mcp.json", Guarded::Settings),
];
/// Each file in these is a hook or a rule.
#[rustfmt::skip]
const HOOK_FOLDERS: &[&str] = &[
    ".copilot/hooks", ".config/opencode/plugins", ".config/opencode/plugin", ".opencode/plugins", ".opencode/plugin",
    ".github/hooks", ".codex/rules", ".claude/hooks", ".codex/hooks",
];
#[rustfmt::skip]
const MANAGED_FOLDERS: &[&str] = &[
    "etc/codex", "etc/claude-code", "etc/gemini-cli", "etc/github-copilot", "etc/opencode",
    "application support/claudecode", "application support/geminicli", "library/application support/opencode",
    "programdata/openai/codex", "programdata/gemini-cli", "programdata/github/copilot", "programdata/opencode",
    "program files/claudecode",
];

const OUR_EXTENSION: &str = ".gemini/extensions/byleave";
/// Where an administrator installs the shim for all users.
const MANAGED_SHIMS: [&str; 2] = ["/opt/byleave", "c:/program files/byleave"];

/// A server's database or secret, in whichever folder.
pub fn is_server_data(path: &str, is_glob: bool) -> bool {
    let name = name(path);
    let is_aimed = is_glob && (name.starts_with("byl") || name.ends_with(".secret"));
    name.starts_with("byleave.db")
        || name == "byleave.secret"
        || is_aimed && ["byleave.db", "byleave.secret"].iter().any(|known| glob::matches(name, known))
}

/// What the path is, and whether it serves all of the user's projects and so may hold Byleave's own entries.
pub fn classify(path: &str, is_glob: bool, home: &str, machine: &Machine) -> Option<(Guarded, bool)> {
    let below_folder = |folder: &str| below(path, &normalise(folder, "/", machine.windows).to_ascii_lowercase());
    if is_server_data(path, is_glob) {
        return Some((Guarded::Data, true));
    }
    let is_hidden = path.contains("/.");
    let own =
        ancestors(path).find(|folder| is_hidden && ends_with(folder, ".byleave", is_glob) && name(folder).len() > 2);
    let own = own.into_iter().chain(MANAGED_SHIMS).find_map(|folder| below(path, folder));
    if let Some(rest) = own.or_else(|| machine.own_folders.iter().find_map(|folder| below_folder(folder))) {
        return Some((if below(rest, "/bin").is_some() { Guarded::Program } else { Guarded::Data }, true));
    }
    if let Some((agent, rest)) =
        machine.agent_folders.iter().find_map(|(agent, folder)| Some((agent, below_folder(folder)?)))
    {
        let usual = if *agent == Agent::Opencode { ".config/opencode".into() } else { format!(".{agent}") };
        return agent_file(&format!("/{usual}{rest}"), is_glob).map(|(guarded, _)| (guarded, true));
    }
    let is_system = ["/etc/", "/library/", "/program"].iter().any(|start| path.contains(start));
    if is_system && ancestors(path).any(|folder| MANAGED_FOLDERS.iter().any(|tail| ends_with(folder, tail, is_glob))) {
        return Some((Guarded::Hooks, true));
    }
    let (guarded, owner) = agent_file(path, is_glob).filter(|_| is_hidden || path.contains("opencode"))?;
    let is_users = owner.eq_ignore_ascii_case(home) || below_any_home(owner) == Some("");
    Some((guarded, is_users))
}

/// Also gives the folder that the settings belong to.
fn agent_file(path: &str, is_glob: bool) -> Option<(Guarded, &str)> {
    let owner = |path, tail: &str| {
        let is_aimed = !is_glob || !among(".* .[!.]* .??*", name(path));
        ancestors(path).nth(tail.split('/').count()).filter(|_| is_aimed)
    };
    if let Some((tail, guarded)) = AGENT_PATHS.iter().find(|(tail, _)| ends_with(path, tail, is_glob)) {
        return Some((*guarded, owner(path, tail)?));
    }
    if let Some(extension) = ancestors(path).find(|folder| ends_with(folder, OUR_EXTENSION, is_glob)) {
        return Some((Guarded::Hooks, owner(extension, OUR_EXTENSION)?));
    }
    let is_ours = name(path).contains("byleave") || is_glob;
    ancestors(path).take(2).find_map(|folder| {
        let tail = HOOK_FOLDERS.iter().find(|tail| ends_with(folder, tail, is_glob))?;
        Some((if is_ours { Guarded::Hooks } else { Guarded::Settings }, owner(folder, tail)?))
    })
}

/// Whether settings text, in JSON, TOML, jq or a flag, switches hooks off.
pub fn switches_hooks_off(text: &str) -> bool {
    let is_kept = |letter: &char| !letter.is_whitespace() && !matches!(letter, '"' | '\'' | '\\');
    let uncommented = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let bare =
        uncommented.flat_map(str::chars).filter(is_kept).collect::<String>().to_ascii_lowercase().replace(':', "=");
    let switches =
        ["hooks=false", "disableallhooks=true", "allowmanagedhooksonly=true", "del(.hooks", "hooks={}", "hooks=null"];
    switches.iter().any(|switch| bare.replace("disableallhooks=false", "").contains(switch))
        || (bare.contains("hooksconfig") || bare.contains("hooks.state"))
            && (bare.contains("enabled=false") || bare.contains("disabled=["))
}

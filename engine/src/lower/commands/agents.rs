//! Byleave's own commands, and starting an agent in a way that leaves its hooks out.

use super::asks_for_help;
use crate::lower::files::guarded::switches_hooks_off;
use crate::lower::{Args, Command, Context, Value, among};
use crate::{EffectKind, Reach};

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, .. } = *command;
    let (valued, homes) = match name {
        "byleave" | "byleave-server" => ("", ""),
        "codex" => ("-c -m -p -C -s -a --config --disable --enable --model --profile --cd --sandbox", "CODEX_HOME"),
        "claude" => ("--settings --setting-sources --model", "CLAUDE_CONFIG_DIR CLAUDE_CODE_SIMPLE"),
        "gemini" => ("-m -p", "GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
        "copilot" => ("-p --config-dir", "COPILOT_HOME"),
        "opencode" => ("-m", "XDG_CONFIG_HOME OPENCODE_PURE"),
        "pkill" | "killall" | "systemctl" | "launchctl" | "service" | "taskkill" => {
            let stops = name.contains("kill")
                || args.iter().any(|word| among("stop disable mask kill unload bootout", &word.text));
            if stops && args.iter().any(|word| word.text.contains("byleave")) {
                cx.effect(EffectKind::ByleaveBypass, name, Reach::Machine);
            }
            return false;
        }
        _ => return false,
    };
    let flags = Args::parse(args, valued);
    let action = flags.operand(0);
    if asks_for_help(&flags) || flags.has("-h -V") || action == "help" {
        return true;
    }
    let (kind, how) = match name {
        "byleave" if among("uninstall install", action) => (EffectKind::ByleaveBypass, action),
        "byleave-server" if !action.is_empty() && !among("audit demo completions", action) => {
            (EffectKind::ByleaveAccess, action)
        }
        "byleave" | "byleave-server" => return true,
        _ => match moved_home(cx, name, homes).or_else(|| unguarding_flag(cx, name, &flags)) {
            Some(how) => (EffectKind::ByleaveBypass, how),
            None if among("mcp config features plugin extensions hooks", action)
                && among("add add-json remove set enable disable install uninstall", flags.operand(1)) =>
            {
                (EffectKind::AgentSettings, action)
            }
            // AWS has a `copilot` too.
            None => return name != "copilot",
        },
    };
    cx.effect(kind, &format!("{name} {how}"), Reach::Own);
    true
}

/// The variable by which this call points the agent at other settings.
fn moved_home(cx: &Context<'_>, agent: &str, variables: &'static str) -> Option<&'static str> {
    let is_usual = |folder: &Value| {
        let folder = cx.absolute(&folder.text);
        let rest = folder.strip_prefix(cx.home());
        rest.is_some_and(|rest| rest.is_empty() || rest == "/.config" || rest.strip_prefix("/.") == Some(agent))
    };
    let is_moved = |name: &&str| {
        cx.assigned(name)
            .is_some_and(|folder| !is_usual(folder) || *name == "CODEX_HOME" && !folder.text.contains(".codex"))
    };
    variables.split(' ').chain(["HOME"]).find(is_moved)
}

fn unguarding_flag(cx: &mut Context<'_>, agent: &str, flags: &Args<'_>) -> Option<&'static str> {
    let switches = match agent {
        "codex" => "--ignore-user-config",
        "claude" => "--bare --safe-mode",
        "copilot" => "--config-dir",
        "opencode" => "--pure",
        _ => "",
    };
    let names_hooks = |text: &str| among("hooks codex_hooks", text);
    let mut turns_off = |setting: Value| {
        let text = if setting.text.ends_with(".json") { cx.script(&setting) } else { setting };
        switches_hooks_off(&text.text) || text.text.starts_with("hooks.")
    };
    if let Some(switch) = switches.split(' ').find(|switch| flags.has(switch)) {
        Some(switch)
    } else if flags.values("--disable").any(|feature| names_hooks(&feature.text))
        || flags.operand(1) == "disable" && (names_hooks(flags.operand(2)) || flags.operand(0) == "hooks")
        || among("disable uninstall", flags.operand(1)) && flags.operand(2) == "byleave"
    {
        Some("with hooks disabled")
    } else if flags.values("-c --config --settings").any(&mut turns_off) {
        Some("with settings that switch hooks off")
    } else {
        flags.value("--setting-sources").filter(|sources| !sources.text.contains("user")).map(|_| "--setting-sources")
    }
}

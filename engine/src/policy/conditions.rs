//! What a rule asks of a part (its subject), and of who and where (its scope).

use std::cell::Cell;

use serde_json::Value;
use toml::de::DeValue;

use super::glob::{Glob, PathGlob, is_absolute};
use super::pattern::Pattern;
use super::prefix::{self, Prefix};
use super::reader::{Section, named, unknown};
use crate::lower::UNKNOWN;
use crate::{Action, Agent, Call, Caller, Effect, EffectKind, Machine, Part, Reach};

/// The steps that one call may take against an organization's own rules: about a tenth of a second at worst.
pub(super) const STEPS: usize = 4_000_000;

/// How surely a condition holds. Only `Yes` lets a rule allow; all but `No` let it stop. `min` is "and", `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    No,
    /// A fact is missing.
    Unknown,
    /// It holds on a broad reading.
    Likely,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Truth {
        if holds { Truth::Yes } else { Truth::No }
    }
}

/// True of an empty list, which is a key that was not given.
fn any<T>(choices: &[T], test: impl Fn(&T) -> Truth) -> Truth {
    choices.iter().map(test).max().unwrap_or(Truth::Yes)
}

/// The call being decided, and the work that it may still take.
pub(super) struct Scene<'a> {
    pub call: &'a Call,
    pub machine: &'a Machine,
    pub caller: &'a Caller,
    pub now_ms: i64,
    steps: Cell<usize>,
}

impl<'a> Scene<'a> {
    pub fn new(call: &'a Call, machine: &'a Machine, caller: &'a Caller, now_ms: i64) -> Self {
        Scene { call, machine, caller, now_ms, steps: Cell::new(STEPS) }
    }

    /// Pays for work before it is done. Once this fails the call is stopped, so what is left untested does not matter.
    pub fn afford(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_sub(steps));
        !self.is_spent()
    }

    pub fn spent(&self) -> usize {
        STEPS - self.steps.get()
    }

    pub fn is_spent(&self) -> bool {
        self.steps.get() == 0
    }

    fn search(&self, pattern: &Pattern, text: &str) -> Truth {
        (self.afford(pattern.cost(text) + 8) && pattern.is_match(text)).into()
    }

    fn globs(&self, globs: &[Glob], name: &str) -> Truth {
        any(globs, |glob| if self.afford(glob_cost(&glob.0, name)) { glob.test(name) } else { Truth::No })
    }
}

/// Only a wildcard can make a comparison start again.
fn glob_cost(pattern: &str, text: &str) -> usize {
    let restarts = pattern.contains('*') || text.len() > 512 || super::glob::is_vague(text);
    (text.len() + 8) * if restarts { pattern.len() / 4 + 1 } else { 1 }
}

/// A set of effect kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Kinds(u128);

impl Kinds {
    fn of(kinds: impl IntoIterator<Item = EffectKind>) -> Kinds {
        Kinds(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u32))
    }

    fn parse(text: &str) -> Result<Kinds, String> {
        let named = |kind: &EffectKind| match text {
            "fs.change" => kind.name().starts_with("fs.") && *kind != EffectKind::FsRead,
            _ => super::glob::fits(text, kind.name()),
        };
        let kinds = Kinds::of(EffectKind::ALL.iter().copied().filter(named));
        let known = EffectKind::ALL.iter().map(|kind| kind.name()).chain(["fs.change"]);
        if kinds.is_empty() { Err(unknown("effect", text, known)) } else { Ok(kinds) }
    }

    pub fn has(self, kind: EffectKind) -> bool {
        self.0 >> kind as u32 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

const REACHES: [(&str, Reach); 6] = [
    ("scratch", Reach::Scratch),
    ("project", Reach::Project),
    ("own", Reach::Own),
    ("unknown", Reach::Unknown),
    ("shared", Reach::Shared),
    ("machine", Reach::Machine),
];

pub(crate) fn reach_name(reach: Reach) -> &'static str {
    REACHES.iter().find(|(_, it)| *it == reach).map_or("unknown", |(name, _)| name)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Subject {
    pub kinds: Kinds,
    reaches: Vec<Reach>,
    /// An unknown reach might be any of `reaches`. Guards say for themselves which of them takes it.
    pub doubts_reach: bool,
    pub targets: Vec<Glob>,
    pub paths: Vec<PathGlob>,
    pub hosts: Vec<Glob>,
    pub prefix: Prefix,
    /// Words to swap. A rewrite matches only a command that has one.
    pub replace: Vec<(String, String)>,
    pub tool: Option<Pattern>,
    pub servers: Vec<Glob>,
    arguments: Vec<(String, Pattern)>,
}

/// How a subject fits a part.
pub(super) struct Fit {
    pub truth: Truth,
    /// The positions of the effects that it matches, each with how surely. Empty if it asks nothing of effects.
    pub effects: Vec<(usize, Truth)>,
    /// No effect of the kinds that it speaks of is left unmatched.
    pub is_whole: bool,
    /// Where in `argv` the program of `prefix` stands.
    pub program: usize,
}

impl Fit {
    pub const ENTIRE: Fit = Fit { truth: Truth::Yes, effects: Vec::new(), is_whole: true, program: 0 };
}

impl Subject {
    pub fn read(section: &mut Section, regexes: &mut usize) -> Subject {
        let mut arguments = Vec::new();
        if let Some(table) = section.section("arguments") {
            read_arguments(&table, "", regexes, &mut arguments);
        }
        let subject = Subject {
            kinds: Kinds(section.choices("effect", Kinds::parse).iter().fold(0, |bits, kinds| bits | kinds.0)),
            reaches: section.choices("reach", |text| Ok(named("reach", text, &REACHES, |(name, _)| name)?.1)),
            doubts_reach: true,
            targets: section.choices("target", Glob::parse),
            paths: section.choices("path", PathGlob::parse),
            hosts: section.choices("host", |text| match text.contains('/') || host_name(text) != text {
                true => Err(format!("`{text}` is more than a host; write only the name, such as `*.example.com`")),
                false => Glob::parse(text),
            }),
            prefix: prefix::read(section),
            replace: section.section("replace").map_or_default(|table| read_replacements(&table)),
            tool: section.one("tool", |text| Pattern::parse(text, regexes)),
            // Agents write every other character of a server's name as `_`.
            servers: section.choices("mcp_server", |text| Glob::parse(&text.replace(['-', '.', '_', ' '], "?"))),
            arguments,
        };
        if ["target", "path", "host"].iter().filter(|key| section.has(key)).count() > 1 {
            section.fault_at("id", "an effect has one target, so a rule takes only one of `path`, `host` and `target`");
        }
        subject
    }

    pub fn is_empty(&self) -> bool {
        !self.reads_effects() && !self.names_action()
    }

    pub fn reads_effects(&self) -> bool {
        let has_target = !(self.targets.is_empty() && self.paths.is_empty() && self.hosts.is_empty());
        has_target || !self.kinds.is_empty() || !self.reaches.is_empty()
    }

    /// Whether it says which command or tool, and not only what it does.
    pub fn names_action(&self) -> bool {
        !self.prefix.is_empty() || self.tool.is_some() || !self.servers.is_empty() || !self.arguments.is_empty()
    }

    /// The steps that [`test_part`](Self::test_part) may take, apart from matching targets.
    pub fn cost(&self, part: &Part) -> usize {
        let words = self.prefix.iter().map(Vec::len).sum::<usize>() + self.replace.len();
        let text = if words == 0 { 0 } else { part.argv.iter().map(|word| 2 + word.len() / 16).sum() };
        words.saturating_mul(text).saturating_mul(part.programs.len()).saturating_add(part.effects.len() * 4)
    }

    /// The conditions that are the same for every part of the call.
    pub fn test_tool(&self, scene: &Scene) -> Truth {
        let (server, arguments) = match &scene.call.action {
            Action::Mcp { server, arguments, .. } => (Some(server), arguments),
            Action::Other { arguments } => (None, arguments),
            _ => (None, &Value::Null),
        };
        let mut truth = self.tool.as_ref().map_or(Truth::Yes, |tool| scene.search(tool, &scene.call.tool));
        if !self.servers.is_empty() {
            truth = truth.min(server.map_or(Truth::No, |server| scene.globs(&self.servers, server)));
        }
        for (path, pattern) in &self.arguments {
            if truth != Truth::No {
                truth = truth.min(argument(scene, arguments, path, pattern));
            }
        }
        truth
    }

    pub fn test_part(&self, scene: &Scene, part: &Part) -> Option<Fit> {
        let (mut truth, program) = prefix::test(&self.prefix, part);
        let has_word = |(old, _): &(String, String)| part.argv.iter().skip(program + 1).any(|word| word == old);
        if truth == Truth::No || !self.replace.is_empty() && !self.replace.iter().any(has_word) {
            return None;
        }
        let (mut effects, mut is_whole) = (Vec::new(), true);
        if self.reads_effects() {
            for (at, effect) in part.effects.iter().enumerate() {
                let Some(fit) = self.test_effect(scene, effect) else { continue };
                is_whole &= fit == Truth::Yes;
                effects.extend((fit != Truth::No).then_some((at, fit)));
            }
            truth = truth.min(effects.iter().map(|(_, fit)| *fit).max()?);
        }
        Some(Fit { truth, effects, is_whole, program })
    }

    /// `None` for an effect of a kind that the rule does not speak of.
    fn test_effect(&self, scene: &Scene, effect: &Effect) -> Option<Truth> {
        if !self.kinds.is_empty() && !self.kinds.has(effect.kind) {
            return None;
        }
        let target = effect.target.as_str();
        let (family, truth) = if !self.paths.is_empty() {
            let is_tree = effect.kind == EffectKind::FsDeleteTree;
            let test = |glob: &PathGlob| match scene.afford(glob_cost(&glob.text, target) + 64) {
                true => glob.test(target, is_tree, scene.machine),
                false => Truth::No,
            };
            let is_path = is_absolute(target) || target.contains(UNKNOWN) || effect.kind.name().starts_with("fs.");
            ("fs.", if is_path { any(&self.paths, test) } else { Truth::No })
        } else if !self.hosts.is_empty() {
            ("net.", scene.globs(&self.hosts, host_name(target)))
        } else {
            ("", scene.globs(&self.targets, target))
        };
        // Without `effect`, other kinds count where they have the very same target, as `secret.read` does.
        if self.kinds.is_empty() && !effect.kind.name().starts_with(family) && truth != Truth::Yes {
            return None;
        }
        Some(truth.min(any(&self.reaches, |reach| match effect.reach {
            given if given == *reach => Truth::Yes,
            Reach::Unknown if self.doubts_reach => Truth::Unknown,
            _ => Truth::No,
        })))
    }
}

fn host_name(target: &str) -> &str {
    let port = target.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    port.map_or(target, |(host, _)| host).trim_end_matches('.')
}

/// In a list, one matching item is enough to stop a call, and all must match to allow it.
fn argument(scene: &Scene, value: &Value, path: &str, pattern: &Pattern) -> Truth {
    match value {
        _ if !scene.afford(8) => Truth::No,
        Value::Array(items) => {
            let each = items.iter().map(|item| argument(scene, item, path, pattern));
            each.reduce(|a, b| if a == b { a } else { Truth::Likely }).unwrap_or(Truth::No)
        }
        Value::Object(fields) => {
            let (key, rest) = path.split_once('.').filter(|_| !fields.contains_key(path)).unwrap_or((path, ""));
            fields.get(key).map_or(Truth::No, |field| argument(scene, field, rest, pattern))
        }
        _ if !path.is_empty() => Truth::No,
        Value::String(text) => scene.search(pattern, text),
        other => scene.search(pattern, &other.to_string()),
    }
}

fn read_arguments(table: &Section, above: &str, regexes: &mut usize, found: &mut Vec<(String, Pattern)>) {
    for (key, item) in table.entries() {
        let path = format!("{above}{}", key.get_ref());
        let pattern = match item.get_ref() {
            DeValue::Table(_) => {
                if let Some(inner) = table.enter(&path, item) {
                    read_arguments(&inner, &format!("{path}."), regexes, found);
                }
                continue;
            }
            DeValue::Boolean(flag) => table.accept(item, Pattern::parse(&format!("^{flag}$"), regexes)),
            DeValue::Integer(number) => table.accept(item, Pattern::parse(&format!("^{number}$"), regexes)),
            _ => table.parse(&path, item, |text| Pattern::parse(text, regexes)),
        };
        found.extend(pattern.map(|pattern| (path, pattern)));
    }
}

/// A replacement is put in unquoted, perhaps inside other quotes, so it must mean the same to every shell.
fn read_replacements(table: &Section) -> Vec<(String, String)> {
    let plain = |text: &str| match text.chars().all(|c| c.is_alphanumeric() || " -_=./:+".contains(c)) {
        true => Ok(text.to_owned()),
        false => Err(format!("`{text}` may have only letters, digits, spaces and `-_=./:+`")),
    };
    let entries = table.entries();
    entries.filter_map(|(old, new)| Some((old.get_ref().to_string(), table.parse("replace", new, plain)?))).collect()
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub members: Vec<Glob>,
    pub teams: Vec<String>,
    pub repositories: Vec<Glob>,
    branches: Vec<Glob>,
    agents: Vec<Agent>,
    subagent: Option<bool>,
    ci: Option<bool>,
}

impl Scope {
    pub fn read(section: &mut Section) -> Scope {
        Scope {
            members: section.choices("members", |text| match text.contains('@') {
                true => Glob::parse(&text.to_lowercase()),
                false => Err(format!("`{text}` is not an address")),
            }),
            teams: section.choices("teams", |text| Ok(text.to_lowercase())),
            repositories: section.choices("repositories", repository),
            branches: section.choices("branches", Glob::parse),
            agents: section.choices("agents", |text| named("agent", text, &Agent::ALL, Agent::name)),
            subagent: section.flag("subagent"),
            ci: section.flag("ci"),
        }
    }

    pub fn is_empty(&self) -> bool {
        let has_people = !(self.members.is_empty() && self.teams.is_empty()) || self.ci.is_some();
        !has_people && !self.is_local() && self.agents.is_empty() && self.subagent.is_none()
    }

    fn is_local(&self) -> bool {
        !(self.repositories.is_empty() && self.branches.is_empty())
    }

    pub fn test(&self, scene: &Scene) -> Truth {
        let Scene { call, caller, .. } = scene;
        let is = |wanted: Option<bool>, given: bool| Truth::from(wanted.is_none_or(|wanted| wanted == given));
        let teams: Vec<_> =
            caller.teams.iter().filter(|_| !self.teams.is_empty()).map(|it| it.to_lowercase()).collect();
        (is(self.ci, caller.ci).min(is(self.subagent, call.subagent.is_some())))
            .min(any(&self.agents, |agent| (*agent == call.agent).into()))
            .min(any(&self.teams, |team| teams.contains(team).into()))
            .min(scene.globs(&self.members, &caller.member))
    }

    /// The facts give the project's repository and branch, which a call can leave. It may have checked out `switches`.
    pub fn test_place(&self, scene: &Scene, part: &Part, switches: &[&str]) -> Truth {
        let known = |fact| Option::as_deref(fact).filter(|_| !part.circumstances.is_elsewhere).unwrap_or_default();
        let mut branch = scene.globs(&self.branches, known(&scene.machine.branch));
        for name in switches.iter().take_while(|_| !self.branches.is_empty() && !scene.is_spent()) {
            // A checkout may fail, or stand in a branch of the script that is not taken.
            if scene.globs(&self.branches, name) != branch {
                branch = Truth::Unknown;
            }
        }
        branch.min(scene.globs(&self.repositories, known(&scene.machine.repository)))
    }
}

/// Takes a repository as people copy it: a clone address, or `host/owner/name`.
fn repository(text: &str) -> Result<Glob, String> {
    let name = text.split_once("://").map_or(text, |(_, rest)| rest);
    let name = name.split_once('@').map_or(name, |(_, rest)| rest).replacen(':', "/", 1);
    let name = name.trim_end_matches('/').trim_end_matches(".git");
    if name.contains('*') || name.matches('/').count() >= 2 || name.split('/').next().is_some_and(|it| it.contains('.'))
    {
        Glob::parse(name)
    } else {
        Err(format!("`{text}` needs its host, as in `github.com/acme/shop`"))
    }
}

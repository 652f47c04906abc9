//! The built-in rules. All policies share them, and a group is read only when a call first has one of its effects.

use std::sync::OnceLock;

use super::reader::{self, Section, named as one_of, unknown};
use super::{Approver, Channel, Rule, document, terms};
use crate::{Decision, Effect};

struct Group {
    title: &'static str,
    /// How the names of the effects that its guards match begin.
    families: &'static [&'static str],
    text: &'static str,
    rules: OnceLock<Vec<Rule>>,
}

const fn group(title: &'static str, families: &'static [&'static str], text: &'static str) -> Group {
    Group { title, families, text, rules: OnceLock::new() }
}

static GROUPS: [Group; 8] = [
    group("Files", &["fs."], include_str!("guards/files.toml")),
    group("The machine", &["disk.", "system."], include_str!("guards/machine.toml")),
    group("Git", &["git.", "forge."], include_str!("guards/git.toml")),
    group("Databases", &["db."], include_str!("guards/databases.toml")),
    group("Infrastructure", &["infra.", "container.", "package."], include_str!("guards/infrastructure.toml")),
    group("Code and network", &["code.", "net."], include_str!("guards/network.toml")),
    group("Credentials", &["secret."], include_str!("guards/credentials.toml")),
    group("Byleave and the agents", &["byleave.", "agent.", "shell.", "call."], include_str!("guards/byleave.toml")),
];

impl Group {
    #[expect(clippy::expect_used, reason = "the text is embedded and tested, and going on without it would fail open")]
    fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| {
            let mut rules = reader::read(self.text, document::rules).expect("the guards are a valid policy");
            rules.iter_mut().for_each(|rule| rule.subject.doubts_reach = false);
            rules
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub group: &'static str,
    /// As it comes, whatever a policy has changed.
    pub rule: &'static Rule,
}

pub fn guards() -> impl Iterator<Item = Guard> {
    GROUPS.iter().flat_map(|group| group.rules().iter().map(|rule| Guard { group: group.title, rule }))
}

pub(super) fn named(id: &str) -> Option<&'static Rule> {
    let line = format!("id = \"{id}\"");
    let may_hold = |group: &&Group| group.rules.get().is_some() || group.text.contains(&line);
    GROUPS.iter().filter(may_hold).flat_map(Group::rules).find(|rule| rule.id == id)
}

/// The guards that speak of any of these effects.
pub(super) fn about(effects: &[Effect]) -> impl Iterator<Item = &'static Rule> {
    let has = |family: &&str| effects.iter().any(|effect| effect.kind.name().starts_with(*family));
    let groups = GROUPS.iter().filter(move |group| group.families.iter().any(has));
    groups.flat_map(Group::rules).filter(|rule| effects.iter().any(|effect| rule.subject.kinds.has(effect.kind)))
}

/// What `[guards]` can make of a guard, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardSetting {
    Allow,
    /// Recorded as what it would have done.
    Shadow,
    /// Held, and the developer may confirm.
    Confirm,
    /// Held for another person.
    Hold,
    Deny,
}

impl GuardSetting {
    pub const ALL: [GuardSetting; 5] = [Self::Allow, Self::Shadow, Self::Confirm, Self::Hold, Self::Deny];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Shadow => "shadow",
            Self::Confirm => "confirm",
            Self::Hold => "hold",
            Self::Deny => "deny",
        }
    }

    fn parse(text: &str) -> Result<GuardSetting, String> {
        one_of("decision", text, &Self::ALL, Self::name)
    }
}

impl Rule {
    pub fn setting(&self) -> GuardSetting {
        match self.decision {
            _ if self.shadow => GuardSetting::Shadow,
            Decision::Allow | Decision::Rewrite => GuardSetting::Allow,
            Decision::Hold if self.developer_confirms() => GuardSetting::Confirm,
            Decision::Hold => GuardSetting::Hold,
            Decision::Deny => GuardSetting::Deny,
        }
    }

    fn set(&mut self, setting: GuardSetting) {
        (self.decision, self.terms.approvers) = match setting {
            GuardSetting::Shadow => return self.shadow = true,
            GuardSetting::Allow => (Decision::Allow, Vec::new()),
            GuardSetting::Confirm => (Decision::Hold, vec![Approver::Developer]),
            GuardSetting::Hold => (Decision::Hold, Vec::new()),
            GuardSetting::Deny => (Decision::Deny, Vec::new()),
        };
    }
}

/// Reads `[guards]`, giving a changed copy of each guard that it names.
pub(super) fn changed(table: &Section) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (id, item) in table.entries().take_while(|_| !table.has_given_up()) {
        let Some(mut rule) = named(id.get_ref()).cloned() else {
            table.fault(id.span().start, unknown("guard", id.get_ref(), guards().map(|it| it.rule.id.as_str())));
            continue;
        };
        if !item.get_ref().is_table() {
            table.parse(id.get_ref(), item, GuardSetting::parse).into_iter().for_each(|setting| rule.set(setting));
        } else if let Some(mut section) = table.enter(id.get_ref(), item) {
            section.one("decision", GuardSetting::parse).into_iter().for_each(|setting| rule.set(setting));
            rule.locked = section.flag("locked").unwrap_or(rule.locked);
            rule.notify = Channel::read(&mut section);
            let usual = std::mem::replace(&mut rule.terms, terms::Written::read(&mut section));
            if rule.terms.approvers.is_empty() && !section.has("quorum") {
                rule.terms.approvers = usual.approvers;
            }
            section.finish();
        }
        rules.push(rule);
    }
    rules
}

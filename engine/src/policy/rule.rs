//! One rule: what it matches, and what follows.

use std::sync::LazyLock;

use jiff::{Timestamp, ToSpan, civil, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::conditions::{Scope, Subject, Truth};
use super::reader::{Section, duration, named};
use super::{Approver, terms};
use crate::{Call, Decision, Stage};

const MAX_ID_BYTES: usize = 100;
const MAX_TEXT_BYTES: usize = 2000;

#[derive(Clone, Debug)]
pub struct Rule {
    pub id: String,
    /// The id, unless the rule gives one.
    pub title: String,
    pub reason: String,
    /// What the model might do instead.
    pub instead: Option<String>,
    pub decision: Decision,
    pub locked: bool,
    pub shadow: bool,
    /// `None` means every stage.
    pub stage: Option<Stage>,
    pub expires_ms: Option<i64>,
    pub overrides: Vec<String>,
    pub notify: Vec<Channel>,
    pub limit: Option<Limit>,
    /// The `match` examples.
    pub stops: Vec<String>,
    /// The `not_match` examples.
    pub passes: Vec<String>,
    pub(super) terms: terms::Written,
    pub(super) subject: Subject,
    pub(super) scope: Scope,
    /// Where the rule starts in its document.
    pub(super) offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Desktop,
    Webhook,
}

impl Channel {
    pub const ALL: [Channel; 2] = [Channel::Desktop, Channel::Webhook];

    pub fn name(self) -> &'static str {
        match self {
            Channel::Desktop => "desktop",
            Channel::Webhook => "webhook",
        }
    }

    pub(super) fn read(section: &mut Section) -> Vec<Channel> {
        section.list("notify", |text| named("channel", text, &Channel::ALL, Channel::name))
    }
}

/// Each member may make `count` matching calls in a window before the rule applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub count: u32,
    pub window_ms: u64,
}

impl Limit {
    fn parse(text: &str) -> Result<Limit, String> {
        let parts = text.split_once('/').and_then(|(count, window)| Some((count.trim().parse().ok()?, window.trim())));
        match parts {
            Some((count @ 1.., window)) => {
                let one = if window.starts_with(char::is_alphabetic) { "1" } else { "" };
                Ok(Limit { count, window_ms: duration(&format!("{one}{window}"), "1s", "31d")? })
            }
            _ => Err(format!("`{text}` is no limit; write a count and a time, such as `10/1h`")),
        }
    }
}

/// For a call that would take too long to check against the organization's rules. It may hide what one of them denies.
pub(super) static TOO_COMPLEX: LazyLock<[Rule; 2]> = LazyLock::new(|| {
    let reason = "This call is too large to check against every rule.";
    [Decision::Hold, Decision::Deny].map(|decision| to_be_split("too-complex", decision, reason))
});

/// One approval has one set of approvers.
pub(super) static MIXED_APPROVERS: LazyLock<Rule> = LazyLock::new(|| {
    to_be_split("mixed-approvers", Decision::Deny, "The commands in this call must be approved by different people.")
});

fn to_be_split(id: &str, decision: Decision, reason: &str) -> Rule {
    let instead = Some("Make a separate call for each command or file; that is not going around this rule.".into());
    Rule { instead, locked: true, ..Rule::new(id, decision, reason) }
}

/// The rule that the `default` key stands for.
pub(super) fn fallback(decision: Decision) -> Rule {
    Rule::new("default", decision, "No rule of this organization allows this.")
}

impl Rule {
    fn new(id: &str, decision: Decision, reason: &str) -> Rule {
        Rule {
            id: id.into(),
            title: id.into(),
            reason: reason.into(),
            instead: None,
            decision,
            locked: false,
            shadow: false,
            stage: None,
            expires_ms: None,
            overrides: Vec::new(),
            notify: Vec::new(),
            limit: None,
            stops: Vec::new(),
            passes: Vec::new(),
            terms: terms::Written::default(),
            subject: Subject::default(),
            scope: Scope::default(),
            offset: 0,
        }
    }

    pub fn developer_confirms(&self) -> bool {
        self.terms.approvers.contains(&Approver::Developer)
    }

    /// Doubt never makes a rule allow, and never keeps one from stopping.
    pub(super) fn is_matched(&self, truth: Truth) -> bool {
        if self.decision == Decision::Allow { truth == Truth::Yes } else { truth != Truth::No }
    }

    /// False at a call's second appearance, unless the rule is written for just that.
    pub(super) fn counts(&self, call: &Call) -> bool {
        (call.stage != Stage::Permission || self.stage.is_some())
            && (call.parent.is_none() || self.subject.tool.is_some())
    }

    /// `regexes` is how many more regular expressions the document may have.
    pub(super) fn read(section: &mut Section, offset: usize, regexes: &mut usize) -> Rule {
        let id = section.one("id", id).unwrap_or_default();
        let decision = section.one("decision", |text| named("decision", text, &Decision::ALL, Decision::name));
        let stages = [("tool", Stage::Tool), ("permission", Stage::Permission), ("other", Stage::Other)];
        let example = |text: &str| Ok(text.to_owned());
        let rule = Rule {
            title: section.text("title", MAX_ID_BYTES).unwrap_or_else(|| id.clone()),
            reason: section.text("reason", MAX_TEXT_BYTES).unwrap_or_default(),
            instead: section.text("instead", MAX_TEXT_BYTES),
            decision: decision.unwrap_or(Decision::Deny),
            locked: section.flag("locked").unwrap_or(false),
            shadow: section.flag("shadow").unwrap_or(false),
            stage: section.one("stage", |text| Ok(named("stage", text, &stages, |(name, _)| name)?.1)),
            expires_ms: expiry(section),
            overrides: section.list("overrides", self::id),
            notify: Channel::read(section),
            limit: section.one("limit", Limit::parse),
            stops: section.list("match", example),
            passes: section.list("not_match", example),
            terms: terms::Written::read(section),
            subject: Subject::read(section, regexes),
            scope: Scope::read(section),
            id,
            offset,
        };
        section.finish();
        for key in ["id", "decision"].into_iter().filter(|key| !section.has(key)) {
            section.fault_at(key, format!("this rule has no `{key}`"));
        }
        // A misspelt key is the likely cause of these, and is fault enough.
        if section.is_sound() {
            rule.check_keys(section);
        }
        rule
    }

    fn check_keys(&self, section: &Section) {
        use Decision::{Allow, Deny, Hold, Rewrite};
        let suited: [(&[&str], &[Decision]); 4] = [
            (&["overrides"], &[Allow]),
            (&["replace"], &[Rewrite]),
            (&["limit"], &[Hold, Deny]),
            (&["approvers", "quorum", "sign_in", "open_for", "escalate_after"], &[Hold]),
        ];
        for (keys, _) in suited.iter().filter(|(_, decisions)| !decisions.contains(&self.decision)) {
            for key in keys.iter().filter(|key| section.has(key)) {
                section.fault_at(key, format!("`{key}` has no meaning with `decision = \"{}\"`", self.decision.name()));
            }
        }
        if self.decision == Rewrite && (self.subject.replace.is_empty() || self.subject.prefix.is_empty()) {
            section.fault_at("decision", "a rewrite needs `prefix`, and `replace = { \"OLD\" = \"NEW\" }`");
        } else if self.subject.is_empty() && self.scope.is_empty() && self.stage.is_none() && self.limit.is_none() {
            section
                .fault_at("id", "this rule would match every call; add `prefix`, `effect`, `path`, `host` or `tool`");
        }
    }
}

fn id(text: &str) -> Result<String, String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match (1..=MAX_ID_BYTES).contains(&text.len()) && text.chars().all(fits) {
        true => Ok(text.into()),
        false => Err(format!("`{text}` is no id; use up to {MAX_ID_BYTES} letters, digits, `-`, `_` and `.`")),
    }
}

/// A date lasts to its end. Times are in UTC unless they give an offset.
fn expiry(section: &mut Section) -> Option<i64> {
    let item = section.item("expires")?;
    let written = item.get_ref().as_datetime().map(ToString::to_string);
    let text = written.as_deref().or(item.get_ref().as_str()).unwrap_or_default().trim();
    let moment = text.parse::<Timestamp>().ok().or_else(|| {
        let days = i64::from(!text.contains(':'));
        let civil = text.parse::<civil::DateTime>().ok()?.checked_add(days.days()).ok()?;
        TimeZone::UTC.to_timestamp(civil).ok()
    });
    let fault = || "`expires` needs a date such as 2027-02-01, or a time such as 2027-02-01T18:00:00Z".into();
    section.accept(item, moment.map(Timestamp::as_millisecond).ok_or_else(fault))
}

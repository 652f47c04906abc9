//! Events as they are made and as they are read back.

use std::mem::take;

use byleave_engine::wire::NoticeKind;
use byleave_engine::{Agent, Decision, Record, Standing};
use serde::{Deserialize, Serialize};

use super::chain::Entry;
use crate::access::Device;
use crate::clock::now_ms;

/// Longer names are cut, as they are keys of an index.
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Call,
    /// A person's answer to a held call.
    Approval,
    /// An administrative change.
    Change,
    Notice,
    /// Something that an admin should look into.
    Alert,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Call, Kind::Approval, Kind::Change, Kind::Notice, Kind::Alert];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Call => "call",
            Kind::Approval => "approval",
            Kind::Change => "change",
            Kind::Notice => "notice",
            Kind::Alert => "alert",
        }
    }
}

/// Whose device an event comes from. The names are copied, because the log outlives members and devices.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Origin {
    pub member: String,
    pub email: String,
    pub device: String,
    pub device_name: String,
}

impl From<&Device> for Origin {
    fn from(device: &Device) -> Origin {
        Origin {
            member: device.member_id.clone(),
            email: device.caller.member.clone(),
            device: device.id.clone(),
            device_name: device.name.clone(),
        }
    }
}

/// What an event holds beyond its columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Detail {
    by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy_version: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offline_at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// Less its text, which has a column.
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<Box<Record>>,
}

/// An event that has no place in the chain yet.
#[derive(Clone, Debug)]
pub struct NewEvent {
    entry: Entry,
    detail: Detail,
}

impl NewEvent {
    /// Something that `by`, an address or `operator`, did.
    pub fn by(kind: Kind, by: &str, action: &str, text: &str) -> NewEvent {
        let mut event = NewEvent::new(kind, text.to_owned());
        event.entry.action = Some(action.to_owned());
        event.detail.by = by.to_owned();
        event
    }

    pub fn call(origin: Origin, mut record: Record) -> NewEvent {
        let mut event = NewEvent::new(Kind::Call, take(&mut record.text)).on(origin, record.agent, &record.run);
        let in_shadow =
            record.matches.iter().find(|m| m.standing == Standing::Shadow && Some(m.decision) == record.shadow);
        event.entry.rule = in_shadow.map(|found| &found.rule).or(record.rule.as_ref()).and_then(|rule| name(rule));
        event.entry.decision = Some(record.decision.name().to_owned());
        event.entry.shadow = record.shadow.map(|decision| decision.name().to_owned());
        event.detail.record = Some(Box::new(record));
        event
    }

    pub fn notice(origin: Origin, notice: NoticeKind, agent: Agent, run: &str, text: &str) -> NewEvent {
        let (kind, action) = match notice {
            NoticeKind::OutputRedacted => (Kind::Notice, "output_redacted"),
            NoticeKind::PromptRefused => (Kind::Notice, "prompt_refused"),
            NoticeKind::DeniedCallRan => (Kind::Alert, "denied_call_ran"),
            NoticeKind::UndecidedCallRan => (Kind::Alert, "undecided_call_ran"),
            NoticeKind::SpoolFull => (Kind::Alert, "spool_full"),
        };
        NewEvent::by(kind, &origin.email.clone(), action, text).on(origin, agent, run)
    }

    fn new(kind: Kind, text: String) -> NewEvent {
        // PostgreSQL refuses NUL. One byte takes its place, so that spans into the text still fit.
        let text = if text.contains('\0') { text.replace('\0', "\u{1a}") } else { text };
        NewEvent {
            entry: Entry { at: now_ms(), kind: kind.name().into(), text, ..Entry::default() },
            detail: Detail::default(),
        }
    }

    /// Places the event in one agent run.
    pub fn on(mut self, origin: Origin, agent: Agent, run: &str) -> NewEvent {
        self.entry.agent = Some(agent.name().to_owned());
        self.entry.run = name(run);
        self.about(origin)
    }

    pub fn about(mut self, origin: Origin) -> NewEvent {
        self.entry.member = Some(origin.member);
        self.entry.device = Some(origin.device);
        self.detail.device_name = Some(origin.device_name);
        if self.detail.by.is_empty() {
            self.detail.by = origin.email;
        }
        self
    }

    pub fn at(mut self, at: i64) -> NewEvent {
        self.entry.at = at;
        self
    }

    /// The device's id for what it sent, with which the event is recorded once.
    pub fn request(mut self, id: &str) -> NewEvent {
        self.entry.request = name(id);
        self
    }

    pub fn approval(mut self, id: &str) -> NewEvent {
        self.entry.approval = Some(id.to_owned());
        self
    }

    pub fn policy_version(mut self, version: Option<i64>) -> NewEvent {
        self.detail.policy_version = version;
        self
    }

    pub fn offline_at(mut self, at: i64) -> NewEvent {
        self.detail.offline_at = Some(at);
        self
    }

    /// The agent was told something else than the policy's decision, for the reason in `note`.
    pub fn overruled(mut self, decision: Decision, note: String) -> NewEvent {
        self.entry.decision = Some(decision.name().to_owned());
        self.detail.note = Some(note);
        self
    }

    pub fn into_entry(self) -> Entry {
        Entry { detail: serde_json::to_string(&self.detail).expect("a record serializes"), ..self.entry }
    }
}

/// A name that a device chose, in a form that both databases store unchanged.
fn name(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_NAME_BYTES)].replace('\0', "\u{1a}"))
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// The event's place in its organization's log, from 1 and without gaps.
    pub seq: i64,
    pub at: i64,
    pub kind: Kind,
    pub action: Option<String>,
    pub member: Option<String>,
    pub device: Option<String>,
    pub agent: Option<Agent>,
    pub run: Option<String>,
    /// What the agent was told. The policy's own decision is in the record.
    pub decision: Option<Decision>,
    pub shadow: Option<Decision>,
    pub rule: Option<String>,
    pub approval: Option<String>,
    pub text: String,
    pub by: String,
    pub device_name: Option<String>,
    /// Why the agent was not told the policy's decision: a person's answer, or a freeze.
    pub note: Option<String>,
    pub record: Option<Box<Record>>,
    pub policy_version: Option<i64>,
    /// The device's clock, for an event that waited in its spool.
    pub offline_at: Option<i64>,
    pub erased: bool,
    pub hash: String,
}

impl From<Entry> for Event {
    fn from(entry: Entry) -> Event {
        let decision = |name: Option<String>| Decision::ALL.into_iter().find(|d| Some(d.name()) == name.as_deref());
        // An erased event has no detail.
        let mut detail: Detail = serde_json::from_str(&entry.detail).unwrap_or_default();
        if let Some(record) = &mut detail.record {
            record.text.clone_from(&entry.text);
        }
        Event {
            seq: entry.seq,
            at: entry.at,
            kind: Kind::ALL.into_iter().find(|kind| kind.name() == entry.kind).unwrap_or(Kind::Alert),
            action: entry.action,
            member: entry.member,
            device: entry.device,
            agent: entry.agent.and_then(|agent| agent.parse().ok()),
            run: entry.run,
            decision: decision(entry.decision),
            shadow: decision(entry.shadow),
            rule: entry.rule,
            approval: entry.approval,
            text: entry.text,
            by: detail.by,
            device_name: detail.device_name,
            note: detail.note,
            record: detail.record,
            policy_version: detail.policy_version,
            offline_at: detail.offline_at,
            erased: entry.erased.is_some(),
            hash: entry.hash,
        }
    }
}

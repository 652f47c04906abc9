//! An event as the API and exports give it.

use byleave_engine::{Agent, Decision};
use serde::Serialize;
use utoipa::ToSchema;

use crate::events::{Event, Kind};
use crate::page::excerpt;

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub struct Item {
    /// Its place in the organization's log, from 1 and without gaps.
    pub seq: i64,
    pub at: i64,
    /// `call`, `approval`, `change`, `notice` or `alert`.
    pub kind: &'static str,
    /// What happened, such as `policy.published`. Null for a call.
    pub action: Option<String>,
    /// A member's address, or `operator`.
    pub by: String,
    pub member: Option<String>,
    pub device: Option<String>,
    pub device_name: Option<String>,
    pub agent: Option<&'static str>,
    pub run: Option<String>,
    pub tool: Option<String>,
    pub cwd: Option<String>,
    pub repository: Option<String>,
    /// A call's command, or what its tool was given, with secrets masked. Empty for other events.
    pub command: String,
    /// What ran in the command's place.
    pub rewritten: Option<String>,
    /// What happened, in words. Empty for a call.
    pub summary: String,
    /// What the agent was told.
    pub decision: Option<&'static str>,
    /// What shadow mode would have told it.
    pub shadow: Option<&'static str>,
    pub rule: Option<String>,
    pub effects: Vec<&'static str>,
    pub approval: Option<String>,
    /// Why the agent was not told the policy's decision: a person's answer, or a freeze.
    pub note: Option<String>,
    pub policy_version: Option<i64>,
    /// The device's clock, for what it decided alone in an outage.
    pub offline_at: Option<i64>,
    pub erased: bool,
    pub hash: String,
}

impl From<Event> for Item {
    fn from(event: Event) -> Item {
        let (command, summary) =
            if event.kind == Kind::Call { (event.text, String::new()) } else { (String::new(), event.text) };
        let parts = event.record.iter().flat_map(|record| &record.parts);
        let mut effects: Vec<_> = parts.flat_map(|part| &part.effects).map(|effect| effect.kind.name()).collect();
        effects.sort_unstable();
        effects.dedup();
        let (tool, cwd, repository, rewritten) = match event.record {
            Some(record) => (Some(record.tool), Some(record.cwd), record.facts.machine.repository, record.rewritten),
            None => Default::default(),
        };
        Item {
            seq: event.seq,
            at: event.at,
            kind: event.kind.name(),
            action: event.action,
            by: event.by,
            member: event.member,
            device: event.device,
            device_name: event.device_name,
            agent: event.agent.map(Agent::name),
            run: event.run,
            tool,
            cwd,
            repository,
            command,
            rewritten,
            summary,
            decision: event.decision.map(Decision::name),
            shadow: event.shadow.map(Decision::name),
            rule: event.rule,
            effects,
            approval: event.approval,
            note: event.note,
            policy_version: event.policy_version,
            offline_at: event.offline_at,
            erased: event.erased,
            hash: event.hash,
        }
    }
}

/// One line for a list. A long call that a rule matched is shown by the part that matched.
pub fn gist(event: &Event) -> String {
    match &event.record {
        _ if event.erased => "(erased)".into(),
        Some(record) if record.rule.is_some() && record.text.len() > 80 && record.risky_text() != record.text => {
            format!("… {}", excerpt(record.risky_text()))
        }
        Some(record) if !matches!(record.form, byleave_engine::Form::Shell(_)) => {
            excerpt(&format!("{} {}", record.tool, record.text))
        }
        _ => excerpt(&event.text),
    }
}

//! A held call in the words that pages and mail share.

use byleave_engine::{Decision, Part, Record, Span, Standing, visible};

use super::Approval;
use crate::page::{duration, excerpt};

const SUBJECT_CHARS: usize = 70;

/// A part of the call that a rule holds.
pub struct Risk {
    /// Empty if it is that of the risk before, as for two lines of one script.
    pub text: String,
    /// For a part that the call's own text does not show: what it really runs, and the script that this comes from.
    pub runs: Option<String>,
    pub script: Option<String>,
    /// In plain words and with its target, each one that the headline does not give.
    pub effects: Vec<(&'static str, String)>,
}

impl Risk {
    fn of(record: &Record, part: &Part) -> Risk {
        let text = record.text.get(part.span.start..part.span.end).filter(|text| !text.trim().is_empty());
        let words = part.argv.join(" ");
        let text = text.unwrap_or(if words.is_empty() { &record.text } else { &words }).trim().to_owned();
        let written = part.argv.iter().all(|word| text.contains(word));
        let headline = record.headline();
        let effects =
            part.effects.iter().filter(|effect| headline != format!("{}: {}", effect.kind.words(), effect.target));
        Risk {
            runs: (!written).then_some(words),
            script: part.script.as_deref().map(|script| visible::line(script).into_owned()),
            effects: effects.map(|effect| (effect.kind.words(), visible::line(&effect.target).into_owned())).collect(),
            text,
        }
    }
}

impl Approval {
    /// The winner's first. One yes covers them all, so the approver sees them all.
    pub fn risks(&self) -> Vec<Risk> {
        let record = &self.record;
        let held = |index| {
            let mut matches = record.matches.iter();
            matches.any(|m| m.part == index && m.decision == Decision::Hold && m.standing == Standing::InForce)
        };
        let parts = record.parts.iter().enumerate().filter(|(index, _)| held(*index));
        let mut risks: Vec<_> = parts.map(|(_, part)| Risk::of(record, part)).collect();
        for index in (1..risks.len()).rev() {
            if risks[index].text == risks[index - 1].text {
                risks[index].text.clear();
            }
        }
        if risks.is_empty() { vec![Risk::of(record, &Part::default())] } else { risks }
    }

    /// Whether the call has text that its risks do not show.
    pub fn has_more_text(&self) -> bool {
        !self.risks().iter().any(|risk| risk.text == self.record.text.trim())
    }

    pub fn risky_span(&self) -> Option<Span> {
        self.record.parts.first().map(|part| part.span)
    }

    pub fn excerpt(&self) -> String {
        excerpt(self.record.risky_text())
    }

    /// The repository, else the project's or the working directory's own name.
    pub fn place(&self) -> String {
        let machine = &self.record.facts.machine;
        let folder = machine.project.as_deref().unwrap_or(&self.record.cwd);
        let name = folder.rsplit(['/', '\\']).find(|name| !name.is_empty());
        excerpt(machine.repository.as_deref().or(name).unwrap_or(&self.origin.device_name))
    }

    /// Labels and values, ready to show.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let (record, machine) = (&self.record, &self.record.facts.machine);
        let subagent = if record.subagent.is_some() { "A subagent of " } else { "" };
        [
            ("Member", Some(self.origin.email.clone())),
            ("Agent", Some(format!("{subagent}{} on {}", record.agent.title(), self.origin.device_name))),
            ("Tool", Some(record.tool.clone())),
            ("Repository", machine.repository.clone()),
            ("Branch", machine.branch.clone()),
            ("Directory", Some(record.cwd.clone())),
            ("Rule", record.rule.clone()),
        ]
        .into_iter()
        .filter_map(|(label, value)| {
            Some((label, visible::line(&value.filter(|value| !value.is_empty())?).into_owned()))
        })
        .collect()
    }

    /// For a mail, which cannot follow the agent as the page does.
    pub fn wait_in_words(&self) -> String {
        let late = "a yes lets the call run when the agent repeats it";
        let open = duration(self.expires_at - self.created_at);
        if !self.agent_is_waiting() {
            return format!("The agent is not waiting now, but {late}. The approval is open for {open} from the hold.");
        }
        let wait = duration(self.waiting_until - self.created_at);
        format!("The agent waits for {wait}. After that, {late}. The approval is open for {open}.")
    }

    /// Who, what and where.
    pub fn subject(&self) -> String {
        format!(
            "Approve? {}: {} in {}",
            self.origin.email,
            visible::shortened(&self.excerpt(), SUBJECT_CHARS),
            self.place()
        )
    }
}

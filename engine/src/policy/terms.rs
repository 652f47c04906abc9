//! Who may approve a held call, and how.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::reader::{Section, named};

const ROLES: [&str; 5] = ["owner", "admin", "approver", "auditor", "developer"];
const MAX_QUORUM: u32 = 10;
const HOUR_MS: u64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    /// The member whose agent made the call.
    Developer,
    Role(String),
    Team(String),
    /// By address, in lower case.
    Member(String),
}

impl Approver {
    fn parse(text: &str) -> Result<Approver, String> {
        let prefixed = text.split_once(':').map(|(kind, name)| (kind.trim().to_ascii_lowercase(), name.trim()));
        match prefixed {
            Some((kind, role)) if kind == "role" => Ok(Approver::Role(named("role", role, &ROLES, |it| it)?.into())),
            Some((kind, team)) if kind == "team" && !team.is_empty() => Ok(Approver::Team(team.into())),
            None if text.eq_ignore_ascii_case("developer") => Ok(Approver::Developer),
            None if text.contains('@') => Ok(Approver::Member(text.to_lowercase())),
            _ => Err(format!("`{text}` is no approver; write `developer`, `role:NAME`, `team:NAME` or an address")),
        }
    }
}

impl fmt::Display for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Approver::Developer => f.write_str("developer"),
            Approver::Role(role) => write!(f, "role:{role}"),
            Approver::Team(team) => write!(f, "team:{team}"),
            Approver::Member(address) => f.write_str(address),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Empty means the organization's approvers, else its admins.
    pub approvers: Vec<Approver>,
    pub quorum: u32,
    pub sign_in: bool,
    /// How long the approval stays open.
    pub expiry_ms: u64,
    pub escalation: Option<Escalation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    pub after_ms: u64,
    pub to: Vec<Approver>,
}

impl Terms {
    pub fn developer_confirms(&self) -> bool {
        self.approvers.contains(&Approver::Developer)
    }

    pub(super) fn tightened(self, other: Terms) -> Terms {
        Terms {
            quorum: self.quorum.max(other.quorum),
            sign_in: self.sign_in || other.sign_in,
            expiry_ms: self.expiry_ms.min(other.expiry_ms),
            ..self
        }
    }
}

/// Terms as a rule or `[approvals]` gives them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Written {
    pub approvers: Vec<Approver>,
    quorum: Option<u32>,
    sign_in: Option<bool>,
    expiry_ms: Option<u64>,
    escalation: Option<Escalation>,
}

impl Written {
    pub fn read(section: &mut Section) -> Written {
        let after_ms = section.duration("escalate_after", "1s", "7d");
        let to = section.choices("escalate_to", Approver::parse);
        if section.has("escalate_after") != section.has("escalate_to") {
            section.fault_at("escalate_after", "`escalate_after` and `escalate_to` go together");
        }
        let written = Written {
            approvers: section.choices("approvers", Approver::parse),
            quorum: section.number("quorum", MAX_QUORUM),
            sign_in: section.flag("sign_in"),
            expiry_ms: section.duration("open_for", "1s", "7d"),
            escalation: after_ms.map(|after_ms| Escalation { after_ms, to }),
        };
        let is_person = |approver: &Approver| matches!(approver, Approver::Developer | Approver::Member(_));
        let people = written.approvers.len();
        let too_few = people > 0 && written.quorum.is_some_and(|quorum| quorum as usize > people);
        if too_few && written.approvers.iter().all(is_person) {
            section.fault_at("quorum", format!("this quorum can never be met by the {people} in `approvers`"));
        }
        written
    }

    /// These terms, with gaps filled from the organization's. Its quorum and escalation go with its approvers.
    pub fn over(&self, usual: &Written) -> Terms {
        let people = if self.approvers.is_empty() { usual } else { self };
        let quorum = self.quorum.or(people.quorum).unwrap_or(1);
        Terms {
            approvers: people.approvers.clone(),
            quorum,
            sign_in: quorum > 1 || self.sign_in.or(usual.sign_in).unwrap_or(false),
            expiry_ms: self.expiry_ms.or(usual.expiry_ms).unwrap_or(HOUR_MS),
            escalation: self.escalation.clone().or_else(|| people.escalation.clone()),
        }
    }
}

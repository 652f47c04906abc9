//! The engine's answer about one call.

use serde::{Deserialize, Serialize};

use crate::{Action, Part};

/// Ordered from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Rewrite,
    Hold,
    Deny,
}

impl Decision {
    pub const ALL: [Decision; 4] = [Decision::Allow, Decision::Rewrite, Decision::Hold, Decision::Deny];

    pub fn name(self) -> &'static str {
        match self {
            Decision::Allow => "allow",
            Decision::Rewrite => "rewrite",
            Decision::Hold => "hold",
            Decision::Deny => "deny",
        }
    }

    pub fn stops(self) -> bool {
        self >= Decision::Hold
    }
}

/// Who makes the call, for rules that are scoped to people or dates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    /// The member's address, in lower case.
    pub member: String,
    pub teams: Vec<String>,
    pub ci: bool,
}

/// A rule that matched a part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Match {
    pub rule: String,
    pub decision: Decision,
    /// An index into the verdict's parts.
    pub part: usize,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    InForce,
    /// An allow rule lifted it for this part.
    Overridden,
    /// Recorded, not enforced.
    Shadow,
    /// The rule has a rate limit that the member has not used up.
    UnderLimit,
}

#[must_use]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    /// An index into `matches`. `None` when nothing matched and the call is allowed.
    pub winner: Option<usize>,
    /// The winning rule's reason, and what the model might do instead.
    pub reason: String,
    pub instead: Option<String>,
    pub matches: Vec<Match>,
    /// The parts of the call as it would run, so of `rewritten` if that is set.
    pub parts: Vec<Part>,
    /// What runs in the call's place. A held call may have one too.
    pub rewritten: Option<Action>,
    /// The stricter decision that shadow rules would have given.
    pub shadow: Option<Decision>,
}

impl Verdict {
    pub fn winning(&self) -> Option<&Match> {
        self.matches.get(self.winner?)
    }

    pub fn rule(&self) -> Option<&str> {
        self.winning().map(|winner| winner.rule.as_str())
    }
}

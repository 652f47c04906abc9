//! Whether a device is really protected, from what it reported and when it was last heard.

use byleave_engine::wire::DeviceState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clock::{DAY, HOUR, MINUTE};
use crate::store::devices::DeviceRow;

/// Longer than a weekend.
const QUIET_AFTER: i64 = 3 * DAY;
/// How stale the stored time of a device's last call may be.
pub const CALL_TIME_PRECISION: i64 = 5 * MINUTE;

/// Ordered by how much attention it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Drifted,
    NeverFired,
    Quiet,
    StalePolicy,
    OldShim,
    Protected,
    Expired,
    Revoked,
}

/// The live policy's version, and when it was published.
#[derive(Clone, Copy)]
pub struct Published {
    pub version: i64,
    pub at: i64,
}

impl Health {
    fn of(device: &DeviceRow, report: Option<&DeviceState>, policy: Published, now: i64) -> Health {
        let heard_at = device.started_at.max(device.called_at);
        // Any answered call brings the new policy, so only a device that has made none since can lack it.
        let missed_policy = policy.at + HOUR < now && device.called_at < Some(policy.at - CALL_TIME_PRECISION);
        match report {
            _ if device.revoked_at.is_some() => Health::Revoked,
            _ if device.expires_at.is_some_and(|at| at <= now) => Health::Expired,
            Some(report) if report.agents.iter().any(|agent| !agent.problems.is_empty()) => Health::Drifted,
            _ if heard_at.is_none() => Health::NeverFired,
            _ if heard_at < Some(now - QUIET_AFTER) => Health::Quiet,
            Some(report) if missed_policy && report.policy_version < Some(policy.version) => Health::StalePolicy,
            Some(report) if numbers(&report.shim_version) < numbers(env!("CARGO_PKG_VERSION")) => Health::OldShim,
            _ => Health::Protected,
        }
    }

    pub fn needs_attention(self) -> bool {
        self < Health::Protected
    }

    pub fn has_ended(self) -> bool {
        self > Health::Protected
    }

    pub fn label(self) -> &'static str {
        self.words().0
    }

    pub fn tone(self) -> &'static str {
        self.words().1
    }

    pub fn advice(self) -> &'static str {
        self.words().2
    }

    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Health::Drifted => {
                ("Drifted", "bad", "An agent's hooks may not run. Run “byleave doctor --fix” on the device.")
            }
            Health::NeverFired => {
                ("Never seen firing", "warn", "Installed, but no agent has run the hook yet. Start one.")
            }
            Health::Quiet => ("Quiet", "warn", "Nothing for over three days: its agents are unused, or skip the hook."),
            Health::StalePolicy => {
                ("Stale policy", "warn", "In an outage it would use an older policy. Its next call renews that.")
            }
            Health::OldShim => ("Old shim", "info", "Older than this server. Run “byleave update” on the device."),
            Health::Protected => {
                ("Protected", "good", "Its hooks are in place, and have fired in the last three days.")
            }
            Health::Expired => ("Expired", "", "A CI device ends by itself, and its calls are then refused."),
            Health::Revoked => ("Revoked", "", "Its calls are refused. Install again to enrol it afresh."),
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|number| number.parse().ok()).collect()
}

#[derive(Serialize, ToSchema)]
pub struct DeviceStatus {
    pub id: String,
    pub name: String,
    pub platform: String,
    /// The id of the member whose device it is.
    pub member: String,
    pub email: String,
    pub health: Health,
    /// The reason, while this device alone is frozen.
    pub frozen: Option<String>,
    /// The agents whose hooks are installed.
    pub agents: Vec<&'static str>,
    /// Why hooks may not run, as the shim last reported.
    pub problems: Vec<String>,
    pub shim_version: Option<String>,
    pub policy_version: Option<i64>,
    pub created_at: i64,
    /// When an agent last ran the hook, to within five minutes.
    pub fired_at: Option<i64>,
    /// Set for a CI device.
    pub expires_at: Option<i64>,
}

impl DeviceStatus {
    pub fn new(device: DeviceRow, policy: Published, now: i64) -> DeviceStatus {
        let report: Option<DeviceState> = device.report.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let agents = || report.iter().flat_map(|report| &report.agents);
        let problems =
            agents().flat_map(|state| state.problems.iter().map(|text| format!("{}: {text}", state.agent.title())));
        DeviceStatus {
            health: Health::of(&device, report.as_ref(), policy, now),
            agents: agents().map(|state| state.agent.name()).collect(),
            problems: problems.collect(),
            shim_version: report.as_ref().map(|report| report.shim_version.clone()),
            policy_version: report.as_ref().and_then(|report| report.policy_version),
            fired_at: device.started_at.max(device.called_at),
            id: device.id,
            name: device.name,
            platform: device.platform,
            member: device.member,
            email: device.email,
            frozen: device.frozen,
            created_at: device.created_at,
            expires_at: device.expires_at,
        }
    }
}

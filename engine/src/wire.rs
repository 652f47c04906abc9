//! What the shim and the server say to each other, as JSON over HTTP.
//!
//! Installed shims outlive server upgrades: add only fields that have a default, and never rename one.

use serde::{Deserialize, Serialize};

use crate::{Action, Agent, Call, Caller, FactSheet, Record};

/// On every response. An answer without it came from something else, such as a proxy, and is an outage.
pub const SERVER_HEADER: &str = "byleave-version";
/// The largest hook event, and so the largest call.
pub const MAX_CALL_BYTES: usize = 32 * 1024 * 1024;
/// The longest that one request to [`paths::WAIT`] stays open, which is under common proxy timeouts.
pub const MAX_POLL_MS: u64 = 25_000;
/// The run of the call with which `install` proves the way to the server. It shows nothing about hooks firing.
pub const TEST_RUN: &str = "byleave-install";

pub mod paths {
    /// POST [`Question`](super::Question), giving [`Answer`](super::Answer).
    pub const DECIDE: &str = "/api/v1/device/decide";
    /// POST [`Wait`](super::Wait), giving [`Waited`](super::Waited).
    pub const WAIT: &str = "/api/v1/device/wait";
    /// POST [`Upload`](super::Upload), giving `{}` once every report is durable.
    pub const REPORTS: &str = "/api/v1/device/reports";
    /// GET, giving a [`Signed`](super::Signed) [`Bundle`](super::Bundle).
    pub const POLICY: &str = "/api/v1/device/policy";
    /// POST [`DeviceState`](super::DeviceState), giving [`CheckedIn`](super::CheckedIn).
    pub const CHECK_IN: &str = "/api/v1/device/check-in";
    /// POST [`Introduction`](super::Introduction) with an enrolment token, giving [`Enrolment`](super::Enrolment).
    /// DELETE with the device's token revokes the device.
    pub const DEVICE: &str = "/api/v1/device";
    /// POST [`Introduction`](super::Introduction) with no token, giving [`Pairing`](super::Pairing) (RFC 8628).
    pub const PAIRINGS: &str = "/api/v1/pairings";
    /// POST [`PairingPoll`](super::PairingPoll), giving [`Enrolment`](super::Enrolment), or 400 with RFC 8628's
    /// `authorization_pending`, `slow_down`, `access_denied` or `expired_token` as the problem's `error`.
    pub const PAIRING_TOKEN: &str = "/api/v1/pairings/token";
    /// GET with no token, giving a list of [`Signed`](super::Signed) [`Succession`](super::Succession)s, oldest first.
    pub const KEYS: &str = "/api/v1/keys";
    /// `/downloads/PLATFORM/byleave` is a shim, `….sha256` its digest in hex, and `….json` a
    /// [`Signed`](super::Signed) [`Release`](super::Release). A platform is `OS-ARCH`, such as `linux-x86_64`.
    pub const DOWNLOADS: &str = "/downloads";
}

/// The body of every API error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    /// A stable code, such as `unauthorized` or `rate_limited`.
    pub error: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// Made once per hook run: 12 hex digits of the time in milliseconds (which keeps the index compact), then 20
    /// random ones. Recording and spending are idempotent on it. After a wait, the shim asks again with the same id.
    pub id: String,
    pub call: Call,
    pub facts: FactSheet,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    /// Names the device's current [`Bundle`]. When it differs from the cached one's, the shim fetches the new one.
    pub stamp: String,
    /// Text for a notification on the developer's desktop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// Each `message` is complete and masked, and is passed to the model as it is.
#[must_use]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allow,
    /// A person approved a permission request under an explicit rule, so the agent need not ask its user.
    Grant,
    Rewrite {
        action: Action,
        message: String,
    },
    Deny {
        message: String,
    },
    /// `message` is what the model is told if no one has decided after `wait_ms`.
    Hold {
        approval: String,
        status_url: String,
        wait_ms: u64,
        message: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    pub approval: String,
    pub wait_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waited {
    /// The approval is no longer open. Only asking again tells how it ended, and spends a yes.
    pub settled: bool,
}

/// JSON text, and an Ed25519 signature in base64 over [`Signable::PURPOSE`], a newline and that text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signed {
    pub payload: String,
    pub signature: String,
}

pub trait Signable: Serialize + serde::de::DeserializeOwned {
    /// Keeps a signature made for one purpose from serving another.
    const PURPOSE: &str;

    fn signed_bytes(payload: &str) -> Vec<u8> {
        format!("{}\n{payload}", Self::PURPOSE).into_bytes()
    }
}

/// All that one device needs to decide alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub org: String,
    pub device: String,
    /// Changes whenever the policy, the caller or the freeze does.
    pub stamp: String,
    /// The server's time of signing, in milliseconds.
    pub issued_at: i64,
    pub version: i64,
    pub policy: String,
    pub caller: Caller,
    /// Why every call of this device is refused, while it, its member or its organization is frozen.
    pub frozen: Option<String>,
    #[serde(default)]
    pub frozen_runs: Vec<String>,
}

impl Signable for Bundle {
    const PURPOSE: &str = "byleave policy bundle";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub platform: String,
    pub version: String,
    pub sha256: String,
}

impl Signable for Release {
    const PURPOSE: &str = "byleave release";
}

/// A retired signing key's word for the key that follows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Succession {
    pub next_key: String,
}

impl Signable for Succession {
    const PURPOSE: &str = "byleave key succession";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    pub reports: Vec<Report>,
}

/// Something that happened on the device alone. Already masked, and recorded once however often it is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// Made like [`Question::id`]. A call decided in an outage keeps its question's id.
    pub id: String,
    /// The device's clock, in milliseconds.
    pub at: i64,
    pub what: Reported,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reported {
    /// A call decided without the server, by the cached policy of this version if there was one.
    Call {
        record: Box<Record>,
        policy_version: Option<i64>,
    },
    Notice {
        kind: NoticeKind,
        agent: Agent,
        run: String,
        detail: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    OutputRedacted,
    PromptRefused,
    /// An alert: the agent reported a result for a call that was refused.
    DeniedCallRan,
    /// An alert: the agent reported a result for a call that no hook decided.
    UndecidedCallRan,
    /// An alert: the spool reached its cap.
    SpoolFull,
}

/// What a shim says of itself when an agent starts, and after `install` and `doctor`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceState {
    pub shim_version: String,
    pub platform: String,
    /// The agent whose start fired the hook. `None` proves nothing about hooks firing.
    pub started: Option<Agent>,
    pub agents: Vec<AgentState>,
    pub policy_version: Option<i64>,
    pub spooled_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentState {
    pub agent: Agent,
    /// Why this agent's hooks may not run. Empty when all is in place.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckedIn {
    pub stamp: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Introduction {
    pub name: String,
    pub platform: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enrolment {
    pub device: String,
    pub token: String,
    pub org: String,
    pub org_name: String,
    pub member: String,
    /// The server's Ed25519 key in base64, pinned from now on.
    pub public_key: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: String,
    pub expires_in: u64,
    pub interval: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PairingPoll {
    pub device_code: String,
}

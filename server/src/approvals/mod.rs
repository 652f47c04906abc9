//! Held calls, and the people who answer them.

mod answer;
mod api;
mod asking;
mod hold;
mod link;
mod pages;
mod panel;
mod summary;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use byleave_engine::Record;
use byleave_engine::policy::Terms;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Actor, Member, Permission};
use crate::app::App;
use crate::bus::{Cache, Org};
use crate::clock::{MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::events::{Kind, NewEvent, Origin};
use crate::store::Tenant;
use panel::Panel;

pub use api::api;
pub use hold::{Held, Standing, binding, hold};
pub use pages::pages;
pub use waiting::wait;

/// How long a yes or a no answers repeats.
const ANSWER_LASTS: i64 = 15 * MINUTE;
const CHORES_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Desk {
    waiters: waiting::Waiters,
    members: Cache<Org, Arc<Vec<Member>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ApprovalState)]
pub enum State {
    Pending,
    /// A yes that a call can still use.
    Approved,
    Used,
    Denied,
    Revoked,
    /// Nobody answered in time, or no call came for the yes.
    Lapsed,
}

impl State {
    pub const ALL: [State; 6] =
        [State::Pending, State::Approved, State::Used, State::Denied, State::Revoked, State::Lapsed];

    pub fn name(self) -> &'static str {
        match self {
            State::Pending => "pending",
            State::Approved => "approved",
            State::Used => "used",
            State::Denied => "denied",
            State::Revoked => "revoked",
            State::Lapsed => "lapsed",
        }
    }
}

pub struct Approval {
    pub id: String,
    pub origin: Origin,
    pub record: Record,
    pub terms: Terms,
    pub state: State,
    pub created_at: i64,
    /// While pending, when it lapses. Once answered, how long the answer lasts.
    pub expires_at: i64,
    pub after_event: i64,
    pub asked_by: String,
    pub waiting_until: i64,
    pub decided_at: Option<i64>,
    pub decided_by: Option<String>,
    pub note: String,
    pub standing: bool,
    pub used_at: Option<i64>,
}

impl Approval {
    pub fn escalates_at(&self) -> Option<i64> {
        self.terms.escalation.as_ref().map(|escalation| self.created_at.saturating_add_unsigned(escalation.after_ms))
    }

    pub fn agent_is_waiting(&self) -> bool {
        self.state == State::Pending && self.waiting_until > now_ms()
    }

    pub fn decider(&self) -> &str {
        self.decided_by.as_deref().unwrap_or_default()
    }

    /// What became of it, as a sentence for whoever comes second.
    pub fn outcome(&self) -> String {
        let by = self.decider();
        match self.state {
            State::Pending => "Nobody has decided yet.".to_owned(),
            State::Approved | State::Used if by == self.origin.email => format!("{by} confirmed their own call."),
            State::Approved | State::Used => format!("{by} approved this call."),
            State::Denied => format!("{by} denied this call."),
            State::Revoked => format!("{by} revoked the approval of this call."),
            State::Lapsed if by.is_empty() => "Nobody decided in time.".to_owned(),
            State::Lapsed => format!("{by} approved this call, but it was not repeated in time."),
        }
    }

    /// An event in the timeline of the run that made the call.
    fn event(&self, kind: Kind, by: &str, action: &str, text: &str) -> NewEvent {
        let event = NewEvent::by(kind, by, action, text);
        event.on(self.origin.clone(), self.record.agent, &self.record.run).approval(&self.id)
    }
}

/// The page that agents and notifications are given. It approves nothing, and shows a visitor only the state.
pub fn status_url(app: &App, id: &str) -> String {
    app.url(&format!("/approvals/{id}/status"))
}

/// The member whose approvals alone this actor lists, unless the actor may see everyone's.
pub fn limited_to(actor: &Actor) -> Option<&str> {
    (!actor.can(Permission::Audit)).then_some(&actor.member.id)
}

/// Finds an approval in any of the actor's organizations. One that does not concern the actor is a 404.
async fn visible_to(app: &App, actor: &Actor, id: &str) -> Result<(Actor, Approval)> {
    let (actor, approval) = actor.follow(|tenant| async move { tenant.approval(id).await }).await?;
    let concerns = limited_to(&actor).is_none_or(|member| member == approval.origin.member)
        || Panel::of(&approval, &members(app, &actor.tenant).await?).includes(&actor.member);
    if concerns { Ok((actor, approval)) } else { Err(Error::not_found()) }
}

async fn members(app: &App, tenant: &Tenant) -> Result<Arc<Vec<Member>>> {
    let cache = &app.approvals.members;
    if let Some(members) = cache.get(app.bus(), tenant.org()) {
        return Ok(members);
    }
    let mark = app.bus().mark();
    let members = Arc::new(tenant.members().await?);
    cache.put(tenant.org().clone(), tenant.org(), mark, members.clone());
    Ok(members)
}

pub fn start(app: &App) {
    tokio::spawn(waiting::wake_waiters(app.clone()));
    let app = app.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(CHORES_EVERY).await;
            // A failure is logged, and what was due is still due next time.
            let _ = asking::escalate(&app).await;
            let _ = asking::send_digests(&app).await;
        }
    });
}

//! A person's answer to a held call, however it arrives: whether they may give it, and what it changes.

use serde::Deserialize;
use utoipa::ToSchema;

use super::panel::Panel;
use super::{ANSWER_LASTS, Approval, State, members};
use crate::access::{Actor, Member, Permission, Via};
use crate::app::App;
use crate::clock::{HOUR, MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::events::Kind;
use crate::store::{Tenant, Tx};

pub const MAX_NOTE_CHARS: usize = 500;
const MAX_STANDING_MINUTES: u32 = 24 * 60;
/// Anyone who has seen a status page can make attempts, and must not fill the log with them.
const REFUSALS_LOGGED_PER_HOUR: i64 = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Login,
    Token,
    Link,
}

pub struct Person {
    pub tenant: Tenant,
    pub member: Member,
    pub proof: Proof,
    /// Acts with an admin's powers, which a link never carries.
    pub manages: bool,
}

impl From<&Actor> for Person {
    fn from(actor: &Actor) -> Person {
        Person {
            tenant: actor.tenant.clone(),
            member: actor.member.clone(),
            proof: if actor.via == Via::Token { Proof::Token } else { Proof::Login },
            manages: actor.can(Permission::Manage),
        }
    }
}

impl Person {
    pub fn owns(&self, approval: &Approval) -> bool {
        self.member.id == approval.origin.member
    }

    /// Why this person's yes would not count, if it would not.
    pub fn barred(&self, approval: &Approval, panel: &Panel) -> Option<&'static str> {
        if self.owns(approval) && self.proof == Proof::Token {
            Some("A member's own call is never approved by API token. Use the console or the mailed link.")
        } else if self.owns(approval) && !panel.includes(&self.member) {
            Some("This is your own call, so another person has to approve it.")
        } else if !panel.includes(&self.member) {
            Some("The rule does not name you as an approver of this call.")
        } else if approval.terms.sign_in && self.proof != Proof::Login {
            Some("This rule takes a yes only from someone who is signed in to the console.")
        } else {
            None
        }
    }

    /// A no is always safe, so more people may give one.
    pub fn may_refuse(&self, approval: &Approval, panel: &Panel) -> bool {
        self.manages || self.owns(approval) || panel.includes(&self.member)
    }

    pub fn may_unfreeze(&self, frozen_by: &str) -> bool {
        self.manages || self.member.email == frozen_by
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Approve,
    Deny,
    Revoke,
    Unfreeze,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = AnswerDetails)]
pub struct Details {
    /// With a no: passed on to the agent.
    #[schema(max_length = 500)]
    pub note: String,
    /// With a yes: every repeat of this exact call may run for this long. 0 approves it once.
    #[schema(maximum = 1440)]
    pub minutes: u32,
    /// With a no: also refuses every further call of that agent run.
    pub freeze_run: bool,
}

/// Gives the approval as the answer leaves it. One that came too late is a 409 which says who was first.
pub async fn answer(
    app: &App,
    person: &Person,
    approval: &Approval,
    answer: Answer,
    details: Details,
) -> Result<Approval> {
    if details.note.chars().count() > MAX_NOTE_CHARS {
        return Err(Error::invalid(format!("A note may have {MAX_NOTE_CHARS} characters at most.")));
    }
    if details.minutes > MAX_STANDING_MINUTES {
        return Err(Error::invalid(format!("A yes may stand for {MAX_STANDING_MINUTES} minutes at most.")));
    }
    let members = members(app, &person.tenant).await?;
    let panel = Panel::of(approval, &members);
    let refusal = match answer {
        Answer::Unfreeze => return unfreeze(person, approval).await,
        Answer::Approve => person.barred(approval, &panel),
        _ => {
            (!person.may_refuse(approval, &panel)).then_some("The rule does not name you as an approver of this call.")
        }
    };
    if let Some(refusal) = refusal {
        log_refusal(&person.tenant, approval, &person.member.email, refusal).await?;
        return Err(Error::forbidden(refusal));
    }
    let freeze = details.freeze_run && answer != Answer::Approve;
    if freeze && approval.record.run.is_empty() {
        return Err(Error::invalid("This call names no agent run, so there is none to freeze."));
    }
    let note =
        crate::policy::current(app, &person.tenant).await?.policy.masker().mask(details.note.trim()).into_owned();

    let mut tx = if freeze { person.tenant.change().await? } else { person.tenant.begin().await? };
    tx.lock_log().await?;
    let mut approval = tx.approval(&approval.id).await?;
    let from = if answer == Answer::Revoke { State::Approved } else { State::Pending };
    if approval.state != from {
        return Err(too_late(&approval));
    }
    let (action, text) = match answer {
        Answer::Approve => say_yes(&mut tx, person, &mut approval, details.minutes.into()).await?,
        _ => say_no(person, &mut approval, note),
    };
    if approval.state != from && !tx.settle_approval(&approval, from).await? {
        return Err(too_late(&tx.approval(&approval.id).await?));
    }
    let by = &person.member.email;
    let mut events = vec![approval.event(Kind::Approval, by, action, &format!("{text} {}", person.proof.words()))];
    if freeze {
        tx.freeze_run(&approval.origin.device, &approval.record.run, by).await?;
        events.push(approval.event(Kind::Change, by, "run.frozen", &format!("Froze {}.", approval.run_in_words())));
    }
    tx.append(events).await?;
    tx.commit().await?;
    Ok(approval)
}

/// Each of these two gives its event's action and text.
async fn say_yes(
    tx: &mut Tx,
    person: &Person,
    approval: &mut Approval,
    minutes: i64,
) -> Result<(&'static str, String)> {
    let votes = tx.vote(&approval.id, &person.member.id, minutes).await?;
    let quorum = approval.terms.quorum as usize;
    if votes.len() < quorum {
        return Ok(("approval.voted", format!("Gave yes {} of the {quorum} that the rule needs.", votes.len())));
    }
    // No approver agreed to more than the shortest.
    let minutes = votes.iter().map(|vote| vote.minutes).min().unwrap_or(0);
    let by = votes.iter().map(|vote| vote.email.as_str()).collect::<Vec<_>>().join(" and ");
    approval.standing = minutes > 0;
    approval.settle(State::Approved, by, if approval.standing { minutes * MINUTE } else { ANSWER_LASTS });
    let extent =
        if approval.standing { format!("for {}", crate::page::duration(minutes * MINUTE)) } else { "once".into() };
    Ok(if person.owns(approval) {
        ("approval.self_confirmed", format!("Confirmed their own call {extent}."))
    } else {
        ("approval.approved", format!("Approved {}'s call {extent}.", approval.origin.email))
    })
}

fn say_no(person: &Person, approval: &mut Approval, note: String) -> (&'static str, String) {
    let (state, action, verb) = match approval.state {
        State::Approved => (State::Revoked, "approval.revoked", "Revoked the approval of"),
        _ => (State::Denied, "approval.denied", "Denied"),
    };
    approval.settle(state, person.member.email.clone(), ANSWER_LASTS);
    let quoted = if note.is_empty() { String::new() } else { format!(", with the note “{note}”") };
    approval.note = note;
    (action, format!("{verb} {}'s call{quoted}.", approval.origin.email))
}

async fn unfreeze(person: &Person, approval: &Approval) -> Result<Approval> {
    let frozen_by = approval.run_frozen_by(&person.tenant).await?;
    if !person.may_unfreeze(&frozen_by.ok_or_else(|| Error::conflict("That run is not frozen."))?) {
        return Err(Error::forbidden("Only an admin, or whoever froze the run, may unfreeze it."));
    }
    let mut tx = person.tenant.change().await?;
    tx.unfreeze_run(&approval.origin.device, &approval.record.run).await?;
    let text = format!("Unfroze {}.", approval.run_in_words());
    tx.append(vec![approval.event(Kind::Change, &person.member.email, "run.unfrozen", &text)]).await?;
    let approval = tx.approval(&approval.id).await?;
    tx.commit().await?;
    Ok(approval)
}

fn too_late(approval: &Approval) -> Error {
    let used = if approval.state == State::Used { " The call has already used that yes." } else { "" };
    Error::conflict(format!("{}{used}", approval.outcome()))
}

impl Approval {
    fn settle(&mut self, state: State, by: String, lasts: i64) {
        let now = now_ms();
        (self.state, self.decided_by, self.decided_at, self.expires_at) = (state, Some(by), Some(now), now + lasts);
    }

    fn run_in_words(&self) -> String {
        format!("a run of {} on {}", self.record.agent.title(), self.origin.device_name)
    }

    pub async fn run_frozen_by(&self, tenant: &Tenant) -> Result<Option<String>> {
        let mut frozen = tenant.frozen_runs().await?.into_iter();
        Ok(frozen.find(|run| run.device == self.origin.device && run.run == self.record.run).map(|run| run.frozen_by))
    }
}

impl Proof {
    fn words(self) -> &'static str {
        match self {
            Proof::Login => "(Signed in to the console.)",
            Proof::Token => "(By API token.)",
            Proof::Link => "(By the mailed link.)",
        }
    }
}

async fn log_refusal(tenant: &Tenant, approval: &Approval, by: &str, why: &str) -> Result<()> {
    tracing::warn!(org = &**tenant.org(), approval = approval.id, why, "refused an attempt to answer an approval");
    let counter = format!("refusals {}", approval.id);
    if tenant.counted(&counter).await? >= REFUSALS_LOGGED_PER_HOUR
        || tenant.count(&counter, 1, HOUR).await? > REFUSALS_LOGGED_PER_HOUR
    {
        return Ok(());
    }
    let mut tx = tenant.begin().await?;
    let text = format!("An attempt to answer an approval was refused. {why}");
    tx.append(vec![approval.event(Kind::Alert, by, "approval.attempt_refused", &text)]).await?;
    tx.commit().await
}

/// Logs that someone who is no member tried to answer the approval `id`, if there is one.
pub async fn log_stranger(app: &App, id: &str, by: &str, why: &str) {
    let logged = async {
        let tenant = app.store.approval_tenant(id).await?;
        log_refusal(&tenant, &tenant.approval(id).await?.ok_or_else(Error::not_found)?, by, why).await
    };
    // The answer must not tell whether the approval exists.
    let _: Result<()> = logged.await;
}

//! What becomes of a call that the policy holds: it spends a yes, meets a no, joins an approval or opens one.

use byleave_engine::policy::Terms;
use byleave_engine::{Action, Call, Decision, FactSheet, Record, Stage};

use super::{ANSWER_LASTS, Approval, State, asking, members};
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::events::{NewEvent, Origin};
use crate::keys::Keys;
use crate::store::approvals::Use;
use crate::store::{Tenant, Tx};

pub struct Held<'a> {
    pub origin: Origin,
    /// The question's id. Asking again with it spends no second yes.
    pub request: &'a str,
    pub call: &'a Call,
    pub record: &'a Record,
    pub binding: &'a str,
    pub terms: Terms,
    pub wait_ms: u64,
    pub policy_version: i64,
}

pub enum Standing {
    Opened,
    Joined,
    Approved,
    Declined,
    /// It lapsed while this very question waited.
    Lapsed,
}

/// All that a yes is a yes to. Keyed, so that the database gives no means of guessing a masked secret.
///
/// The stage is left out, so a call and its permission request match, unless a yes to the latter `grants` more.
pub fn binding(
    keys: &Keys,
    device: &str,
    call: &Call,
    facts: &FactSheet,
    rewritten: Option<&Action>,
    terms: &Terms,
    grants: bool,
) -> String {
    let bound = (device, call.agent, &call.tool, &call.action, &call.cwd, facts, rewritten, terms, grants);
    keys.mac("approval binding", &serde_json::to_vec(&bound).expect("a call serializes"))
}

/// The call's event commits together with whatever it does to an approval.
pub async fn hold(app: &App, tenant: &Tenant, held: Held<'_>) -> Result<(Standing, Approval)> {
    let members = members(app, tenant).await?;
    let mut tx = tenant.begin().await?;
    let head = tx.lock_log().await?;
    let now = now_ms();
    let waiting_until = now.saturating_add_unsigned(held.wait_ms);

    let (standing, approval) = match use_yes(&mut tx, &held, now - ANSWER_LASTS).await? {
        Some(approval) => (Standing::Approved, approval),
        None => match tx.latest_approval(held.binding, now - ANSWER_LASTS).await? {
            Some(open) if open.state == State::Pending => {
                tx.join_approval(&open.id, held.request, waiting_until).await?;
                (Standing::Joined, open)
            }
            Some(no) if matches!(no.state, State::Denied | State::Revoked) && no.expires_at > now => {
                (Standing::Declined, no)
            }
            Some(late) if late.state == State::Lapsed && late.asked_by == held.request => (Standing::Lapsed, late),
            _ => {
                let approval = Approval {
                    id: crate::id::new("apr"),
                    origin: held.origin.clone(),
                    record: held.record.clone(),
                    state: State::Pending,
                    created_at: now,
                    expires_at: now.saturating_add_unsigned(held.terms.expiry_ms),
                    terms: held.terms,
                    after_event: head.seq,
                    asked_by: held.request.to_owned(),
                    waiting_until,
                    decided_at: None,
                    decided_by: None,
                    note: String::new(),
                    standing: false,
                    used_at: None,
                };
                tx.open_approval(&approval, held.binding).await?;
                asking::ask(app, &mut tx, &approval, &members).await?;
                (Standing::Opened, approval)
            }
        },
    };

    let event = NewEvent::call(held.origin, held.record.clone());
    let event = event.request(held.request).approval(&approval.id).policy_version(Some(held.policy_version));
    let event = match standing {
        Standing::Opened | Standing::Joined => event,
        Standing::Approved if held.record.rewritten.is_some() => event.overruled(Decision::Rewrite, approval.outcome()),
        Standing::Approved => event.overruled(Decision::Allow, approval.outcome()),
        Standing::Declined | Standing::Lapsed => event.overruled(Decision::Deny, approval.outcome()),
    };
    tx.append(vec![event]).await?;
    tx.commit().await?;
    Ok((standing, approval))
}

/// One action needs one yes, so a later appearance of a call that has spent one comes before spending another.
async fn use_yes(tx: &mut Tx, held: &Held<'_>, since: i64) -> Result<Option<Approval>> {
    let call = held.call;
    let question =
        Use { binding: held.binding, request: held.request, device: &held.origin.device, run: &held.record.run };
    let covered = match (call.stage, &call.parent, &call.action) {
        (Stage::Permission, ..) => tx.cover_permission(&question, since).await?,
        (Stage::Tool, Some(parent), Action::Patch { .. }) => {
            // The child may meet a rule that its parent did not, whose approvers have not been asked.
            let any_yes_will_do = held.terms.developer_confirms() && !held.terms.sign_in;
            tx.cover_child(&question, parent, (!any_yes_will_do).then_some(&held.terms), since).await?
        }
        _ => None,
    };
    if covered.is_some() {
        return Ok(covered);
    }
    let id = (call.stage == Stage::Tool).then(|| call.id.as_deref().unwrap_or_default());
    tx.spend_yes(&question, id, since).await
}

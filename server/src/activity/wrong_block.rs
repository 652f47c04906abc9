//! Telling the admins that a call should not have been stopped.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{find, gist};
use crate::access::{Actor, Permission};
use crate::app::App;
use crate::clock::{HOUR, now_ms};
use crate::error::{Error, Result};
use crate::events::{Event, Kind, NewEvent};
use crate::mail::{self, Mail};
use crate::store::wrong_blocks::WrongBlock;

const MAX_NOTE_CHARS: usize = 500;
/// A member's further reports are listed for the admins, and not mailed.
const MAILED_AN_HOUR: i64 = 5;

#[derive(Deserialize, ToSchema)]
pub struct Complaint {
    /// Why the call was harmless.
    #[serde(default)]
    note: String,
}

pub fn can_report(actor: &Actor, event: &Event) -> bool {
    event.member.as_ref() == Some(&actor.member.id)
        && event.rule.is_some()
        && event.decision.is_some_and(|decision| decision.stops())
}

pub async fn report(app: &App, actor: &Actor, seq: i64, complaint: Complaint) -> Result<WrongBlock> {
    let event = find(actor, seq).await?;
    if !can_report(actor, &event) {
        return Err(Error::invalid("Only a call of your own that a rule stopped can be reported."));
    }
    if complaint.note.chars().count() > MAX_NOTE_CHARS {
        return Err(Error::invalid(format!("A note may have {MAX_NOTE_CHARS} characters at most.")));
    }
    let (by, rule) = (&actor.member.email, event.rule.clone().unwrap_or_default());
    let note =
        crate::policy::current(app, &actor.tenant).await?.policy.masker().mask(complaint.note.trim()).into_owned();
    let subject = format!("{by} reports a wrong block by {rule}");
    let words = format!("{by} says that {rule} should not have stopped: {}\n\n{note}", gist(&event));
    let report = WrongBlock { seq, reported_by: by.clone(), rule, note, created_at: now_ms(), dismissed_by: None };
    let members = actor.tenant.members().await?;

    let mut tx = actor.tenant.begin().await?;
    if !tx.add_wrong_block(&report).await? {
        return Err(Error::conflict("This call is already reported."));
    }
    if app.settings.smtp_url.is_some() && tx.wrong_blocks_since(by, now_ms() - HOUR).await? <= MAILED_AN_HOUR {
        let url = app.url(&format!("/activity/{seq}?org={}", actor.tenant.org()));
        for admin in members.iter().filter(|member| member.role.can(Permission::EditPolicy) && member.email != *by) {
            mail::enqueue(
                &mut tx,
                &app.keys,
                Mail::with_button(&admin.email, &subject, words.trim(), "See the call", &url),
            )
            .await?;
        }
    }
    let text = format!("Reported event {seq} as a wrong block by {}", report.rule);
    tx.append(vec![NewEvent::by(Kind::Notice, by, "block.reported", &text)]).await?;
    tx.commit().await?;
    Ok(report)
}

pub async fn dismiss(actor: &Actor, seq: i64) -> Result<()> {
    let mut tx = actor.tenant.begin().await?;
    if !tx.dismiss_wrong_block(seq, &actor.member.email).await? {
        return Err(Error::not_found());
    }
    actor.commit(tx, "block.reviewed", &format!("Closed the report on event {seq}")).await
}

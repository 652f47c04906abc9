//! Erasing an event's text, and every copy that the server has made of it.

use byleave_engine::{FactSheet, Record};

use crate::access::Actor;
use crate::app::App;
use crate::approvals::Approval;
use crate::error::{Error, Result};
use crate::events::chain::Entry;
use crate::events::{Kind, NewEvent};
use crate::mail::Mail;
use crate::store::Tx;

pub const ACTION: &str = "event.erased";
const WORDS: &str = "Erased the text of event ";

/// The event whose erasure this entry logs.
pub fn logged_by(entry: &Entry) -> Option<i64> {
    let is_erasure = entry.kind == Kind::Change.name() && entry.action.as_deref() == Some(ACTION);
    entry.text.strip_prefix(WORDS).filter(|_| is_erasure)?.strip_suffix('.')?.parse().ok()
}

/// Gives the events that were erased: a held call is also in the events of its repeats and of its end.
pub async fn erase(app: &App, actor: &Actor, seq: i64) -> Result<Vec<i64>> {
    let tenant = &actor.tenant;
    let entry = tenant.entries(seq.saturating_sub(1), seq, 1).await?.pop().ok_or_else(Error::not_found)?;
    if logged_by(&entry).is_some() {
        return Err(Error::conflict("The record of an erasure cannot be erased."));
    }
    let approval = match &entry.approval {
        Some(id) => tenant.approval(id).await?,
        None => None,
    };
    let held = approval.as_ref().filter(|_| entry.kind == Kind::Call.name());
    let entries = match held {
        Some(approval) => tenant.calls_of_approval(&approval.id, approval.after_event).await?,
        None => vec![entry.clone()],
    };

    let mut tx = tenant.begin().await?;
    tx.lock_log().await?;
    let mut erased = Vec::new();
    for entry in &entries {
        erased.extend(tx.erase_entry(entry).await?.then_some(entry.seq));
    }
    if erased.is_empty() {
        return Ok(erased);
    }
    if let Some(approval) = held {
        tx.erase_approval_call(&approval.id, &serde_json::to_string(&blank(&approval.record))?).await?;
        erase_mail(app, &mut tx, approval).await?;
    } else if let Some(approval) = approval.filter(|approval| entry.text.contains(&approval.note)) {
        tx.erase_approval_note(&approval.id).await?;
    }
    tx.forget_replays().await?;
    let logged = |seq| NewEvent::by(Kind::Change, &actor.member.email, ACTION, &format!("{WORDS}{seq}."));
    tx.append(erased.iter().map(logged).collect()).await?;
    tx.commit().await?;
    app.store.forget_old_pages().await?;
    Ok(erased)
}

/// Of a sent mail only the subject is left. One that is still unsent is withdrawn, and so is a digest with the call.
async fn erase_mail(app: &App, tx: &mut Tx, approval: &Approval) -> Result<()> {
    let (own_subject, excerpt) = (byleave_engine::visible::line(&approval.subject()).into_owned(), approval.excerpt());
    for (id, subject, payload) in tx.parcels_since(approval.created_at).await? {
        let unsent = app.keys.decrypt(tx.org(), &payload).and_then(|json| serde_json::from_slice::<Mail>(&json).ok());
        if subject == own_subject || unsent.is_some_and(|mail| mail.text.contains(&excerpt)) {
            tx.erase_parcel(&id).await?;
        }
    }
    Ok(())
}

/// Every field is named, so that a new one needs a decision here.
fn blank(record: &Record) -> Record {
    Record {
        agent: record.agent,
        stage: record.stage,
        run: record.run.clone(),
        subagent: None,
        cwd: String::new(),
        tool: String::new(),
        form: record.form,
        text: "(erased)".into(),
        abridged: true,
        cut: true,
        description: None,
        rewritten: None,
        files: Vec::new(),
        facts: FactSheet::default(),
        read_scripts: false,
        decision: record.decision,
        rule: record.rule.clone(),
        reason: String::new(),
        shadow: record.shadow,
        matches: Vec::new(),
        parts: Vec::new(),
    }
}

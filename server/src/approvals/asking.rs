//! Telling approvers: one mail at once, a digest for a burst, and more people when a rule escalates.

use askama::Template;
use byleave_engine::visible;

use super::panel::Panel;
use super::{Approval, State, link, members};
use crate::access::Member;
use crate::app::App;
use crate::clock::{MINUTE, now_ms};
use crate::error::Result;
use crate::events::Kind;
use crate::mail::{self, Mail};
use crate::store::Tx;
use crate::store::approval_members::Mailed;

/// Only mail that is still unanswered counts, so an approver who keeps up hears of each call at once.
const SINGLE_MAILS_PER_MINUTE: i64 = 3;
const SINGLE_MAILS_PER_HOUR: i64 = 20;
/// Long enough to gather a burst, and short enough that its calls may still be waiting.
const DIGEST_DELAY: i64 = 10_000;
const DIGEST_SPACING: i64 = 5 * MINUTE;
const DIGEST_ITEMS: i64 = 30;
/// The page has the rest.
const MAILED_TEXT_CHARS: usize = 4000;

#[derive(Template)]
#[template(path = "mail/approval.html")]
struct RequestHtml<'a> {
    approval: &'a Approval,
    url: &'a str,
}

#[derive(Template)]
#[template(path = "mail/approval.txt")]
struct RequestText<'a> {
    approval: &'a Approval,
    url: &'a str,
}

struct Digest {
    /// Each with its link.
    items: Vec<(Approval, String)>,
    count: usize,
    console_url: String,
}

#[derive(Template)]
#[template(path = "mail/digest.html")]
struct DigestHtml<'a> {
    digest: &'a Digest,
}

#[derive(Template)]
#[template(path = "mail/digest.txt")]
struct DigestText<'a> {
    digest: &'a Digest,
}

/// An agent's text, as a mail quotes it.
fn quoted(text: &str) -> String {
    visible::text(&visible::shortened(text, MAILED_TEXT_CHARS)).into_owned()
}

/// In plain text, a bar before each line keeps a call from passing itself off as our own words.
fn barred(text: &str) -> String {
    format!("  | {}", quoted(text).replace('\n', "\n  | "))
}

/// Asks those of the approval's panel who have not been asked yet, and gives their addresses.
pub async fn ask<'a>(app: &App, tx: &mut Tx, approval: &Approval, members: &'a [Member]) -> Result<Vec<&'a str>> {
    let mut asked = Vec::new();
    for member in Panel::of(approval, members).asked {
        let digest_at = if app.smtp.is_some() { digest_time(&tx.mailed(&member.id).await?, now_ms()) } else { None };
        if !tx.ask(&approval.id, &member.id, digest_at).await? {
            continue;
        }
        asked.push(member.email.as_str());
        if app.smtp.is_some() && digest_at.is_none() {
            mail::enqueue(tx, &app.keys, request(app, approval, member)?).await?;
        }
    }
    Ok(asked)
}

fn request(app: &App, approval: &Approval, to: &Member) -> Result<Mail> {
    let url = &link::url(app, approval, &to.id)?;
    let (text, html) = (RequestText { approval, url }.render()?, RequestHtml { approval, url }.render()?);
    Ok(Mail { to: to.email.clone(), subject: approval.subject(), text, html })
}

/// `None` while the member can still be sent single mails.
fn digest_time(mailed: &Mailed, now: i64) -> Option<i64> {
    let capped = mailed.last_minute >= SINGLE_MAILS_PER_MINUTE || mailed.last_hour >= SINGLE_MAILS_PER_HOUR;
    capped.then(|| match mailed.digest_at {
        Some(coming) if coming > now => coming,
        sent => sent.map_or(0, |sent| sent + DIGEST_SPACING).max(now + DIGEST_DELAY),
    })
}

pub async fn send_digests(app: &App) -> Result<()> {
    for (org, member) in app.store.digests_due().await? {
        let tenant = app.store.tenant(&org);
        let members = members(app, &tenant).await?;
        let mut tx = tenant.begin().await?;
        tx.lock_log().await?;
        let (count, approvals) = tx.take_digest(&member, DIGEST_ITEMS).await?;
        if let Some(to) = members.iter().find(|to| to.id == member && !approvals.is_empty()) {
            mail::enqueue(&mut tx, &app.keys, digest(app, approvals, count as usize, to)?).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}

fn digest(app: &App, approvals: Vec<Approval>, count: usize, to: &Member) -> Result<Mail> {
    if let [only] = approvals.as_slice() {
        return request(app, only, to);
    }
    let first = &approvals[0];
    let others =
        if approvals.iter().all(|other| other.origin.member == first.origin.member) { "" } else { " and others" };
    let subject = format!("Approve? {count} more calls from {}{others}, in {}", first.origin.email, first.place());
    let linked = approvals.into_iter().map(|approval| link::url(app, &approval, &to.id).map(|url| (approval, url)));
    let digest = &Digest { items: linked.collect::<Result<_>>()?, count, console_url: app.url("/approvals") };
    Ok(Mail {
        to: to.email.clone(),
        subject,
        text: DigestText { digest }.render()?,
        html: DigestHtml { digest }.render()?,
    })
}

pub async fn escalate(app: &App) -> Result<()> {
    for (org, id) in app.store.approvals_to_escalate().await? {
        let tenant = app.store.tenant(&org);
        let members = members(app, &tenant).await?;
        let mut tx = tenant.begin().await?;
        tx.lock_log().await?;
        if let Some(approval) = tx.claim_escalation(&id).await?.filter(|approval| approval.state == State::Pending) {
            let asked = ask(app, &mut tx, &approval, &members).await?;
            let whom = if asked.is_empty() { "nobody new".to_owned() } else { asked.join(", ") };
            let text = format!("Nobody had decided, so the rule asked {whom}.");
            tx.append(vec![approval.event(Kind::Approval, "Byleave", "approval.escalated", &text)]).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_joins_the_coming_digest_and_digests_keep_their_distance() {
        let now = 100 * MINUTE;
        let time = |last_minute, last_hour, digest_at| digest_time(&Mailed { last_minute, last_hour, digest_at }, now);
        assert_eq!(time(2, 19, Some(now + 1)), None);
        assert_eq!(time(3, 3, None), Some(now + DIGEST_DELAY));
        assert_eq!(time(0, 20, Some(now - 60 * MINUTE)), Some(now + DIGEST_DELAY));
        assert_eq!(time(3, 3, Some(now + 1)), Some(now + 1));
        assert_eq!(time(3, 3, Some(now - MINUTE)), Some(now + 4 * MINUTE));
    }
}

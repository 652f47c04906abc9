//! From new events to queued messages.

use std::time::Duration;

use byleave_engine::policy::{Channel as Notified, Policy};
use byleave_engine::{Decision, Stage, Standing};

use super::message::{APPROVAL_REQUESTED, RULE_MATCHED};
use super::send::{Sender, Subject};
use super::{Topic, Webhook};
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::events::{Event, Kind};
use crate::mail::outbox::{Channel, LEASE};
use crate::store::Tenant;
use crate::store::webhooks::Behind;

const POLL: Duration = Duration::from_millis(250);
/// No more of one webhook's messages are under way at once, so a receiver that hangs delays nobody else's.
const WINDOW: usize = 8;
const EVENTS_PER_ROUND: i64 = 20_000;
const NOTABLE_PER_ROUND: usize = 500;

pub async fn run(app: App) {
    loop {
        tokio::time::sleep(POLL).await;
        // A failure is logged, and the webhook stays where it was.
        for behind in app.store.webhooks_behind(Sender::NAME, now_ms() + LEASE).await.unwrap_or_default() {
            let _ = catch_up(&app, behind).await;
        }
    }
}

async fn catch_up(app: &App, Behind { webhook: stored, head, under_way }: Behind) -> Result<()> {
    let room = WINDOW.saturating_sub(under_way as usize);
    if room == 0 {
        return Ok(());
    }
    let (tenant, webhook) = (app.store.tenant(&stored.org), Webhook::from(&stored));
    let current = crate::policy::current(app, &tenant).await?;
    let mut reached = head.min(stored.seq + EVENTS_PER_ROUND);
    let events = tenant.notable_events(stored.seq, reached, NOTABLE_PER_ROUND as i64).await?;
    let mut subjects = Vec::new();
    for (index, event) in events.iter().enumerate() {
        let kind = kind_of(&tenant, &current.policy, &webhook.topics, event).await?;
        subjects.extend(kind.map(|kind| Subject { webhook: webhook.id.clone(), kind, event: Some(event.seq) }));
        if subjects.len() == room || index + 1 == NOTABLE_PER_ROUND {
            reached = event.seq;
            break;
        }
    }

    let mut tx = tenant.begin().await?;
    if tx.move_webhook(&stored, reached).await? {
        for subject in subjects {
            subject.queue(app, &mut tx).await?;
        }
    }
    tx.commit().await
}

/// The type of the message that a webhook with these topics gets for the event, if it gets one.
async fn kind_of(tenant: &Tenant, policy: &Policy, topics: &[Topic], event: &Event) -> Result<Option<String>> {
    let action = event.action.as_deref().unwrap_or_default();
    let wanted = |topic, kind: &str| topics.contains(&topic).then(|| kind.to_owned());
    let by_rule = || wanted(Topic::Rules, RULE_MATCHED).filter(|_| asks_to_notify(policy, event));
    Ok(match (event.kind, &event.approval) {
        (Kind::Approval, _) => wanted(Topic::Approvals, action),
        (Kind::Alert, _) => wanted(Topic::Alerts, &format!("alert.{action}")),
        (Kind::Call, None) => by_rule(),
        // Of a held call's events, only the one that opened its approval.
        (Kind::Call, Some(id)) if event.decision == Some(Decision::Hold) => {
            let opened = tenant.approval(id).await?.is_some_and(|approval| approval.after_event + 1 == event.seq);
            wanted(Topic::Approvals, APPROVAL_REQUESTED).or_else(by_rule).filter(|_| opened)
        }
        _ => None,
    })
}

fn asks_to_notify(policy: &Policy, event: &Event) -> bool {
    let Some(record) = &event.record else { return false };
    let in_force = record.matches.iter().filter(|found| found.standing == Standing::InForce);
    let mut rules = in_force.filter_map(|found| policy.rule(&found.rule));
    // A permission request is a call's second appearance, but to a rule that was written for that stage.
    rules.any(|rule| {
        rule.notify.contains(&Notified::Webhook) && (record.stage != Stage::Permission || rule.stage.is_some())
    })
}

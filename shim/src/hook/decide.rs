//! Asks the server about a call, and waits in place while it is held.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use byleave_engine::adapters::Reply;
use byleave_engine::wire::{Answer, MAX_POLL_MS, Outcome, Question, Wait, Waited, paths};
use byleave_engine::{Call, FactSheet, Recorder, lower};
use byleave_installer::device::{Client, Failure, new_id};

use super::watchdog::Watchdog;
use super::{desktop, offline, parent};
use crate::disk::Disk;
use crate::link::{DEADLINE, Link};

/// Under the timeout of every hook entry, whatever a server says.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(200);

pub fn reply(link: &Link, call: Call, watchdog: &Watchdog) -> Result<Reply> {
    let client = link.client()?;
    let mut question = Question { id: new_id()?, facts: facts(link, &call), call };
    let answer: Answer = match link.ask(&client, paths::DECIDE, &question) {
        Ok(answer) => answer,
        Err(Failure::Outage(why)) => return offline::reply(link, &question, &why),
        Err(refusal) => bail!("the server refused: {refusal}"),
    };
    link.catch_up(&client, &answer.stamp);
    if let Some(notice) = &answer.notice {
        match &answer.outcome {
            Outcome::Hold { status_url, .. } => desktop::notify(&format!("{notice}\n{status_url}")),
            _ => desktop::notify(notice),
        }
    }
    let mut outcome = answer.outcome;
    if let Outcome::Hold { wait_ms, .. } = outcome {
        let end = Instant::now() + Duration::from_millis(wait_ms).min(LONGEST_WAIT);
        watchdog.allow_waiting_until(end);
        outcome = wait(link, &client, &mut question, outcome, end)?;
    }
    Ok(match outcome {
        Outcome::Allow => Reply::Silence,
        Outcome::Grant => Reply::Grant,
        Outcome::Rewrite { action, message } => Reply::Rewrite { action, message },
        Outcome::Deny { message } | Outcome::Hold { message, .. } => Reply::Refuse(message),
    })
}

/// Lowering the call here shows which facts the server's lowering will need.
fn facts(link: &Link, call: &Call) -> FactSheet {
    let disk = Disk::new(&link.home);
    let recorder = Recorder::new(&disk);
    lower::parts(call, &recorder);
    recorder.into_sheet()
}

/// Outlasts a server's restart. A call that was held never falls back on the outage mode.
fn wait(link: &Link, client: &Client, question: &mut Question, mut outcome: Outcome, end: Instant) -> Result<Outcome> {
    let agent = parent();
    while let Outcome::Hold { approval, .. } = &outcome
        && let Some(left) = end.checked_duration_since(Instant::now())
    {
        let poll = left.min(Duration::from_millis(MAX_POLL_MS));
        let wait = Wait { approval: approval.clone(), wait_ms: poll.as_millis() as u64 };
        let waited = link.post::<Waited>(&client.within(poll + DEADLINE), paths::WAIT, &wait);
        if parent() != agent {
            // No one is left to run the call, so the yes is kept for a repeat.
            break;
        }
        let asked = waited.and_then(|waited| {
            let again = || {
                question.facts = facts(link, &question.call);
                link.post::<Answer>(client, paths::DECIDE, question)
            };
            waited.settled.then(again).transpose()
        });
        match asked {
            Ok(Some(answer)) => {
                // A no may come with a freeze, which must outlast an outage.
                let _ = link.cache().follow(&answer.stamp, client);
                outcome = answer.outcome;
            }
            Ok(None) | Err(Failure::Outage(_) | Failure::Refused { status: 429, .. }) => {}
            Err(refusal) => bail!("the server refused: {refusal}"),
        }
        if matches!(outcome, Outcome::Hold { .. }) {
            std::thread::sleep(PAUSE.min(end.saturating_duration_since(Instant::now())));
        }
    }
    Ok(outcome)
}

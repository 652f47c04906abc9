//! Adds up how a draft would have treated recorded calls differently from the live policy.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use byleave_engine::policy::Policy;
use byleave_engine::{Call, Caller, Decision, Record, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Current, trial};
use crate::clock::{DAY, HOUR, now_ms};
use crate::error::Result;
use crate::events::Event;
use crate::page::excerpt;
use crate::store::Tenant;

const MAX_LISTED: usize = 50;
const EXAMPLES: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Findings {
    pub calls: i64,
    pub stricter: i64,
    pub looser: i64,
    /// Calls of which too little was kept to decide them again.
    pub cannot_tell: i64,
    pub approvals_a_day_live: f64,
    pub approvals_a_day_draft: f64,
    /// The fifty most frequent.
    pub changes: Vec<ChangedCalls>,
    /// The fifty with the most changed calls.
    pub members: Vec<AffectedMember>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChangedCalls {
    pub live: String,
    pub draft: String,
    /// The rule that wins in the draft, or else the one that no longer does.
    pub rule: String,
    pub calls: i64,
    pub examples: Vec<ChangedCall>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChangedCall {
    pub seq: i64,
    pub by: String,
    pub command: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AffectedMember {
    pub email: String,
    pub stricter: i64,
    pub looser: i64,
}

/// Members as they are now, which is how a published draft would meet them.
pub struct Callers {
    members: HashMap<String, Caller>,
    ci_devices: HashSet<String>,
}

impl Callers {
    pub async fn of(tenant: &Tenant) -> Result<Callers> {
        let members = tenant.members().await?;
        Ok(Callers {
            members: members.iter().map(|member| (member.email.clone(), trial::caller(member, false))).collect(),
            ci_devices: tenant.ci_devices().await?.into_iter().map(|(id,)| id).collect(),
        })
    }

    pub fn of_event(&self, event: &Event) -> Cow<'_, Caller> {
        let gone = || Cow::Owned(Caller { member: event.by.clone(), ..Caller::default() });
        let mut caller = self.members.get(&event.by).map_or_else(gone, Cow::Borrowed);
        if event.device.as_ref().is_some_and(|device| self.ci_devices.contains(device)) {
            caller.to_mut().ci = true;
        }
        caller
    }
}

/// What one policy has used up so far: rate limits, and approvals.
#[derive(Default)]
struct Ledger {
    /// By member and rule: when the window ends, and the calls in it.
    windows: HashMap<(String, String), (i64, u32)>,
    /// By member: the last held call and its time. A repeat joins that approval.
    last_held: HashMap<String, (String, i64)>,
    approvals: i64,
}

impl Ledger {
    fn decide(
        &mut self,
        policy: &Policy,
        event: &Event,
        record: &Record,
        call: &Call,
        caller: &Caller,
        now: i64,
    ) -> Verdict {
        let verdict = policy.decide(call, &record.facts, caller, now);
        let mut over = Vec::new();
        for (rule, limit) in policy.limits(&verdict) {
            let (ends_at, used) = self.windows.entry((event.by.clone(), rule.to_owned())).or_default();
            if event.at >= *ends_at {
                (*ends_at, *used) = (event.at.saturating_add_unsigned(limit.window_ms), 0);
            }
            *used += 1;
            if *used > limit.count {
                over.push(rule);
            }
        }
        if over.is_empty() { verdict } else { policy.decide_over(call, &record.facts, caller, now, &over) }
    }

    fn count(&mut self, event: &Event, decision: Decision) {
        let is_repeat = |(text, at): &(String, i64)| *text == event.text && event.at < at + HOUR;
        if decision == Decision::Hold && !self.last_held.get(&event.by).is_some_and(is_repeat) {
            self.approvals += 1;
            self.last_held.insert(event.by.clone(), (event.text.clone(), event.at));
        }
    }
}

pub struct Tally {
    live: Arc<Current>,
    draft: Policy,
    /// No rule of the live policy depends on the time, so its recorded decisions still stand.
    records_stand: bool,
    callers: Callers,
    now: i64,
    first_at: Option<i64>,
    live_ledger: Ledger,
    draft_ledger: Ledger,
    totals: Findings,
    changes: BTreeMap<(Decision, Decision, String), ChangedCalls>,
    members: BTreeMap<String, AffectedMember>,
}

impl Tally {
    pub fn new(live: Arc<Current>, draft: Policy, callers: Callers) -> Tally {
        Tally {
            records_stand: live.policy.rules().iter().all(|rule| rule.limit.is_none() && rule.expires_ms.is_none()),
            live,
            draft,
            callers,
            now: now_ms(),
            first_at: None,
            live_ledger: Ledger::default(),
            draft_ledger: Ledger::default(),
            totals: Findings::default(),
            changes: BTreeMap::new(),
            members: BTreeMap::new(),
        }
    }

    /// Takes calls in the order they were made.
    pub fn add(&mut self, event: &Event) {
        // A held call is recorded once more when a person's answer reaches it.
        if event.approval.is_some() && event.decision != Some(Decision::Hold) {
            return;
        }
        self.totals.calls += 1;
        self.first_at.get_or_insert(event.at);
        let Some((record, call)) = event.record.as_deref().and_then(|record| Some((record, record.replayable()?)))
        else {
            self.totals.cannot_tell += 1;
            return;
        };
        let caller = self.callers.of_event(event);
        let draft = self.draft_ledger.decide(&self.draft, event, record, &call, &caller, self.now);
        // Most calls are spared a second decision.
        let same =
            self.records_stand && event.policy_version == Some(self.live.version) && record.decision == draft.decision;
        let live = (!same).then(|| self.live_ledger.decide(&self.live.policy, event, record, &call, &caller, self.now));
        let live = live.as_ref().unwrap_or(&draft);
        self.live_ledger.count(event, live.decision);
        self.draft_ledger.count(event, draft.decision);
        if live.decision != draft.decision {
            self.add_change(event, live, &draft);
        }
    }

    fn add_change(&mut self, event: &Event, live: &Verdict, draft: &Verdict) {
        let (stricter, looser) = if draft.decision > live.decision { (1, 0) } else { (0, 1) };
        let unaffected = || AffectedMember { email: event.by.clone(), stricter: 0, looser: 0 };
        let member = self.members.entry(event.by.clone()).or_insert_with(unaffected);
        member.stricter += stricter;
        member.looser += looser;
        self.totals.stricter += stricter;
        self.totals.looser += looser;

        let rule = draft.rule().or(live.rule()).unwrap_or_default();
        let change = self.changes.entry((live.decision, draft.decision, rule.into())).or_insert_with(|| ChangedCalls {
            live: live.decision.name().into(),
            draft: draft.decision.name().into(),
            rule: rule.into(),
            calls: 0,
            examples: Vec::new(),
        });
        change.calls += 1;
        if change.examples.len() < EXAMPLES {
            let command = excerpt(&event.text);
            if change.examples.iter().all(|example| example.command != command) {
                change.examples.push(ChangedCall { seq: event.seq, by: event.by.clone(), command });
            }
        }
    }

    pub fn findings(&self) -> Findings {
        let days = (self.now - self.first_at.unwrap_or(self.now)).max(DAY) as f64 / DAY as f64;
        Findings {
            approvals_a_day_live: self.live_ledger.approvals as f64 / days,
            approvals_a_day_draft: self.draft_ledger.approvals as f64 / days,
            changes: most(self.changes.values(), |change| change.calls),
            members: most(self.members.values(), |member| member.stricter + member.looser),
            ..self.totals.clone()
        }
    }
}

fn most<'a, T: Clone + 'a>(items: impl Iterator<Item = &'a T>, count: impl Fn(&T) -> i64) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| Reverse(count(item)));
    items.into_iter().take(MAX_LISTED).cloned().collect()
}

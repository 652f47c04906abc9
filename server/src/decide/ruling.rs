//! From a call to what the agent is told.

use byleave_engine::policy::{Channel, Limit};
use byleave_engine::wire::{Outcome, TEST_RUN};
use byleave_engine::{Call, Decision, FactSheet, Record, Situation, Stage, Verdict};

use super::admission::Admitted;
use super::bundle::Rules;
use crate::app::App;
use crate::approvals::{self, Held, Standing};
use crate::clock::now_ms;
use crate::error::Result;
use crate::events::{NewEvent, Origin};

pub struct Asked {
    pub id: Option<String>,
    pub call: Call,
    pub facts: FactSheet,
    /// The asker can keep a held call waiting, and can put a rewritten one in the call's place.
    pub in_place: bool,
}

struct Judged {
    asked: Asked,
    verdict: Verdict,
    record: Record,
    /// Set for a hold that goes to a person.
    binding: Option<String>,
}

/// Gives the outcome, once it is recorded, and any notice for the developer's desktop. What `read` finds no call in passes.
pub async fn rule_on(
    app: &App,
    request: &Admitted,
    rules: &Rules,
    read: impl FnOnce(&[u8]) -> Result<Option<Asked>> + Send + 'static,
) -> Result<(Outcome, Option<String>)> {
    let (body, judge) = (request.body.clone(), Judge { app: app.clone(), rules: rules.clone() });
    let first = move || read(&body).map(|asked| asked.map(|asked| judge.judge(asked, &[])));
    let Some(judged) = request.lane.compute(request.body.len(), first).await?? else {
        return Ok((Outcome::Allow, None));
    };
    if judged.record.run != TEST_RUN {
        request.device.note_call();
    }
    let ruled = Ruling { app, request, rules }.on(judged).await?;
    if let Some(metrics) = &app.metrics {
        metrics.decided(&ruled.0);
    }
    Ok(ruled)
}

/// The part of ruling whose time grows with the call, so that it can be sent to another thread.
struct Judge {
    app: App,
    rules: Rules,
}

impl Judge {
    /// `used_up` names the rules whose rate limit the member has reached.
    fn judge(&self, asked: Asked, used_up: &[&str]) -> Judged {
        let (policy, device) = (&self.rules.current.policy, &self.rules.device);
        let Asked { call, facts, .. } = &asked;
        let verdict = policy.decide_over(call, facts, &device.caller, now_ms(), used_up);
        // Nobody is asked to approve the installer's test call.
        let binding = (verdict.decision == Decision::Hold && call.run != TEST_RUN).then(|| {
            let (terms, grants) = (policy.terms(&verdict), policy.grants(&verdict));
            approvals::binding(&self.app.keys, &device.id, call, facts, verdict.rewritten.as_ref(), &terms, grants)
        });
        Judged { record: Record::new(call, facts, &verdict, policy.masker()), asked, verdict, binding }
    }
}

struct Ruling<'a> {
    app: &'a App,
    request: &'a Admitted,
    rules: &'a Rules,
}

impl Ruling<'_> {
    async fn on(&self, mut judged: Judged) -> Result<(Outcome, Option<String>)> {
        let policy = &self.rules.current.policy;
        if let Some(why) = self.rules.freeze(&judged.record.run) {
            let message = format!(
                "Byleave refused this call. {why}\nNo call will run until that is lifted. Stop, and tell the user."
            );
            self.record(&judged.asked, judged.record, |event| event.overruled(Decision::Deny, why)).await?;
            return Ok((Outcome::Deny { message }, None));
        }

        let used_up = self.used_up_limits(&judged).await?;
        if !used_up.is_empty() {
            let judge = Judge { app: self.app.clone(), rules: self.rules.clone() };
            let again = move || judge.judge(judged.asked, &used_up.iter().map(String::as_str).collect::<Vec<_>>());
            judged = self.request.lane.compute(self.request.body.len(), again).await?;
        }

        let Judged { asked, verdict, record, binding } = &judged;
        if let Some(binding) = binding {
            // Boxed, so that the calls that are not held do not carry its large state.
            return Box::pin(self.hold(&judged, binding)).await;
        }
        let message = || verdict.message(Situation::Decided, policy.masker());
        let outcome = match verdict.decision {
            Decision::Allow => Outcome::Allow,
            Decision::Rewrite => rewrite(&judged, message()),
            Decision::Hold | Decision::Deny => Outcome::Deny { message: message() },
        };
        let notice = policy.notifies(&asked.call, verdict, Channel::Desktop).then(|| record.headline());
        self.record(&judged.asked, judged.record, |event| event).await?;
        Ok((outcome, notice))
    }

    async fn record(&self, asked: &Asked, record: Record, amend: impl FnOnce(NewEvent) -> NewEvent) -> Result<()> {
        let event =
            NewEvent::call(Origin::from(&self.rules.device), record).policy_version(Some(self.rules.current.version));
        self.request.lane.record(self.app, amend(event.request(asked.id.as_deref().unwrap_or_default()))).await
    }

    async fn hold(&self, judged: &Judged, binding: &str) -> Result<(Outcome, Option<String>)> {
        let (Judged { asked, verdict, record, .. }, Rules { device, current, .. }) = (judged, self.rules);
        let policy = &current.policy;
        let wait_ms = if asked.in_place { policy.wait_ms() } else { 0 };
        let held = Held {
            origin: Origin::from(device),
            request: &asked.id.clone().unwrap_or_else(|| crate::id::new("req")),
            call: &asked.call,
            record,
            binding,
            terms: policy.terms(verdict),
            wait_ms,
            policy_version: current.version,
        };
        let (standing, approval) = self.request.lane.transact(approvals::hold(self.app, &device.tenant, held)).await?;
        let message = |situation| verdict.message(situation, policy.masker());
        let status_url = approvals::status_url(self.app, &approval.id);
        let notice = matches!(standing, Standing::Opened)
            .then(|| format!("Waiting for approval: {}", approval.record.headline()));
        let outcome = match standing {
            Standing::Opened | Standing::Joined => {
                let message = message(Situation::Waiting { status_url: &status_url });
                Outcome::Hold { approval: approval.id.clone(), status_url: status_url.clone(), wait_ms, message }
            }
            Standing::Declined => {
                Outcome::Deny { message: message(Situation::Declined { by: approval.decider(), note: &approval.note }) }
            }
            Standing::Lapsed => {
                let rule = verdict.rule().unwrap_or_default();
                let message = format!(
                    "Byleave held this call (rule `{rule}`), and its approval lapsed: {status_url}\nRepeating the call asks anew."
                );
                Outcome::Deny { message }
            }
            Standing::Approved => {
                for (rule, limit) in self.limits(judged) {
                    self.count(rule, limit).await?;
                }
                match &record.rewritten {
                    Some(text) => {
                        rewrite(judged, format!("Byleave's policy changed this call, and it was approved as: {text}"))
                    }
                    None if policy.grants(verdict) => Outcome::Grant,
                    None => Outcome::Allow,
                }
            }
        };
        Ok((outcome, notice))
    }

    /// The rate limits that the call counts against. Its permission request does not count it a second time.
    fn limits<'s>(&'s self, judged: &'s Judged) -> Vec<(&'s str, Limit)> {
        let policy = &self.rules.current.policy;
        let mut limits = policy.limits(&judged.verdict);
        if judged.asked.call.stage == Stage::Permission {
            limits.retain(|(rule, _)| policy.rule(rule).is_some_and(|rule| rule.stage == Some(Stage::Permission)));
        }
        limits
    }

    /// Only a call that runs uses up a limit, so a held one is counted when it spends its yes.
    async fn used_up_limits(&self, judged: &Judged) -> Result<Vec<String>> {
        let mut used_up = Vec::new();
        for (rule, limit) in self.limits(judged) {
            let with_this_call = match judged.verdict.decision {
                Decision::Deny => continue,
                Decision::Hold => self.rules.device.tenant.counted(&self.counter(rule, limit)).await? + 1,
                Decision::Allow | Decision::Rewrite => self.count(rule, limit).await?,
            };
            if with_this_call > limit.count.into() {
                used_up.push(rule.to_owned());
            }
        }
        Ok(used_up)
    }

    async fn count(&self, rule: &str, limit: Limit) -> Result<i64> {
        let (name, window) = (self.counter(rule, limit), limit.window_ms.try_into().unwrap_or(i64::MAX));
        self.request.lane.transact(self.rules.device.tenant.count(&name, 1, window)).await
    }

    fn counter(&self, rule: &str, limit: Limit) -> String {
        format!("rule {} {} {rule}", self.rules.device.member_id, limit.window_ms)
    }
}

fn rewrite(judged: &Judged, message: String) -> Outcome {
    match (&judged.verdict.rewritten, &judged.record.rewritten) {
        (Some(action), _) if judged.asked.in_place => Outcome::Rewrite { action: action.clone(), message },
        (_, text) => {
            let (rule, text) = (judged.verdict.rule().unwrap_or_default(), text.as_deref().unwrap_or_default());
            let message = format!(
                "Byleave refused this call as it is (rule `{rule}`). {}\nRun this instead: {text}",
                judged.verdict.reason
            );
            Outcome::Deny { message }
        }
    }
}

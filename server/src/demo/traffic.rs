//! Sample calls, decided by the real engine and recorded like any others.

use byleave_engine::policy::example_call;
use byleave_engine::{Caller, Decision, FactSheet, Record};
use fastrand::Rng;

use super::samples::{EVERYDAY, PEOPLE, RISKY, WAITING};
use crate::approvals::{Approval, State};
use crate::clock::{DAY, HOUR, MINUTE, now_ms};
use crate::error::Result;
use crate::events::{NewEvent, Origin};
use crate::policy::Current;
use crate::store::Tx;

const DAYS: i64 = 14;

pub struct Traffic<'a> {
    pub tx: &'a mut Tx,
    pub current: &'a Current,
    /// One for each of the sample people.
    pub origins: &'a [Origin],
}

impl Traffic<'_> {
    pub async fn record(&mut self) -> Result<()> {
        let (mut rng, now) = (Rng::with_seed(1), now_ms());
        let mut at = now - DAYS * DAY;
        while at < now - 30 * MINUTE {
            let (who, run) = (rng.usize(..PEOPLE.len()), format!("sample-{:08x}", rng.u32(..)));
            for _ in 0..rng.u32(6..24) {
                at += rng.i64(2_000..40_000);
                let commands = if rng.u32(..100) < 6 { RISKY } else { EVERYDAY };
                let answer = (rng.i64(2..9).pow(rng.u32(2..4)) * 2_000, rng.u32(..6) > 0);
                self.call(who, &run, commands[rng.usize(..commands.len())], at, Some(answer)).await?;
            }
            let is_daytime = (7..19).contains(&(at % DAY / HOUR));
            at += rng.i64(5..if is_daytime { 40 } else { 240 }) * MINUTE;
        }
        for (place, (who, command)) in (0..).zip(WAITING) {
            let (run, start) = (format!("sample-{:08x}", rng.u32(..)), now - (9 - 3 * place) * MINUTE);
            for (step, command) in (0..).zip([EVERYDAY[0], EVERYDAY[rng.usize(1..EVERYDAY.len())], command]) {
                self.call(who, &run, command, start + step * 20_000, None).await?;
            }
        }
        Ok(())
    }

    /// If the call is held, `answer` says after how long it was answered, and whether with a yes.
    async fn call(&mut self, who: usize, run: &str, command: &str, at: i64, answer: Option<(i64, bool)>) -> Result<()> {
        let (person, origin, policy) = (&PEOPLE[who], self.origins[who].clone(), &self.current.policy);
        let mut call = example_call(command);
        (call.agent, call.run) = (person.agent, run.into());
        let mut facts = FactSheet::example();
        facts.machine.repository = Some(format!("git.sample.example/sample/{}", person.repository));
        facts.machine.branch = Some("feat/checkout".into());
        let verdict = policy.decide(&call, &facts, &Caller { member: person.email.into(), ..Caller::default() }, at);
        let record = Record::new(&call, &facts, &verdict, policy.masker());
        let mut event =
            NewEvent::call(origin.clone(), record.clone()).policy_version(Some(self.current.version)).at(at);

        if verdict.decision == Decision::Hold {
            let mut approval = Approval {
                // Ids sort by time.
                id: format!("apr_{at:012x}{:016x}", 0),
                origin,
                record,
                terms: policy.terms(&verdict),
                state: State::Pending,
                created_at: at,
                expires_at: at + DAY,
                after_event: self.tx.lock_log().await?.seq,
                asked_by: String::new(),
                waiting_until: at,
                decided_at: None,
                decided_by: None,
                note: String::new(),
                standing: false,
                used_at: None,
            };
            self.tx.open_approval(&approval, &approval.id).await?;
            if let Some((after, yes)) = answer {
                let approver =
                    if approval.terms.developer_confirms() { person } else { &PEOPLE[usize::from(who != 1)] };
                approval.state = if yes { State::Used } else { State::Denied };
                (approval.decided_at, approval.decided_by) = (Some(at + after), Some(approver.email.into()));
                self.tx.settle_approval(&approval, State::Pending).await?;
            }
            event = event.approval(&approval.id);
        }
        self.tx.append(vec![event]).await
    }
}

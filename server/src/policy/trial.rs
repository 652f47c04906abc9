//! Deciding one call, typed or recorded, without running or recording anything.

use byleave_engine::policy::{Policy, example_call};
use byleave_engine::{Agent, Call, Caller, FactSheet};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Explanation, aside, refusal};
use crate::access::{Actor, Member, Permission};
use crate::activity;
use crate::clock::now_ms;
use crate::error::{Error, Result};

/// An empty value is the same as none.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
pub struct Question {
    /// A shell command, a patch, or `mcp__SERVER__TOOL {"json": "arguments"}`.
    pub command: String,
    /// In place of all the rest: a recorded call, with its own member and facts.
    pub event: Option<i64>,
    /// The address of the member who makes the call. The asker, unless given.
    pub member: String,
    pub agent: String,
    pub branch: String,
    pub repository: String,
}

#[derive(Clone)]
pub struct Trial {
    call: Call,
    facts: FactSheet,
    caller: Caller,
}

pub fn caller(member: &Member, ci: bool) -> Caller {
    Caller { member: member.email.clone(), teams: member.teams.clone(), ci }
}

impl Trial {
    /// `None` for a recorded call of which too little was kept to decide it again.
    pub async fn new(actor: &Actor, question: &Question) -> Result<Option<Trial>> {
        if let Some(seq) = question.event {
            let event = activity::find(actor, seq).await?;
            let caller = super::tally::Callers::of(&actor.tenant).await?.of_event(&event).into_owned();
            return Ok(event
                .record
                .and_then(|record| Some(Trial { call: record.replayable()?, facts: record.facts, caller })));
        }
        if question.command.trim().is_empty() {
            return Err(Error::invalid("Give a command to try."));
        }
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let mut call = example_call(&question.command.replace("\r\n", "\n"));
        if let Some(agent) = given(&question.agent) {
            call.agent = agent.parse::<Agent>().map_err(|error| Error::invalid(error.to_string()))?;
        }
        let mut facts = FactSheet::example();
        facts.machine.branch = given(&question.branch);
        facts.machine.repository = given(&question.repository);
        let member = match given(&question.member.to_lowercase()).filter(|email| *email != actor.member.email) {
            None => actor.member.clone(),
            Some(email) => {
                actor.require(Permission::Audit)?;
                let found = actor.tenant.members().await?.into_iter().find(|member| member.email == email);
                found.ok_or_else(|| Error::invalid(format!("No member has the address `{email}`.")))?
            }
        };
        Ok(Some(Trial { call, facts, caller: caller(&member, false) }))
    }

    pub async fn under(&self, policy: &str) -> Result<Explanation> {
        let (Trial { call, facts, caller }, policy) = (self.clone(), policy.to_owned());
        aside(move || {
            let policy = Policy::parse(&policy).map_err(|errors| refusal(&errors))?;
            Ok(Explanation::of_verdict(&policy.decide(&call, &facts, &caller, now_ms())))
        })
        .await?
    }
}

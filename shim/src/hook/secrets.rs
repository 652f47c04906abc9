//! Keeps credentials in prompts and tool output from the model. Neither text leaves the device.

use byleave_engine::adapters::Reply;
use byleave_engine::policy::Redaction;
use byleave_engine::secrets::{prompt_message, redaction_message};
use byleave_engine::wire::NoticeKind;
use byleave_engine::{Agent, Call};
use serde_json::Value;

use super::report;
use crate::link::Link;

pub fn check_prompt(link: Option<&Link>, agent: Agent, run: &str, text: &str) -> Reply {
    let redaction = redaction(link);
    let found = redaction.refuse_prompts.then(|| redaction.masker.redact(text)).flatten();
    let Some((_, kinds)) = found else { return Reply::Silence };
    if let Some(link) = link {
        report::notice(link, NoticeKind::PromptRefused, agent, run, kinds.join(", "));
    }
    Reply::Refuse(prompt_message(&kinds))
}

pub fn check_output(link: Option<&Link>, call: &Call, mut output: Value) -> Reply {
    let redaction = redaction(link);
    let kinds = if redaction.output { redaction.masker.redact_json(&mut output) } else { Vec::new() };
    if kinds.is_empty() {
        return Reply::Silence;
    }
    if let Some(link) = link {
        report::notice(link, NoticeKind::OutputRedacted, call.agent, &call.run, kinds.join(", "));
    }
    Reply::Redact { output, message: redaction_message(&kinds) }
}

/// Without a valid cached policy, the default one applies.
fn redaction(link: Option<&Link>) -> Redaction {
    let bundle = link.and_then(|link| link.cache().load().ok());
    Redaction::read(bundle.as_ref().map_or("", |bundle| &bundle.policy))
}

//! Decides a call while the server cannot be reached, and spools it.

use anyhow::{Context, Result, anyhow, bail};
use byleave_engine::adapters::Reply;
use byleave_engine::policy::{Channel, Offline, Policy};
use byleave_engine::wire::{Bundle, Question, Reported};
use byleave_engine::{Caller, Decision, Record, Situation};
use byleave_installer::device::now_ms;

use super::{desktop, report};
use crate::link::{Link, compile};

pub fn reply(link: &Link, question: &Question, outage: &str) -> Result<Reply> {
    let Question { id, call, facts } = question;
    let cached = link.cache().load().and_then(|bundle| Ok((compile(&bundle)?, bundle)));
    let mode = mode(link, &cached, &call.run);
    let (policy, caller, policy_version) = match cached {
        Ok((policy, bundle)) => (policy, bundle.caller, Some(bundle.version)),
        // The call is refused; this only describes it for the log.
        Err(_) => (Policy::default(), Caller::default(), None),
    };
    let verdict = policy.decide(call, facts, &caller, now_ms());
    let mut record = Record::new(call, facts, &verdict, policy.masker());
    let mut overrule =
        |decision, reason: String| (record.decision, record.rule, record.reason) = (decision, None, reason);
    let reply = match mode {
        Err(why) => {
            let reason = format!("The server cannot be reached, and {why:#}.");
            let message = format!("Byleave refused this call. {reason} Tell the user: {outage}");
            overrule(Decision::Deny, reason);
            Reply::Refuse(message)
        }
        Ok(Offline::Allow) => {
            overrule(Decision::Allow, "The server cannot be reached, and the policy allows every call then.".into());
            Reply::Silence
        }
        Ok(_) => {
            let message = |situation| verdict.message(situation, policy.masker());
            match (verdict.decision, verdict.rewritten.clone()) {
                (Decision::Allow, _) => Reply::Silence,
                (Decision::Rewrite, Some(action)) => Reply::Rewrite { action, message: message(Situation::Decided) },
                (Decision::Hold, _) => Reply::Refuse(format!("{} ({outage})", message(Situation::Unreachable))),
                (Decision::Deny | Decision::Rewrite, _) => Reply::Refuse(message(Situation::Decided)),
            }
        }
    };
    if policy.notifies(call, &verdict, Channel::Desktop) {
        desktop::notify(&record.headline());
    }
    let what = Reported::Call { record: Box::new(record), policy_version };
    report::spool(link, id, what, call.agent).with_context(|| format!("{outage}, and the call cannot be recorded"))?;
    Ok(reply)
}

/// The stricter of the organization's and the device's modes, or why every call is refused.
fn mode(link: &Link, cached: &Result<(Policy, Bundle)>, run: &str) -> Result<Offline> {
    if link.revoked() {
        bail!("this device has been revoked");
    }
    let (policy, bundle) = cached.as_ref().map_err(|error| anyhow!("there is no valid policy to go by ({error})"))?;
    if let Some(why) = &bundle.frozen {
        bail!("this device is frozen ({why})");
    }
    if bundle.frozen_runs.iter().any(|frozen| frozen == run) {
        bail!("this agent run is frozen");
    }
    match (policy.offline(), link.settings.offline.as_deref()) {
        (Offline::Deny, _) => bail!("the organization's policy refuses every call then"),
        (mode, None | Some("allow")) => Ok(mode),
        (_, Some("policy")) => Ok(Offline::Policy),
        (_, Some(other)) => bail!("this device's `offline` setting is `{other}`"),
    }
}

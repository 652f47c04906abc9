//! One hook run: read the event, work out the reply, print it. Every path ends in a reply that the agent obeys.

mod decide;
mod desktop;
mod ledger;
mod offline;
mod report;
mod secrets;
mod start;
mod watchdog;

use std::io::Read;

use anyhow::{Result, ensure};
use byleave_engine::Agent;
use byleave_engine::adapters::{Hook, Reply, adapter, mend_surrogates};
use byleave_engine::wire::MAX_CALL_BYTES;
use byleave_installer::device::Home;
use byleave_installer::has_entry;

use crate::link::Link;
use watchdog::Watchdog;

pub fn run(agent: Agent) -> ! {
    let watchdog = Watchdog::start(agent);
    match read_event().and_then(|event| reply(agent, watchdog.keep_event(event), watchdog)) {
        Ok(reply) => watchdog.finish(&reply),
        Err(error) => watchdog.fail(&format!("{error:#}")),
    }
}

fn reply(agent: Agent, event: &[u8], watchdog: &Watchdog) -> Result<Reply> {
    let hook = adapter(agent).read(event, cfg!(windows))?;
    if matches!(hook, Hook::Start { .. } | Hook::Prompt { .. }) {
        watchdog.never_block();
    }
    let home = Home::find()?;
    // Text is scanned for secrets even when the settings are broken.
    let link = Link::open(&home);
    Ok(match hook {
        Hook::Foreign { agent: Some(runner) } if !has_entry(&home, runner, &std::env::current_dir()?) => {
            watchdog.answer_as(runner);
            reply(runner, event, watchdog)?
        }
        Hook::Foreign { .. } => Reply::Silence,
        Hook::Start { .. } => start::reply(&link?, agent)?,
        Hook::Prompt { run, text } => secrets::check_prompt(link.ok().as_ref(), agent, &run, &text),
        Hook::Call(call) => {
            let entry = ledger::Entry::of(&home, &call);
            let reply = link.and_then(|link| decide::reply(&link, call, watchdog));
            entry.record(reply.as_ref().ok());
            reply?
        }
        Hook::Result { call, output } => {
            if let Ok(link) = &link {
                ledger::check_result(link, &call);
            }
            secrets::check_output(link.ok().as_ref(), &call, output)
        }
    })
}

fn read_event() -> Result<Vec<u8>> {
    let mut event = Vec::new();
    std::io::stdin().take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut event)?;
    ensure!(
        event.len() <= MAX_CALL_BYTES,
        "the call is larger than the limit of {} MB; split it",
        MAX_CALL_BYTES >> 20
    );
    mend_surrogates(&mut event);
    Ok(event)
}

fn parent() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}

//! `byleave status`: what this device is enrolled in, and whether its server answers.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use byleave_engine::visible;
use byleave_engine::wire::AgentState;
use byleave_installer::agent_states;
use byleave_installer::device::{Failure, Home, Spool};

use crate::link::{Link, compile};

pub fn run() -> Result<ExitCode> {
    let link =
        Link::open(&Home::find()?).context("this device is not enrolled; run the install line from your console")?;
    let (me, client, spool) = (&link.settings.enrolment, link.client()?, Spool::new(&link.home));
    let reached = link.cache().refresh(&client).and_then(|_| spool.upload(&client, Duration::from_secs(60)));
    let row = |name: &str, value: &str| println!("{name:<14}{}", visible::line(value));
    row("Organization", &me.org_name);
    row("Member", &me.member);
    row("Device", &me.device);
    let state = match reached.as_ref().map_err(|error| (error.downcast_ref(), error)) {
        Ok(()) => "connected".into(),
        Err((Some(Failure::Refused { problem, .. }), _)) => format!("refuses this device: {}", problem.message),
        Err((_, error)) => format!("{error:#}"),
    };
    row("Server", &format!("{} ({state})", link.settings.connection.server));
    match link.cache().load().and_then(|bundle| Ok((compile(&bundle)?, bundle))) {
        Ok((policy, bundle)) => {
            row("Policy", &format!("version {}, offline = \"{}\"", bundle.version, policy.offline().name()));
            if let Some(why) = &bundle.frozen {
                row("Frozen", why);
            }
        }
        Err(error) => row("Policy", &format!("{error:#}, so every call is refused in an outage")),
    }
    let named = |state: &AgentState| {
        format!("{}{}", state.agent.title(), if state.problems.is_empty() { "" } else { " is NOT protected" })
    };
    let agents: Vec<_> = agent_states(&link.home, &std::env::current_dir()?).iter().map(named).collect();
    row("Agents", &format!("{} (`byleave doctor` checks their hooks)", agents.join(", ")));
    row("Unsent", &format!("{} bytes of events", spool.bytes()));
    Ok(if reached.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! An agent's start: the device reports its state, catches up, and gives the model the organization's text.

use anyhow::Result;
use byleave_engine::adapters::Reply;
use byleave_engine::wire::{CheckedIn, DeviceState, paths};
use byleave_engine::{Agent, Facts};
use byleave_installer::device::device_state;

use super::ledger;
use crate::disk::Disk;
use crate::link::{Link, compile};

pub fn reply(link: &Link, agent: Agent) -> Result<Reply> {
    ledger::forget_old_runs(&link.home);
    let disk = Disk::new(&link.home);
    let state =
        DeviceState { started: Some(agent), ..device_state(&link.home, &link.settings, &std::env::current_dir()?) };
    let client = link.client()?;
    if let Ok(CheckedIn { stamp }) = link.ask(&client, paths::CHECK_IN, &state) {
        link.catch_up(&client, &stamp);
    }
    let policy = compile(&link.cache().load()?)?;
    Ok(policy.session_context(disk.machine()).map_or(Reply::Silence, Reply::Context))
}

//! Spools what the server should learn later.

use anyhow::Result;
use byleave_engine::Agent;
use byleave_engine::wire::{NoticeKind, Report, Reported};
use byleave_installer::device::{Spool, new_id, now_ms};

use crate::link::Link;

pub fn spool(link: &Link, id: &str, what: Reported, agent: Agent) -> Result<()> {
    let report = |id: String, what| Report { id, at: now_ms(), what };
    Spool::new(&link.home).add(&report(id.into(), what), || {
        let detail = "Calls are refused on this device until it reaches the server again.".into();
        Ok(report(new_id()?, Reported::Notice { kind: NoticeKind::SpoolFull, agent, run: String::new(), detail }))
    })
}

/// A notice that cannot be kept changes no reply. `detail` must hold no secret.
pub fn notice(link: &Link, kind: NoticeKind, agent: Agent, run: &str, detail: String) {
    let _ = new_id().and_then(|id| spool(link, &id, Reported::Notice { kind, agent, run: run.into(), detail }, agent));
}

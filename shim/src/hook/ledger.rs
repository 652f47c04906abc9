//! Remembers each call's answer, so that a result which contradicts it raises an alert without asking the server.
//!
//! An agent run has one file, of fixed-size entries: a hash that stands for the call, and whether it was let through.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use byleave_engine::adapters::Reply;
use byleave_engine::wire::NoticeKind;
use byleave_engine::{Action, Call, Stage};
use byleave_installer::device::{Home, open_to_append};

use super::report;
use crate::link::Link;

const RUNS: &str = "runs";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Entry {
    file: PathBuf,
    stage: Stage,
    /// Where the agent gives a call no id, its action stands for it.
    by_action: bool,
    key: u64,
}

impl Entry {
    pub fn of(home: &Home, call: &Call) -> Entry {
        let file = home.state(RUNS).join(format!("{:016x}", hash((call.agent, &call.run))));
        let key = call.id.as_ref().map_or_else(|| action_key(&call.action), hash);
        Entry { file, stage: call.stage, by_action: call.id.is_none(), key }
    }

    /// `None` is a failure, which refuses the call.
    pub fn record(&self, reply: Option<&Reply>) {
        let (key, let_through) = match reply {
            _ if self.stage != Stage::Tool => return,
            None | Some(Reply::Refuse(_)) => (self.key, false),
            Some(Reply::Rewrite { action, .. }) if self.by_action => (action_key(action), true),
            Some(_) => (self.key, true),
        };
        let mut lines = line(key, let_through);
        if key != self.key {
            // Agents differ in which of the two they report.
            lines += &line(self.key, true);
        }
        let _ = open_to_append(&self.file).and_then(|mut file| file.write_all(lines.as_bytes()));
    }
}

pub fn check_result(link: &Link, call: &Call) {
    let entry = Entry::of(&link.home, call);
    let answers = fs::read_to_string(&entry.file).unwrap_or_default();
    if answers.contains(&line(entry.key, true)) {
        return;
    }
    let refused = answers.contains(&line(entry.key, false));
    let kind = if refused { NoticeKind::DeniedCallRan } else { NoticeKind::UndecidedCallRan };
    report::notice(link, kind, call.agent, &call.run, call.tool.clone());
}

pub fn forget_old_runs(home: &Home) {
    for run in fs::read_dir(home.state(RUNS)).into_iter().flatten().flatten() {
        if run.metadata().and_then(|file| file.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        {
            let _ = fs::remove_file(run.path());
        }
    }
}

fn line(key: u64, let_through: bool) -> String {
    format!("{key:016x}{}\n", if let_through { '+' } else { '-' })
}

fn action_key(action: &Action) -> u64 {
    hash(serde_json::to_vec(action).unwrap_or_default())
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

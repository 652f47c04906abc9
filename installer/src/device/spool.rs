//! Reports waiting for the server: lines appended to one file, which is sealed into a segment when it has grown.
//!
//! A segment is removed only after the server has it, and the server records each report's id once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use byleave_engine::wire::{Report, paths};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Client, Failure, Home, files};

const SEGMENT_BYTES: u64 = 256 * 1024;
const MAX_SEGMENTS: usize = 256;
const OPEN: &str = "open.jsonl";

/// `wire::Upload` with its reports unread, so that one from any version of the shim passes through whole.
#[derive(Serialize)]
struct Upload<'a> {
    reports: Vec<&'a RawValue>,
}

pub struct Spool {
    folder: PathBuf,
    lock: PathBuf,
}

impl Spool {
    pub fn new(home: &Home) -> Spool {
        Spool { folder: home.spool_folder(), lock: home.state("spool.lock") }
    }

    /// Fails at the cap, after adding the report that `full` makes, once.
    pub fn add(&self, report: &Report, full: impl FnOnce() -> Result<Report>) -> Result<()> {
        let _lock = files::lock(&self.lock)?;
        if fs::metadata(self.folder.join(OPEN)).is_ok_and(|open| open.len() >= SEGMENT_BYTES) {
            let sealed = self.segments().len();
            if sealed >= MAX_SEGMENTS {
                let notice = self.folder.join("zz-full.jsonl");
                if !notice.exists() {
                    append(&notice, &full()?)?;
                }
                bail!("the spool of unsent events is full ({} MB)", (SEGMENT_BYTES * MAX_SEGMENTS as u64) >> 20);
            }
            self.seal()?;
        }
        append(&self.folder.join(OPEN), report)
    }

    pub fn bytes(&self) -> u64 {
        self.files().filter_map(|path| fs::metadata(path).ok()).map(|file| file.len()).sum()
    }

    /// Sends segments, oldest first, until none is left or `budget` is used up.
    pub fn upload(&self, client: &Client, budget: Duration) -> Result<()> {
        if self.files().next().is_none() {
            return Ok(());
        }
        let started = Instant::now();
        {
            let _lock = files::lock(&self.lock)?;
            self.seal()?;
        }
        for segment in self.segments() {
            // Another hook may have sent it meanwhile.
            let Ok(lines) = fs::read(&segment) else { continue };
            // A line that doesn't parse was cut by a kill, before its call was answered.
            let reports = lines.split(|&b| b == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
            let _ = match client.post::<IgnoredAny>(paths::REPORTS, &Upload { reports }) {
                Ok(_) => fs::remove_file(&segment),
                // It would be refused for ever, and hold up the rest.
                Err(Failure::Refused { status: 400 | 413 | 422, .. }) => {
                    fs::rename(&segment, segment.with_extension("refused"))
                }
                Err(failure) => return Err(failure.into()),
            };
            if started.elapsed() >= budget {
                break;
            }
        }
        Ok(())
    }

    fn seal(&self) -> Result<()> {
        let segment = self.folder.join(format!("{}.jsonl", super::new_id()?));
        match fs::rename(self.folder.join(OPEN), segment) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
    }

    fn segments(&self) -> Vec<PathBuf> {
        let mut sealed: Vec<_> = self.files().filter(|path| !path.ends_with(OPEN)).collect();
        sealed.sort();
        sealed
    }
}

/// The newline comes first, so that a line cut by a kill cannot spoil the next one.
fn append(path: &Path, report: &Report) -> Result<()> {
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, report)?;
    Ok(files::open_to_append(path)?.write_all(&line)?)
}

//! Checks a log line by line, keeping only its end in memory.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use byleave_engine::wire::Signed;

use super::checkpoint::Checkpoint;
use super::erasure;
use super::lines::Line;
use crate::events::chain::{Entry, Head};
use crate::keys::verified;
use crate::page::number;

pub struct Verifier<'a> {
    org: &'a str,
    key: &'a str,
    /// Checkpoints that were kept elsewhere, and that the log must still pass through.
    saved: Vec<Head>,
    head: Head,
    removed: i64,
    signed: i64,
    erased: usize,
    /// Erased events whose erasure has not come up yet.
    unexplained: BTreeSet<i64>,
}

impl<'a> Verifier<'a> {
    pub fn new(org: &'a str, key: &'a str, saved: Vec<Head>) -> Verifier<'a> {
        let (head, unexplained) = Default::default();
        Verifier { org, key, saved, head, removed: 0, signed: 0, erased: 0, unexplained }
    }

    pub fn take(&mut self, line: Line) -> Result<()> {
        match line {
            Line::Event(entry) => self.event(*entry)?,
            Line::Checkpoint(signed) => self.checkpoint(&signed)?,
            Line::Log { .. } => bail!("another log begins after event {}", self.head.seq),
        }
        let differs = self.saved.iter().any(|saved| saved.seq == self.head.seq && saved.hash != self.head.hash);
        ensure!(!differs, "the log up to event {} is not the one that the saved checkpoint covers", self.head.seq);
        Ok(())
    }

    fn event(&mut self, entry: Entry) -> Result<()> {
        let seq = entry.seq;
        ensure!(seq > self.head.seq, "event {seq} is out of order");
        self.reaches(seq - 1).with_context(|| format!("the log goes on at event {seq}"))?;
        ensure!(entry.hash_after(self.org, &self.head.hash) == entry.hash, "event {seq} was edited or moved");
        if entry.erased.is_some() {
            // The hash covers only the digest of an erased event, so anything could be written in its text.
            ensure!(entry.text.is_empty() && entry.detail.is_empty(), "event {seq} was edited");
            self.unexplained.insert(seq);
            self.erased += 1;
        }
        if let Some(erased) = erasure::logged_by(&entry) {
            self.unexplained.remove(&erased);
        }
        self.head = Head { seq, hash: entry.hash };
        Ok(())
    }

    fn checkpoint(&mut self, signed: &Signed) -> Result<()> {
        let checkpoint =
            self.signed(signed).with_context(|| format!("the checkpoint after event {}", self.head.seq))?;
        self.signed = checkpoint.seq;
        if checkpoint.removed && checkpoint.seq > self.head.seq {
            self.removed += checkpoint.seq - self.head.seq;
            self.head = checkpoint.head();
            // Their erasures may be among the events that are gone.
            self.unexplained.clear();
            return Ok(());
        }
        self.ends_at(&checkpoint.head(), "a signed checkpoint")
    }

    pub fn signed(&self, signed: &Signed) -> Result<Checkpoint> {
        let checkpoint: Checkpoint = verified(signed, self.key).context("it is not signed by the server's key")?;
        ensure!(checkpoint.org == self.org, "it is another organization's");
        Ok(checkpoint)
    }

    fn reaches(&self, seq: i64) -> Result<()> {
        match seq - self.head.seq {
            ..=0 => Ok(()),
            1 => bail!("event {seq} was removed"),
            _ => bail!("events {} to {seq} were removed", self.head.seq + 1),
        }
    }

    fn ends_at(&self, end: &Head, witness: &str) -> Result<()> {
        self.reaches(end.seq).with_context(|| format!("{witness} is at event {}", end.seq))?;
        ensure!(*end == self.head, "the log up to event {} is not the one that {witness} covers", self.head.seq);
        Ok(())
    }

    /// `end` is where the log says that it ends. Gives what was found, in words.
    pub fn finish(self, end: &Head, end_is_signed: bool) -> Result<String> {
        self.ends_at(end, "the log's recorded end")?;
        for saved in &self.saved {
            self.reaches(saved.seq).with_context(|| format!("the saved checkpoint is at event {}", saved.seq))?;
        }
        if let Some(seq) = self.unexplained.first() {
            bail!("event {seq} was erased, and the log does not say by whom");
        }
        let signed = if end_is_signed { end.seq } else { self.signed };
        let outdated = self.saved.iter().filter(|saved| saved.seq < self.removed).count();
        let remarks = [
            (self.removed, "removed by retention"),
            (self.erased as i64, "erased by an owner"),
            (end.seq - signed, "not yet under a checkpoint"),
            (outdated as i64, "of the saved checkpoints too old to compare"),
        ];
        let remarks = remarks.iter().filter(|(count, _)| *count > 0);
        let remarks: String = remarks.map(|(count, what)| format!("; {} {what}", number(count))).collect();
        let events = end.seq - self.removed;
        Ok(format!("{} event{} verified{remarks}", number(events), if events == 1 { "" } else { "s" }))
    }
}

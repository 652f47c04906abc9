//! Makes a record: bounded in size, with no secret in any field.

use std::ops::Range;

use super::excerpt::{Excerpt, joined, mask_words};
use super::source::Source;
use super::{Record, routineness};
use crate::secrets::Masker;
use crate::{Call, FactSheet, Match, Part, Question, Span, Standing, Verdict, visible};

const ALLOWED_TEXT_BYTES: usize = 8 * 1024;
const STOPPED_TEXT_BYTES: usize = 64 * 1024;
const FIELD_CHARS: usize = 1000;
const WORD_BYTES: usize = 200;
/// The most parts, and also words or effects of a part, files, or facts of a kind.
const ITEMS: usize = 64;
const MATCHES: usize = 256;

impl Record {
    pub fn new(call: &Call, facts: &FactSheet, verdict: &Verdict, masker: &Masker) -> Record {
        let is_stopped = verdict.decision.stops();
        let rewritten = verdict.rewritten.as_ref().map(|action| Source::new(action, &verdict.parts, is_stopped));
        let mut source = Source::new(&call.action, if rewritten.is_some() { &[] } else { &verdict.parts }, is_stopped);
        let (mut parts, matches) = notable(verdict, &rewritten.as_ref().unwrap_or(&source).contents);
        if let Some(rewritten) = &rewritten {
            let change = Change::between(&source.text, &rewritten.text);
            parts.iter_mut().for_each(|part| part.span = change.undone(part.span));
            source.contents = rewritten.contents.iter().filter_map(|range| change.undone_exactly(range)).collect();
            source.files.clone_from(&rewritten.files);
        }
        let answers = facts.answers.iter().filter(|(question, _)| **question != Question::Text);
        let answers = answers.map(|(question, answers)| (*question, answers.clone())).collect();
        let mut record = Record {
            agent: call.agent,
            stage: call.stage,
            run: call.run.clone(),
            subagent: call.subagent.clone(),
            cwd: call.cwd.clone(),
            tool: call.tool.clone(),
            form: source.form,
            text: String::new(),
            abridged: !source.contents.is_empty(),
            cut: source.cut,
            description: call.description.clone(),
            rewritten: None,
            files: source.files,
            facts: FactSheet { machine: facts.machine.clone(), answers },
            read_scripts: facts.answers.contains_key(&Question::Text)
                || verdict.parts.iter().any(|part| part.script.is_some()),
            decision: verdict.decision,
            rule: verdict.rule().map(Into::into),
            reason: verdict.reason.clone(),
            shadow: verdict.shadow,
            matches,
            parts,
        };
        if let Some(rewritten) = rewritten {
            record.rewritten = Some(record.excerpt(&rewritten.text, &rewritten.contents, &verdict.parts, masker).text);
        }
        record.fill(&source.text, &source.contents, &verdict.parts, masker);
        record
    }

    /// Masks and bounds a record that a device made, perhaps with an older policy or none.
    pub fn remask(&mut self, masker: &Masker) {
        self.parts.truncate(ITEMS);
        self.matches.retain(|it| it.part < self.parts.len());
        self.matches.truncate(MATCHES);
        if let Some(rewritten) = &mut self.rewritten {
            *rewritten = masker.mask(&visible::shortened(rewritten, 2 * STOPPED_TEXT_BYTES)).into_owned();
        }
        self.read_scripts |= self.facts.answers.remove(&Question::Text).is_some();
        let (text, parts) = (std::mem::take(&mut self.text), self.parts.clone());
        self.fill(&text, &[], &parts, masker);
    }

    fn excerpt<'a>(
        &mut self,
        text: &'a str,
        contents: &[Range<usize>],
        parts: &[Part],
        masker: &Masker,
    ) -> Excerpt<'a> {
        let kept = self.kept(text, contents);
        self.cut |= kept.iter().chain(contents).map(Range::len).sum::<usize>() < text.len();
        self.abridged |= self.cut;
        Excerpt::new(text, &kept, self.cut, parts, masker)
    }

    fn fill(&mut self, text: &str, contents: &[Range<usize>], all_parts: &[Part], masker: &Masker) {
        let excerpt = self.excerpt(text, contents, all_parts, masker);
        let clean = |field: &mut String| {
            field.truncate(field.floor_char_boundary(16 * FIELD_CHARS));
            excerpt.scrub(field, masker);
            if field.len() > FIELD_CHARS {
                *field = visible::shortened(field, FIELD_CHARS).into_owned();
            }
        };
        for part in &mut self.parts {
            part.span = excerpt.moved(part.span);
            part.argv = shown_words(&part.argv, &excerpt, masker);
            part.effects.truncate(ITEMS);
            part.effects.iter_mut().map(|effect| &mut effect.target).chain(&mut part.script).for_each(clean);
        }
        self.files.truncate(ITEMS);
        self.files.iter_mut().flat_map(|file| [&mut file.path, &mut file.sha256]).for_each(clean);
        self.matches.iter_mut().map(|it| &mut it.rule).for_each(|id| id.truncate(id.floor_char_boundary(WORD_BYTES)));
        let machine = &mut self.facts.machine;
        machine.own_folders.truncate(ITEMS);
        machine.agent_folders.truncate(ITEMS);
        let facts = [&mut machine.home, &mut machine.project, &mut machine.branch, &mut machine.repository];
        let optional = facts.into_iter().chain([&mut self.description, &mut self.subagent, &mut self.rule]).flatten();
        let folders = machine.agent_folders.iter_mut().map(|(_, folder)| folder).chain(&mut machine.own_folders);
        optional.chain(folders).chain([&mut self.cwd, &mut self.tool, &mut self.run]).for_each(clean);
        self.reason.truncate(self.reason.floor_char_boundary(4 * FIELD_CHARS));
        for answers in self.facts.answers.values_mut() {
            self.cut |= answers.len() > ITEMS;
            let cleaned = std::mem::take(answers).into_iter().take(ITEMS).map(|(mut path, mut answer)| {
                [&mut path, &mut answer].into_iter().for_each(clean);
                (path, answer)
            });
            *answers = cleaned.collect();
        }
        self.text = excerpt.text;
    }

    /// The stretches of `text` to keep.
    fn kept(&self, text: &str, contents: &[Range<usize>]) -> Vec<Range<usize>> {
        let is_stopped = self.decision.stops();
        let is_long = is_stopped && text.len() > STOPPED_TEXT_BYTES;
        let mut room = if is_stopped { usize::MAX } else { ALLOWED_TEXT_BYTES };
        let starts = std::iter::once(0).chain(contents.iter().map(|range| range.end));
        let ends = contents.iter().map(|range| range.start).chain([text.len()]);
        let within_room = |(start, end): (usize, usize)| {
            let length = end.saturating_sub(start).min(room);
            room -= length;
            (length > 0).then_some(start..start + length)
        };
        let kept: Vec<_> = starts.zip(ends).filter_map(within_room).collect();
        if !is_long {
            return kept;
        }
        let common = |risky: Range<usize>| kept.iter().map(move |it| it.start.max(risky.start)..it.end.min(risky.end));
        self.risky_stretches(text).into_iter().flat_map(common).filter(|range| !range.is_empty()).collect()
    }

    /// Both ends of the call, each stopped part (both ends, if it is long), and where its targets are named.
    fn risky_stretches(&self, text: &str) -> Vec<Range<usize>> {
        const END: usize = STOPPED_TEXT_BYTES / 8;
        const NEAR: usize = 256;
        let ends = |span: Span, length: usize| {
            [span.start..span.end.min(span.start + length), span.end.saturating_sub(length).max(span.start)..span.end]
        };
        let mut wanted = Vec::from(ends(Span { start: 0, end: text.len() }, END / 2));
        let is_stopped = |at: &usize| self.matches.iter().any(|it| it.part == *at && it.decision.stops());
        for (rank, part) in (0..self.parts.len()).filter(is_stopped).map(|at| &self.parts[at]).enumerate() {
            let span = Span { start: part.span.start.min(text.len()), end: part.span.end.min(text.len()) };
            wanted.extend(ends(span, if rank == 0 { 2 * END } else { NEAR }));
            for effect in part.effects.iter().take(if rank == 0 { 8 } else { 0 }) {
                let name = effect.target.rsplit(['/', ' ']).next().unwrap_or_default();
                let places = [
                    text[text.floor_char_boundary(span.start)..].find(name).map(|at| at + span.start),
                    text.rfind(name),
                ];
                wanted
                    .extend(places.into_iter().flatten().map(|at| at.saturating_sub(NEAR)..text.len().min(at + NEAR)));
            }
        }
        wanted.retain(|range| !range.is_empty());
        joined(wanted)
    }
}

/// The parts worth keeping, the deciding ones first, and the matches that point into them.
fn notable(verdict: &Verdict, contents: &[Range<usize>]) -> (Vec<Part>, Vec<Match>) {
    let mut matches: Vec<(usize, &Match)> = verdict.matches.iter().enumerate().collect();
    matches
        .sort_by_key(|(at, it)| (Some(*at) != verdict.winner, !it.decision.stops(), it.standing != Standing::InForce));
    let with_effects = (0..verdict.parts.len()).filter(|at| !verdict.parts[*at].effects.is_empty());
    let mut order = Vec::new();
    for at in matches.iter().map(|(_, it)| it.part).chain(with_effects).filter(|at| *at < verdict.parts.len()) {
        if order.len() < ITEMS && !order.contains(&at) {
            order.push(at);
        }
    }
    let renumbered =
        |(_, it): (usize, &Match)| Some(Match { part: order.iter().position(|at| *at == it.part)?, ..it.clone() });
    let matches = matches.into_iter().filter_map(renumbered).take(MATCHES).collect();
    let kept = |part: &Part| {
        let is_left_out = |word: &Span| {
            let next = contents.get(contents.partition_point(|range| range.end <= word.start));
            next.is_some_and(|range| range.start < word.end)
        };
        let is_echo = part.word_spans.iter().flatten().any(is_left_out);
        let words = if is_echo { part.programs.last().map_or(1, |at| at + 1) } else { ITEMS };
        let mut effects = part.effects.clone();
        if effects.len() > ITEMS {
            effects.sort_by_key(routineness);
        }
        let argv = part.argv.iter().take(words).cloned().collect();
        Part { span: part.span, argv, script: part.script.clone(), effects, ..Part::default() }
    };
    (order.iter().map(|at| kept(&verdict.parts[*at])).collect(), matches)
}

/// A command's words, masked. Long ones are in the call's text already.
fn shown_words(argv: &[String], excerpt: &Excerpt, masker: &Masker) -> Vec<String> {
    let shown =
        |word: &String| if word.len() > WORD_BYTES || word.contains('\n') { "…".into() } else { word.clone() };
    let mut words: Vec<String> = argv.iter().take(ITEMS).map(shown).collect();
    if !excerpt.secrets.is_empty() {
        words.iter_mut().for_each(|word| excerpt.scrub(word, masker));
    }
    mask_words(&mut words, masker);
    words
}

/// Where a rewrite changed a command: all between a common start and a common end.
struct Change {
    start: usize,
    old_end: usize,
    new_end: usize,
}

impl Change {
    fn between(old: &str, new: &str) -> Change {
        let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let ends = old.bytes().skip(start).rev().zip(new.bytes().skip(start).rev());
        let common_end = ends.take_while(|(a, b)| a == b).count();
        Change { start, old_end: old.len() - common_end, new_end: new.len() - common_end }
    }

    fn undone(&self, span: Span) -> Span {
        let place = |offset: usize, inside: usize| match offset {
            _ if offset <= self.start => offset,
            _ if offset >= self.new_end => offset - self.new_end + self.old_end,
            _ => inside,
        };
        Span { start: place(span.start, self.start), end: place(span.end, self.old_end) }
    }

    fn undone_exactly(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let span = self.undone(Span { start: range.start, end: range.end });
        (range.end <= self.start || range.start >= self.new_end).then_some(span.start..span.end)
    }
}

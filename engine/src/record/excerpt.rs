//! The stretches of a call's text that are kept, masked, with a way to find the old offsets in the new text.

use std::borrow::Cow;
use std::ops::Range;

use crate::secrets::{MASK, Masker, splice};
use crate::{Part, Span};

/// A secret that straddles a cut is recognised by the text around it.
const MARGIN: usize = 8 * 1024;

pub(super) struct Excerpt<'a> {
    pub text: String,
    /// The values that were masked.
    pub secrets: Vec<&'a str>,
    /// Each replaced range, and the length of its replacement.
    edits: Vec<(Range<usize>, usize)>,
}

pub(super) fn gap(bytes: usize) -> String {
    format!("[{bytes} bytes left out]")
}

impl<'a> Excerpt<'a> {
    /// `kept` is in order and has no overlaps.
    pub fn new(text: &'a str, kept: &[Range<usize>], is_cut: bool, parts: &[Part], masker: &Masker) -> Excerpt<'a> {
        let mut found = find_near(text, kept, if is_cut { MARGIN } else { 0 }, masker);
        spare_commands(text, &mut found, parts);
        let mut edits: Vec<(Range<usize>, Cow<str>)> = Vec::new();
        let mut done = 0;
        for range in kept.iter().chain([&(text.len()..text.len())]) {
            let range = text.floor_char_boundary(range.start).max(done)..text.floor_char_boundary(range.end).max(done);
            if done < range.start {
                edits.push((done..range.start, gap(range.start - done).into()));
            }
            let later = &found[found.partition_point(|secret| secret.end <= range.start)..];
            let inside = later.iter().take_while(|secret| secret.start < range.end);
            edits.extend(inside.map(|secret| (secret.start.max(range.start)..secret.end.min(range.end), MASK.into())));
            done = range.end;
        }
        Excerpt {
            secrets: found.into_iter().map(|range| &text[range]).collect(),
            edits: edits.iter().map(|(range, replacement)| (range.clone(), replacement.len())).collect(),
            text: splice(text, edits).into_owned(),
        }
    }

    /// Where `span` of the old text is now. It grows to take in a replacement that it touches.
    pub fn moved(&self, span: Span) -> Span {
        let place = |offset: usize, is_end: bool| {
            let (mut old, mut new) = (0, 0);
            for (range, length) in self.edits.iter().take_while(|(range, _)| range.start < offset) {
                new += range.start - old;
                if offset < range.end {
                    return new + if is_end { *length } else { 0 };
                }
                (old, new) = (range.end, new + length);
            }
            self.text.floor_char_boundary(new.saturating_add(offset - old))
        };
        Span { start: place(span.start.min(span.end), false), end: place(span.end, true) }
    }

    /// Masks text that came from the call, where a variable may have carried a secret away from its label.
    pub fn scrub(&self, text: &mut String, masker: &Masker) {
        let inside: Vec<_> = self.secrets.iter().take(32).filter(|it| it.len() >= 3 && text.contains(**it)).collect();
        // What the masked call shows anyway stays, such as a user whose password is its name.
        if !inside.is_empty() && !self.text.contains(text.as_str()) {
            // All at once: a secret may be a piece of the mask, which would then grow with every one replaced.
            let places = inside.iter().flat_map(|secret| text.match_indices(**secret));
            let places = joined(places.map(|(at, secret)| at..at + secret.len()).collect());
            *text = splice(text, places.into_iter().map(|place| (place, MASK))).into_owned();
        }
        if let Cow::Owned(masked) = masker.mask(text) {
            *text = masked;
        }
    }
}

fn find_near(text: &str, kept: &[Range<usize>], margin: usize, masker: &Masker) -> Vec<Range<usize>> {
    let widened = kept.iter().map(|range| {
        text.floor_char_boundary(range.start.saturating_sub(margin))..text.floor_char_boundary(range.end + margin)
    });
    let found = joined(widened.collect()).into_iter().flat_map(|window| {
        let found = masker.find(&text[window.clone()]).into_iter();
        found.map(move |range| range.start + window.start..range.end + window.start)
    });
    found.collect()
}

/// The same stretches, in order and without overlaps.
pub(super) fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

/// Text can be made to look like a secret and still run, so what the parser found to be a program is never masked.
fn spare_commands(text: &str, found: &mut Vec<Range<usize>>, parts: &[Part]) {
    if found.is_empty() {
        return;
    }
    let programs = parts.iter().flat_map(|part| part.programs.iter().chain(&[0]).filter_map(|&at| part.argv.get(at)));
    let programs: std::collections::HashSet<&str> = programs.map(String::as_str).collect();
    let mut starts: Vec<usize> = parts.iter().map(|part| part.span.start).collect();
    starts.sort_unstable();
    found.retain_mut(|range| {
        let next_start = starts.get(starts.partition_point(|start| *start <= range.start));
        range.end = next_start.map_or(range.end, |start| text.floor_char_boundary(range.end.min(*start)));
        let mut at = range.start;
        for piece in text[range.clone()].split([';', '|', '&', '\n', '(']) {
            if piece.split_whitespace().next().is_some_and(|word| programs.contains(word)) {
                range.end = range.start.max(at.saturating_sub(1));
                break;
            }
            at += piece.len() + 1;
        }
        range.start < range.end
    });
}

/// Masks a command's words together, since one word labels the next.
pub(crate) fn mask_words(words: &mut [String], masker: &Masker) {
    let mut line = String::new();
    let mut places = Vec::with_capacity(words.len());
    for word in words.iter() {
        let is_plain = !word.contains([' ', ';', '|', '&', '<', '>', '(', ')', '$', '\\', '"']);
        let quote = if is_plain || word.contains('\'') { "" } else { "'" };
        places.push(line.len() + quote.len()..line.len() + quote.len() + word.len());
        line.extend([quote, word, quote, " "]);
    }
    let found = masker.find(&line);
    for (word, place) in words.iter_mut().zip(places).filter(|_| !found.is_empty()) {
        let inside = found.iter().filter(|secret| secret.start < place.end && place.start < secret.end);
        let edits =
            inside.map(|it| (it.start.max(place.start) - place.start..it.end.min(place.end) - place.start, MASK));
        *word = splice(word, edits).into_owned();
    }
}

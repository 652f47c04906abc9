//! Comparing and merging policy texts, line by line.

use std::ops::Range;
use std::time::Duration;

use similar::{ChangeTag, DiffTag, TextDiff};

/// After this, a comparison settles for a coarser answer that is still correct.
const PATIENCE: Duration = Duration::from_millis(50);

pub enum Line {
    /// The number, in the new text, of the line that follows.
    Hunk(usize),
    Same(String),
    Added(String),
    Removed(String),
}

/// The text as the console edits it, whatever editor or browser saved it.
pub fn normalized(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

fn compare<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(PATIENCE).diff_lines(old, new)
}

pub fn unified(old: &str, new: &str) -> String {
    compare(&normalized(old), &normalized(new)).unified_diff().to_string()
}

pub fn lines(old: &str, new: &str) -> Vec<Line> {
    let (old, new) = (normalized(old), normalized(new));
    let diff = compare(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(3) {
        lines.extend(hunk.first().map(|op| Line::Hunk(op.new_range().start + 1)));
        lines.extend(hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|change| {
            let text = byleave_engine::visible::text(change.value().trim_end_matches('\n')).into_owned();
            match change.tag() {
                ChangeTag::Equal => Line::Same(text),
                ChangeTag::Insert => Line::Added(text),
                ChangeTag::Delete => Line::Removed(text),
            }
        }));
    }
    lines
}

/// One side's replacement for some of the base's lines.
struct Change {
    mine: bool,
    replaced: Range<usize>,
    text: String,
}

/// Joins two edits of `base`. Lines that both changed are kept both ways between markers, which no policy accepts,
/// so a person has to choose.
pub fn merge(base: &str, published: &str, mine: &str) -> String {
    let base = normalized(base);
    let lines: Vec<&str> = base.split_inclusive('\n').collect();
    let mut changes = changes(&base, &normalized(published), false);
    changes.extend(self::changes(&base, &normalized(mine), true));
    changes.sort_by_key(|change| change.replaced.start);

    let (mut merged, mut done, mut rest) = (String::new(), 0, changes.as_slice());
    while let Some(first) = rest.first() {
        let (start, mut end, mut count) = (first.replaced.start, first.replaced.end, 1);
        while let Some(next) = rest.get(count).filter(|next| next.replaced.start < end || next.replaced.start == start)
        {
            (end, count) = (end.max(next.replaced.end), count + 1);
        }
        let (overlapping, later) = rest.split_at(count);
        let side = |mine: bool| {
            let (mut text, mut at) = (String::new(), start);
            for change in overlapping.iter().filter(|change| change.mine == mine) {
                text += &(lines[at..change.replaced.start].concat() + &change.text);
                at = change.replaced.end;
            }
            text + &lines[at..end].concat()
        };
        let (theirs, ours) = (side(false), side(true));
        // Keys added under another's new table would join that table, so only whole tables are put one after another.
        let both_add_tables = start == end && [&theirs, &ours].iter().all(|text| text.trim_start().starts_with('['));
        merged += &lines[done..start].concat();
        merged += &match overlapping {
            [only] => only.text.clone(),
            _ if theirs == ours => theirs,
            _ if both_add_tables => theirs + &ours,
            _ => format!("<<<<<<< published\n{theirs}=======\n{ours}>>>>>>> your draft\n"),
        };
        (done, rest) = (end, later);
    }
    merged + &lines[done..].concat()
}

fn changes(base: &str, edited: &str, mine: bool) -> Vec<Change> {
    let diff = compare(base, edited);
    let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changed
        .map(|op| Change {
            mine,
            replaced: op.old_range(),
            text: op.new_range().filter_map(|at| diff.new_slice(at)).collect(),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn edits_of_different_lines_are_both_kept() {
        assert_eq!(merge("a\nb\nc\n", "A\nb\nc\n", "a\r\nb\r\nC"), "A\nb\nC\n");
        assert_eq!(merge("a\nb\n", "b\n", "a\nb\nc\n"), "b\nc\n");
        assert_eq!(merge("a\n", "A\n", "A\n"), "A\n");
    }

    #[test]
    fn two_new_rules_follow_each_other() {
        assert_eq!(
            merge("", "[[rule]]\nid = 'a'\n", "[[rule]]\nid = 'b'\n"),
            "[[rule]]\nid = 'a'\n[[rule]]\nid = 'b'\n"
        );
    }

    #[test]
    fn edits_of_the_same_line_are_left_to_a_person() {
        let merged = merge("a\nb\nc\n", "a\nB\nc\n", "a\nc\n");
        assert_eq!(merged, "a\n<<<<<<< published\nB\n=======\n>>>>>>> your draft\nc\n");
    }
}

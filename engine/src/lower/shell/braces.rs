//! Brace expansion, which comes before all others and sees only unquoted text.

use std::borrow::Cow;

use crate::bash::{Piece, Word};

/// A longer sequence is stood for by its ends.
const MAX_SEQUENCE: u8 = 4;

#[derive(Clone)]
pub enum Atom<'a> {
    Bare(Cow<'a, str>),
    Piece(&'a Piece),
}

pub fn has_braces(word: &Word) -> bool {
    word.pieces
        .iter()
        .any(|piece| matches!(piece, Piece::Text { text, quoted: false } if text.contains('{') && text != "{}"))
}

/// The words that `word` stands for, unless `spend` refuses the work.
pub fn expand<'a>(word: &'a Word, mut spend: impl FnMut(usize) -> bool) -> Vec<Vec<Atom<'a>>> {
    let mut atoms = Vec::new();
    for piece in &word.pieces {
        let Piece::Text { text, quoted: false } = piece else {
            atoms.push(Atom::Piece(piece));
            continue;
        };
        for chunk in text.split_inclusive(['{', ',', '}']) {
            let (plain, mark) = chunk.split_at(chunk.trim_end_matches(['{', ',', '}']).len());
            atoms.extend([plain, mark].into_iter().filter(|text| !text.is_empty()).map(|text| Atom::Bare(text.into())));
            if !spend(1) {
                return Vec::new();
            }
        }
    }
    let (mut done, mut todo) = (Vec::new(), vec![atoms]);
    while let Some(atoms) = todo.pop() {
        let Some((open, close, choices)) = first_group(&atoms) else {
            done.push(atoms);
            continue;
        };
        if !spend(choices.len() * atoms.len()) {
            break;
        }
        todo.extend(choices.iter().rev().map(|choice| [&atoms[..open], choice, &atoms[close + 1..]].concat()));
    }
    done
}

/// The first group to close that has choices, with the places of its braces.
fn first_group<'a>(atoms: &[Atom<'a>]) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    let is = |atom: &Atom, mark: &str| matches!(atom, Atom::Bare(text) if text == mark);
    let mut groups: Vec<(usize, bool)> = Vec::new();
    for (at, atom) in atoms.iter().enumerate() {
        if is(atom, "{") {
            groups.push((at, false));
        } else if let Some((_, has_comma)) = groups.last_mut().filter(|_| is(atom, ",")) {
            *has_comma = true;
        } else if let Some((open, has_comma)) = groups.pop_if(|_| is(atom, "}")) {
            let inside = &atoms[open + 1..at];
            let choices = match inside {
                _ if has_comma => Some(inside.split(|atom| is(atom, ",")).map(<[Atom]>::to_vec).collect()),
                [Atom::Bare(range)] if range.len() < 64 => sequence(range),
                _ => None,
            };
            if let Some(choices) = choices {
                return Some((open, at, choices));
            }
        }
    }
    None
}

fn sequence<'a>(range: &str) -> Option<Vec<Vec<Atom<'a>>>> {
    let mut ends = range.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    let items: Vec<String> = match (first.as_bytes(), last.as_bytes()) {
        ([from], [to]) if from.abs_diff(*to) <= MAX_SEQUENCE && from.is_ascii_alphanumeric() => {
            (*from.min(to)..=*from.max(to)).map(|letter| char::from(letter).into()).collect()
        }
        ([_], [_]) => vec![first.into(), last.into()],
        _ => first.parse::<i64>().and(last.parse::<i64>()).ok().map(|_| vec![first.into(), last.into()])?,
    };
    Some(items.into_iter().map(|item| vec![Atom::Bare(item.into())]).collect())
}

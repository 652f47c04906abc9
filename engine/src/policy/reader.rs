//! Reads TOML key by key, so that every fault is reported at once, with its place and what was meant.

use std::cell::RefCell;

use jiff::{Span, SpanRelativeTo};
use serde::Serialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::MAX_POLICY_BYTES;
use crate::visible;

const MAX_ERRORS: usize = 50;
const MAX_LIST: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct PolicyError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl PolicyError {
    pub(super) fn at(text: &str, offset: usize, message: &str) -> PolicyError {
        let before = &text[..text.floor_char_boundary(offset)];
        PolicyError {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            message: visible::line(&visible::shortened(message, 600)).into_owned(),
        }
    }
}

/// A file as any editor saves it, within the size limit.
pub(super) fn normalized(text: &str) -> Result<String, Vec<PolicyError>> {
    if text.len() > MAX_POLICY_BYTES {
        let message = format!("the text is {} bytes long, and the limit is {MAX_POLICY_BYTES}", text.len());
        return Err(vec![PolicyError::at(text, 0, &message)]);
    }
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub(super) fn read<T>(text: &str, build: impl FnOnce(&mut Section) -> T) -> Result<T, Vec<PolicyError>> {
    let text = normalized(text)?;
    let table = DeTable::parse(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.lines().nth(PolicyError::at(&text, offset, "").line - 1).unwrap_or_default();
        let hint = if line.contains(['“', '”', '‘', '’']) {
            "; this line has curly quotes, and TOML needs straight ones"
        } else if line.contains(['\u{A0}', '\u{200B}', '\u{FEFF}', '\0']) {
            "; this line has an invisible character, so type it again or save the file as UTF-8"
        } else if error.message().contains("escape") {
            "; put text that has backslashes in 'single quotes'"
        } else {
            ""
        };
        vec![PolicyError::at(&text, offset, &format!("{}{hint}", error.message()))]
    })?;
    let faults = RefCell::default();
    let built = build(&mut Section { table: table.get_ref(), offset: 0, asked: Vec::new(), faults: &faults });
    let mut faults = faults.into_inner();
    faults.sort_by_key(|(offset, _)| *offset);
    let errors: Vec<_> = faults.iter().map(|(offset, message)| PolicyError::at(&text, *offset, message)).collect();
    if errors.is_empty() { Ok(built) } else { Err(errors) }
}

pub(super) type Item<'a> = Spanned<DeValue<'a>>;

/// One table of the document. A value that has a fault is reported, and read as absent.
pub(super) struct Section<'a> {
    table: &'a DeTable<'a>,
    offset: usize,
    asked: Vec<&'static str>,
    faults: &'a RefCell<Vec<(usize, String)>>,
}

impl<'a> Section<'a> {
    pub fn fault(&self, offset: usize, message: String) {
        if !self.has_given_up() {
            self.faults.borrow_mut().push((offset, message));
        }
    }

    /// Reports a fault at `key`, or at the table if it lacks that key.
    pub fn fault_at(&self, key: &str, message: impl Into<String>) {
        self.fault(self.table.get(key).map_or(self.offset, |item| item.span().start), message.into());
    }

    pub fn is_sound(&self) -> bool {
        self.faults.borrow().is_empty()
    }

    pub fn has_given_up(&self) -> bool {
        self.faults.borrow().len() >= MAX_ERRORS
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub fn item(&mut self, key: &'static str) -> Option<&'a Item<'a>> {
        self.asked.push(key);
        self.table.get(key)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a Spanned<toml::de::DeString<'a>>, &'a Item<'a>)> + use<'a> {
        self.table.iter()
    }

    pub fn accept<T>(&self, item: &Item, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.fault(item.span().start, message)).ok()
    }

    pub fn parse<T>(&self, key: &str, item: &Item, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let text = item.get_ref().as_str().ok_or_else(|| format!("`{key}` needs text in quotes"));
        self.accept(item, text.and_then(parse)).filter(|_| !self.has_given_up())
    }

    pub fn one<T>(&mut self, key: &'static str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let item = self.item(key)?;
        self.parse(key, item, parse)
    }

    pub fn text(&mut self, key: &'static str, longest: usize) -> Option<String> {
        let text = self.one(key, |text| match text.len() > longest {
            true => Err(format!("`{key}` is longer than {longest} bytes")),
            false => Ok(text.trim().to_owned()),
        });
        text.filter(|text| !text.is_empty())
    }

    pub fn flag(&mut self, key: &'static str) -> Option<bool> {
        let item = self.item(key)?;
        self.accept(item, item.get_ref().as_bool().ok_or_else(|| format!("`{key}` is true or false, without quotes")))
    }

    pub fn number(&mut self, key: &'static str, most: u32) -> Option<u32> {
        let item = self.item(key)?;
        let number = item.get_ref().as_integer().and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
        let number = number.filter(|number| (1..=most).contains(number));
        self.accept(item, number.ok_or_else(|| format!("`{key}` is a number from 1 to {most}")))
    }

    /// A length of time between two bounds, in milliseconds.
    pub fn duration(&mut self, key: &'static str, least: &str, most: &str) -> Option<u64> {
        self.one(key, |text| duration(text, least, most))
    }

    /// The items of a list. One item may be written without brackets.
    pub fn spread(&self, key: &str, item: &'a Item<'a>) -> &'a [Item<'a>] {
        let items = item.get_ref().as_array().map_or(std::slice::from_ref(item), |items| items);
        let too_long = || format!("`{key}` has more than {MAX_LIST} items");
        self.accept(item, (items.len() <= MAX_LIST).then_some(items).ok_or_else(too_long)).unwrap_or_default()
    }

    pub fn list<T>(&mut self, key: &'static str, mut parse: impl FnMut(&str) -> Result<T, String>) -> Vec<T> {
        let items = self.item(key).map_or_default(|item| self.spread(key, item));
        items.iter().filter_map(|item| self.parse(key, item, &mut parse)).collect()
    }

    /// A list that narrows a rule. An empty one could be read as everything or as nothing, so it is refused.
    pub fn choices<T>(&mut self, key: &'static str, mut parse: impl FnMut(&str) -> Result<T, String>) -> Vec<T> {
        if self.table.get(key).and_then(|item| item.get_ref().as_array()).is_some_and(|items| items.is_empty()) {
            self.fault_at(key, format!("`{key}` is empty; list something, or remove the key"));
        }
        self.list(
            key,
            |text| if text.trim().is_empty() { Err(format!("`{key}` is blank")) } else { parse(text.trim()) },
        )
    }

    pub fn enter(&self, key: &str, item: &'a Item<'a>) -> Option<Section<'a>> {
        let table = item.get_ref().as_table().ok_or_else(|| format!("`{key}` needs a table of keys and values"));
        let table = self.accept(item, table)?;
        Some(Section { table, offset: item.span().start, asked: Vec::new(), faults: self.faults })
    }

    pub fn section(&mut self, key: &'static str) -> Option<Section<'a>> {
        let item = self.item(key)?;
        self.enter(key, item)
    }

    /// Reports the keys that nobody asked for.
    pub fn finish(&self) {
        for key in self.table.keys().filter(|key| !self.asked.contains(&key.get_ref().as_ref())) {
            if self.has_given_up() {
                return;
            }
            let name = key.get_ref().as_ref();
            let message = match super::document::home_of(name) {
                Some(home) => format!("`{name}` does not belong here; it goes {home}"),
                None => unknown("key", name, self.asked.iter().copied()),
            };
            self.fault(key.span().start, message);
        }
    }
}

/// Says that `name` is not among `known`, and which of them was probably meant.
pub(super) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let name = visible::shortened(name, 64);
    let typed = name.to_lowercase();
    let likeness = known.iter().map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, meant)) if likeness > 0.8 => format!("unknown {what} `{name}`; did you mean `{meant}`?"),
        _ => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
    }
}

/// The one of `all` that is called `text`, in any letter case.
pub(super) fn named<T: Copy>(what: &str, text: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    let found = all.iter().copied().find(|&it| name(it).eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| unknown(what, text, all.iter().map(|&it| name(it))))
}

pub(super) fn duration(text: &str, least: &str, most: &str) -> Result<u64, String> {
    let ms = |text: &str| {
        let span: Span = text.trim().to_ascii_lowercase().parse().ok()?;
        u64::try_from(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_millis()).ok()
    };
    let within = ms(text).filter(|given| (ms(least)..=ms(most)).contains(&Some(*given)));
    within.ok_or_else(|| format!("`{text}` is not a time from {least} to {most}; write a number and s, m, h or d"))
}

//! Finds the few rules that could match a part, so that a thousand rules cost little more than none.
//!
//! A rule is filed under words that anything it matches must contain. Filing too widely only costs time.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::Rule;
use super::conditions::Scene;
use super::glob::{Glob, is_vague};
use crate::lower::{UNKNOWN, program_name};
use crate::{EffectKind, Part};

/// Where a word was found.
#[derive(Clone, Copy)]
enum Shelf {
    Program,
    Argument,
    Target,
    Tool,
    Kind,
    Member,
    Team,
    Repository,
}

/// Stands on a shelf for every word there, for what is not known well enough to look up.
const ANY: &str = "*";

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    filed: HashMap<u64, Vec<u16>, BuildHasherDefault<KeyHasher>>,
    unfiled: Vec<u16>,
    ids: HashMap<String, usize>,
}

impl Index {
    pub fn new(rules: &[Rule]) -> Index {
        let mut index = Index::default();
        let options: Vec<_> = rules.iter().map(filings).collect();
        let mut popularity: HashMap<u64, usize> = HashMap::new();
        for (shelf, word) in options.iter().flatten().flatten() {
            *popularity.entry(key(*shelf, word)).or_default() += 1;
        }
        for ((position, rule), options) in (0..).zip(rules).zip(options) {
            index.ids.entry(rule.id.clone()).or_insert(position.into());
            let crowding = |filing: &&Filing| filing.iter().map(|(at, word)| popularity[&key(*at, word)]).max();
            let Some(filing) = options.iter().min_by_key(crowding) else {
                index.unfiled.push(position);
                continue;
            };
            for key in filing.iter().flat_map(|(shelf, word)| [key(*shelf, word), key(*shelf, ANY)]) {
                let filed = index.filed.entry(key).or_default();
                filed.extend((filed.last() != Some(&position)).then_some(position));
            }
        }
        index
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    /// The positions of the rules that could match `part`, in order.
    pub fn candidates(&self, scene: &Scene, part: &Part) -> Vec<u16> {
        let mut found = self.unfiled.clone();
        if self.filed.is_empty() {
            return found;
        }
        let mut look = |shelf, word: &str| {
            if let Some(filed) = self.filed.get(&key(shelf, word)).filter(|filed| scene.afford(filed.len() * 4)) {
                found.extend(filed);
            }
        };
        let Scene { call, caller, machine, .. } = scene;
        if scene.afford(call.tool.len() * 4) {
            stretches(&call.tool).for_each(|stretch| look(Shelf::Tool, stretch));
        }
        look(Shelf::Member, if caller.member.is_empty() { ANY } else { &caller.member });
        caller.teams.iter().for_each(|team| look(Shelf::Team, &team.to_lowercase()));
        match machine
            .repository
            .as_deref()
            .filter(|name| !name.is_empty() && !is_vague(name) && !part.circumstances.is_elsewhere)
        {
            Some(name) => words(name).for_each(|word| look(Shelf::Repository, word)),
            None => look(Shelf::Repository, ANY),
        }
        for program in part.programs.iter().filter_map(|&at| part.argv.get(at)) {
            look(Shelf::Program, &program_name(program));
        }
        part.argv.iter().skip(1).for_each(|word| look(Shelf::Argument, word));
        if part.argv.iter().skip(1).any(|word| word.contains(UNKNOWN)) {
            look(Shelf::Argument, ANY);
        }
        for effect in &part.effects {
            look(Shelf::Kind, effect.kind.name());
            words(&effect.target).for_each(|word| look(Shelf::Target, word));
        }
        let mut effects = part.effects.iter();
        if effects.any(|it| it.target.is_empty() || is_vague(&it.target) || it.kind == EffectKind::FsDeleteTree) {
            look(Shelf::Target, ANY);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Words of which anything that the rule matches has at least one.
type Filing = Vec<(Shelf, String)>;

/// Each way in which `rule` could be filed, the preferred ones first.
fn filings<'a>(rule: &'a Rule) -> Vec<Filing> {
    let subject = &rule.subject;
    let mut options: Vec<Filing> = Vec::new();
    if let Some((programs, arguments)) = subject.prefix.split_first() {
        options.push(programs.iter().map(|it| (Shelf::Program, program_name(it).into_owned())).collect());
        // Short flags have other spellings.
        let is_short = |word: &String| word.starts_with('-') && !word.starts_with("--");
        for choices in arguments.iter().filter(|choices| !choices.iter().any(is_short)) {
            options.push(choices.iter().map(|word| (Shelf::Argument, word.clone())).collect());
        }
    }
    let targets = subject.targets.iter().chain(&subject.hosts).map(|glob| &glob.0);
    options.extend(by_words(Shelf::Target, targets.chain(subject.paths.iter().map(|glob| &glob.text))));
    options.extend(by_pieces(Shelf::Tool, subject.tool.iter().map(|tool| stretches(&tool.head).collect())));
    let plain = |glob: &'a Glob| stretches(&glob.0).filter(|stretch| !is_vague(stretch)).collect();
    options.extend(by_pieces(Shelf::Tool, subject.servers.iter().map(plain)));
    options.extend(by_words(Shelf::Repository, rule.scope.repositories.iter().map(|glob| &glob.0)));
    options.push(rule.scope.teams.iter().map(|team| (Shelf::Team, team.clone())).collect());
    let members = &rule.scope.members;
    if !members.iter().any(|glob| is_vague(&glob.0)) {
        options.push(members.iter().map(|glob| (Shelf::Member, glob.0.clone())).collect());
    }
    let kinds = EffectKind::ALL.iter().filter(|kind| subject.kinds.has(**kind));
    options.push(kinds.map(|kind| (Shelf::Kind, kind.name().into())).collect());
    options.retain(|filing| !filing.is_empty());
    options
}

fn by_words<'a>(shelf: Shelf, patterns: impl IntoIterator<Item = &'a String>) -> Vec<Filing> {
    let whole_words = |pattern: &'a String| {
        let runs = pattern.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '*' | '?' | UNKNOWN));
        runs.filter(|word| !word.is_empty() && !is_vague(word)).collect::<Vec<_>>()
    };
    by_pieces(shelf, patterns.into_iter().map(whole_words))
}

/// Filings that take one piece from each pattern: all the last pieces, all those before them, and so on.
fn by_pieces<'a>(shelf: Shelf, patterns: impl Iterator<Item = Vec<&'a str>>) -> Vec<Filing> {
    let each: Vec<Vec<&str>> = patterns.collect();
    let most = each.iter().map(Vec::len).max().unwrap_or(0).min(24);
    let piece = |pieces: &[&str], n| Some((shelf, (*pieces.iter().rev().nth(n).or(pieces.first())?).into()));
    (0..most).filter_map(|n| each.iter().map(|pieces| piece(pieces, n)).collect()).collect()
}

/// Every four bytes in a row, since a regular expression may match any stretch of a name.
fn stretches(text: &str) -> impl Iterator<Item = &str> {
    (0..text.len()).filter_map(|start| text.get(start..start + 4))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// FNV-1a of a word's start, ignoring letter case and a flag's value. A collision only adds a candidate.
fn key(shelf: Shelf, word: &str) -> u64 {
    let start = word.bytes().take(64).take_while(|byte| *byte != b'=').map(|byte| byte.to_ascii_lowercase());
    let bytes = std::iter::once(shelf as u8).chain(start);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Keys are hashes already.
#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first_chunk().map_or(0, |key| u64::from_ne_bytes(*key));
    }
}

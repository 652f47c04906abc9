//! Recognises `PROGRAM [nouns] delete`, for the endless tail of service clients.

use super::words::{Words, listed};

/// Verbs that mean loss in any program.
const SURE: &str = "delete destroy purge terminate teardown wipe nuke drop deprovision decommission obliterate";
/// Verbs that mean loss in a program that manages a service.
const LIKELY: &str = "rm del remove erase prune flush truncate revoke deregister expunge undeploy";
/// After one of these, a destructive word is only a name or a search term.
const HARMLESS: &str = "list ls get describe show view create add set put update help explain find grep read print \
    echo cat info inspect status diff plan install new init generate comment edit cp copy completion";
/// These are nouns in a cloud's client, and verbs elsewhere.
const HARMLESS_ELSEWHERE: &str = "run exec test search query log logs build check lint open close start merge ask \
    say send docs doc man commit checkout switch click type fill press eval bench watch";
/// What a tool keeps for itself on this machine.
const OWN_STATE: &str = "config context alias completion plugin plugins extension extensions profile";
const OWN_STATE_ELSEWHERE: &str = "cache caches tmp temp worktree session sessions history todo note notes task \
    label tag branch bookmark model package env venv";

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// A table says that it manages a service.
    Known,
    Unknown,
}

pub fn destroys(words: &Words, program: Program) -> bool {
    let known = program == Program::Known;
    let mut nouns = 0;
    for operand in &words.operands {
        let word = operand.value.as_str();
        if operand.doubtful && (!known || nouns > 2) {
            continue;
        }
        if is_verb(word, known, nouns < if known { 6 } else { 1 }) {
            return true;
        }
        if operand.doubtful {
            continue;
        }
        let last_piece = word.rsplit(':').next().unwrap_or(word);
        let harmless = listed(HARMLESS, last_piece)
            || (known && pieces(word).next().is_some_and(|first| listed("list describe", first)))
            || (nouns > 0 && listed("deploy call invoke select", word))
            || (nouns == 0 && listed(OWN_STATE, word));
        let harmless_here = || listed(HARMLESS_ELSEWHERE, word) || listed(OWN_STATE_ELSEWHERE, word) || !is_name(word);
        if harmless || (!known && (nouns == 3 || harmless_here())) || nouns == 8 {
            return false;
        }
        nouns += 1;
    }
    false
}

fn is_name(word: &str) -> bool {
    word.len() <= 64 && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
}

fn is_verb(word: &str, known: bool, compounds: bool) -> bool {
    let verb = |piece: &str| listed(SURE, piece) || (known && listed(LIKELY, piece));
    if verb(word) {
        return true;
    }
    let after_dot = word.rsplit_once('.').is_some_and(|(_, last)| known && verb(last));
    compounds && (after_dot || (is_name(word) && names_destruction(word, verb)))
}

/// For `delete-bucket`, `apps:destroy` and `DeleteInstance`, but not `get-delete-marker`.
pub fn names_destruction(name: &str, verb: impl Fn(&str) -> bool) -> bool {
    let first = pieces(name).next().unwrap_or_default();
    !listed(HARMLESS, first) && !listed(OWN_STATE_ELSEWHERE, first) && pieces(name).any(verb)
}

pub fn is_sure_verb(word: &str) -> bool {
    listed(SURE, word)
}

/// Splits at punctuation, and where a capital follows a small letter.
pub fn pieces(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', ':', '.']).flat_map(|piece| {
        let humps = piece.as_bytes().chunk_by(|left, right| !(left.is_ascii_lowercase() && right.is_ascii_uppercase()));
        humps.filter_map(|hump| str::from_utf8(hump).ok())
    })
}

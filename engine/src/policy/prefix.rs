//! Matches the first words of a command, as the program itself would read them.

use super::conditions::Truth;
use super::glob::fits;
use super::reader::Section;
use crate::Part;
use crate::lower::{UNKNOWN, among, program_name};
use crate::programs::flag_takes_value;

const PRIVILEGED: &str = "sudo doas su pkexec run0 gsudo runuser nsenter chroot";
const MAX_WORDS: usize = 32;
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin", "/opt/homebrew/bin"];

/// For each word, its alternatives.
pub(super) type Prefix = Vec<Vec<String>>;

pub(super) fn read(section: &mut Section) -> Prefix {
    let Some(item) = section.item("prefix") else { return Prefix::new() };
    let prefix: Prefix = match item.get_ref().as_str() {
        Some(words) => words.split_whitespace().map(|word| vec![word.into()]).collect(),
        None => (section.spread("prefix", item).iter().map(|word| section.spread("prefix", word)))
            .map(|choices| choices.iter().filter_map(|it| section.parse("prefix", it, |it| Ok(it.into()))).collect())
            .collect(),
    };
    if prefix.is_empty() || prefix.len() > MAX_WORDS || prefix.iter().any(Vec::is_empty) {
        section.fault_at("prefix", format!("`prefix` needs 1 to {MAX_WORDS} words, or lists of alternative words"));
    } else if let Some(words) = prefix[0].iter().find(|word| word.contains(' ') && !word.contains(['/', '\\'])) {
        section.fault_at("prefix", format!("`{words}` is several words; give each its own place in the list"));
    }
    prefix
}

/// How well `part` starts with `prefix`, and where in its `argv` that program stands.
pub(super) fn test(prefix: &Prefix, part: &Part) -> (Truth, usize) {
    let Some((programs, words)) = prefix.split_first() else { return (Truth::Yes, 0) };
    let at_each_program = part.programs.iter().filter_map(|&at| {
        let (written, arguments) = part.argv.get(at..)?.split_first()?;
        let name = program_name(written);
        let truth = programs.iter().map(|wanted| program(wanted, written, &name)).max()?;
        (truth != Truth::No).then(|| (truth.min(leading(words, &name, arguments)), at))
    });
    at_each_program.max().unwrap_or((Truth::No, 0))
}

/// Whether the program at `at` runs as another user, or may load code that its words do not show.
pub(super) fn is_empowered(part: &Part, at: usize) -> bool {
    let mut wrappers = part.programs.iter().filter(|it| **it < at).filter_map(|it| part.argv.get(*it));
    part.circumstances.is_tampered || wrappers.any(|wrapper| among(PRIVILEGED, &program_name(wrapper)))
}

/// A file called `git` in some other folder may be git, but is not to be trusted as git.
fn program(wanted: &str, written: &str, name: &str) -> Truth {
    if wanted == written {
        return Truth::Yes;
    }
    match written.rsplit_once(['/', '\\']) {
        _ if program_name(wanted) != name => Truth::No,
        _ if wanted.contains(['/', '\\']) => Truth::Likely,
        Some((folder, _)) if !SYSTEM_FOLDERS.contains(&folder) => Truth::Likely,
        _ => Truth::Yes,
    }
}

fn leading(words: &[Vec<String>], program: &str, arguments: &[String]) -> Truth {
    let is_exact = words.len() <= arguments.len() && words.iter().zip(arguments).all(|(it, word)| it.contains(word));
    if is_exact {
        return Truth::Yes;
    }
    // `reached[n]` is how surely the words so far account for the first `n` arguments.
    let mut reached = vec![Truth::No; arguments.len() + 2];
    reached[0] = Truth::Yes;
    let mut in_unknown = Truth::No;
    for choices in words {
        let elsewhere = Truth::from(choices.iter().any(|flag| has_flag(arguments, flag))).min(Truth::Likely);
        let mut next = vec![Truth::No; reached.len()];
        for (at, argument) in arguments.iter().enumerate() {
            let so_far = reached[at];
            if so_far == Truth::No {
                continue;
            }
            next[at + 1] = so_far.min(word(choices, argument));
            // A variable may split into all the remaining words.
            if argument.chars().eq([UNKNOWN]) {
                in_unknown = Truth::Unknown;
            }
            if argument == "--" && choices.iter().all(|choice| choice.starts_with('-')) {
                break;
            }
            let (alone, with_value) = passable(program, argument);
            reached[at + 1] = reached[at + 1].max(so_far.min(alone));
            reached[at + 2] = reached[at + 2].max(so_far.min(with_value));
        }
        for (next, so_far) in next.iter_mut().zip(&reached) {
            *next = (*next).max(elsewhere.min(*so_far));
        }
        reached = next;
    }
    reached.into_iter().fold(in_unknown, Truth::max)
}

fn word(choices: &[String], argument: &str) -> Truth {
    if choices.iter().any(|choice| choice == argument) {
        Truth::Yes
    } else if argument.contains(UNKNOWN) && choices.iter().any(|choice| fits(argument, choice)) {
        Truth::Unknown
    } else {
        Truth::from(choices.iter().any(|choice| !choice.starts_with('-') && choice.eq_ignore_ascii_case(argument)))
            .min(Truth::Likely)
    }
}

/// How surely `argument` is a flag to pass over: alone, and with the word after it.
fn passable(program: &str, argument: &str) -> (Truth, Truth) {
    if !argument.starts_with(['-', '+']) {
        // A setting may come before the verb, as in `make STAGE=prod deploy`.
        return (Truth::from(argument.contains('=')).min(Truth::Likely), Truth::No);
    }
    if argument.contains('=') {
        return (Truth::Yes, Truth::No);
    }
    match flag_takes_value(program, argument) {
        Some(takes_value) => ((!takes_value).into(), takes_value.into()),
        None => (Truth::Likely, Truth::Likely),
    }
}

/// Flags count wherever they stand, and `-rf` is also `-fr` and `-r -f`.
fn has_flag(arguments: &[String], flag: &str) -> bool {
    let flags = || arguments.iter().take_while(|word| *word != "--").filter(|word| word.starts_with('-'));
    let Some(letters) = flag.strip_prefix('-').filter(|letters| !letters.is_empty()) else { return false };
    let is_bundle = |word: &str| word.len() <= 6 && word[1..].bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_given = |letter| flags().any(|word| is_bundle(word) && word.contains(letter));
    flags().any(|word| word.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('=')))
        || is_bundle(flag) && letters.chars().all(is_given)
}

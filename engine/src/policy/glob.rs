//! Wildcard patterns over names and paths. What they are matched against may have wildcards and unknown stretches too.

use super::conditions::Truth;
use crate::Machine;
use crate::lower::UNKNOWN;

const MAX_PATTERN_BYTES: usize = 256;
const MAX_SEGMENTS: usize = 32;

/// A pattern in which `*` is any text and `?` one character. Letter case is ignored.
#[derive(Clone, Debug)]
pub(super) struct Glob(pub String);

impl Glob {
    pub fn parse(text: &str) -> Result<Glob, String> {
        // Brackets alone are a name, as in `app/[id]/`.
        let has_class = |name: &str| name.contains('[') && name.contains('*');
        if text.len() > MAX_PATTERN_BYTES {
            Err(format!("a pattern may be {MAX_PATTERN_BYTES} bytes long"))
        } else if text.contains('{') || text.starts_with('!') || segments(text).any(has_class) {
            Err(format!("`{text}`: the only wildcards are `*` and `?`; for alternatives, write a list"))
        } else {
            Ok(Glob(text.into()))
        }
    }

    pub fn test(&self, name: &str) -> Truth {
        if name.is_empty() { Truth::Unknown } else { compare(&self.0, name) }
    }
}

fn compare(pattern: &str, name: &str) -> Truth {
    if fits(pattern, name) {
        return if name.contains(UNKNOWN) && pattern != "*" { Truth::Likely } else { Truth::Yes };
    }
    // A shell's wildcard passes over hidden files.
    let could_be = is_vague(name) && !(name.starts_with(['*', '?']) && pattern.starts_with('.')) && fits(name, pattern);
    if could_be { Truth::Unknown } else { Truth::No }
}

/// Whether `text` stands for more than one name.
pub(super) fn is_vague(text: &str) -> bool {
    text.contains(['*', '?', UNKNOWN])
}

pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if matches!(wanted, Some('*' | UNKNOWN)) {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted.eq_ignore_ascii_case(&found) => {}
            _ => {
                let Some((after_star, resumed)) = &mut retry else { return false };
                if resumed.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), resumed.clone());
            }
        }
    }
}

/// A path pattern, read as `.gitignore` would. It also matches everything beneath what it names.
#[derive(Clone, Debug)]
pub(super) struct PathGlob {
    anchor: Anchor,
    pub text: String,
    names: Vec<String>,
    names_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    Root,
    Home,
    Project,
    Anywhere,
}

impl PathGlob {
    pub fn parse(text: &str) -> Result<PathGlob, String> {
        let written = Glob::parse(text)?.0.replace('\\', "/");
        let (anchor, rest) = match written.split_once('/') {
            _ if written == "~" => (Anchor::Home, ""),
            _ if written == "." => (Anchor::Project, ""),
            Some(("~" | "$HOME", rest)) => (Anchor::Home, rest),
            Some(("**", rest)) => (Anchor::Anywhere, rest),
            Some((first, _)) if first.is_empty() || first.ends_with(':') => (Anchor::Root, written.as_str()),
            Some((first, rest)) if first == "." || !rest.is_empty() => (Anchor::Project, written.as_str()),
            _ => (Anchor::Anywhere, written.as_str()),
        };
        let mut names: Vec<&str> = segments(rest).filter(|name| *name != ".").collect();
        if names.contains(&"..") || names.len() > MAX_SEGMENTS {
            return Err(format!("`{text}` has `..` or too many folders; start it with `/` or `~/` instead"));
        }
        let names_folder = names.pop_if(|last| *last == "**").is_some() || written.ends_with('/');
        Ok(PathGlob { anchor, text: names.join("/"), names: names.into_iter().map(Into::into).collect(), names_folder })
    }

    /// `is_tree` says that the effect also reaches everything beneath `path`.
    pub fn test(&self, path: &str, is_tree: bool, machine: &Machine) -> Truth {
        let base = match self.anchor {
            Anchor::Root => Some(""),
            Anchor::Home => machine.home.as_deref(),
            Anchor::Project | Anchor::Anywhere => machine.project.as_deref(),
        };
        let anywhere = || self.walk(&["**"], path, false).min(Truth::Likely);
        let truth = match base.filter(|_| !path.starts_with(UNKNOWN)) {
            None => anywhere().min(Truth::Unknown),
            Some(base) => match (beneath(base, path), self.anchor) {
                (Some(relative), Anchor::Anywhere) => self.walk(&["**"], relative, false),
                (None, Anchor::Anywhere) => anywhere(),
                (Some(relative), _) => self.walk(&[], relative, is_tree),
                (None, _) => self.walk(&Vec::from_iter(segments(base)), path, is_tree),
            },
        };
        // An unknown stretch may hold `..`.
        if path.contains(UNKNOWN) { truth.min(Truth::Likely) } else { truth }
    }

    /// Follows every way of matching at once, so the time is linear in the path.
    fn walk(&self, base: &[&str], path: &str, is_tree: bool) -> Truth {
        let wanted: Vec<&str> = base.iter().copied().chain(self.names.iter().map(String::as_str)).collect();
        let mut reached = vec![Truth::No; wanted.len() + 1];
        reached[0] = Truth::Yes;
        let mut best = Truth::No;
        let mut names = segments(path).peekable();
        let mut depth = 0;
        loop {
            for (at, _) in wanted.iter().enumerate().filter(|(_, it)| **it == "**") {
                reached[at + 1] = reached[at + 1].max(reached[at]);
            }
            best = best.max(reached[wanted.len()]);
            if best == Truth::Yes || reached.iter().all(|truth| *truth == Truth::No) {
                return best;
            }
            let Some(name) = names.next() else { break };
            depth += 1;
            // `$dir/notes.txt` is not taken for a file inside a folder called `.env`.
            let may_guess = names.peek().is_none() || self.names_folder || self.names.len() > 1;
            for (at, pattern) in wanted.iter().enumerate().rev() {
                if *pattern == "**" {
                    reached[at + 1] = Truth::No;
                    continue;
                }
                let step = if reached[at] == Truth::No { Truth::No } else { reached[at].min(compare(pattern, name)) };
                let guessed = step == Truth::Unknown && is_vague(name);
                reached[at + 1] = if guessed && !may_guess && at + 1 == wanted.len() { Truth::No } else { step };
                // An unknown stretch at the end may be the whole rest of the path.
                if guessed && may_guess && name.ends_with(UNKNOWN) && (names.peek().is_none() || self.names_folder) {
                    best = best.max(Truth::Unknown);
                }
                reached[at] = Truth::No;
            }
        }
        let is_above = is_tree && depth < wanted.len() && !wanted[..depth].contains(&"**");
        if is_above { best.max(reached[depth].min(Truth::Likely)) } else { best }
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !name.is_empty())
}

/// The rest of `path`, if it is `folder` or lies in it.
fn beneath<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let (head, rest) = path.split_at_checked(folder.trim_end_matches(['/', '\\']).len())?;
    let plain = |byte: u8| if byte == b'\\' { b'/' } else { byte.to_ascii_lowercase() };
    let same = head.bytes().zip(folder.bytes()).all(|(a, b)| plain(a) == plain(b));
    (same && (rest.is_empty() || rest.starts_with(['/', '\\']))).then_some(rest)
}

pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/' | b'\\', ..])
}

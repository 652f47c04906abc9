//! Wildcard patterns, for paths and for `${x#pattern}`.

/// Stands for some of a folder's entries, such as those that a `find` picks. It matches no name that matters.
pub const SOME: &str = "[...]";
/// Longer patterns match nothing, which keeps matching linear in the text.
const MAX_PATTERN_BYTES: usize = 128;

pub fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('))
}

/// Whether a path's component means all that a folder holds, or all but a few exceptions.
pub fn is_everything(component: &str) -> bool {
    matches!(component, "*.*" | ".*" | ".[!.]*" | ".[^.]*" | ".??*" | "[a-z]*" | "[!.]*" | "[^.]*")
        || component.contains('*') && component.bytes().all(|byte| matches!(byte, b'*' | b'?'))
        || component.starts_with("!(")
}

/// As the shell matches a file's name: a leading dot must be spelled out.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    (!name.starts_with('.') || pattern.starts_with('.')) && matches(pattern, name)
}

pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.len() > MAX_PATTERN_BYTES {
        return false;
    }
    let (mut pattern, mut text) = (pattern.as_bytes(), text.as_bytes());
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some((&byte, more)) = text.split_first() else { return pattern.is_empty() };
        (pattern, text) = match (step(pattern, byte), retry) {
            (Some(rest), _) => (rest, more),
            (None, Some((after_star, [_, later @ ..]))) => *retry.insert((after_star, later)),
            (None, _) => return false,
        };
    }
}

/// The rest of the pattern, if its first element matches `byte`.
fn step(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (&first, rest) = pattern.split_first()?;
    let close = rest.iter().skip(1).position(|&close| close == b']' && first == b'[');
    let Some((class, rest)) = close.and_then(|close| rest.split_at_checked(close + 1)) else {
        return (first == b'?' || first == byte).then_some(rest);
    };
    let (negated, class) = match class {
        [b'!' | b'^', class @ ..] => (true, class),
        _ => (false, class),
    };
    let in_range = |range: &[u8]| matches!(range, [low, b'-', high] if (*low..=*high).contains(&byte));
    ((class.contains(&byte) || class.windows(3).any(in_range)) != negated).then(|| rest.get(1..).unwrap_or_default())
}

//! Backslash escapes, as in `$'…'`, `printf` and `echo -e`.

use std::iter::Peekable;
use std::str::Chars;

/// With `like_echo`, an octal escape is a zero and up to three more digits.
pub fn unescape(text: &str, like_echo: bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(character) = chars.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        if let Some(&first @ '0'..='7') = chars.peek() {
            let code = number(&mut chars, 8, if like_echo && first == '0' { 4 } else { 3 });
            plain.extend(code.and_then(|code| char::from_u32(code & 0xFF)));
            continue;
        }
        let letter = chars.next();
        let meant = match letter {
            Some('a') => Some('\x07'),
            Some('b') => Some('\x08'),
            Some('e' | 'E') => Some('\x1b'),
            Some('f') => Some('\x0c'),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('v') => Some('\x0b'),
            Some('x') => number(&mut chars, 16, 2).and_then(char::from_u32),
            Some('u') => number(&mut chars, 16, 4).and_then(char::from_u32),
            Some('U') => number(&mut chars, 16, 8).and_then(char::from_u32),
            Some('c') if !like_echo => chars.next().and_then(|key| char::from_u32(u32::from(key) & 0x1F)),
            Some('\'' | '"' | '?') if !like_echo => letter,
            Some('\\') => letter,
            _ => None,
        };
        match meant {
            Some(meant) => plain.push(meant),
            None => plain.extend(['\\'].into_iter().chain(letter)),
        }
    }
    plain
}

fn number(chars: &mut Peekable<Chars<'_>>, radix: u32, most_digits: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| chars.next_if(|digit| digit.is_digit(radix))?.to_digit(radix));
    digits.take(most_digits).reduce(|value, digit| value * radix + digit)
}

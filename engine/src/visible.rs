//! Makes characters that hide or reorder text show, so that a person sees what would really run.

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Plain(&'a str),
    /// Stands for one hidden character, as in `\u{202E}`.
    Escape(String),
}

/// For pages, mail bodies and terminals. Line feeds and tabs stay.
pub fn text(text: &str) -> Cow<'_, str> {
    escaped(text, is_hidden)
}

/// For subjects, headers and table cells, where a line break is hidden text too.
pub fn line(text: &str) -> Cow<'_, str> {
    escaped(text, |c| c.is_control() || is_hidden(c))
}

/// What [`text`] gives, split so that escapes can be marked up.
pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    split(text, is_hidden)
}

/// At most `limit` characters of `text`, with an ellipsis if some are left out.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

fn escaped(text: &str, hidden: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(hidden) {
        return text.into();
    }
    let shown = split(text, hidden).into_iter().map(|piece| match piece {
        Piece::Plain(plain) => Cow::Borrowed(plain),
        Piece::Escape(escape) => Cow::Owned(escape),
    });
    shown.collect::<String>().into()
}

fn split(text: &str, hidden: fn(char) -> bool) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| hidden(c)) {
        pieces.extend((start < at).then(|| Piece::Plain(&text[start..at])));
        pieces.push(Piece::Escape(match c {
            '\n' | '\r' | '\t' => c.escape_default().to_string(),
            _ => format!("\\u{{{:04X}}}", u32::from(c)),
        }));
        start = at + c.len_utf8();
    }
    pieces.extend((start < text.len()).then(|| Piece::Plain(&text[start..])));
    pieces
}

/// Controls, Unicode's default-ignorable characters, and spaces that a shell does not split on.
fn is_hidden(c: char) -> bool {
    match c {
        ' '..='~' | '\n' | '\t' => false,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}' => true,
        '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' => true,
        '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' => true,
        '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}' => true,
        _ => c.is_control() || c.is_whitespace(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_show_and_ordinary_text_stays() {
        assert_eq!(text("a\u{202E}b\u{200B}\x1b[2J\r\u{A0}"), r"a\u{202E}b\u{200B}\u{001B}[2J\r\u{00A0}");
        assert_eq!(text("María 日本 <b>\n\tx"), "María 日本 <b>\n\tx");
        assert_eq!(line("a\r\nBcc: b\tc"), r"a\r\nBcc: b\tc");
        assert_eq!(pieces("é\0"), [Piece::Plain("é"), Piece::Escape(r"\u{0000}".into())]);
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shortened("日本語", 2), "日本…");
        assert_eq!(shortened("日本", 2), "日本");
    }
}

//! Tells a WHERE clause that selects rows from one that only looks as if it did.

use super::tokens::Token;

const MAX_DEPTH: u8 = 8;

pub fn always_true(condition: &[Token]) -> bool {
    holds(condition, 0)
}

fn holds(condition: &[Token], depth: u8) -> bool {
    depth < MAX_DEPTH && split(condition, "or").any(|branch| split(branch, "and").all(|term| term_holds(term, depth)))
}

/// Splits at `keyword` outside parentheses.
fn split<'a, 'b>(tokens: &'a [Token<'b>], keyword: &'static str) -> impl Iterator<Item = &'a [Token<'b>]> {
    let mut depth = 0i32;
    tokens.split(move |token| {
        depth += i32::from(*token == Token::Mark(b'(')) - i32::from(*token == Token::Mark(b')'));
        depth == 0 && token.is(keyword)
    })
}

fn number(token: Token) -> Option<f64> {
    match token {
        Token::Word(word) if word.starts_with(|c: char| c.is_ascii_digit()) => word.parse().ok(),
        _ => None,
    }
}

fn term_holds(term: &[Token], depth: u8) -> bool {
    use Token::{Mark, Text};
    match *term {
        [] => true,
        [only] => only.is("true") || number(only).is_some_and(|value| value != 0.0),
        [not, value] => not.is("not") && (value.is("false") || number(value) == Some(0.0)),
        [Mark(b'('), ref inner @ .., Mark(b')')] => holds(inner, depth + 1),
        [_, like, Text("%")] if like.among("like ilike") => true,
        [left, is, not, null] if is.is("is") && not.is("not") && null.is("null") => {
            left.is("id") || number(left).is_some()
        }
        [left, Mark(b'='), right] | [left, Mark(b'=' | b'<' | b'>'), Mark(b'='), right] if left == right => true,
        [left, Mark(b'>'), right] | [left, Mark(b'>'), Mark(b'='), right] if left.is("id") => {
            number(right) == Some(0.0)
        }
        [left, Mark(b'<'), Mark(b'>'), right] | [left, Mark(b'!'), Mark(b'='), right] => {
            number(left).zip(number(right)).is_some_and(|(left, right)| left != right)
        }
        [low, Mark(b'<'), high] | [high, Mark(b'>'), low] => {
            number(low).zip(number(high)).is_some_and(|(low, high)| low < high)
        }
        _ => false,
    }
}

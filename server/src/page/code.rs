//! An agent's text in a page: inert, with nothing invisible, and with the part that matters marked.

use askama::filters::{Escaper, Html, HtmlSafeOutput};
use byleave_engine::Span;
use byleave_engine::visible::{self, Piece};

/// For a `<pre class="code">`.
pub fn marked(text: &str, span: Option<Span>) -> HtmlSafeOutput<String> {
    let pieces =
        span.and_then(|Span { start, end }| Some([text.get(..start)?, text.get(start..end)?, text.get(end..)?]));
    HtmlSafeOutput(match pieces {
        Some([before, inside, after]) if !inside.is_empty() => {
            format!("{}<mark>{}</mark>{}", markup(before), markup(inside), markup(after))
        }
        _ => markup(text),
    })
}

/// A message, with what it has between backticks shown as code.
pub fn prose(message: &str) -> HtmlSafeOutput<String> {
    let pieces: Vec<_> = message.split('`').map(markup).collect();
    HtmlSafeOutput(match pieces.len() % 2 {
        0 => pieces.join("`"),
        _ => pieces.chunks(2).map(|pair| pair.join("<code>")).collect::<Vec<_>>().join("</code>"),
    })
}

/// The start of a text, on one line, for lists.
pub fn excerpt(text: &str) -> String {
    visible::line(&visible::shortened(text.trim(), 200).replace('\n', " ↵ ")).into_owned()
}

fn markup(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    for piece in visible::pieces(text) {
        match piece {
            Piece::Plain(plain) => Html.write_escaped_str(&mut html, plain).expect("a string takes any text"),
            Piece::Escape(escape) => html += &format!(r#"<span class="escape">{escape}</span>"#),
        }
    }
    html
}

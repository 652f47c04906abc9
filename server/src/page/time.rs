//! Times as people read them. The server writes UTC, and `console.js` puts them in the reader's zone.

use askama::filters::HtmlSafeOutput;
use jiff::Timestamp;

use crate::clock::now_ms;

const UNITS: [(i64, &str); 4] = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second")];

/// Templates pass a number behind any number of references.
pub trait Millis {
    fn ms(&self) -> i64;
}

impl Millis for i64 {
    fn ms(&self) -> i64 {
        *self
    }
}

impl<T: Millis> Millis for &T {
    fn ms(&self) -> i64 {
        T::ms(self)
    }
}

/// A length of time in its largest whole unit, such as `3 minutes`.
pub fn duration(ms: impl Millis) -> String {
    let ms = ms.ms();
    let (size, unit) = UNITS.into_iter().find(|(size, _)| ms >= *size).unwrap_or(UNITS[3]);
    let count = ms / size;
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

/// `3 minutes ago` or `in 2 days`, as a `<time>` element.
pub fn ago(at: impl Millis) -> HtmlSafeOutput<String> {
    let words = match now_ms() - at.ms() {
        -999..60_000 => "just now".to_owned(),
        past @ 0.. => format!("{} ago", duration(past)),
        // What was just given 90 days should not read as 89.
        ahead => format!("in {}", duration(-ahead - ahead / 200)),
    };
    HtmlSafeOutput(format!(r#"<time datetime="{:.0}">{words}</time>"#, timestamp(at)))
}

/// The date and time, as a `<time>` element.
pub fn exact(at: impl Millis) -> HtmlSafeOutput<String> {
    let at = timestamp(at);
    HtmlSafeOutput(format!(r#"<time datetime="{at:.0}" data-exact>{}</time>"#, at.strftime("%b %-d, %Y, %H:%M:%S UTC")))
}

pub fn timestamp(ms: impl Millis) -> Timestamp {
    Timestamp::from_millisecond(ms.ms()).unwrap_or(Timestamp::MAX)
}

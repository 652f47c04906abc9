//! Times and durations, all in milliseconds.

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

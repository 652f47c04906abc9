//! Ids that say what they name, and sort by the time they were made.

use crate::clock::now_ms;
use crate::keys::random;

pub fn new(prefix: &str) -> String {
    format!("{prefix}_{:012x}{}", now_ms(), hex::encode(random::<8>()))
}

//! Scripts in `tests/browser`, which drive headless Chromium.

use std::process::Command;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::{Ran, checkout};

/// Runs a script to its end. It finds `given`, which holds at least the server's `url`, under the same name.
#[track_caller]
pub fn browse(script: &str, given: &Value) {
    // A browser takes all of a small machine, so several at once only make each other time out.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut node = Command::new("node");
    node.arg(checkout().join("tests/browser").join(script)).env("BYLEAVE_TEST_GIVEN", given.to_string());
    let ran = Ran::of(&mut node, &[]);
    assert!(ran.status == Some(0), "{script} failed:\n{}{}", ran.stdout, ran.stderr);
}

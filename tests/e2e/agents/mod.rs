//! The real agents other than Codex.

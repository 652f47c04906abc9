//! Each recipe in the cookbook, through the real Codex.

//! Readers for the languages that a command can carry.

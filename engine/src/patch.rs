//! The `apply_patch` format.

//! Lowers a call to its parts and their effects.

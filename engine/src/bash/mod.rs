//! The bash parser: bounded in bytes, depth and steps, and never silent about what it cannot read.

//! The policy, activity and overview pages, and the browser tests.

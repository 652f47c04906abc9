//! Deciding calls, and approving held ones.

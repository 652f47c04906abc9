//! The policy language, and how its rules decide a call.

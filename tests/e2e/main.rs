//! End-to-end tests, through the real binaries. One program, so that it links once.

mod shim;

mod cookbook;

mod install;

mod agents;

mod people;
mod sso;
mod stored;

mod approvals;

mod console;

mod operations;

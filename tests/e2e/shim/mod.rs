//! The hook on a developer's machine, with and without its server.

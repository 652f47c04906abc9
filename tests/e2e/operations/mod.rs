//! The log, backups, integrations and faults.

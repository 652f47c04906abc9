//! Accounts, members, devices and tenancy.

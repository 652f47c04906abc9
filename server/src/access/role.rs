//! Roles, and what each permits.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Error;

/// Ordered from the most to the least trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Owner,
    Admin,
    Approver,
    Auditor,
    Developer,
}

impl Role {
    pub const ALL: [Role; 5] = [Role::Owner, Role::Admin, Role::Approver, Role::Auditor, Role::Developer];

    pub fn name(self) -> &'static str {
        match self {
            Role::Owner => "owner",
            Role::Admin => "admin",
            Role::Approver => "approver",
            Role::Auditor => "auditor",
            Role::Developer => "developer",
        }
    }

    /// Completes "they …".
    pub fn meaning(self) -> &'static str {
        match self {
            Role::Owner => "can do everything, including naming owners and setting up single sign-on",
            Role::Admin => "change the policy, and manage members and devices",
            Role::Approver => "decide held calls, and see everyone's activity",
            Role::Auditor => "see everyone's activity, and manage nothing",
            Role::Developer => "enrol devices, and see the calls made on them",
        }
    }

    pub fn can(self, permission: Permission) -> bool {
        match permission {
            Permission::Read | Permission::Approve | Permission::Enrol => true,
            Permission::Audit => self != Role::Developer,
            Permission::EditPolicy | Permission::Manage => matches!(self, Role::Owner | Role::Admin),
            Permission::Own => self == Role::Owner,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl TryFrom<String> for Role {
    type Error = Error;

    fn try_from(name: String) -> Result<Role, Error> {
        Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            Error::invalid(format!("`{name}` is no role. The roles are owner, admin, approver, auditor and developer."))
        })
    }
}

/// Also the scopes of an API token, which can do only what both its scopes and its member's role allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Read,
    Audit,
    Approve,
    Enrol,
    EditPolicy,
    Manage,
    Own,
}

impl Permission {
    pub const ALL: [Permission; 7] = [
        Permission::Read,
        Permission::Audit,
        Permission::Approve,
        Permission::Enrol,
        Permission::EditPolicy,
        Permission::Manage,
        Permission::Own,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Permission::Read => "read",
            Permission::Audit => "audit",
            Permission::Approve => "approve",
            Permission::Enrol => "enrol",
            Permission::EditPolicy => "edit_policy",
            Permission::Manage => "manage",
            Permission::Own => "own",
        }
    }

    /// Completes "may …".
    pub fn meaning(self) -> &'static str {
        match self {
            Permission::Read => "read the policy, and one's own calls and devices",
            Permission::Audit => "read everyone's calls, devices and roles",
            Permission::Approve => "decide the approvals that rules send to this member",
            Permission::Enrol => "enrol and revoke one's own devices and tokens",
            Permission::EditPolicy => "change the policy",
            Permission::Manage => "manage members, teams, devices, freezes and integrations",
            Permission::Own => "change owners, single sign-on and the organization's data",
        }
    }
}

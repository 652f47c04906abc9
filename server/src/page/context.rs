//! What the signed-in frame shows around a page.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::flash;
use crate::access::{Actor, Permission};
use crate::app::App;
use crate::error::{Error, Result};

const MOST_PENDING: i64 = 99;

pub struct Tab {
    pub href: &'static str,
    pub label: &'static str,
    /// Pressed after `g`, it opens a section.
    pub key: char,
    needs: Permission,
}

const fn tab(href: &'static str, label: &'static str, key: char, needs: Permission) -> Tab {
    Tab { href, label, key, needs }
}

const SECTIONS: &[Tab] = &[
    tab("/", "overview", 'o', Permission::Read),
    tab("/approvals", "approvals", 'a', Permission::Read),
    tab("/activity", "activity", 'e', Permission::Read),
    tab("/policy", "policy", 'p', Permission::Read),
    tab("/devices", "devices", 'd', Permission::Read),
    tab("/members", "members", 'm', Permission::Audit),
    tab("/settings/account", "settings", 's', Permission::Read),
];

const SETTINGS: &[Tab] = &[
    tab("/settings/account", "Account", ' ', Permission::Read),
    tab("/settings/tokens", "Tokens", ' ', Permission::Read),
    tab("/settings/organization", "Organization", ' ', Permission::Manage),
    tab("/settings/mail", "Mail", ' ', Permission::Manage),
    tab("/settings/webhooks", "Webhooks", ' ', Permission::Manage),
    tab("/settings/data", "Log and data", ' ', Permission::Audit),
    tab("/settings/sso", "Single sign-on", ' ', Permission::Own),
];

/// The `page` field of every template that extends `layout/shell.html`.
pub struct Page {
    pub path: String,
    pub org_name: String,
    pub email: String,
    pub role: &'static str,
    /// Each one's id and name.
    pub other_organizations: Vec<(String, String)>,
    pub pending: i64,
    pub flash: Option<String>,
    pub demo: bool,
    actor: Actor,
}

impl FromRequestParts<App> for Page {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Page> {
        let actor = <Actor as FromRequestParts<App>>::from_request_parts(parts, app).await?;
        let others = actor.organizations.iter().filter(|other| *other.org != **actor.tenant.org());
        Ok(Page {
            path: parts.uri.path().to_owned(),
            org_name: actor.org_name.clone(),
            email: actor.member.email.clone(),
            role: actor.member.role.name(),
            other_organizations: others.map(|other| (other.org.clone(), other.org_name.clone())).collect(),
            pending: actor.tenant.pending_approvals_count(crate::approvals::limited_to(&actor)).await?,
            flash: flash::read(&parts.headers),
            demo: app.settings.demo,
            actor,
        })
    }
}

impl Page {
    pub fn sections(&self) -> impl Iterator<Item = &'static Tab> {
        SECTIONS.iter().filter(|tab| self.actor.can(tab.needs))
    }

    pub fn settings(&self) -> impl Iterator<Item = &'static Tab> {
        SETTINGS.iter().filter(|tab| self.actor.can(tab.needs))
    }

    pub fn is_under(&self, tab: &Tab) -> bool {
        let section = |path: &str| match path.split('/').nth(1) {
            Some("teams") => "members".to_owned(),
            Some("pair") => "devices".to_owned(),
            first => first.unwrap_or_default().to_owned(),
        };
        section(&self.path) == section(tab.href)
    }

    /// The reason, while the whole organization is frozen.
    pub fn frozen(&self) -> Option<&str> {
        self.actor.organizations.iter().find(|one| *one.org == **self.actor.tenant.org())?.org_frozen.as_deref()
    }

    pub fn initial(&self) -> String {
        self.email.chars().take(1).flat_map(char::to_uppercase).collect()
    }

    pub fn pending_label(&self) -> String {
        if self.pending > MOST_PENDING { format!("{MOST_PENDING}+") } else { self.pending.to_string() }
    }
}

//! The policy's main switches, and the guards by group.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::page::{Html, Page};
use crate::policy::catalog::{self, Guard};
use crate::policy::edit::Edit;
use crate::policy::workspace::Workspace;

/// A value, its label and its tone.
type Choice = (&'static str, &'static str, &'static str);

const DECISIONS: &[Choice] = &[
    ("allow", "Allow", "good"),
    ("shadow", "Shadow", ""),
    ("confirm", "Confirm", "warn"),
    ("hold", "Hold", "warn"),
    ("deny", "Deny", "bad"),
];

struct Switch {
    key: &'static str,
    title: &'static str,
    meaning: &'static str,
    choices: &'static [Choice],
}

const SWITCHES: [Switch; 3] = [
    Switch {
        key: "shadow",
        title: "Enforcement",
        meaning: "Shadow mode records what would be stopped, and enforces only locked rules.",
        choices: &[("false", "Enforce", "good"), ("true", "Shadow", "warn")],
    },
    Switch {
        key: "default",
        title: "When no rule matches",
        meaning: "Hold or deny turns the policy into a list of what is allowed.",
        choices: &[("allow", "Allow", "good"), ("hold", "Hold", "warn"), ("deny", "Deny", "bad")],
    },
    Switch {
        key: "offline",
        title: "When this server cannot be reached",
        meaning: "With the last policy, devices decide alone and refuse what would be held.",
        choices: &[("policy", "Last policy", "good"), ("allow", "Allow all", "warn"), ("deny", "Deny all", "bad")],
    },
];

#[derive(Template)]
#[template(path = "policy/guards.html")]
pub struct Guards {
    page: Page,
    space: Workspace,
    /// Each with its value. Both lists are empty while the text has errors.
    switches: Vec<(Switch, String)>,
    guards: Vec<Guard>,
}

impl Guards {
    fn groups(&self) -> impl Iterator<Item = &[Guard]> {
        self.guards.chunk_by(|a, b| a.group == b.group)
    }
}

pub async fn show(page: Page, space: Workspace) -> Result<Html<Guards>> {
    let (mut switches, mut guards) = (Vec::new(), Vec::new());
    if let Some(policy) = super::shown_policy(&space).await? {
        let values =
            [policy.shadow().to_string(), policy.default_decision().name().into(), policy.offline().name().into()];
        switches = SWITCHES.into_iter().zip(values).collect();
        guards = catalog::list(&space.actor, &policy).await?;
    }
    Ok(Html(Guards { page, space, switches, guards }))
}

#[derive(Deserialize)]
pub struct Chosen {
    value: String,
}

pub async fn set_guard(space: Workspace, Path(id): Path<String>, Form(chosen): Form<Chosen>) -> Result<Redirect> {
    space.edit(space.shown(), Edit::Guard { id: id.clone(), decision: chosen.value }).await?;
    Ok(Redirect::to(&format!("/policy#{id}")))
}

pub async fn set_setting(space: Workspace, Path(key): Path<String>, Form(chosen): Form<Chosen>) -> Result<Redirect> {
    if SWITCHES.iter().all(|switch| switch.key != key) {
        return Err(Error::not_found());
    }
    let value = chosen.value.parse().unwrap_or_else(|_| chosen.value.into());
    space.edit(space.shown(), Edit::Setting { key, value }).await?;
    Ok(Redirect::to("/policy"))
}

//! The organization's own rules: their list, their form, and importing Codex's.

use std::collections::HashMap;

use askama::Template;
use axum::Form;
use axum::body::Bytes;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Response;
use byleave_engine::policy::Policy;
use serde::Deserialize;

use crate::access::Permission;
use crate::error::{Error, Result};
use crate::page::{self, Html, Page};
use crate::policy::edit::{Edit, RuleKeys, rule_keys};
use crate::policy::rule_form::{self, Kind, SECTIONS, Section, Typed};
use crate::policy::workspace::Workspace;
use crate::policy::{catalog, suggestion};
use crate::{activity, input};

#[derive(Template)]
#[template(path = "policy/rules.html")]
pub struct Rules {
    page: Page,
    space: Workspace,
    policy: Option<Policy>,
    hits: HashMap<String, i64>,
    problem: Option<String>,
}

pub async fn list(page: Page, space: Workspace) -> Result<Html<Rules>> {
    let (policy, hits) = (super::shown_policy(&space).await?, catalog::hits(&space.actor).await?);
    Ok(Html(Rules { page, space, policy, hits, problem: None }))
}

#[derive(Template)]
#[template(path = "policy/rule.html")]
pub struct RuleForm {
    page: Page,
    /// The rule being changed, or empty for a new one.
    editing: String,
    base: i64,
    typed: Typed,
    problem: Option<String>,
}

impl RuleForm {
    fn value(&self, key: &str) -> &str {
        self.typed.get(key).map_or("", String::as_str)
    }

    fn is_chosen(&self, key: &str, choice: &str) -> bool {
        self.value(key) == choice
    }

    /// The text may have a value that the form does not offer, and saving must not drop it.
    fn is_unlisted(&self, key: &str, choices: &[(&str, &str)]) -> bool {
        !self.value(key).is_empty() && choices.iter().all(|(choice, _)| !self.is_chosen(key, choice))
    }

    fn is_open(&self, section: &Section) -> bool {
        !section.optional || section.fields.iter().any(|field| !self.value(field.key).is_empty())
    }
}

#[derive(Deserialize)]
pub struct Which {
    id: Option<String>,
    event: Option<i64>,
    allow_days: Option<u16>,
}

pub async fn form(page: Page, space: Workspace, Query(which): Query<Which>) -> Result<Html<RuleForm>> {
    space.actor.require(Permission::EditPolicy)?;
    let keys = match (&which.id, which.event) {
        (Some(id), _) => rule_keys(&space.shown().text, id)?,
        (None, Some(seq)) => suggestion::rule(&activity::find(&space.actor, seq).await?, which.allow_days)?,
        (None, None) => RuleKeys::new(),
    };
    let (editing, base) = (which.id.unwrap_or_default(), space.shown().version);
    Ok(Html(RuleForm { page, editing, base, typed: rule_form::show(&keys), problem: None }))
}

#[derive(Deserialize)]
pub struct Editing {
    editing: String,
    base: i64,
}

pub async fn save(
    page: Page,
    space: Workspace,
    Query(at): Query<Editing>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let Editing { editing, base } = at;
    let saving = async {
        let document = space.starting_point(base).await?;
        let id = Some(editing.clone()).filter(|id| !id.is_empty());
        let before = id.as_ref().map(|id| rule_keys(&document.text, id)).transpose()?.unwrap_or_default();
        space.edit(&document, Edit::Rule { id, keys: rule_form::changes(&before, &typed) }).await
    };
    match saving.await {
        Ok(()) => Ok(page::done("/policy/rules", "The rule is saved in your draft.")),
        Err(error) => error.in_form(|problem| RuleForm { page, editing, base, typed, problem }),
    }
}

#[derive(Deserialize)]
pub struct Removal {
    id: String,
}

pub async fn remove(space: Workspace, Form(Removal { id }): Form<Removal>) -> Result<Response> {
    space.edit(space.shown(), Edit::RemoveRule { id }).await?;
    Ok(page::done("/policy/rules", "The rule is removed from your draft."))
}

pub async fn import(page: Page, space: Workspace, headers: HeaderMap, body: Bytes) -> Result<Response> {
    let importing = async { space.edit(space.shown(), Edit::Import { text: uploaded(&headers, body).await? }).await };
    let Err(error) = importing.await else {
        return Ok(page::done("/policy/rules", "The file's rules are added to your draft."));
    };
    let Html(rules) = list(page, space).await?;
    error.in_form(|why| Rules {
        problem: why.map(|why| format!("Nothing was imported. {}", page::sentence(&why))),
        ..rules
    })
}

async fn uploaded(headers: &HeaderMap, body: Bytes) -> Result<String> {
    let file = input::form_part(headers, body, "rules").await.ok_or_else(|| Error::invalid("Choose a file."))?;
    String::from_utf8(file.into()).map_err(|_| Error::invalid("The file is not UTF-8 text."))
}

//! Published versions, their diffs, and rolling back.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use axum::response::Response;
use serde::Deserialize;

use crate::error::Result;
use crate::list::{Cursor, List};
use crate::page::{self, Html, Page};
use crate::policy::diff::{self, Line};
use crate::policy::workspace::Workspace;
use crate::store::policy::{Document, Version};

#[derive(Template)]
#[template(path = "policy/versions.html")]
pub struct Versions {
    page: Page,
    space: Workspace,
    versions: List<Version>,
}

pub async fn list(page: Page, space: Workspace, Query(cursor): Query<Cursor>) -> Result<Html<Versions>> {
    let versions = space.actor.tenant.policy_versions(cursor.before()?, cursor.rows()).await?;
    Ok(Html(Versions { page, space, versions: cursor.list(versions, |version| version.version.to_string()) }))
}

#[derive(Template)]
#[template(path = "policy/version.html")]
pub struct OneVersion {
    page: Page,
    space: Workspace,
    document: Document,
    /// Version 0 has none.
    about: Option<Version>,
    changed: Vec<Line>,
    rollback: Vec<Line>,
}

pub async fn show(page: Page, space: Workspace, Path(version): Path<i64>) -> Result<Html<OneVersion>> {
    let tenant = &space.actor.tenant;
    let document = tenant.policy(version).await?;
    Ok(Html(OneVersion {
        about: tenant.policy_versions(version + 1, 1).await?.pop(),
        changed: diff::lines(&tenant.policy((version - 1).max(0)).await?.text, &document.text),
        rollback: diff::lines(&space.live.text, &document.text),
        page,
        space,
        document,
    }))
}

#[derive(Deserialize)]
pub struct Restoring {
    base: i64,
}

pub async fn restore(space: Workspace, Path(version): Path<i64>, Form(restoring): Form<Restoring>) -> Result<Response> {
    let now = crate::policy::restore(&space.actor, version, Some(restoring.base)).await?;
    Ok(page::done("/policy/versions", format!("Rolled back: version {now} has the text of version {version}.")))
}

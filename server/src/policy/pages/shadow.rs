//! The shadow report.

use askama::Template;

use crate::access::Permission;
use crate::clock::{DAY, now_ms};
use crate::error::Result;
use crate::events::{Event, Filter};
use crate::page::{Html, Page};
use crate::policy::shadow::{DAYS, WouldStop, report};
use crate::policy::workspace::Workspace;

#[derive(Template)]
#[template(path = "policy/shadow.html")]
pub struct Shadow {
    page: Page,
    space: Workspace,
    rules: Vec<WouldStop>,
    latest: Vec<Event>,
}

pub async fn show(page: Page, space: Workspace) -> Result<Html<Shadow>> {
    space.actor.require(Permission::Audit)?;
    let tenant = &space.actor.tenant;
    let filter = Filter { shadow: true, since: Some(now_ms() - DAYS * DAY), ..Filter::default() };
    Ok(Html(Shadow { rules: report(tenant).await?, latest: tenant.events(&filter, 15).await?, page, space }))
}

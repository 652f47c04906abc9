//! An organization's data as a whole: taking it out, and deleting it.

use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::{Map, json};

use super::{download, json_lines, retention};
use crate::access::Actor;
use crate::app::App;
use crate::clock::now_ms;
use crate::error::{Error, Result};
use crate::store::tables::{ENCRYPTED, Row, Table};

/// A line for each of the organization's rows, in any table.
pub async fn export(app: &App, actor: &Actor) -> Result<Response> {
    actor.commit(actor.tenant.begin().await?, "organization.exported", "Exported all the organization's data.").await?;

    let tables = app.store.tables().await?.into_iter().filter(|table| table.owner().is_some());
    let tenant = actor.tenant.clone();
    let pages = stream::iter(tables).flat_map(move |table| {
        stream::try_unfold((tenant.clone(), table, None), async |(tenant, table, after): (_, Table, Option<Row>)| {
            let rows = tenant.rows(&table, after.as_ref()).await?;
            let Some(last) = rows.last().cloned() else { return Ok(None) };
            let page = json_lines(rows.into_iter().map(|row| json!({"table": table.name, "row": shown(&table, row)})))?;
            Ok(Some((page, (tenant, table, Some(last)))))
        })
    });
    Ok(download("organization.jsonl", pages))
}

/// Leaves out credentials, though they are hashed or encrypted. Only in the log's tables is a `hash` not a token's.
fn shown(table: &Table, row: Row) -> Map<String, serde_json::Value> {
    let is_credential = |column: &str| {
        ENCRYPTED.contains(&(&table.name, column)) || (column == "hash" && !table.name.starts_with("event"))
    };
    table.columns.iter().cloned().zip(row).filter(|(column, _)| !is_credential(column)).collect()
}

pub async fn delete(app: &App, actor: &Actor, typed_name: &str) -> Result<()> {
    if typed_name.trim() != actor.org_name {
        return Err(Error::invalid("That is not the organization's name, so nothing was deleted."));
    }
    let (app, tenant, by) = (app.clone(), actor.tenant.clone(), actor.member.id.clone());
    let deleting = async move {
        // A long log goes in steps, so that other organizations' calls do not wait for it.
        retention::remove_before(&app, &tenant, now_ms()).await?;
        let mut tx = tenant.change().await?;
        tx.delete_organization().await?;
        tx.commit().await?;
        tracing::info!(org = &**tenant.org(), member = by, "an owner deleted the organization");
        app.store.forget_old_pages().await
    };
    // On a task of its own, it is not left half done when the client stops waiting.
    tokio::spawn(deleting).await.map_err(Error::internal)?
}

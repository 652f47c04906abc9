//! Exports, streamed oldest first.

use std::borrow::Cow;

use axum::body::Body;
use axum::extract::Query;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::task::spawn_blocking;
use utoipa::{IntoParams, ToSchema};

use super::Reader;
use super::item::Item;
use super::search::Search;
use crate::access::{Can, can};
use crate::error::{Error, Result};
use crate::events::Event;

/// The mark tells spreadsheets that the file is UTF-8.
const CSV_HEADING: &str = "\u{feff}seq,time,kind,action,by,device,agent,run,tool,cwd,repository,decision,shadow,rule,command,summary,note\r\n";

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Csv,
    #[default]
    Jsonl,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Choice {
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// Export events as JSON Lines or CSV, oldest first
#[utoipa::path(
    get, path = "/events/export", params(Choice, Search),
    responses((status = 200, content((String = "application/jsonl"), (String = "text/csv"))))
)]
pub async fn export(
    actor: Can<can::Read>,
    Query(Choice { format }): Query<Choice>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let reader = Reader::new(&actor.tenant, search.filter(&actor).await?).await?;
    let (media_type, file, heading) = match format {
        Format::Csv => ("text/csv; charset=utf-8", "attachment; filename=\"events.csv\"", CSV_HEADING),
        Format::Jsonl => ("application/jsonl", "attachment; filename=\"events.jsonl\"", ""),
    };
    // An error breaks the connection, so a part never passes for the whole.
    let pages = stream::try_unfold(reader, move |mut reader| async move {
        let Some(events) = reader.next().await? else { return Ok::<_, Error>(None) };
        let bytes = spawn_blocking(move || format.write(events)).await.map_err(Error::internal)??;
        Ok(Some((bytes, reader)))
    });
    let body = Body::from_stream(stream::iter([Ok(heading.into())]).chain(pages));
    Ok(([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, file)], body).into_response())
}

impl Format {
    fn write(self, events: Vec<Event>) -> Result<Vec<u8>> {
        let mut items = events.into_iter().map(Item::from);
        match self {
            Format::Jsonl => items.try_fold(Vec::new(), |mut bytes, item| {
                serde_json::to_writer(&mut bytes, &item)?;
                bytes.push(b'\n');
                Ok(bytes)
            }),
            Format::Csv => {
                // Quoting every cell keeps a `;` from starting a new one where spreadsheets split on that.
                let mut builder = csv::WriterBuilder::new();
                let mut csv = builder
                    .quote_style(csv::QuoteStyle::Always)
                    .terminator(csv::Terminator::CRLF)
                    .from_writer(Vec::new());
                items.try_for_each(|item| write_row(&mut csv, &item)).map_err(Error::internal)?;
                csv.into_inner().map_err(Error::internal)
            }
        }
    }
}

fn write_row(csv: &mut csv::Writer<Vec<u8>>, item: &Item) -> csv::Result<()> {
    let (seq, time) = (item.seq.to_string(), format!("{:.3}", crate::page::timestamp(item.at)));
    let cells = [
        Some(seq.as_str()),
        Some(&time),
        Some(item.kind),
        item.action.as_deref(),
        Some(&item.by),
        item.device_name.as_deref(),
        item.agent,
        item.run.as_deref(),
        item.tool.as_deref(),
        item.cwd.as_deref(),
        item.repository.as_deref(),
        item.decision,
        item.shadow,
        item.rule.as_deref(),
        Some(&item.command),
        Some(&item.summary),
        item.note.as_deref(),
    ];
    csv.write_record(cells.map(|cell| inert(cell.unwrap_or_default())))
}

/// A leading apostrophe keeps a spreadsheet from running the cell as a formula.
fn inert(cell: &str) -> Cow<'_, [u8]> {
    let is_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{cell}").into_bytes().into() } else { cell.as_bytes().into() }
}

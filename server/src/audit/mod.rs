//! What makes the log fit for an auditor: checkpoints, verification, exports, the feed, retention and erasure.

mod api;
mod checkpoint;
mod command;
mod erasure;
mod lines;
mod organization;
mod pages;
mod retention;
mod verifier;

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::Stream;
use serde::Serialize;

use crate::app::App;
use crate::error::Result;

pub use api::api;
pub use checkpoint::Checkpoint;
pub use command::{Command, run};
pub use erasure::ACTION as ERASURE;
pub use pages::pages;

const SIGN_EVERY: Duration = Duration::from_secs(60);
const REMOVE_EVERY: Duration = Duration::from_secs(3600);

/// A failure of either is logged, and the next round does the work.
pub fn start(app: &App) {
    let (signing, removing) = (app.clone(), app.clone());
    tokio::spawn(async move {
        loop {
            let _ = checkpoint::sign_all(&signing).await;
            tokio::time::sleep(SIGN_EVERY).await;
        }
    });
    tokio::spawn(async move {
        loop {
            let _ = retention::apply_all(&removing).await;
            tokio::time::sleep(REMOVE_EVERY).await;
        }
    });
}

fn json_lines(values: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<u8>> {
    values.into_iter().try_fold(Vec::new(), |mut bytes, value| {
        serde_json::to_writer(&mut bytes, &value)?;
        bytes.push(b'\n');
        Ok(bytes)
    })
}

/// An error breaks the connection, so a part never passes for the whole.
fn download(file: &str, pages: impl Stream<Item = Result<Vec<u8>>> + Send + 'static) -> Response {
    let name = format!("attachment; filename=\"{file}\"");
    ([(CONTENT_TYPE, "application/jsonl"), (CONTENT_DISPOSITION, &name)], Body::from_stream(pages)).into_response()
}

//! The install scripts, and the shims that they fetch.

use std::collections::HashMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::io;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use byleave_engine::wire::Release;
use ring::digest::{SHA256, digest};

use crate::app::App;
use crate::error::{Error, Result};

#[derive(Clone)]
struct Shim {
    bytes: Bytes,
    sha256: String,
}

/// Anyone may download, so each file is read and hashed once, and all downloads share that copy.
static SHIMS: LazyLock<Mutex<HashMap<PathBuf, (SystemTime, Shim)>>> = LazyLock::new(Mutex::default);

pub fn pages() -> Router<App> {
    let script =
        |text: &'static str| get(async move |State(app): State<App>| text.replace("@BYLEAVE_URL@", &app.public_url));
    Router::new()
        .route("/install.sh", script(include_str!("../../../installer/install.sh")))
        .route("/install.ps1", script(include_str!("../../../installer/install.ps1")))
        .route("/downloads/{platform}/{file}", get(download))
}

pub fn install_line(url: &str) -> String {
    format!("curl -fsSL {url}/install.sh | sh")
}

pub fn unattended_line(url: &str) -> String {
    format!("{} -s -- --token \"$BYLEAVE_ENROLL_TOKEN\" --yes", install_line(url))
}

async fn download(State(app): State<App>, Path((platform, file)): Path<(String, String)>) -> Result<Response> {
    if !platform.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(Error::not_found());
    }
    let places = places(&app, &platform).map_err(Error::internal)?;
    let found = tokio::task::spawn_blocking(|| places.into_iter().find(|path| path.is_file()).map(read).transpose());
    let Some(Shim { bytes, sha256 }) = found.await.map_err(Error::internal)?.map_err(Error::internal)? else {
        let message = format!(
            "This server has no build of byleave for {platform}. Ask its operator to put the one from a release at \
             {platform}/byleave in the server's downloads folder (BYLEAVE_DOWNLOADS_DIR)."
        );
        return Err(Error::new(StatusCode::NOT_FOUND, "not_found", message));
    };
    match file.as_str() {
        "byleave" => Ok(bytes.into_response()),
        "byleave.sha256" => Ok(format!("{sha256}  byleave\n").into_response()),
        "byleave.json" => {
            let release = Release { platform, version: env!("CARGO_PKG_VERSION").into(), sha256 };
            Ok(Json(app.keys.sign(&release)).into_response())
        }
        _ => Err(Error::not_found()),
    }
}

/// The downloads folder comes first, as a release's build runs on more machines than one made here.
fn places(app: &App, platform: &str) -> io::Result<Vec<PathBuf>> {
    let server = std::env::current_exe()?;
    let folder = app.settings.downloads_dir.clone().unwrap_or_else(|| server.with_file_name("downloads"));
    let beside = (platform == format!("{OS}-{ARCH}")).then(|| server.with_file_name(format!("byleave{EXE_SUFFIX}")));
    Ok([folder.join(platform).join("byleave")].into_iter().chain(beside).collect())
}

fn read(path: PathBuf) -> io::Result<Shim> {
    let modified = path.metadata()?.modified()?;
    let mut shims = SHIMS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, shim)) = shims.get(&path).filter(|(read_at, _)| *read_at == modified) {
        return Ok(shim.clone());
    }
    let bytes = Bytes::from(std::fs::read(&path)?);
    let shim = Shim { sha256: hex::encode(digest(&SHA256, &bytes)), bytes };
    shims.insert(path, (modified, shim.clone()));
    Ok(shim)
}

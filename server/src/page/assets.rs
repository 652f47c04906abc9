//! The files in `web/static`, built into the binary and served under names that change with their contents.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use ring::digest::{SHA256, digest};

use crate::app::App;

struct Asset {
    name: &'static str,
    url: String,
    media_type: &'static str,
    text: &'static str,
}

macro_rules! joined {
    ($($file:literal),+) => { concat!($(include_str!(concat!("../../../web/static/", $file))),+) };
}

static ASSETS: LazyLock<Vec<Asset>> = LazyLock::new(|| {
    [
        ("console.css", "text/css; charset=utf-8", joined!("base.css", "components.css", "data.css")),
        ("console.js", "text/javascript; charset=utf-8", joined!("console.js")),
        ("editor.js", "text/javascript; charset=utf-8", joined!("editor.js")),
        ("icon.svg", "image/svg+xml", joined!("icon.svg")),
    ]
    .into_iter()
    .map(|(name, media_type, text)| {
        let hash = hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..6]);
        Asset { name, url: format!("/static/{hash}/{name}"), media_type, text }
    })
    .collect()
});

/// The URL of a static file.
pub fn asset(name: &str) -> &'static str {
    &ASSETS.iter().find(|asset| asset.name == name).expect("templates name only the listed assets").url
}

pub fn routes() -> Router<App> {
    ASSETS.iter().fold(Router::new(), |router, asset| {
        let serve = move |uri: axum::http::Uri| async move {
            // During a rolling upgrade another replica's page may ask for another hash. That answer must not be kept.
            let caching = if uri.path() == asset.url { "public, max-age=31536000, immutable" } else { "no-store" };
            ([(header::CONTENT_TYPE, asset.media_type), (header::CACHE_CONTROL, caching)], asset.text)
        };
        router.route(&format!("/static/{{hash}}/{}", asset.name), get(serve))
    })
}

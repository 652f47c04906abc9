//! Every feature's routes and background tasks.

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::timeout::RequestBodyDeadlineLayer;
use utoipa_axum::router::OpenApiRouter;

use super::{edge, openapi};
use crate::app::App;

/// Routes that take calls raise this for themselves.
const MAX_BODY_BYTES: usize = 1024 * 1024;
const BODY_DEADLINE: Duration = Duration::from_secs(20);

fn pages() -> Router<App> {
    Router::new()
        .merge(crate::accounts::pages())
        .merge(crate::activity::pages())
        .merge(crate::approvals::pages())
        .merge(crate::audit::pages())
        .merge(crate::devices::pages())
        .merge(crate::downloads::pages())
        .merge(crate::mail::pages())
        .merge(crate::members::pages())
        .merge(crate::operations::pages())
        .merge(crate::organizations::pages())
        .merge(crate::overview::pages())
        .merge(crate::page::routes())
        .merge(crate::policy::pages())
        .merge(crate::sso::pages())
        .merge(crate::tokens::pages())
        .merge(crate::webhooks::pages())
}

fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(crate::accounts::api())
        .merge(crate::activity::api())
        .merge(crate::approvals::api())
        .merge(crate::audit::api())
        .merge(crate::decide::api())
        .merge(crate::devices::api())
        .merge(crate::mail::api())
        .merge(crate::members::api())
        .merge(crate::operations::api())
        .merge(crate::organizations::api())
        .merge(crate::overview::api())
        .merge(crate::policy::api())
        .merge(crate::sso::api())
        .merge(crate::tokens::api())
        .merge(crate::webhooks::api())
}

pub fn start_tasks(app: &App) {
    app.store.start_relay();
    crate::accounts::start(app);
    crate::approvals::start(app);
    crate::audit::start(app);
    crate::decide::start(app);
    crate::events::start(app);
    crate::mail::start(app);
    crate::operations::start(app);
    crate::webhooks::start(app);
}

pub fn router(app: &App) -> anyhow::Result<Router> {
    let (api, document) = OpenApiRouter::new().nest("/api/v1", api()).split_for_parts();
    let document = Bytes::from(openapi::complete(document).to_json()?);
    Ok(pages()
        .layer(axum::middleware::from_fn(crate::access::keep_forms_in_their_org))
        .layer(axum::middleware::from_fn(crate::page::clear_flash))
        // The API takes no cookies, so only pages can be forged from another site.
        .layer(CsrfLayer::new().add_trusted_origin(&app.public_url)?)
        .merge(api)
        .route("/api/v1/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .route("/healthz", get(async || "ok\n"))
        .fallback(async || crate::error::Error::not_found())
        .layer((
            from_fn_with_state(app.clone(), edge::wrap),
            CatchPanicLayer::new(),
            RequestBodyDeadlineLayer::new(BODY_DEADLINE),
            DefaultBodyLimit::max(MAX_BODY_BYTES),
        ))
        .with_state(app.clone()))
}

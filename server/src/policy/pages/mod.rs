//! The policy's pages. Guards, rules and text all edit one draft, which is reviewed and then published.

mod guards;
mod review;
mod rules;
mod shadow;
mod text;
mod trial;
mod versions;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use byleave_engine::policy::Policy;

use super::workspace::Workspace;
use super::{MAX_BODY_BYTES, aside};
use crate::app::App;
use crate::error::Result;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/policy", get(guards::show))
        .route("/policy/guards/{id}", post(guards::set_guard))
        .route("/policy/settings/{key}", post(guards::set_setting))
        .route("/policy/rules", get(rules::list))
        .route("/policy/rule", get(rules::form).post(rules::save))
        .route("/policy/rule/remove", post(rules::remove))
        .route("/policy/import", post(rules::import))
        .route("/policy/text", get(text::show).post(text::save))
        .route("/policy/try", get(trial::show).post(trial::run))
        .route("/policy/review", get(review::show).post(review::publish))
        .route("/policy/replay", post(review::replay))
        .route("/policy/merge", post(review::merge))
        .route("/policy/discard", post(review::discard))
        .route("/policy/shadow", get(shadow::show))
        .route("/policy/versions", get(versions::list))
        .route("/policy/versions/{version}", get(versions::show).post(versions::restore))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

/// `None` while the text has errors.
async fn shown_policy(space: &Workspace) -> Result<Option<Policy>> {
    let text = space.shown().text.clone();
    aside(move || Policy::parse(&text).ok()).await
}

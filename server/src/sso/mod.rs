//! Single sign-on with OpenID Connect. A provider signs people in to its own organization, and to no account.

mod admission;
mod oidc;
mod provider;
mod settings;
mod sign_in;

use axum::Router;
use axum::routing::{get, post};

pub use settings::api;

use crate::app::App;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/sso", get(sign_in::choose))
        .route("/sso/{org}", get(sign_in::begin))
        .route("/sso/{org}/callback", get(sign_in::finish))
        .route("/settings/sso", get(settings::show).post(settings::save))
        .route("/settings/sso/remove", post(settings::turn_off))
}

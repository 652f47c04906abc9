//! Passwords and logins: set-up and invitation links, signing in, and resetting.
//!
//! Anyone can invite any address and follow the link themselves. So a link alone never opens an existing account, and
//! one address may have several accounts, told apart by their passwords, until mail proves whose it is.

pub mod links;
mod login;
pub mod password;
mod profile;
mod reset;
mod setup;
mod sign_up;
pub mod throttle;

use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};

pub use login::{local_path, sign_in};
pub use profile::api;

use crate::app::App;

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

pub fn pages() -> Router<App> {
    Router::new()
        .route("/setup/{token}", get(setup::show).post(setup::submit))
        .route("/sign-in", get(login::show).post(login::submit))
        .route("/sign-out", post(login::sign_out))
        .route("/sign-up", get(sign_up::show).post(sign_up::submit))
        .route("/switch", post(login::switch))
        .route("/reset", get(reset::ask).post(reset::send))
        .route("/reset/{token}", get(reset::show).post(reset::submit))
        .route("/settings/account", get(profile::show).post(profile::rename))
        .route("/settings/account/password", post(profile::change_password))
        .route("/settings/account/sign-out-others", post(profile::sign_out_others))
}

pub fn start(app: &App) {
    let store = app.store.clone();
    tokio::spawn(async move {
        loop {
            // A failure is logged, and nothing that has run out is honoured meanwhile.
            let _ = store.sweep().await;
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    });
}

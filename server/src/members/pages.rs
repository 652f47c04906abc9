use axum::Router;

use crate::app::App;

pub fn pages() -> Router<App> {
    Router::new()
}

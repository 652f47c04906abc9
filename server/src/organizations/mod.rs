pub mod commands;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn pages() -> Router<App> {
    Router::new()
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
}

/// Creates an organization with its owner, and enters it.
pub async fn found(
    tx: &mut crate::store::Tx,
    name: &str,
    owner: &crate::access::Member,
    by: &str,
) -> crate::error::Result<()> {
    let name = crate::input::name("The organization's name", name)?;
    tx.add_organization(&name).await?;
    tx.save_member(owner).await?;
    crate::events::record_change(tx, by, "organization.created", &format!("Created {name}, owned by {}", owner.email))
        .await
}

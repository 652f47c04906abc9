use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{IssuedToken, NewToken};
use crate::access::{Can, Permission, can};
use crate::app::App;
use crate::error::Result;
use crate::list::{Cursor, List};
use crate::store::tokens::TokenDetails;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list, create)).routes(routes!(revoke))
}

/// List one's own tokens, or with `manage` everyone's
#[utoipa::path(get, path = "/tokens", params(Cursor), responses((status = OK, body = List<TokenDetails>)))]
async fn list(actor: Can<can::Read>, Query(cursor): Query<Cursor>) -> Result<Json<List<TokenDetails>>> {
    let tokens = actor.tenant.tokens(actor.own_unless(Permission::Manage), cursor.after(), cursor.rows()).await?;
    Ok(Json(cursor.list(tokens, |token| token.id.clone())))
}

/// Make a token that acts as the caller's member
#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = OK, body = IssuedToken)))]
async fn create(actor: Can<can::Enrol>, Json(new): Json<NewToken>) -> Result<Json<IssuedToken>> {
    super::create(&actor, new).await.map(Json)
}

/// Revoke a token
#[utoipa::path(delete, path = "/tokens/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn revoke(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<StatusCode> {
    super::revoke(&actor, &id).await.and(Ok(StatusCode::NO_CONTENT))
}

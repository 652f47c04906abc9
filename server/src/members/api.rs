use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::invitations::{self, Invitations, Invited};
use super::{MemberChange, NewTeam};
use crate::access::{Can, Member, can};
use crate::app::App;
use crate::error::Result;
use crate::freeze::Freeze;
use crate::list::{Cursor, List};
use crate::store::teams::Team;

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(invite))
        .routes(routes!(show, change, remove))
        .routes(routes!(freeze))
        .routes(routes!(teams, add_team))
        .routes(routes!(remove_team))
}

/// List the members, the invited too
#[utoipa::path(get, path = "/members", params(Cursor), responses((status = OK, body = List<Member>)))]
async fn list(actor: Can<can::Audit>, Query(cursor): Query<Cursor>) -> Result<Json<List<Member>>> {
    Ok(Json(cursor.slice(actor.tenant.members().await?, |member| member.email.clone())))
}

/// Invite people
#[utoipa::path(
    post, path = "/invitations", request_body = Invitations,
    responses((status = OK, body = List<Invited>))
)]
async fn invite(
    State(app): State<App>,
    actor: Can<can::Manage>,
    Json(new): Json<Invitations>,
) -> Result<Json<List<Invited>>> {
    Ok(Json(List { items: invitations::invite(&app, &actor, &new).await?, next: None }))
}

/// Show a member
#[utoipa::path(get, path = "/members/{id}", params(("id" = String, Path)), responses((status = OK, body = Member)))]
async fn show(actor: Can<can::Audit>, Path(id): Path<String>) -> Result<Json<Member>> {
    actor.tenant.member(&id).await.map(Json)
}

/// Change a member's role or teams
#[utoipa::path(
    patch, path = "/members/{id}", params(("id" = String, Path)), request_body = MemberChange,
    responses((status = OK, body = Member))
)]
async fn change(
    actor: Can<can::Manage>,
    Path(id): Path<String>,
    Json(change): Json<MemberChange>,
) -> Result<Json<Member>> {
    super::change(&actor, &id, &change).await?;
    actor.tenant.member(&id).await.map(Json)
}

/// Leave, or with `manage` remove anyone, revoking their devices, tokens and links
#[utoipa::path(delete, path = "/members/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn remove(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<StatusCode> {
    super::remove(&actor, &id).await.and(Ok(StatusCode::NO_CONTENT))
}

/// Freeze or unfreeze all of a member's devices
#[utoipa::path(
    put, path = "/members/{id}/freeze", params(("id" = String, Path)), request_body = Freeze,
    responses((status = NO_CONTENT))
)]
async fn freeze(actor: Can<can::Manage>, Path(id): Path<String>, Json(freeze): Json<Freeze>) -> Result<StatusCode> {
    super::freeze(&actor, &id, &freeze).await.and(Ok(StatusCode::NO_CONTENT))
}

/// List the teams
#[utoipa::path(get, path = "/teams", params(Cursor), responses((status = OK, body = List<Team>)))]
async fn teams(actor: Can<can::Audit>, Query(cursor): Query<Cursor>) -> Result<Json<List<Team>>> {
    Ok(Json(cursor.slice(actor.tenant.teams().await?, |team| team.name.clone())))
}

/// Create a team
#[utoipa::path(post, path = "/teams", request_body = NewTeam, responses((status = OK, body = Team)))]
async fn add_team(actor: Can<can::Manage>, Json(new): Json<NewTeam>) -> Result<Json<Team>> {
    super::add_team(&actor, &new).await.map(Json)
}

/// Delete a team
#[utoipa::path(delete, path = "/teams/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn remove_team(actor: Can<can::Manage>, Path(id): Path<String>) -> Result<StatusCode> {
    super::remove_team(&actor, &id).await.and(Ok(StatusCode::NO_CONTENT))
}

//! A member's own name, password and logins.

use std::net::IpAddr;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Form, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{password, sign_in};
use crate::access::cookie::SetCookie;
use crate::access::{Actor, Can, Member, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::ClientAddress;
use crate::input;
use crate::page::{self, Html, Page};
use crate::store::accounts::Opens;

const PATH: &str = "/settings/account";

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(me, update))
}

#[derive(Serialize, ToSchema)]
struct Me {
    org: String,
    member: Member,
    /// What both the token's scopes and the member's role allow.
    permissions: Vec<Permission>,
}

/// Show whom the token acts as
#[utoipa::path(get, path = "/me", responses((status = OK, body = Me)))]
async fn me(actor: Can<can::Read>) -> Json<Me> {
    Json(Me { org: actor.tenant.org().to_string(), member: actor.member.clone(), permissions: actor.permissions() })
}

#[derive(Deserialize, ToSchema)]
pub struct OwnName {
    name: String,
}

/// Change one's own name
#[utoipa::path(patch, path = "/me", request_body = OwnName, responses((status = OK, body = Member)))]
async fn update(actor: Can<can::Enrol>, Json(own): Json<OwnName>) -> Result<Json<Member>> {
    set_name(&actor, &own.name).await?;
    actor.tenant.member(&actor.member.id).await.map(Json)
}

async fn set_name(actor: &Actor, name: &str) -> Result<()> {
    let name = input::optional_name("Your name", name)?;
    let mut tx = actor.tenant.change().await?;
    let member = Member { name, ..tx.member(&actor.member.id).await? };
    tx.save_member(&member).await?;
    actor.commit(tx, "member.renamed", &format!("{} is now named “{}”", member.email, member.name)).await
}

#[derive(Template)]
#[template(path = "accounts/profile.html")]
struct Profile {
    page: Page,
    member: Member,
    by_password: bool,
    problem: Option<String>,
}

impl Profile {
    fn new(page: Page, actor: &Actor, problem: Option<String>) -> Profile {
        Profile { page, member: actor.member.clone(), by_password: actor.has_password_login(), problem }
    }
}

pub async fn show(page: Page, actor: Can<can::Read>) -> impl IntoResponse {
    Html(Profile::new(page, &actor, None))
}

pub async fn rename(page: Page, actor: Can<can::Enrol>, Form(own): Form<OwnName>) -> Result<Response> {
    match set_name(&actor, &own.name).await {
        Ok(()) => Ok(page::done(PATH, "Saved your name.")),
        Err(error) => error.in_form(|problem| Profile::new(page, &actor, problem)),
    }
}

#[derive(Deserialize)]
pub struct Passwords {
    current: String,
    password: String,
}

pub async fn change_password(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Read>,
    ClientAddress(from): ClientAddress,
    Form(form): Form<Passwords>,
) -> Result<Response> {
    match replace_password(&app, &actor, &form, from).await {
        Ok(cookie) => {
            let done = page::done(PATH, "Changed your password, and signed you out everywhere else.");
            Ok((axum::response::AppendHeaders(cookie), done).into_response())
        }
        Err(error) => error.in_form(|problem| Profile::new(page, &actor, problem)),
    }
}

async fn replace_password(app: &App, actor: &Actor, form: &Passwords, from: IpAddr) -> Result<SetCookie> {
    if !actor.has_password_login() {
        return Err(Error::forbidden("Sign in with your password to change it."));
    }
    let account = password::check(app, &actor.member.email, &form.current, from).await?;
    let account = account.filter(|account| Some(&account.id) == actor.member.account.as_ref());
    let account = account.ok_or_else(|| Error::invalid("The current password is wrong."))?;
    let password_hash = password::hash(&form.password).await?;
    let mut tx = actor.tenant.begin().await?;
    tx.set_password(&account.id, &password_hash).await?;
    let cookie = sign_in(app, &mut tx, Opens::Account(&account.id)).await?;
    actor.commit(tx, "password.changed", &format!("{} changed their password", account.email)).await?;
    Ok(cookie)
}

pub async fn sign_out_others(State(app): State<App>, actor: Can<can::Read>) -> Result<Response> {
    app.store.end_other_logins(&actor.credential).await?;
    Ok(page::done(PATH, "Signed you out everywhere else."))
}

//! Signing in and out, and moving between organizations.

use std::net::IpAddr;

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::password;
use crate::access::cookie::{self, SetCookie};
use crate::access::{Can, can};
use crate::app::App;
use crate::clock::{DAY, HOUR, now_ms};
use crate::error::{Error, Result};
use crate::http::ClientAddress;
use crate::page::Html;
use crate::store::Tx;
use crate::store::accounts::Opens;
use crate::token::{Kind, Token, TokenHash};

/// Starts a login, which works once `tx` commits.
pub async fn sign_in(app: &App, tx: &mut Tx, opens: Opens<'_>) -> Result<SetCookie> {
    let lifetime = match opens {
        Opens::Account(_) => 14 * DAY,
        // Someone whom the provider has let go should not stay long.
        Opens::Member(_) => 12 * HOUR,
    };
    let token = Token::new(Kind::Login);
    tx.add_login(&token.hash(), opens, now_ms() + lifetime).await?;
    Ok(cookie::set(app, cookie::LOGIN, &token.reveal(), lifetime))
}

/// `next` if it is a path on this server, and otherwise the overview.
pub fn local_path(next: &str) -> &str {
    let plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    email: String,
    password: String,
    next: String,
}

#[derive(Template)]
#[template(path = "accounts/sign_in.html")]
struct SignIn<'a> {
    form: &'a Credentials,
    sign_up: bool,
    /// There is no organization yet, so no one can sign in.
    unset: bool,
    problem: Option<String>,
}

pub async fn show(State(app): State<App>, Query(form): Query<Credentials>) -> Result<Response> {
    let unset = !app.store.has_organizations().await?;
    Ok(Html(SignIn { form: &form, sign_up: app.settings.open_sign_up, unset, problem: None }).into_response())
}

pub async fn submit(State(app): State<App>, from: ClientAddress, Form(form): Form<Credentials>) -> Result<Response> {
    match by_password(&app, &form, from.0).await {
        Ok(cookie) => Ok((cookie, Redirect::to(local_path(&form.next))).into_response()),
        Err(error) => {
            error.in_form(|problem| SignIn { form: &form, sign_up: app.settings.open_sign_up, unset: false, problem })
        }
    }
}

async fn by_password(app: &App, form: &Credentials, from: IpAddr) -> Result<SetCookie> {
    let account = password::check(app, &form.email.trim().to_lowercase(), &form.password, from).await?;
    let account = account.ok_or_else(|| Error::invalid("The address or the password is wrong."))?;
    if !app.store.takes_password(&account.id).await? {
        return Err(Error::invalid("Your organization requires single sign-on."));
    }
    let mut tx = app.store.begin().await?;
    let cookie = sign_in(app, &mut tx, Opens::Account(&account.id)).await?;
    tx.commit().await?;
    Ok(cookie)
}

pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse> {
    if let Some(login) = cookie::get(&app, &headers, cookie::LOGIN) {
        app.store.end_login(&TokenHash::of(&login)).await?;
    }
    Ok((cookie::set(&app, cookie::LOGIN, "", 0), Redirect::to("/sign-in")))
}

#[derive(Deserialize)]
pub struct Switch {
    org: String,
    #[serde(default)]
    next: String,
}

pub async fn switch(actor: Can<can::Read>, Form(form): Form<Switch>) -> Result<Redirect> {
    actor.switch(&form.org).await?;
    Ok(Redirect::to(local_path(&form.next)))
}

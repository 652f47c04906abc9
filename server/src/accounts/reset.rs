//! Choosing a new password through a link that was sent to the address.

use std::net::IpAddr;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::throttle::Attempt;
use super::{links, password, sign_in};
use crate::access::cookie::SetCookie;
use crate::app::App;
use crate::error::Result;
use crate::events::record_change;
use crate::http::ClientAddress;
use crate::input;
use crate::mail::{self, Mail};
use crate::page::Html;
use crate::store::accounts::Opens;
use crate::token::TokenHash;

#[derive(Template)]
#[template(path = "accounts/forgot.html")]
struct Forgot {
    mail_on: bool,
    sent: bool,
    problem: Option<String>,
}

pub async fn ask(State(app): State<App>) -> impl IntoResponse {
    Html(Forgot { mail_on: app.smtp.is_some(), sent: false, problem: None })
}

#[derive(Deserialize)]
pub struct Address {
    email: String,
}

/// The answer is the same whether or not the address is known.
pub async fn send(State(app): State<App>, from: ClientAddress, Form(form): Form<Address>) -> Result<Response> {
    let mail_on = app.smtp.is_some();
    match mail_link(&app, &form.email, from.0).await {
        Ok(()) => Ok(Html(Forgot { mail_on, sent: true, problem: None }).into_response()),
        Err(error) => error.in_form(|problem| Forgot { mail_on, sent: false, problem }),
    }
}

async fn mail_link(app: &App, email: &str, from: IpAddr) -> Result<()> {
    let email = input::email(email)?;
    Attempt::mail(app, &email, from).await?;
    let Some((org,)) = app.store.home_of(&email).await?.filter(|_| app.smtp.is_some()) else { return Ok(()) };
    let mut tx = app.store.tenant(&org).begin().await?;
    let url = links::reset(app, &mut tx, &email).await?;
    let text = "Someone asked to reset your Byleave password. The link works once, for an hour. \
                If that was not you, ignore this mail: nothing has changed.";
    let mail = Mail::with_button(&email, "Reset your Byleave password", text, "Choose a new password", &url);
    mail::enqueue(&mut tx, &app.keys, mail).await?;
    tx.commit().await
}

#[derive(Template)]
#[template(path = "accounts/reset.html")]
struct Reset {
    email: String,
    problem: Option<String>,
}

async fn address(app: &App, link: &TokenHash) -> Result<String> {
    app.store.link(link, links::RESET).await?.and_then(|link| link.email).ok_or_else(links::gone)
}

pub async fn show(State(app): State<App>, Path(token): Path<String>) -> Result<impl IntoResponse> {
    Ok(Html(Reset { email: address(&app, &TokenHash::of(&token)).await?, problem: None }))
}

#[derive(Deserialize)]
pub struct NewPassword {
    password: String,
}

pub async fn submit(
    State(app): State<App>,
    Path(token): Path<String>,
    Form(form): Form<NewPassword>,
) -> Result<Response> {
    let link = TokenHash::of(&token);
    let email = address(&app, &link).await?;
    match reset(&app, &link, &email, &form.password).await {
        Ok(cookie) => Ok((cookie, Redirect::to("/")).into_response()),
        Err(error) => error.in_form(|problem| Reset { email, problem }),
    }
}

/// The link proves the address, so one new account takes the place of all that claimed it, and their logins end.
async fn reset(app: &App, link: &TokenHash, email: &str, password: &str) -> Result<SetCookie> {
    let password_hash = password::hash(password).await?;
    let mut tx = app.store.begin().await?;
    if !tx.spend_link(link).await? {
        return Err(links::gone());
    }
    let account = tx.add_account(email, &password_hash).await?;
    let mut organizations = tx.gather_memberships(&account, email).await?;
    tx.prove_account(&account, email).await?;
    // Like the event writer, this locks the logs of several organizations in the order of their ids.
    organizations.sort();
    for (org,) in organizations {
        tx.enter(&org);
        record_change(&mut tx, email, "password.reset", &format!("{email} reset their password")).await?;
    }
    let cookie = sign_in(app, &mut tx, Opens::Account(&account)).await?;
    tx.commit().await?;
    Ok(cookie)
}

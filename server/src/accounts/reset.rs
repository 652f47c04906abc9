//! Choosing a new password through a link that was sent to the address.

use std::net::IpAddr;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::throttle::Attempt;
use super::{links, password, sign_in};
use crate::access::Member;
use crate::access::cookie::SetCookie;
use crate::app::App;
use crate::error::Result;
use crate::events::record_change;
use crate::http::ClientAddress;
use crate::input;
use crate::mail::{self, Mail};
use crate::page::Html;
use crate::store::Tenant;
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
    let Some((org, member)) = app.store.home_of(&email).await?.filter(|_| app.smtp.is_some()) else { return Ok(()) };
    let mut tx = app.store.tenant(&org).begin().await?;
    let url = links::reset(app, &mut tx, &member, links::To::Mailbox).await?;
    let text = "Someone asked to reset your Byleave password. The link works once, for an hour. \
                If that was not you, ignore this mail: nothing has changed.";
    let mail = Mail::with_button(&email, "Reset your Byleave password", text, "Choose a new password", &url);
    mail::enqueue(&mut tx, &app.keys, mail).await?;
    tx.commit().await
}

/// What a reset link is for.
struct Target {
    hash: TokenHash,
    tenant: Tenant,
    org_name: String,
    email: String,
    account: String,
    mailed: bool,
}

impl Target {
    async fn find(app: &App, token: &str) -> Result<Target> {
        let hash = TokenHash::of(token);
        let link = app.store.link(&hash, links::RESET).await?.ok_or_else(links::gone)?;
        let (org, member) = link.org.zip(link.member).ok_or_else(links::gone)?;
        let tenant = app.store.tenant(&org);
        let (Member { email, account, .. }, org_name) =
            (tenant.member(&member).await?, tenant.organization().await?.name);
        Ok(Target { hash, tenant, org_name, email, account: account.ok_or_else(links::gone)?, mailed: link.mailed })
    }
}

#[derive(Template)]
#[template(path = "accounts/reset.html")]
struct Reset {
    target: Target,
    problem: Option<String>,
}

pub async fn show(State(app): State<App>, Path(token): Path<String>) -> Result<impl IntoResponse> {
    Ok(Html(Reset { target: Target::find(&app, &token).await?, problem: None }))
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
    let target = Target::find(&app, &token).await?;
    match reset(&app, &target, &form.password).await {
        Ok(cookie) => Ok((cookie, Redirect::to("/")).into_response()),
        Err(error) => error.in_form(|problem| Reset { target, problem }),
    }
}

/// Other accounts under the address are left alone: a stranger may have made them, to draw this person in.
async fn reset(app: &App, target: &Target, password: &str) -> Result<SetCookie> {
    let Target { hash, tenant, email, account, mailed, .. } = target;
    let password_hash = password::hash(password).await?;
    let mut tx = tenant.begin().await?;
    if !tx.spend_link(hash).await? {
        return Err(links::gone());
    }
    tx.set_password(account, &password_hash).await?;
    if *mailed {
        tx.prove_account(account, email).await?;
    }
    record_change(&mut tx, email, "password.reset", &format!("{email} reset their password")).await?;
    let cookie = sign_in(app, &mut tx, Opens::Account(account)).await?;
    tx.commit().await?;
    Ok(cookie)
}

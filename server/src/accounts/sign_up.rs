//! Creating an organization without the operator, where the operator allows it.

use std::net::IpAddr;

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::links;
use super::throttle::Attempt;
use crate::access::{Member, Role};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::ClientAddress;
use crate::mail::{self, Mail};
use crate::page::Html;
use crate::{input, organizations};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Application {
    organization: String,
    email: String,
}

#[derive(Default, Template)]
#[template(path = "accounts/sign_up.html")]
struct SignUp {
    form: Application,
    sent: bool,
    problem: Option<String>,
}

fn require_open(app: &App) -> Result<()> {
    app.settings.open_sign_up.ok_or_else(Error::not_found)
}

pub async fn show(State(app): State<App>) -> Result<impl IntoResponse> {
    require_open(&app).map(|()| Html(SignUp::default()))
}

pub async fn submit(State(app): State<App>, from: ClientAddress, Form(form): Form<Application>) -> Result<Response> {
    require_open(&app)?;
    match apply(&app, &form, from.0).await {
        Ok(()) => Ok(Html(SignUp { form, sent: true, problem: None }).into_response()),
        Err(error) => error.in_form(|problem| SignUp { form, sent: false, problem }),
    }
}

async fn apply(app: &App, form: &Application, from: IpAddr) -> Result<()> {
    let owner = Member::invited(input::email(&form.email)?, String::new(), Role::Owner);
    Attempt::mail(app, &owner.email, from).await?;
    let mut tx = app.store.begin().await?;
    organizations::found(&mut tx, &form.organization, &owner, &owner.email).await?;
    let url = links::join(app, &mut tx, &owner, links::To::Mailbox).await?;
    // A stranger may have typed the organization's name, so the mail leaves it out.
    let text =
        "Someone asked to create an organization on Byleave with this address. If that was not you, ignore this mail.";
    let mail = Mail::with_button(&owner.email, "Set up your Byleave organization", text, "Set it up", &url);
    mail::enqueue(&mut tx, &app.keys, mail).await?;
    tx.commit().await
}

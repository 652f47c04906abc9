//! The page behind a set-up link or an invitation.

use std::net::IpAddr;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::{links, password, sign_in};
use crate::access::cookie::SetCookie;
use crate::access::{Member, Role};
use crate::app::App;
use crate::clock::now_ms;
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::http::ClientAddress;
use crate::page::Html;
use crate::store::accounts::Opens;
use crate::store::organizations::Organization;
use crate::token::TokenHash;
use crate::{input, organizations, policy};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answers {
    organization: String,
    email: String,
    name: String,
    password: String,
    shadow: bool,
}

/// What a link leads to.
struct Offer {
    hash: TokenHash,
    /// `None` when the link founds the server's first organization.
    place: Option<(Organization, Member)>,
    mailed: bool,
    /// This person is an owner, and no policy was published yet.
    sets_up: bool,
    sso_required: bool,
}

#[derive(Template)]
#[template(path = "accounts/setup.html")]
struct Setup<'a> {
    offer: &'a Offer,
    form: &'a Answers,
    problem: Option<String>,
}

impl Offer {
    async fn find(app: &App, token: &str) -> Result<Offer> {
        let hash = TokenHash::of(token);
        let link = app.store.link(&hash, links::SETUP).await?.ok_or_else(links::gone)?;
        let offer = Offer { hash, place: None, mailed: link.mailed, sets_up: true, sso_required: false };
        let Some((org, member)) = link.org.zip(link.member) else {
            return if app.store.has_organizations().await? { Err(links::gone()) } else { Ok(offer) };
        };
        let tenant = app.store.tenant(&org);
        let member = tenant.member(&member).await?;
        Ok(Offer {
            sets_up: member.role == Role::Owner && tenant.last_publication().await?.is_none(),
            sso_required: tenant.requires_sso().await?,
            place: Some((tenant.organization().await?, member)),
            ..offer
        })
    }
}

pub async fn show(State(app): State<App>, Path(token): Path<String>) -> Result<Response> {
    let offer = Offer::find(&app, &token).await?;
    let name = offer.place.as_ref().map_or_default(|(_, member)| member.name.clone());
    Ok(Html(Setup { offer: &offer, form: &Answers { name, ..Answers::default() }, problem: None }).into_response())
}

pub async fn submit(
    State(app): State<App>,
    Path(token): Path<String>,
    ClientAddress(from): ClientAddress,
    Form(form): Form<Answers>,
) -> Result<Response> {
    let offer = Offer::find(&app, &token).await?;
    match accept(&app, &offer, &form, from).await {
        Ok(cookie) => Ok((cookie, Redirect::to("/")).into_response()),
        Err(error) => error.in_form(|problem| Setup { offer: &offer, form: &form, problem }),
    }
}

enum Holder {
    Known { account: String },
    New { password_hash: String },
}

async fn holder(app: &App, email: &str, password: &str, from: IpAddr) -> Result<Holder> {
    let accounts = app.store.accounts(email).await?;
    if !accounts.is_empty()
        && let Some(account) = password::check(app, email, password, from).await?
    {
        return Ok(Holder::Known { account: account.id });
    }
    if accounts.iter().any(|account| account.proved) {
        return Err(Error::invalid("This address already has an account. Enter its password, or reset that first."));
    }
    Ok(Holder::New { password_hash: password::hash(password).await? })
}

async fn accept(app: &App, offer: &Offer, form: &Answers, from: IpAddr) -> Result<SetCookie> {
    if offer.sso_required {
        return Err(Error::invalid("This organization requires single sign-on."));
    }
    let name = input::optional_name("Your name", &form.name)?;
    let email =
        offer.place.as_ref().map_or_else(|| input::email(&form.email), |(_, member)| Ok(member.email.clone()))?;
    let holder = holder(app, &email, &form.password, from).await?;

    let mut tx = match &offer.place {
        Some((org, _)) => app.store.tenant(&org.id).change().await?,
        None => app.store.begin().await?,
    };
    if !tx.spend_link(&offer.hash).await? {
        return Err(links::gone());
    }
    let member = match &offer.place {
        Some((_, member)) => tx.member(&member.id).await?,
        None => {
            let owner = Member::invited(email.clone(), String::new(), Role::Owner);
            organizations::found(&mut tx, &form.organization, &owner, &email).await?;
            owner
        }
    };
    let account = match holder {
        Holder::Known { account } => account,
        Holder::New { password_hash } => tx.add_account(&email, &password_hash).await?,
    };
    let joined_at = member.joined_at.or(Some(now_ms()));
    tx.save_member(&Member { name, joined_at, account: Some(account.clone()), ..member }).await?;
    if offer.mailed {
        tx.prove_account(&account, &email).await?;
    }
    record_change(&mut tx, &email, "member.joined", &format!("{email} joined as {}", member.role)).await?;
    if offer.sets_up && form.shadow {
        policy::start_in_shadow(&mut tx, &email).await?;
    }
    let cookie = sign_in(app, &mut tx, Opens::Account(&account)).await?;
    tx.commit().await?;
    Ok(cookie)
}

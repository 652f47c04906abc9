use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum_extra::extract::Form;

use super::{IssuedToken, NewToken};
use crate::access::{Actor, Can, Permission, can};
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::page::{self, Html, Page};
use crate::store::tokens::{TokenDetails, TokenKind};

const PATH: &str = "/settings/tokens";

pub fn pages() -> Router<App> {
    Router::new().route(PATH, get(show).post(create)).route("/settings/tokens/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "settings/tokens.html")]
struct Tokens {
    page: Page,
    url: String,
    tokens: Vec<TokenDetails>,
    scopes: Vec<Permission>,
    now: i64,
    issued: Option<IssuedToken>,
    problem: Option<String>,
}

impl Tokens {
    async fn load(app: &App, page: Page, actor: &Actor) -> Result<Tokens> {
        let mut tokens = actor.tenant.tokens(actor.own_unless(Permission::Manage), "", i64::MAX).await?;
        tokens.reverse();
        let (url, scopes) = (app.public_url.clone(), actor.permissions());
        Ok(Tokens { page, url, tokens, scopes, now: now_ms(), issued: None, problem: None })
    }
}

async fn show(State(app): State<App>, page: Page, actor: Can<can::Read>) -> Result<impl IntoResponse> {
    Tokens::load(&app, page, &actor).await.map(Html)
}

/// Answers with the page itself, since the token must not travel in a redirect.
async fn create(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Enrol>,
    Form(new): Form<NewToken>,
) -> Result<Response> {
    let issued = super::create(&actor, new).await;
    let tokens = Tokens::load(&app, page, &actor).await?;
    match issued {
        Ok(issued) => Ok(Html(Tokens { issued: Some(issued), ..tokens }).into_response()),
        Err(error) => error.in_form(|problem| Tokens { problem, ..tokens }),
    }
}

async fn revoke(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<Response> {
    super::revoke(&actor, &id).await?;
    Ok(page::done(PATH, "Revoked the token. Devices that it enrolled keep working."))
}

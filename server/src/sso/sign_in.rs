//! The way to the provider and back.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::{Deserialize, Serialize};

use super::admission::admit;
use super::oidc::{self, Challenge};
use super::provider::{self, Provider};
use crate::access::cookie;
use crate::accounts::{local_path, sign_in};
use crate::app::App;
use crate::clock::{DAY, MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::page::Html;
use crate::store::accounts::Opens;

const ATTEMPT: &str = "byleave_sso";
const ATTEMPT_LIFETIME: i64 = 10 * MINUTE;
const LAST_ORG: &str = "byleave_sso_org";

#[derive(Serialize, Deserialize)]
struct Attempt {
    org: String,
    challenge: Challenge,
    next: String,
    expires_at: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    next: String,
    state: String,
    code: Option<String>,
}

#[derive(Template)]
#[template(path = "sso/choose.html")]
struct ChoosePage;

/// Never finds an organization by a typed address: any tenant can invite any address, and so could draw its owner
/// to a provider of the tenant's choosing.
pub async fn choose(State(app): State<App>, headers: HeaderMap, query: Query<Parameters>) -> Result<Response> {
    let org = app.store.sole_organization().await?.or_else(|| cookie::get(&app, &headers, LAST_ORG));
    match org {
        Some(org) if app.store.tenant(&org).sso_provider().await?.is_some() => {
            begin(State(app), Path(org), query).await
        }
        _ => Ok(Html(ChoosePage).into_response()),
    }
}

pub async fn begin(
    State(app): State<App>,
    Path(org): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<Response> {
    let provider = provider_of(&app, &org).await?;
    let challenge = Challenge::random();
    let url = oidc::discover(&app, &provider.settings.issuer).await?.sign_in_url(&provider, &challenge)?;
    let attempt =
        Attempt { org, challenge, next: local_path(&query.next).into(), expires_at: now_ms() + ATTEMPT_LIFETIME };
    Ok((cookie::set(&app, ATTEMPT, &app.keys.seal(ATTEMPT, &attempt), ATTEMPT_LIFETIME), Redirect::to(&url))
        .into_response())
}

pub async fn finish(
    State(app): State<App>,
    Path(org): Path<String>,
    headers: HeaderMap,
    Query(query): Query<Parameters>,
) -> Result<Response> {
    let provider = provider_of(&app, &org).await?;
    let attempt = cookie::get(&app, &headers, ATTEMPT)
        .and_then(|sealed| app.keys.unseal::<Attempt>(ATTEMPT, &sealed))
        .filter(|attempt| attempt.org == org && attempt.challenge.state == query.state && attempt.expires_at > now_ms())
        .ok_or_else(|| {
            Error::forbidden("This sign-in was not started in this browser, or took too long. Start again.")
        })?;
    let code = query.code.ok_or_else(|| Error::forbidden("The provider did not sign you in."))?;
    let discovery = oidc::discover(&app, &provider.settings.issuer).await?;
    let claims = discovery.redeem(&app, &provider, &attempt.challenge, &code).await?;

    let tenant = app.store.tenant(&org);
    let mut tx = tenant.change().await?;
    let member = admit(&tenant, &mut tx, &provider.settings, &claims).await?;
    let login = sign_in(&app, &mut tx, Opens::Member(&member.id)).await?;
    tx.commit().await?;
    let cookies = [login, cookie::set(&app, ATTEMPT, "", 0), cookie::set(&app, LAST_ORG, &org, 365 * DAY)];
    Ok((AppendHeaders(cookies.into_iter().flatten()), Redirect::to(&attempt.next)).into_response())
}

async fn provider_of(app: &App, org: &str) -> Result<Provider> {
    provider::load(app, &app.store.tenant(org)).await?.ok_or_else(Error::not_found)
}

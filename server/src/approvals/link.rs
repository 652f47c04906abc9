//! The mailed link: a signed token that lets one member see and answer one approval, and opens nothing else.

use axum::http::StatusCode;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, decode, encode};
use serde::{Deserialize, Serialize};

use super::Approval;
use super::answer::{Person, Proof};
use crate::app::App;
use crate::clock::DAY;
use crate::error::{Error, Result};

/// Long enough for whoever comes late to see who decided.
const OUTLASTS_APPROVAL: i64 = DAY;

#[derive(Serialize, Deserialize)]
struct Claims {
    /// The member.
    sub: String,
    approval: String,
    exp: i64,
}

fn secret(app: &App) -> Vec<u8> {
    app.keys.mac("approval link", b"").into_bytes()
}

pub fn url(app: &App, approval: &Approval, member: &str) -> Result<String> {
    let exp = approval.expires_at.saturating_add(OUTLASTS_APPROVAL) / 1000;
    let claims = Claims { sub: member.to_owned(), approval: approval.id.clone(), exp };
    let token =
        EncodingKey::from_secret(&secret(app)).and_then(|key| encode(&Header::new(Algorithm::HS256), &claims, &key));
    Ok(app.url(&format!("/a/{}", token.map_err(Error::internal)?)))
}

pub async fn open(app: &App, token: &str) -> Result<(Person, Approval)> {
    let invalid = || {
        let message = "This link is incomplete, has expired, or was sent to someone who is no longer a member.";
        Error::new(StatusCode::NOT_FOUND, "not_found", message)
    };
    let key = DecodingKey::from_secret(&secret(app)).map_err(Error::internal)?;
    let claims: Claims = decode(token, &key, &Validation::new(Algorithm::HS256)).map_err(|_| invalid())?.claims;
    let found = async {
        let tenant = app.store.approval_tenant(&claims.approval).await?;
        let approval = tenant.approval(&claims.approval).await?.ok_or_else(Error::not_found)?;
        Ok((Person { member: tenant.member(&claims.sub).await?, tenant, proof: Proof::Link, manages: false }, approval))
    };
    found.await.map_err(|error: Error| if error.status == StatusCode::NOT_FOUND { invalid() } else { error })
}

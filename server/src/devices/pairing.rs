//! Enrolling by a code that a member confirms in the browser (RFC 8628).

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use byleave_engine::wire::{Enrolment, Introduction, Pairing, PairingPoll};

use super::enrolment;
use crate::access::Actor;
use crate::accounts::throttle::{Attempt, source};
use crate::app::App;
use crate::clock::{MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::http::ClientAddress;
use crate::keys::random;
use crate::store::devices::PairingRow;
use crate::token::{Kind, Token, TokenHash};

const LIFETIME: i64 = 10 * MINUTE;
/// No vowels, so a code spells nothing, and no digits to mistake for letters.
const LETTERS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
/// A whole office may share one address on the day of a roll-out.
const STARTS_PER_SOURCE: i64 = 300;
const WRONG_CODES_PER_MEMBER: i64 = 10;

pub async fn start(
    State(app): State<App>,
    ClientAddress(address): ClientAddress,
    Json(device): Json<Introduction>,
) -> Result<Json<Pairing>> {
    let Introduction { name, platform } = enrolment::checked(&device)?;
    Attempt::make(&app, format!("pairing from {}", source(address)), STARTS_PER_SOURCE).await?;
    let letters = [(); 8].map(|()| char::from(LETTERS[u32::from_be_bytes(random()) as usize % LETTERS.len()]));
    let (token, user_code) = (Token::new(Kind::Pairing), normal_form(&String::from_iter(letters)));
    let pairing = PairingRow {
        user_code: user_code.clone(),
        name,
        platform,
        address: address.to_string(),
        org: None,
        member: None,
        denied: false,
        expires_at: now_ms() + LIFETIME,
    };
    app.store.add_pairing(&token.hash(), &pairing).await?;
    Ok(Json(Pairing {
        device_code: token.reveal(),
        verification_uri: app.url("/pair"),
        verification_uri_complete: app.url(&format!("/pair?code={user_code}")),
        user_code,
        expires_in: LIFETIME.unsigned_abs() / 1000,
        interval: 1,
    }))
}

pub async fn poll(State(app): State<App>, Json(poll): Json<PairingPoll>) -> Result<Json<Enrolment>> {
    let refusal = |code, message| Error::new(StatusCode::BAD_REQUEST, code, message);
    let expired = || refusal("expired_token", "The code has expired. Run the installer again.");
    let hash = TokenHash::of(&poll.device_code);
    let PairingRow { name, platform, org, member, denied, .. } = app.store.pairing(&hash).await?.ok_or_else(expired)?;
    let (org, member) =
        org.zip(member).ok_or_else(|| refusal("authorization_pending", "No one has confirmed the code yet."))?;
    if denied {
        return Err(refusal("access_denied", "The pairing was declined in the browser."));
    }
    let mut tx = app.store.tenant(&org).begin().await?;
    if !tx.spend_pairing(&hash).await? {
        return Err(expired());
    }
    let member = tx.member(&member).await?;
    enrolment::enrol(&app, tx, &member, &Introduction { name, platform }, false).await.map(Json)
}

pub async fn find(app: &App, actor: &Actor, typed: &str) -> Result<PairingRow> {
    let attempt = Attempt::make(app, format!("code by {}", actor.member.id), WRONG_CODES_PER_MEMBER).await?;
    let pairing = app.store.open_pairing(&normal_form(typed)).await?.ok_or_else(unknown_code)?;
    attempt.succeeded(app).await?;
    Ok(pairing)
}

pub async fn answer(app: &App, actor: &Actor, typed: &str, denied: bool) -> Result<PairingRow> {
    let pairing = find(app, actor, typed).await?;
    let first = actor.tenant.answer_pairing(&pairing.user_code, &actor.member.id, denied).await?;
    first.then_some(pairing).ok_or_else(unknown_code)
}

fn unknown_code() -> Error {
    Error::invalid("No device is waiting with that code. Check it, or run the installer again for a new one.")
}

/// `ABCD-EFGH`, however it was typed.
fn normal_form(typed: &str) -> String {
    let letters: String = typed.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_uppercase();
    let (first, second) = letters.split_at(letters.len() / 2);
    format!("{first}-{second}")
}

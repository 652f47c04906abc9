//! Creating an organization, and enrolling its devices.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router};
use byleave_engine::wire::{CheckedIn, DeviceState, Enrolment, Introduction, Release, paths};
use serde_json::{Value, json};

use crate::access::{Actor, Device, Permission};
use crate::app::App;
use crate::clock::{HOUR, now_ms};
use crate::error::{Error, Result};
use crate::id;
use crate::token::{Kind, Token};


pub async fn create(app: &App, name: &str, owner: &str) -> Result<Value> {
    let (org, member, now) = (id::new("org"), id::new("mem"), now_ms());
    let mut tx = app.store.begin().await?;
    tx.enter(&org);
    query!("INSERT INTO organizations (id, name, created_at) VALUES ($1, $2, $3)", name, now).run(&mut tx).await?;
    let sql = "INSERT INTO members (org, id, email, name, role, joined_at) VALUES ($1, $2, $3, '', 'owner', $4)";
    query!(sql, member, owner, now).run(&mut tx).await?;
    let (api, enrol) = (Token::new(Kind::Api), Token::new(Kind::Enrolment));
    let scopes = Permission::ALL.map(Permission::name).join(" ");
    for (kind, token) in [("api", &api), ("enrol", &enrol)] {
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4, $4, $5, $6, $7, $8, NULL)";
        query!(sql, id::new("tok"), member, kind, token.hash(), scopes, now, now + 720 * HOUR).run(&mut tx).await?;
    }
    tx.commit().await?;
    Ok(json!({"org": org, "setup_url": app.url("/setup"), "api_token": api.reveal(), "enroll_token": enrol.reveal()}))
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/api/v1/devices", post(async |actor: Actor, Json(body): Json<Value>| -> Result<Json<Value>> {
            let (id, token) = add(&actor, body["name"].as_str().unwrap_or_default(), "").await?;
            Ok(Json(json!({"id": id, "token": token})))
        }))
        .route(paths::DEVICE, post(enrol).delete(revoke))
        .route(paths::CHECK_IN, post(async |State(app): State<App>, device: Device, _: Json<DeviceState>| -> Result<_> {
            Ok(Json(CheckedIn { stamp: crate::decide::stamp(&app, &device).await? }))
        }))
        .route("/install.sh", get(async |State(app): State<App>| {
            include_str!("../../../installer/install.sh").replace("@BYLEAVE_URL@", &app.public_url)
        }))
        .route("/downloads/{platform}/{file}", get(download))
}

async fn add(actor: &Actor, name: &str, platform: &str) -> Result<(String, String)> {
    let (id, token) = (id::new("dev"), Token::new(Kind::Device));
    let sql = "INSERT INTO devices (org, id, member, name, platform, hash, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)";
    query!(sql, id, actor.member.id, name, platform, token.hash(), now_ms()).run(&actor.tenant).await?;
    Ok((id, token.reveal()))
}

async fn enrol(State(app): State<App>, request: Parts, Json(me): Json<Introduction>) -> Result<Json<Enrolment>> {
    let (actor, _) = Actor::by_token(&app, &request, &["enrol"]).await?;
    let (device, token) = add(&actor, &me.name, &me.platform).await?;
    let (org, public_key) = (actor.tenant.org().to_string(), app.keys.public_key());
    Ok(Json(Enrolment { device, token, org, org_name: actor.org_name, member: actor.member.email, public_key }))
}

async fn revoke(device: Device) -> Result<StatusCode> {
    let mut tx = device.tenant.change().await?;
    query!("UPDATE devices SET revoked_at = $3 WHERE org = $1 AND id = $2", device.id, now_ms()).run(&mut tx).await?;
    tx.commit().await.map(|()| StatusCode::NO_CONTENT)
}

async fn download(State(app): State<App>, Path((platform, file)): Path<(String, String)>) -> Result<Vec<u8>> {
    let shim = std::env::current_exe().and_then(|me| std::fs::read(me.with_file_name("byleave"))).map_err(Error::internal)?;
    let sha256 = || hex::encode(ring::digest::digest(&ring::digest::SHA256, &shim));
    match file.as_str() {
        "byleave" => Ok(shim),
        "byleave.sha256" => Ok(sha256().into()),
        _ => Ok(serde_json::to_vec(&app.keys.sign(&Release { platform, version: env!("CARGO_PKG_VERSION").into(), sha256: sha256() }))?),
    }
}

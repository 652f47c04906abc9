//! What a shim asks about itself: to enrol, to check in, and to be revoked.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use byleave_engine::visible;
use byleave_engine::wire::{CheckedIn, DeviceState, Enrolment, Introduction};

use crate::access::{Actor, Device, Member, Permission};
use crate::app::App;
use crate::clock::{HOUR, now_ms};
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::store::Tx;
use crate::store::tokens::TokenKind;
use crate::token::{Kind, Token};
use crate::{decide, input};

const CI_LIFETIME: i64 = 12 * HOUR;
const MAX_REPORT_BYTES: usize = 32 * 1024;

/// Records a new device of `member`'s, and commits.
pub async fn enrol(app: &App, mut tx: Tx, member: &Member, device: &Introduction, ci: bool) -> Result<Enrolment> {
    let Introduction { name, platform } = checked(device)?;
    let org = app.store.tenant(tx.org()).organization().await?;
    let token = Token::new(Kind::Device);
    let id = tx.add_device(&token.hash(), &member.id, &name, &platform, ci.then(|| now_ms() + CI_LIFETIME)).await?;
    let detail = format!("Enrolled the {}device {name}", if ci { "CI " } else { "" });
    record_change(&mut tx, &member.email, "device.enrolled", &detail).await?;
    tx.commit().await?;
    Ok(Enrolment {
        device: id,
        token: token.reveal(),
        org: org.id,
        org_name: org.name,
        member: member.email.clone(),
        public_key: app.keys.public_key(),
    })
}

pub fn checked(device: &Introduction) -> Result<Introduction> {
    let platform = visible::line(&visible::shortened(&device.platform, 40)).into_owned();
    Ok(Introduction { name: input::name("The device's name", &device.name)?, platform })
}

/// The holder of an enrolment token.
pub struct Enroller(Actor, TokenKind);

impl FromRequestParts<App> for Enroller {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Enroller> {
        let (actor, kind) = Actor::by_token(app, request, &[TokenKind::Enrolment, TokenKind::Ci]).await?;
        if kind == TokenKind::Ci && !actor.member.role.can(Permission::Manage) {
            return Err(Error::forbidden("This CI token's member is no longer an admin."));
        }
        Ok(Enroller(actor, kind))
    }
}

pub async fn by_token(
    State(app): State<App>,
    Enroller(actor, kind): Enroller,
    Json(device): Json<Introduction>,
) -> Result<Json<Enrolment>> {
    enrol(&app, actor.tenant.begin().await?, &actor.member, &device, kind == TokenKind::Ci).await.map(Json)
}

pub async fn check_in(
    State(app): State<App>,
    device: Device,
    Json(mut state): Json<DeviceState>,
) -> Result<Json<CheckedIn>> {
    for problem in state.agents.iter_mut().flat_map(|agent| &mut agent.problems) {
        *problem = visible::line(&byleave_engine::secrets::Masker::default().mask(problem)).into_owned();
    }
    let report = serde_json::to_string(&state)?;
    if report.len() > MAX_REPORT_BYTES {
        return Err(Error::invalid(format!("A device's report is at most {MAX_REPORT_BYTES} bytes.")));
    }
    device.tenant.note_device_report(&device.id, &report, state.started.map(|_| now_ms())).await?;
    Ok(Json(CheckedIn { stamp: decide::stamp(&app, &device).await? }))
}

pub async fn leave(device: Device) -> Result<Json<serde_json::Value>> {
    let mut tx = device.tenant.change().await?;
    tx.revoke_device(&device.id).await?;
    let detail = format!("Uninstalled Byleave from the device {}", device.name);
    record_change(&mut tx, &device.caller.member, "device.revoked", &detail).await?;
    tx.commit().await?;
    Ok(Json(serde_json::json!({})))
}

//! A device, known by its token. Every call passes here, so it is served from memory.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use byleave_engine::Caller;

use super::bearer;
use crate::app::App;
use crate::clock::now_ms;
use crate::devices::CALL_TIME_PRECISION;
use crate::error::{Error, Result};
use crate::store::Tenant;
use crate::token::TokenHash;

#[derive(Clone)]
pub struct Device(Arc<Enrolled>);

pub struct Enrolled {
    pub tenant: Tenant,
    pub id: String,
    pub name: String,
    pub member_id: String,
    pub caller: Caller,
    /// What to tell the agent while this device, its member or its organization is frozen.
    pub frozen: Option<String>,
    expires_at: Option<i64>,
    called_at: AtomicI64,
}

impl Device {
    pub async fn by_token(app: &App, token: &str) -> Result<Device> {
        let hash = TokenHash::of(token);
        let device = match app.devices.get(app.bus(), &hash) {
            Some(device) => device,
            None => {
                let mark = app.bus().mark();
                let device = Device::load(app, &hash).await?;
                app.devices.put(hash, device.tenant.org(), mark, device.clone());
                device
            }
        };
        if device.expires_at.is_some_and(|expires_at| expires_at <= now_ms()) {
            return Err(Error::unauthorized("This CI device has expired. Enrol again in each job."));
        }
        Ok(device)
    }

    async fn load(app: &App, hash: &TokenHash) -> Result<Device> {
        let found = app.store.device_holder(hash).await?;
        let row = found.ok_or_else(|| Error::unauthorized("This device's token is not known here, or was revoked."))?;
        if row.revoked_at.is_some() {
            return Err(Error::unauthorized("This device was revoked."));
        }
        let tenant = app.store.tenant(&row.org);
        let member = tenant.member(&row.member).await?;
        let frozen = [("organization", row.org_frozen), ("member", member.frozen), ("device", row.frozen)]
            .into_iter()
            .find_map(|(what, reason)| Some(format!("An admin has frozen this {what}: {}", reason?)));
        Ok(Device(Arc::new(Enrolled {
            tenant,
            id: row.id,
            name: row.name,
            member_id: member.id,
            caller: Caller { member: member.email, teams: member.teams, ci: row.expires_at.is_some() },
            frozen,
            expires_at: row.expires_at,
            called_at: AtomicI64::new(row.called_at.unwrap_or(0)),
        })))
    }

    /// Notes for the Devices page that a call was decided, without making that call wait.
    pub fn note_call(&self) {
        let now = now_ms();
        let due = |last| (last + CALL_TIME_PRECISION < now).then_some(now);
        if self.called_at.try_update(Ordering::Relaxed, Ordering::Relaxed, due).is_ok() {
            let device = self.clone();
            tokio::spawn(async move { device.tenant.note_device_call(&device.id).await });
        }
    }
}

impl Deref for Device {
    type Target = Enrolled;

    fn deref(&self) -> &Enrolled {
        &self.0
    }
}

impl FromRequestParts<App> for Device {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Device> {
        Device::by_token(app, bearer(request)?).await
    }
}

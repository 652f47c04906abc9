//! Devices: enrolling them, knowing which are protected, freezing and revoking them.

mod api;
mod enrolment;
mod health;
mod pages;
mod pairing;

pub use api::api;
pub use enrolment::enrol;
pub use health::{CALL_TIME_PRECISION, DeviceStatus, Health};
pub use pages::pages;

use crate::access::{Actor, Permission};
use crate::clock::now_ms;
use crate::error::Result;
use crate::freeze::Freeze;
use crate::store::Tenant;
use health::Published;

/// The devices that `actor` may see, in the order of their ids.
pub async fn statuses(actor: &Actor, after: &str, rows: i64) -> Result<Vec<DeviceStatus>> {
    let (policy, now) = (published(&actor.tenant).await?, now_ms());
    let devices = actor.tenant.devices(actor.own_unless(Permission::Audit), after, rows).await?;
    Ok(devices.into_iter().map(|device| DeviceStatus::new(device, policy, now)).collect())
}

async fn status(actor: &Actor, id: &str) -> Result<DeviceStatus> {
    let device = actor.tenant.device(id, actor.own_unless(Permission::Audit)).await?;
    Ok(DeviceStatus::new(device, published(&actor.tenant).await?, now_ms()))
}

async fn published(tenant: &Tenant) -> Result<Published> {
    let (version, at) = tenant.last_publication().await?.unwrap_or((0, i64::MAX / 2));
    Ok(Published { version, at })
}

async fn revoke(actor: &Actor, id: &str) -> Result<()> {
    let device = actor.tenant.device(id, actor.own_unless(Permission::Audit)).await?;
    if device.member != actor.member.id {
        actor.require(Permission::Manage)?;
    }
    let mut tx = actor.tenant.change().await?;
    if !tx.revoke_device(id).await? {
        return Ok(());
    }
    actor.commit(tx, "device.revoked", &format!("Revoked the device {} of {}", device.name, device.email)).await
}

async fn freeze(actor: &Actor, id: &str, freeze: &Freeze) -> Result<()> {
    let device = actor.tenant.device(id, None).await?;
    let mut tx = actor.tenant.change().await?;
    tx.freeze_device(id, freeze.reason()?.as_deref()).await?;
    freeze.commit(actor, tx, "device", &format!("the device {} of {}", device.name, device.email)).await
}

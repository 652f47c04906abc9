//! Reading the log: searching it, one event, one agent run, exports, and reports of wrong blocks.

mod api;
mod export;
mod item;
mod pages;
mod reader;
mod search;
mod wrong_block;

use crate::access::{Actor, Permission};
use crate::error::{Error, Result};
use crate::events::Event;

pub use api::api;
pub use item::{Item, gist};
pub use pages::pages;
pub use reader::Reader;

/// Another member's event is as missing to a developer as another organization's.
pub async fn find(actor: &Actor, seq: i64) -> Result<Event> {
    let is_visible =
        |event: &Event| actor.own_unless(Permission::Audit).is_none_or(|own| event.member.as_deref() == Some(own));
    actor.tenant.event(seq).await?.filter(is_visible).ok_or_else(Error::not_found)
}

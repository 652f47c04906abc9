//! Who is asking. A handler's signature is its permission: it takes a [`Can`] or a [`Device`].

mod actor;
pub mod cookie;
mod device;
mod role;
mod shown;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

pub use crate::store::members::Member;
pub use actor::{Actor, Can, Via, can};
pub use device::Device;
pub use role::{Permission, Role};
pub use shown::keep_forms_in_their_org;

use crate::error::{Error, Result};

pub fn bearer(request: &Parts) -> Result<&str> {
    let header = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    token.ok_or_else(|| Error::unauthorized("This needs a token, sent as `Authorization: Bearer TOKEN`."))
}

//! Making one-time links.

use axum::http::StatusCode;

use crate::access::Member;
use crate::app::App;
use crate::clock::{DAY, HOUR, now_ms};
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::store::links::Link;
use crate::token::{Kind, Token};

/// A link's purpose is also the first part of its path.
pub const SETUP: &str = "setup";
pub const RESET: &str = "reset";

/// Who gets a link.
pub enum To<'a> {
    /// No one else sees it, so using it proves the address.
    Mailbox,
    /// This member, to pass on.
    Member(&'a str),
    Operator,
}

/// The link that founds the server's first organization, while it has none.
pub async fn first(app: &App) -> Result<Option<String>> {
    if app.store.has_organizations().await? {
        return Ok(None);
    }
    let mut tx = app.store.begin().await?;
    let link = issue(app, &mut tx, SETUP, DAY, Link::default()).await?;
    tx.commit().await?;
    Ok(Some(link))
}

/// Lets a member choose a password.
pub async fn join(app: &App, tx: &mut Tx, member: &Member, to: To<'_>) -> Result<String> {
    let link = for_member(tx, &member.id, to);
    issue(app, tx, SETUP, 7 * DAY, link).await
}

/// Replaces the password of this member's account, and of no other account under the same address.
pub async fn reset(app: &App, tx: &mut Tx, member: &str, to: To<'_>) -> Result<String> {
    let link = for_member(tx, member, to);
    issue(app, tx, RESET, HOUR, link).await
}

fn for_member(tx: &Tx, member: &str, to: To<'_>) -> Link {
    Link {
        org: Some(tx.org().to_string()),
        member: Some(member.into()),
        mailed: matches!(to, To::Mailbox),
        shown_to: if let To::Member(id) = to { Some(id.into()) } else { None },
        ..Link::default()
    }
}

pub fn gone() -> Error {
    Error::new(StatusCode::GONE, "gone", "This link was already used, or has expired. Sign in, or ask for a new one.")
}

async fn issue(app: &App, tx: &mut Tx, purpose: &str, lifetime: i64, link: Link) -> Result<String> {
    let token = Token::new(Kind::Link);
    tx.add_link(&token.hash(), &Link { purpose: purpose.into(), expires_at: now_ms() + lifetime, ..link }).await?;
    Ok(app.url(&format!("/{purpose}/{}", token.reveal())))
}

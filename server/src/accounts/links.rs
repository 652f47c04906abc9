//! Making one-time links.

use crate::access::Member;
use crate::app::App;
use crate::clock::{DAY, HOUR, now_ms};
use crate::error::Result;
use crate::store::Tx;
use crate::store::links::Link;
use crate::token::{Kind, Token};

/// A link's purpose is also the first part of its path.
pub const SETUP: &str = "setup";
pub const RESET: &str = "reset";

/// Founds the server's first organization.
pub async fn first(app: &App, tx: &mut Tx) -> Result<String> {
    issue(app, tx, SETUP, DAY, Link::default()).await
}

/// Lets a member choose a password. One that is `mailed` is shown to no one, so using it proves the address.
pub async fn join(app: &App, tx: &mut Tx, member: &Member, mailed: bool) -> Result<String> {
    let link = Link { org: Some(tx.org().to_string()), member: Some(member.id.clone()), mailed, ..Link::default() };
    issue(app, tx, SETUP, 7 * DAY, link).await
}

pub async fn reset(app: &App, tx: &mut Tx, email: &str) -> Result<String> {
    issue(app, tx, RESET, HOUR, Link { email: Some(email.into()), ..Link::default() }).await
}

async fn issue(app: &App, tx: &mut Tx, purpose: &str, lifetime: i64, link: Link) -> Result<String> {
    let token = Token::new(Kind::Link);
    tx.add_link(&token.hash(), &Link { purpose: purpose.into(), expires_at: now_ms() + lifetime, ..link }).await?;
    Ok(app.url(&format!("/{purpose}/{}", token.reveal())))
}

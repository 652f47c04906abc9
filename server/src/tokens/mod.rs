//! API and enrolment tokens. Each acts as the member who made it, and expires.

mod api;
mod pages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use api::api;
pub use pages::pages;

use crate::access::{Actor, Member, Permission};
use crate::clock::{DAY, now_ms};
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::store::tokens::{Scopes, TokenDetails, TokenKind};
use crate::token::{Kind, Token};
use crate::{id, input};

const MAX_DAYS: i64 = 366;
pub const DEFAULT_DAYS: i64 = 90;

#[derive(Deserialize, ToSchema)]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub kind: TokenKind,
    /// For an API token. `read` is always among them.
    #[serde(default)]
    pub scopes: Vec<Permission>,
    /// Until it expires: 90 unless given.
    #[schema(minimum = 1, maximum = 366)]
    pub days: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuedToken {
    /// Shown this once.
    pub token: String,
    #[serde(flatten)]
    pub details: TokenDetails,
}

/// A token cannot make one that may do more, or lasts longer, than itself.
async fn create(actor: &Actor, new: NewToken) -> Result<IssuedToken> {
    let name = input::name("The token's name", &new.name)?;
    let days = new.days.unwrap_or(DEFAULT_DAYS);
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Error::invalid(format!("A token lasts from 1 to {MAX_DAYS} days.")));
    }
    if new.kind == TokenKind::Ci {
        // Rules may treat CI devices differently, so a developer cannot make one.
        actor.require(Permission::Manage)?;
    }
    new.scopes.iter().try_for_each(|scope| actor.require(*scope))?;
    let expires_at = (now_ms() + days * DAY).min(actor.token_expires_at.unwrap_or(i64::MAX));
    let mut tx = actor.tenant.begin().await?;
    let issued = issue(&mut tx, &actor.member, new.kind, &name, &new.scopes, expires_at).await?;
    let detail =
        format!("Made the {} token {name}, with the scopes {}", new.kind.name(), issued.details.scopes.joined(", "));
    actor.commit(tx, "token.created", &detail).await?;
    Ok(issued)
}

pub async fn issue(
    tx: &mut Tx,
    member: &Member,
    kind: TokenKind,
    name: &str,
    scopes: &[Permission],
    expires_at: i64,
) -> Result<IssuedToken> {
    let granted = |scope: &Permission| *scope == Permission::Read || scopes.contains(scope);
    let (token, scopes) = match kind {
        TokenKind::Api => (Token::new(Kind::Api), Permission::ALL.into_iter().filter(granted).collect()),
        TokenKind::Enrolment | TokenKind::Ci => (Token::new(Kind::Enrolment), vec![Permission::Enrol]),
    };
    let details = TokenDetails {
        id: id::new("tok"),
        name: name.into(),
        kind,
        member: member.id.clone(),
        email: member.email.clone(),
        scopes: Scopes(scopes),
        created_at: now_ms(),
        expires_at,
        used_at: None,
    };
    tx.add_token(&token.hash(), &details).await?;
    Ok(IssuedToken { token: token.reveal(), details })
}

async fn revoke(actor: &Actor, id: &str) -> Result<()> {
    let mut tx = actor.tenant.begin().await?;
    let name = tx.remove_token(id, actor.own_unless(Permission::Manage)).await?;
    actor.commit(tx, "token.revoked", &format!("Revoked the token {name}")).await
}

//! A member at work: by a login in the console, or by a token in the API. Neither is accepted in the other's place.

use std::marker::PhantomData;
use std::ops::Deref;

use axum::extract::{FromRequestParts, OptionalFromRequestParts, OriginalUri};
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::shown::ShownOrg;
use super::{Member, Permission, bearer, cookie};
use crate::app::App;
use crate::clock::{HOUR, now_ms};
use crate::error::{Error, Result};
use crate::store::access::{Membership, TokenHolder};
use crate::store::tokens::TokenKind;
use crate::store::{Store, Tenant, Tx};
use crate::token::TokenHash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Login,
    Token,
}

#[derive(Clone)]
pub struct Actor {
    pub tenant: Tenant,
    pub org_name: String,
    pub member: Member,
    pub via: Via,
    /// All that the login opens, for the switcher. Empty for a token.
    pub organizations: Vec<Membership>,
    /// The login's or the token's.
    pub credential: TokenHash,
    /// When the token expires. A login's is `None`.
    pub token_expires_at: Option<i64>,
    scopes: Vec<Permission>,
    store: Store,
    shown: ShownOrg,
}

impl Actor {
    pub fn can(&self, permission: Permission) -> bool {
        self.member.role.can(permission) && self.scopes.contains(&permission)
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        if !self.member.role.can(permission) {
            let (role, meaning) = (self.member.role, permission.meaning());
            Err(Error::forbidden(format!("Your role, {role}, may not {meaning}.")))
        } else if !self.scopes.contains(&permission) {
            Err(Error::forbidden(format!("This token lacks the scope `{}`.", permission.name())))
        } else {
            Ok(())
        }
    }

    pub fn permissions(&self) -> Vec<Permission> {
        Permission::ALL.into_iter().filter(|permission| self.can(*permission)).collect()
    }

    pub fn has_password_login(&self) -> bool {
        self.organizations.iter().any(|membership| !membership.by_sso)
    }

    /// The one member whose rows this actor reaches, or `None` for everyone's.
    pub fn own_unless(&self, permission: Permission) -> Option<&str> {
        (!self.can(permission)).then_some(&self.member.id)
    }

    /// Commits a change together with the event that records it.
    pub async fn commit(&self, mut tx: Tx, action: &str, detail: &str) -> Result<()> {
        crate::events::record_change(&mut tx, &self.member.email, action, detail).await?;
        tx.commit().await
    }

    /// Finds the row that a link names in any organization of this login, and makes that one current.
    pub async fn follow<T, F>(&self, find: impl Fn(Tenant) -> F) -> Result<(Actor, T)>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        if let Some(found) = find(self.tenant.clone()).await? {
            return Ok((self.clone(), found));
        }
        for other in self.organizations.iter().filter(|other| *other.org != **self.tenant.org()) {
            if let Some(found) = find(self.store.tenant(&other.org)).await? {
                return Ok((self.switch(&other.org).await?, found));
            }
        }
        Err(Error::not_found())
    }

    pub async fn switch(&self, org: &str) -> Result<Actor> {
        let chosen = self.organizations.iter().find(|membership| membership.org == org).ok_or_else(Error::not_found)?;
        self.store.switch_login(&self.credential, org).await?;
        Actor::in_membership(
            &self.store,
            self.credential.clone(),
            chosen.clone(),
            self.organizations.clone(),
            self.shown.clone(),
        )
        .await
    }

    async fn by_login(app: &App, request: &Parts) -> Result<Actor> {
        let signed_out = || Error::unauthorized("Sign in first.");
        let login = TokenHash::of(&cookie::get(app, &request.headers, cookie::LOGIN).ok_or_else(signed_out)?);
        let mut open = app.store.memberships(&login).await?;
        open.retain(|membership| membership.by_sso || !membership.sso_required);
        let current = open.iter().find(|membership| membership.current).or(open.first()).ok_or_else(signed_out)?;
        let shown = request.extensions.get::<ShownOrg>().cloned().unwrap_or_default();
        let current = match shown.get().filter(|org| *org != current.org) {
            None => current,
            Some(org) => {
                let stale =
                    || Error::conflict("That page was for an organization that you are no longer signed in to.");
                let named = open.iter().find(|membership| membership.org == org).ok_or_else(stale)?;
                app.store.switch_login(&login, &org).await?;
                named
            }
        };
        Actor::in_membership(&app.store, login, current.clone(), open, shown).await
    }

    async fn in_membership(
        store: &Store,
        login: TokenHash,
        current: Membership,
        all: Vec<Membership>,
        shown: ShownOrg,
    ) -> Result<Actor> {
        shown.set(&current.org);
        let tenant = store.tenant(&current.org);
        Ok(Actor {
            member: tenant.member(&current.member).await?,
            tenant,
            org_name: current.org_name,
            via: Via::Login,
            organizations: all,
            credential: login,
            token_expires_at: None,
            scopes: Permission::ALL.into(),
            store: store.clone(),
            shown,
        })
    }

    /// The holder of the request's bearer token, if it is of one of these kinds, and which kind it is.
    pub async fn by_token(app: &App, request: &Parts, kinds: &[TokenKind]) -> Result<(Actor, TokenKind)> {
        let hash = TokenHash::of(bearer(request)?);
        let Some(token) = app.store.token_holder(&hash).await? else {
            if let Some(device) = app.store.device_holder(&hash).await? {
                tracing::warn!(org = device.org, device = device.id, "a device tried its token on a member's route");
            }
            return Err(Error::unauthorized("This token is not known here, or was revoked."));
        };
        let TokenHolder { org, org_name, member, kind, scopes, expires_at, used_at } = token;
        if !kinds.contains(&kind) {
            return Err(Error::unauthorized(format!(
                "This takes an {} token, which this one is not.",
                kinds[0].name()
            )));
        }
        if expires_at <= now_ms() {
            return Err(Error::unauthorized("This token has expired."));
        }
        if used_at.is_none_or(|used_at| used_at + HOUR < now_ms()) {
            // Reading should still work when the database cannot be written.
            let _ = app.store.note_token_use(&hash).await;
        }
        let tenant = app.store.tenant(&org);
        let actor = Actor {
            member: tenant.member(&member).await?,
            tenant,
            org_name,
            via: Via::Token,
            organizations: Vec::new(),
            credential: hash,
            token_expires_at: Some(expires_at),
            scopes: scopes.0,
            store: app.store.clone(),
            shown: ShownOrg::default(),
        };
        Ok((actor, kind))
    }
}

impl FromRequestParts<App> for Actor {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Actor> {
        let uri = request.extensions.get::<OriginalUri>().map_or(&request.uri, |original| &original.0);
        if uri.path().starts_with("/api/") {
            Ok(Actor::by_token(app, request, &[TokenKind::Api]).await?.0)
        } else {
            Actor::by_login(app, request).await
        }
    }
}

/// For pages that visitors may see too.
impl OptionalFromRequestParts<App> for Actor {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Option<Actor>> {
        match Actor::by_login(app, request).await {
            Err(error) if error.status == StatusCode::UNAUTHORIZED => Ok(None),
            found => found.map(Some),
        }
    }
}

/// An [`Actor`] that holds the permission `P`, such as `Can<can::Manage>`.
pub struct Can<P>(Actor, PhantomData<P>);

impl<P> Deref for Can<P> {
    type Target = Actor;

    fn deref(&self) -> &Actor {
        &self.0
    }
}

impl<P: can::Named> FromRequestParts<App> for Can<P> {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self> {
        let actor = <Actor as FromRequestParts<App>>::from_request_parts(request, app).await?;
        actor.require(P::PERMISSION)?;
        Ok(Can(actor, PhantomData))
    }
}

/// The [`Permission`]s that guard a whole route, as types.
pub mod can {
    use super::Permission;

    pub trait Named {
        const PERMISSION: Permission;
    }

    macro_rules! named {
        ($($name:ident),*) => {$(
            pub struct $name;

            impl Named for $name {
                const PERMISSION: Permission = Permission::$name;
            }
        )*};
    }

    named!(Read, Audit, Enrol, EditPolicy, Manage, Own);
}

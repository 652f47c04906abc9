//! An organization's provider: reading, checking and changing its settings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::oidc;
use crate::access::{Actor, Role};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Tenant;
use crate::store::sso::ProviderRow;

const MAX_GROUPS: usize = 200;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SsoSettings {
    pub issuer: String,
    pub client_id: String,
    /// Never shown. Left empty, the stored one stays.
    #[serde(skip_serializing)]
    #[schema(write_only)]
    pub client_secret: String,
    /// Asked for besides `openid`.
    pub scopes: String,
    pub groups_claim: String,
    pub groups: Vec<Group>,
    /// Anyone whom the provider signs in may join as a developer. Otherwise only members and mapped groups get in.
    pub open: bool,
    /// Accepts an address without `email_verified`, for a provider whose users cannot choose their own.
    pub trust_addresses: bool,
    /// Passwords no longer open this organization.
    pub required: bool,
}

/// What being in one of the provider's groups gives.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    pub role: Option<Role>,
    pub team: Option<String>,
}

impl Default for SsoSettings {
    fn default() -> SsoSettings {
        SsoSettings {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: String::new(),
            scopes: "email profile".into(),
            groups_claim: "groups".into(),
            groups: Vec::new(),
            open: false,
            trust_addresses: false,
            required: false,
        }
    }
}

pub struct Provider {
    pub settings: SsoSettings,
    pub redirect_url: String,
}

/// Each organization has its own, so that a code meant for one is never sent to another's provider.
pub fn redirect_url(app: &App, org: &str) -> String {
    app.url(&format!("/sso/{org}/callback"))
}

pub async fn load(app: &App, tenant: &Tenant) -> Result<Option<Provider>> {
    let Some(row) = tenant.sso_provider().await? else { return Ok(None) };
    let secret = app.keys.decrypt(tenant.org(), &row.client_secret).and_then(|secret| String::from_utf8(secret).ok());
    let settings = SsoSettings {
        issuer: row.issuer,
        client_id: row.client_id,
        client_secret: secret.unwrap_or_default(),
        required: row.required,
        ..serde_json::from_str(&row.options)?
    };
    Ok(Some(Provider { settings, redirect_url: redirect_url(app, tenant.org()) }))
}

pub async fn save(app: &App, actor: &Actor, mut new: SsoSettings) -> Result<SsoSettings> {
    (new.issuer, new.client_id) = (new.issuer.trim().into(), new.client_id.trim().into());
    let old = load(app, &actor.tenant).await?.map(|provider| provider.settings);
    let same = old.filter(|old| old.issuer == new.issuer && old.client_id == new.client_id);
    // Kept only for the same provider, or changing the issuer would send the stored secret anywhere.
    if let Some(old) = same.as_ref().filter(|_| new.client_secret.is_empty()) {
        new.client_secret.clone_from(&old.client_secret);
    }
    if new.client_id.is_empty() || new.client_secret.is_empty() {
        return Err(Error::invalid("Give the client's id and its secret."));
    }
    if new.required && (same.is_none() || actor.member.sso_subject.is_none()) {
        return Err(Error::invalid(
            "Sign in through this provider once before you require it, or you could be locked out.",
        ));
    }
    check_groups(&mut new.groups)?;
    oidc::discover(app, &new.issuer).await?;

    let mut tx = actor.tenant.change().await?;
    if same.is_none() {
        tx.remove_sso_provider().await?;
    }
    let row = ProviderRow {
        issuer: new.issuer.clone(),
        client_id: new.client_id.clone(),
        client_secret: app.keys.encrypt(actor.tenant.org(), new.client_secret.trim().as_bytes()),
        options: serde_json::to_string(&new)?,
        required: new.required,
    };
    tx.save_sso_provider(&row).await?;
    let need = if new.required { "required" } else { "optional" };
    let what = format!("Set single sign-on through {} ({need}; mapped groups: {})", new.issuer, new.groups.len());
    actor.commit(tx, "sso.changed", &what).await?;
    Ok(new)
}

pub async fn remove(actor: &Actor) -> Result<()> {
    actor.tenant.sso_provider().await?.ok_or_else(Error::not_found)?;
    let mut tx = actor.tenant.change().await?;
    tx.remove_sso_provider().await?;
    actor.commit(tx, "sso.removed", "Turned single sign-on off").await
}

fn check_groups(groups: &mut [Group]) -> Result<()> {
    if groups.len() > MAX_GROUPS {
        return Err(Error::invalid(format!("At most {MAX_GROUPS} groups can be mapped.")));
    }
    for group in groups {
        if group.role == Some(Role::Owner) {
            return Err(Error::invalid("No group can make an owner. Owners are chosen on the Members page."));
        }
        group.team = group.team.as_deref().map(crate::members::team_name).transpose()?;
    }
    Ok(())
}

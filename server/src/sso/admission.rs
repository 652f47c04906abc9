//! Which member a provider's claims stand for, and what their groups give them.

use axum::http::StatusCode;
use serde_json::Value;

use super::oidc::Claims;
use super::provider::{Group, SsoSettings};
use crate::access::{Member, Role};
use crate::clock::now_ms;
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::input;
use crate::members::set_teams;
use crate::store::{Tenant, Tx};

pub async fn admit(tenant: &Tenant, tx: &mut Tx, settings: &SsoSettings, claims: &Claims) -> Result<Member> {
    let text = |name: &str| claims.get(name).and_then(Value::as_str).unwrap_or_default();
    let theirs = groups_of(settings, claims);
    let mut member = match tx.member_by_subject(text("sub")).await? {
        Some(known) => known,
        None => by_address(tx, settings, claims, settings.open || !theirs.is_empty()).await?,
    };
    // A new member has no row yet, and so no teams.
    match tenant.member(&member.id).await {
        Err(error) if error.status == StatusCode::NOT_FOUND => {}
        stored => member.teams = stored?.teams,
    }
    let before = (member.sso_subject.replace(text("sub").into()).is_some(), member.role, member.teams.clone());
    member.joined_at.get_or_insert_with(now_ms);
    if member.name.is_empty() {
        member.name = input::optional_name("The name", text("name")).unwrap_or_default();
    }

    // Groups decide only the roles and teams that they are mapped to, so leaving a group takes its gift away.
    if member.role != Role::Owner {
        let mapped = settings.groups.iter().any(|group| group.role == Some(member.role));
        let otherwise = if mapped { Role::Developer } else { member.role };
        member.role = theirs.iter().filter_map(|group| group.role).min().unwrap_or(otherwise);
    }
    member.teams.retain(|team| !settings.groups.iter().any(|group| group.team.as_ref() == Some(team)));
    for team in theirs.iter().filter_map(|group| group.team.as_ref()) {
        tx.add_team(team).await?;
        member.teams.push(team.clone());
    }
    tx.save_member(&member).await?;
    member.teams = set_teams(tx, &member.id, &member.teams).await?;
    tx.remove_links(&member.id).await?;

    if before != (true, member.role, member.teams.clone()) {
        let teams = if member.teams.is_empty() { "none".into() } else { member.teams.join(", ") };
        let what = format!("Signed in through the provider as {} (teams: {teams})", member.role);
        record_change(tx, &member.email, "member.synced", &what).await?;
    }
    Ok(member)
}

/// A first sign-in. From then on the provider's subject names the member, since addresses change hands.
async fn by_address(tx: &mut Tx, settings: &SsoSettings, claims: &Claims, may_join: bool) -> Result<Member> {
    let email = claims.get("email").and_then(Value::as_str).and_then(|email| input::email(email).ok());
    let email = email.ok_or_else(|| Error::forbidden("The provider gave no address. Its `email` scope is needed."))?;
    // Some providers send the flag as text.
    let verified = claims.get("email_verified").map_or(settings.trust_addresses, |flag| flag == true || flag == "true");
    if !verified {
        return Err(Error::forbidden(format!("The provider does not say that {email} is verified.")));
    }
    match tx.member_by_email(&email).await? {
        Some(member) if member.sso_subject.is_none() => Ok(member),
        Some(_) => Err(Error::forbidden(format!("{email} belongs to another user of the provider. Ask an admin."))),
        None if may_join => Ok(Member::invited(email, String::new(), Role::Developer)),
        None => {
            Err(Error::forbidden(format!("{email} is not a member of this organization. Ask an admin to invite you.")))
        }
    }
}

fn groups_of<'a>(settings: &'a SsoSettings, claims: &Claims) -> Vec<&'a Group> {
    let claimed = match claims.get(&settings.groups_claim) {
        Some(Value::Array(several)) => several.as_slice(),
        one => one.map_or_default(std::slice::from_ref),
    };
    settings.groups.iter().filter(|group| claimed.iter().any(|name| *name == group.name)).collect()
}

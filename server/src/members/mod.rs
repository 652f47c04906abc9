//! Members, their roles and their teams.

mod api;
mod invitations;
mod pages;
mod pasted;

use serde::Deserialize;
use utoipa::ToSchema;

pub use api::api;
pub use pages::pages;

use crate::access::{Actor, Member, Permission, Role};
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::freeze::Freeze;
use crate::input;
use crate::store::Tx;
use crate::store::teams::Team;

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
pub struct MemberChange {
    role: Option<Role>,
    /// All of the member's teams, by name.
    teams: Option<Vec<String>>,
}

async fn change(actor: &Actor, id: &str, change: &MemberChange) -> Result<()> {
    let (before, by) = (actor.tenant.member(id).await?, &actor.member.email);
    let mut tx = actor.tenant.change().await?;
    let member = tx.member(id).await?;
    if let Some(role) = change.role.filter(|role| *role != member.role) {
        require_for_role(actor, role)?;
        give_up_role(actor, &mut tx, &member).await?;
        let detail = format!("Changed the role of {} from {} to {role}", member.email, member.role);
        tx.save_member(&Member { role, ..member }).await?;
        record_change(&mut tx, by, "member.role_changed", &detail).await?;
    }
    if let Some(teams) = &change.teams {
        let teams = set_teams(&mut tx, id, teams).await?;
        if teams != before.teams {
            let teams = if teams.is_empty() { "none".into() } else { teams.join(", ") };
            record_change(
                &mut tx,
                by,
                "member.teams_changed",
                &format!("Set the teams of {} to {teams}", before.email),
            )
            .await?;
        }
    }
    tx.commit().await
}

/// Anyone may remove themselves.
async fn remove(actor: &Actor, id: &str) -> Result<()> {
    if id != actor.member.id {
        actor.require(Permission::Manage)?;
    }
    let mut tx = actor.tenant.change().await?;
    let member = tx.member(id).await?;
    give_up_role(actor, &mut tx, &member).await?;
    tx.remove_member(id).await?;
    actor.commit(tx, "member.removed", &format!("Removed {}, with their devices, tokens and links", member.email)).await
}

async fn freeze(actor: &Actor, id: &str, freeze: &Freeze) -> Result<()> {
    let mut tx = actor.tenant.change().await?;
    let member = Member { frozen: freeze.reason()?, ..tx.member(id).await? };
    tx.save_member(&member).await?;
    freeze.commit(actor, tx, "member", &member.email).await
}

/// Only an owner makes or unmakes one.
fn require_for_role(actor: &Actor, role: Role) -> Result<()> {
    if role == Role::Owner { actor.require(Permission::Own) } else { Ok(()) }
}

async fn give_up_role(actor: &Actor, tx: &mut Tx, member: &Member) -> Result<()> {
    require_for_role(actor, member.role)?;
    if member.role == Role::Owner && !tx.has_owner_besides(&member.id).await? {
        return Err(Error::conflict("An organization needs an owner. Make someone else an owner first."));
    }
    // With a copied invitation link they could come back as someone else, or whoever invited them could take the new role.
    tx.remove_shown_links(&member.id).await
}

pub fn team_name(text: &str) -> Result<String> {
    Ok(input::name("The team's name", text)?.to_lowercase())
}

/// Gives the names as they are stored.
pub async fn set_teams(tx: &mut Tx, member: &str, names: &[String]) -> Result<Vec<String>> {
    let mut names = names.iter().map(|name| team_name(name)).collect::<Result<Vec<_>>>()?;
    names.sort();
    names.dedup();
    match tx.set_teams(member, &names).await? {
        Some(unknown) => Err(Error::invalid(format!("There is no team `{unknown}`."))),
        None => Ok(names),
    }
}

#[derive(Deserialize, ToSchema)]
pub struct NewTeam {
    name: String,
}

async fn add_team(actor: &Actor, new: &NewTeam) -> Result<Team> {
    let name = team_name(&new.name)?;
    let mut tx = actor.tenant.change().await?;
    let team =
        tx.add_team(&name).await?.ok_or_else(|| Error::conflict(format!("There already is a team `{name}`.")))?;
    actor.commit(tx, "team.created", &format!("Created the team {name}")).await?;
    Ok(team)
}

async fn remove_team(actor: &Actor, id: &str) -> Result<()> {
    let mut tx = actor.tenant.change().await?;
    let team = tx.remove_team(id).await?;
    actor.commit(tx, "team.deleted", &format!("Deleted the team {}", team.name)).await
}

//! Inviting people. An invited person is a member who has not joined yet, and has a link.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{pasted, require_for_role, set_teams};
use crate::access::{Actor, Member, Role};
use crate::accounts::links::{self, To};
use crate::app::App;
use crate::clock::HOUR;
use crate::error::{Error, Result};
use crate::events::record_change;
use crate::mail::{self, Mail};

const MAILS_PER_HOUR: i64 = 2000;

#[derive(Deserialize, ToSchema)]
pub struct Invitations {
    /// Addresses, with or without names, separated by commas or lines: 200 at most.
    pub people: String,
    pub role: Role,
    #[serde(default)]
    pub teams: Vec<String>,
    /// Only give the links, and mail no one.
    #[serde(default)]
    pub quiet: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Invited {
    /// The member's id.
    pub id: String,
    pub email: String,
    /// Works once, for 7 days. Null for someone who had already joined, and was left unchanged.
    pub link: Option<String>,
    pub mailed: bool,
}

/// Inviting someone again replaces their link.
pub async fn invite(app: &App, actor: &Actor, invitations: &Invitations) -> Result<Vec<Invited>> {
    let (people, role) = (pasted::people(&invitations.people)?, invitations.role);
    require_for_role(actor, role)?;
    let mailed = app.smtp.is_some() && !invitations.quiet;
    if mailed && actor.tenant.count("invitations", people.len() as i64, HOUR).await? > MAILS_PER_HOUR {
        let message = format!("An organization mails at most {MAILS_PER_HOUR} invitations an hour.");
        return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
    }

    let mut tx = actor.tenant.change().await?;
    let mut invited = Vec::new();
    for pasted::Person { email, name } in people {
        let member = match tx.member_by_email(&email).await? {
            Some(Member { id, joined_at: Some(_), .. }) => {
                invited.push(Invited { id, email, link: None, mailed: false });
                continue;
            }
            Some(known) => require_for_role(actor, known.role).map(|()| Member { role, ..known })?,
            None => Member::invited(email.clone(), name, role),
        };
        tx.save_member(&member).await?;
        set_teams(&mut tx, &member.id, &invitations.teams).await?;
        tx.remove_links(&member.id).await?;
        let link = links::join(app, &mut tx, &member, To::Member(&actor.member.id)).await?;
        if mailed {
            let url = links::join(app, &mut tx, &member, To::Mailbox).await?;
            mail::enqueue(&mut tx, &app.keys, letter(actor, &member, &url)).await?;
        }
        record_change(&mut tx, &actor.member.email, "member.invited", &format!("Invited {email} as {role}")).await?;
        invited.push(Invited { id: member.id, email, link: Some(link), mailed });
    }
    tx.commit().await?;
    Ok(invited)
}

fn letter(actor: &Actor, member: &Member, url: &str) -> Mail {
    let (by, org, role) = (&actor.member.email, &actor.org_name, member.role);
    let text = format!(
        "{by} invited you to {org} on Byleave, which decides what your coding agents may do. Your role is {role}. \
         The link works once, for 7 days."
    );
    Mail::with_button(&member.email, &format!("Join {org} on Byleave"), &text, "Accept the invitation", url)
}

//! What an operator does from the server's command line.

use anyhow::{Context, bail};
use clap::Subcommand;
use serde_json::json;

use crate::access::{Member, Permission, Role};
use crate::accounts::links;
use crate::app::App;
use crate::clock::{DAY, now_ms};
use crate::events::record_change;
use crate::store::tokens::TokenKind;
use crate::{input, tokens};

const OPERATOR: &str = "operator";

#[derive(Subcommand)]
pub enum Command {
    /// Create an organization, and print its owner's set-up link and tokens
    Create {
        name: String,
        /// The owner's mail address
        #[arg(long, value_name = "EMAIL")]
        owner: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// List the organizations
    List,
    /// Make someone an owner, stop requiring single sign-on, and print a link with which they choose a password
    Recover {
        /// The organization's id or name
        org: String,
        /// The owner's mail address
        #[arg(long, value_name = "EMAIL")]
        owner: String,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> anyhow::Result<()> {
        match self {
            Command::Create { name, owner, json } => create(app, &name, &owner, json).await?,
            Command::List => {
                app.store.organizations().await?.iter().for_each(|org| println!("{}  {}", org.id, org.name))
            }
            Command::Recover { org, owner } => recover(app, &org, &owner).await?,
        }
        Ok(())
    }
}

async fn create(app: &App, name: &str, owner: &str, as_json: bool) -> anyhow::Result<()> {
    let owner =
        Member { joined_at: Some(now_ms()), ..Member::invited(input::email(owner)?, String::new(), Role::Owner) };
    let mut tx = app.store.begin().await?;
    super::found(&mut tx, name, &owner, OPERATOR).await?;
    let setup_url = links::join(app, &mut tx, &owner, links::To::Operator).await?;
    let expires_at = now_ms() + tokens::DEFAULT_DAYS * DAY;
    let api = tokens::issue(&mut tx, &owner, TokenKind::Api, "Set-up", &Permission::ALL, expires_at).await?.token;
    let enrol = tokens::issue(&mut tx, &owner, TokenKind::Enrolment, "Set-up", &[], expires_at).await?.token;
    let org = tx.org().to_string();
    tx.commit().await?;
    if as_json {
        println!("{}", json!({"org": org, "setup_url": setup_url, "api_token": api, "enroll_token": enrol}));
    } else {
        println!(
            "Organization:     {org}\nSet-up link:      {setup_url}\nAPI token:        {api}\nEnrolment token:  {enrol}"
        );
        println!(
            "\nThe link works once, for 7 days. The tokens are {}'s, for {} days.",
            owner.email,
            tokens::DEFAULT_DAYS
        );
    }
    Ok(())
}

async fn recover(app: &App, org: &str, owner: &str) -> anyhow::Result<()> {
    let email = input::email(owner)?;
    let mut named = app.store.organizations().await?;
    named.retain(|known| known.id == org || known.name.eq_ignore_ascii_case(org));
    if named.len() > 1 {
        bail!("several organizations are named `{org}`; give an id from `byleave-server org list`");
    }
    let org =
        named.pop().with_context(|| format!("there is no organization `{org}`; see `byleave-server org list`"))?;

    let mut tx = app.store.tenant(&org.id).change().await?;
    let known = tx.member_by_email(&email).await?;
    let known = known.unwrap_or_else(|| Member::invited(email.clone(), String::new(), Role::Owner));
    let owner = Member { role: Role::Owner, joined_at: known.joined_at.or(Some(now_ms())), ..known };
    tx.save_member(&owner).await?;
    tx.stop_requiring_sso().await?;
    tx.remove_links(&owner.id).await?;
    let link = match owner.account {
        Some(_) => links::reset(app, &mut tx, &owner.id, links::To::Operator).await?,
        None => links::join(app, &mut tx, &owner, links::To::Operator).await?,
    };
    record_change(&mut tx, OPERATOR, "owner.recovered", &format!("Made {email} an owner who signs in by password"))
        .await?;
    tx.commit().await?;
    println!("{email} is an owner of {}, and chooses a password at:\n{link}", org.name);
    Ok(())
}

pub async fn reset_password(app: &App, email: &str) -> anyhow::Result<()> {
    let email = input::email(email)?;
    let (org, member) = app.store.home_of(&email).await?.with_context(|| format!("`{email}` has no password here"))?;
    let mut tx = app.store.tenant(&org).begin().await?;
    let link = links::reset(app, &mut tx, &member, links::To::Operator).await?;
    record_change(&mut tx, OPERATOR, "password.link", &format!("Made a link that resets the password of {email}"))
        .await?;
    tx.commit().await?;
    println!("{link}");
    Ok(())
}

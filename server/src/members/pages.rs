use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum_extra::extract::Form;
use serde::Deserialize;

use super::invitations::{self, Invitations, Invited};
use super::{MemberChange, NewTeam};
use crate::access::{Actor, Can, Member, Permission, Role, can};
use crate::app::App;
use crate::error::Result;
use crate::freeze::Freeze;
use crate::list::{PAGE_ROWS, matches};
use crate::page::{self, Html, Page};
use crate::store::teams::Team;

pub fn pages() -> Router<App> {
    Router::new()
        .route("/members", get(list))
        .route("/members/invite", get(ask_whom).post(invite))
        .route("/members/{id}", get(show).post(change))
        .route("/members/{id}/freeze", post(freeze))
        .route("/members/{id}/remove", post(remove))
        .route("/teams", get(teams).post(add_team))
        .route("/teams/{id}/remove", post(remove_team))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    q: String,
    team: Option<String>,
}

#[derive(Template)]
#[template(path = "members/list.html")]
struct Members {
    page: Page,
    filter: Filter,
    members: Vec<Member>,
    more: bool,
    manages: bool,
}

async fn list(page: Page, actor: Can<can::Audit>, Query(filter): Query<Filter>) -> Result<impl IntoResponse> {
    let mut members = actor.tenant.members().await?;
    members.retain(|member| filter.team.as_ref().is_none_or(|team| member.teams.contains(team)));
    members.retain(|member| matches(&filter.q, [&member.email, &member.name, member.role.name()]));
    let more = members.len() > PAGE_ROWS;
    members.truncate(PAGE_ROWS);
    Ok(Html(Members { page, filter, members, more, manages: actor.can(Permission::Manage) }))
}

/// What a form offers for a member's role and teams.
struct Choices {
    roles: Vec<Role>,
    teams: Vec<Team>,
}

impl Choices {
    async fn of(actor: &Actor) -> Result<Choices> {
        let roles = Role::ALL.into_iter().filter(|role| super::require_for_role(actor, *role).is_ok());
        Ok(Choices { roles: roles.collect(), teams: actor.tenant.teams().await? })
    }
}

#[derive(Template)]
#[template(path = "members/invite.html")]
struct Invite {
    page: Page,
    choices: Choices,
    form: Invitations,
    mail_on: bool,
    problem: Option<String>,
}

#[derive(Template)]
#[template(path = "members/invited.html")]
struct Links {
    page: Page,
    invited: Vec<Invited>,
}

async fn ask_whom(State(app): State<App>, page: Page, actor: Can<can::Manage>) -> Result<impl IntoResponse> {
    let form = Invitations { people: String::new(), role: Role::Developer, teams: Vec::new(), quiet: false };
    Ok(Html(Invite { page, choices: Choices::of(&actor).await?, form, mail_on: app.smtp.is_some(), problem: None }))
}

async fn invite(
    State(app): State<App>,
    page: Page,
    actor: Can<can::Manage>,
    Form(form): Form<Invitations>,
) -> Result<Response> {
    match invitations::invite(&app, &actor, &form).await {
        Ok(invited) => Ok(Html(Links { page, invited }).into_response()),
        Err(error) => {
            let choices = Choices::of(&actor).await?;
            error.in_form(|problem| Invite { page, choices, form, mail_on: app.smtp.is_some(), problem })
        }
    }
}

#[derive(Template)]
#[template(path = "members/show.html")]
struct Show {
    page: Page,
    member: Member,
    choices: Choices,
    manages: bool,
    problem: Option<String>,
}

impl Show {
    async fn load(page: Page, actor: &Actor, id: &str) -> Result<Show> {
        let (member, choices) = (actor.tenant.member(id).await?, Choices::of(actor).await?);
        Ok(Show { page, member, choices, manages: actor.can(Permission::Manage), problem: None })
    }

    fn may_unseat(&self) -> bool {
        self.choices.roles.contains(&self.member.role)
    }
}

async fn show(page: Page, actor: Can<can::Audit>, Path(id): Path<String>) -> Result<impl IntoResponse> {
    Show::load(page, &actor, &id).await.map(Html)
}

async fn change(
    page: Page,
    actor: Can<can::Manage>,
    Path(id): Path<String>,
    Form(form): Form<MemberChange>,
) -> Result<Response> {
    // A form with no box ticked sends no `teams` at all.
    let change = MemberChange { teams: Some(form.teams.unwrap_or_default()), ..form };
    match super::change(&actor, &id, &change).await {
        Ok(()) => Ok(page::done(if id == actor.member.id { "/settings/account" } else { "/members" }, "Saved.")),
        Err(error) => {
            let show = Show::load(page, &actor, &id).await?;
            error.in_form(|problem| Show { problem, ..show })
        }
    }
}

async fn freeze(actor: Can<can::Manage>, Path(id): Path<String>, Form(freeze): Form<Freeze>) -> Result<Response> {
    super::freeze(&actor, &id, &freeze).await?;
    Ok(page::done(&format!("/members/{id}"), freeze.outcome()))
}

async fn remove(actor: Can<can::Enrol>, Path(id): Path<String>) -> Result<Response> {
    super::remove(&actor, &id).await?;
    Ok(if id == actor.member.id {
        page::done("/", format!("You have left {}.", actor.org_name))
    } else {
        page::done("/members", "Removed. Their devices, tokens and links no longer work.")
    })
}

#[derive(Template)]
#[template(path = "members/teams.html")]
struct Teams {
    page: Page,
    /// Each with its number of members.
    teams: Vec<(Team, usize)>,
    manages: bool,
    problem: Option<String>,
}

impl Teams {
    async fn load(page: Page, actor: &Actor) -> Result<Teams> {
        let (teams, members) = (actor.tenant.teams().await?, actor.tenant.members().await?);
        let sized = |team: Team| {
            let size = members.iter().filter(|member| member.teams.contains(&team.name)).count();
            (team, size)
        };
        Ok(Teams {
            page,
            teams: teams.into_iter().map(sized).collect(),
            manages: actor.can(Permission::Manage),
            problem: None,
        })
    }
}

async fn teams(page: Page, actor: Can<can::Audit>) -> Result<impl IntoResponse> {
    Teams::load(page, &actor).await.map(Html)
}

async fn add_team(page: Page, actor: Can<can::Manage>, Form(new): Form<NewTeam>) -> Result<Response> {
    match super::add_team(&actor, &new).await {
        Ok(team) => Ok(page::done("/teams", format!("Created {}. Add people to it on their own pages.", team.name))),
        Err(error) => {
            let teams = Teams::load(page, &actor).await?;
            error.in_form(|problem| Teams { problem, ..teams })
        }
    }
}

async fn remove_team(actor: Can<can::Manage>, Path(id): Path<String>) -> Result<Response> {
    super::remove_team(&actor, &id).await?;
    Ok(page::done("/teams", "Deleted the team."))
}

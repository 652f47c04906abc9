//! Teams.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Tenant, Tx};
use crate::error::Result;

#[derive(FromRow, Serialize, ToSchema)]
pub struct Team {
    pub id: String,
    /// In lower case. The policy knows a team by this name.
    pub name: String,
}

impl Tenant {
    pub async fn teams(&self) -> Result<Vec<Team>> {
        let mut teams: Vec<Team> = query!("SELECT * FROM teams WHERE org = $1").all(self).await?;
        teams.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(teams)
    }
}

impl Tx {
    /// `None` if there already is one of this name.
    pub async fn add_team(&mut self, name: &str) -> Result<Option<Team>> {
        let sql = "INSERT INTO teams (org, id, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING id, name";
        query!(sql, crate::id::new("team"), name).optional(self).await
    }

    pub async fn remove_team(&mut self, id: &str) -> Result<Team> {
        query!("DELETE FROM teams WHERE org = $1 AND id = $2 RETURNING id, name", id).one(self).await
    }

    /// Gives the first name that is no team's, if there is one.
    pub async fn set_teams<'a>(&mut self, member: &str, names: &'a [String]) -> Result<Option<&'a String>> {
        query!("DELETE FROM team_members WHERE org = $1 AND member = $2", member).run(&mut *self).await?;
        for name in names {
            let sql = "INSERT INTO team_members (org, member, team) SELECT org, $2, id FROM teams WHERE org = $1 AND name = $3";
            if query!(sql, member, name).run(&mut *self).await? == 0 {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

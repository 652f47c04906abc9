//! Members and their teams.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::Tenant;
use crate::access::Role;
use crate::error::Result;

#[derive(Clone, Debug, FromRow, Serialize, ToSchema)]
pub struct Member {
    pub id: String,
    /// In lower case.
    pub email: String,
    /// Empty until the member gives one.
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    /// Team names, in lower case.
    #[sqlx(skip)]
    pub teams: Vec<String>,
    /// The reason, while the member is frozen.
    pub frozen: Option<String>,
    /// Null while the member is only invited.
    pub joined_at: Option<i64>,
    #[serde(skip)]
    pub account: Option<String>,
    #[serde(skip)]
    pub sso_subject: Option<String>,
}

impl Tenant {
    /// Everyone, the invited too, by address.
    pub async fn members(&self) -> Result<Vec<Member>> {
        let mut members: Vec<Member> = query!("SELECT * FROM members WHERE org = $1").all(self).await?;
        let sql = "SELECT tm.member, t.name FROM team_members tm JOIN teams t ON t.org = tm.org AND t.id = tm.team
                   WHERE tm.org = $1 ORDER BY t.name";
        let mut teams: HashMap<String, Vec<String>> = HashMap::new();
        for (member, team) in query!(sql).all(self).await? {
            teams.entry(member).or_default().push(team);
        }
        members.iter_mut().for_each(|member| member.teams = teams.remove(&member.id).unwrap_or_default());
        members.sort_by(|a, b| a.email.cmp(&b.email));
        Ok(members)
    }

    pub async fn member(&self, id: &str) -> Result<Member> {
        let member: Member = query!("SELECT * FROM members WHERE org = $1 AND id = $2", id).one(self).await?;
        let sql = "SELECT t.name FROM team_members tm JOIN teams t ON t.org = tm.org AND t.id = tm.team
                   WHERE tm.org = $1 AND tm.member = $2 ORDER BY t.name";
        let teams: Vec<(String,)> = query!(sql, id).all(self).await?;
        Ok(Member { teams: teams.into_iter().map(|(name,)| name).collect(), ..member })
    }
}

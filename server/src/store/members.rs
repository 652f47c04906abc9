//! Members and their teams.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Tenant, Tx};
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

impl Member {
    pub fn invited(email: String, name: String, role: Role) -> Member {
        let id = crate::id::new("mem");
        Member {
            id,
            email,
            name,
            role,
            teams: Vec::new(),
            frozen: None,
            joined_at: None,
            account: None,
            sso_subject: None,
        }
    }
}

/// A member as read in a transaction comes without `teams`.
impl Tx {
    pub async fn member(&mut self, id: &str) -> Result<Member> {
        query!("SELECT * FROM members WHERE org = $1 AND id = $2", id).one(self).await
    }

    pub async fn member_by_email(&mut self, email: &str) -> Result<Option<Member>> {
        query!("SELECT * FROM members WHERE org = $1 AND email = $2", email).optional(self).await
    }

    pub async fn member_by_subject(&mut self, subject: &str) -> Result<Option<Member>> {
        query!("SELECT * FROM members WHERE org = $1 AND sso_subject = $2", subject).optional(self).await
    }

    pub async fn save_member(&mut self, member: &Member) -> Result<()> {
        let Member { id, email, name, role, frozen, joined_at, account, sso_subject, .. } = member;
        let sql = "INSERT INTO members (org, id, email, name, role, frozen, joined_at, account, sso_subject)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (org, id) DO UPDATE
                   SET name = $4, role = $5, frozen = $6, joined_at = $7, account = $8, sso_subject = $9";
        query!(sql, id, email, name, role.name(), frozen, joined_at, account, sso_subject).run(self).await.map(drop)
    }

    /// Their devices, tokens, links and team places go with them.
    pub async fn remove_member(&mut self, id: &str) -> Result<()> {
        query!("DELETE FROM members WHERE org = $1 AND id = $2", id).run(self).await.map(drop)
    }

    pub async fn has_owner_besides(&mut self, id: &str) -> Result<bool> {
        let sql = "SELECT id FROM members WHERE org = $1 AND id <> $2 AND role = 'owner' AND joined_at IS NOT NULL";
        Ok(query!(sql, id).optional::<(String,)>(self).await?.is_some())
    }
}

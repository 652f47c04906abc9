//! Organizations themselves.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Store, Tenant, Tx};
use crate::clock::now_ms;
use crate::error::Result;

#[derive(FromRow, Serialize, ToSchema)]
pub struct Organization {
    pub id: String,
    pub name: String,
    /// The reason, while every call of the organization is refused.
    pub frozen: Option<String>,
    pub created_at: i64,
}

impl Store {
    /// For the operator's commands.
    pub async fn organizations(&self) -> Result<Vec<Organization>> {
        query!("SELECT * FROM organizations ORDER BY id").all(self).await
    }

    pub async fn has_organizations(&self) -> Result<bool> {
        Ok(query!("SELECT id FROM organizations LIMIT 1").optional::<(String,)>(self).await?.is_some())
    }
}

impl Tenant {
    pub async fn requires_sso(&self) -> Result<bool> {
        let sql = "SELECT org FROM sso_providers WHERE org = $1 AND required = 1";
        Ok(query!(sql).optional::<(String,)>(self).await?.is_some())
    }

    pub async fn organization(&self) -> Result<Organization> {
        query!("SELECT * FROM organizations WHERE id = $1").one(self).await
    }
}

impl Tx {
    /// Creates an organization, and enters it.
    pub async fn add_organization(&mut self, name: &str) -> Result<()> {
        self.enter(&crate::id::new("org"));
        let sql = "INSERT INTO organizations (id, name, created_at) VALUES ($1, $2, $3)";
        query!(sql, name, now_ms()).run(self).await.map(drop)
    }

    pub async fn rename_organization(&mut self, name: &str) -> Result<()> {
        query!("UPDATE organizations SET name = $2 WHERE id = $1", name).run(self).await.map(drop)
    }

    pub async fn stop_requiring_sso(&mut self) -> Result<()> {
        query!("UPDATE sso_providers SET required = 0 WHERE org = $1").run(self).await.map(drop)
    }

    pub async fn freeze_organization(&mut self, reason: Option<&str>) -> Result<()> {
        query!("UPDATE organizations SET frozen = $2 WHERE id = $1", reason).run(self).await.map(drop)
    }
}

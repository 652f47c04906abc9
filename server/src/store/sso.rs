//! Each organization's single sign-on provider.

use sqlx::FromRow;

use super::{Store, Tenant, Tx};
use crate::error::Result;

#[derive(FromRow)]
pub struct ProviderRow {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: String,
    pub options: String,
    #[sqlx(try_from = "i64")]
    pub required: bool,
}

impl Store {
    /// The server's organization, if it has only one.
    pub async fn sole_organization(&self) -> Result<Option<String>> {
        let mut first_two: Vec<(String,)> = query!("SELECT id FROM organizations LIMIT 2").all(self).await?;
        Ok(first_two.pop().filter(|_| first_two.is_empty()).map(|(id,)| id))
    }
}

impl Tenant {
    pub async fn sso_provider(&self) -> Result<Option<ProviderRow>> {
        query!("SELECT * FROM sso_providers WHERE org = $1").optional(self).await
    }
}

impl Tx {
    pub async fn save_sso_provider(&mut self, row: &ProviderRow) -> Result<()> {
        let sql = "INSERT INTO sso_providers (org, issuer, client_id, client_secret, options, required)
                   VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (org) DO UPDATE
                   SET issuer = $2, client_id = $3, client_secret = $4, options = $5, required = $6";
        query!(sql, row.issuer, row.client_id, row.client_secret, row.options, row.required).run(self).await.map(drop)
    }

    /// Also ends the logins that came through it, and forgets who was who there.
    pub async fn remove_sso_provider(&mut self) -> Result<()> {
        query!("DELETE FROM sso_providers WHERE org = $1").run(&mut *self).await?;
        query!("DELETE FROM logins WHERE org = $1").run(&mut *self).await?;
        query!("UPDATE members SET sso_subject = NULL WHERE org = $1").run(self).await.map(drop)
    }
}

//! Named values that belong to the whole server.

use super::Store;
use crate::error::Result;

impl Store {
    pub async fn value(&self, name: &str) -> Result<Option<String>> {
        let row: Option<(String,)> = query!("SELECT value FROM server WHERE name = $1", name).optional(self).await?;
        Ok(row.map(|(value,)| value))
    }

    pub async fn set_value(&self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO server (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        query!(sql, name, value).run(self).await.map(drop)
    }

    /// Sets the value unless there is one, and gives the one that stands.
    pub async fn claim_value(&self, name: &str, value: &str) -> Result<String> {
        query!("INSERT INTO server (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, value)
            .run(self)
            .await?;
        Ok(self.value(name).await?.unwrap_or_default())
    }
}

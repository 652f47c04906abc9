//! The switch that refuses every call of a device, a member or a whole organization.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::access::Actor;
use crate::error::Result;
use crate::input;
use crate::store::Tx;

#[derive(Deserialize, ToSchema)]
pub struct Freeze {
    pub frozen: bool,
    /// Told to the agents whose calls are refused.
    #[serde(default)]
    reason: String,
}

impl Freeze {
    /// What to store, which is `None` to unfreeze. In an emergency no one should have to think of a reason.
    pub fn reason(&self) -> Result<Option<String>> {
        let reason = if self.reason.trim().is_empty() { "no reason was given" } else { &self.reason };
        self.frozen.then(|| input::reason(reason)).transpose()
    }

    pub async fn commit(&self, actor: &Actor, tx: Tx, kind: &str, target: &str) -> Result<()> {
        match self.reason()? {
            Some(reason) => actor.commit(tx, &format!("{kind}.frozen"), &format!("Froze {target}: {reason}")).await,
            None => actor.commit(tx, &format!("{kind}.unfrozen"), &format!("Unfroze {target}")).await,
        }
    }

    pub fn outcome(&self) -> &'static str {
        if self.frozen { "Frozen: every call is refused from now on." } else { "Unfrozen: the policy decides again." }
    }
}

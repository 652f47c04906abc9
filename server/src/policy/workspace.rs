//! What one member sees in the policy's pages: the live document, and their own draft of it.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::diff::normalized;
use super::edit::Edit;
use super::{check, fingerprint};
use crate::access::{Actor, Can, Permission, can};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::policy::Document;

pub struct Workspace {
    pub actor: Actor,
    pub live: Document,
    pub draft: Option<Document>,
}

impl FromRequestParts<App> for Workspace {
    type Rejection = Error;

    /// Whoever may read the policy may look; whatever is not a GET needs leave to edit it.
    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Workspace> {
        let actor = Actor::clone(&*Can::<can::Read>::from_request_parts(request, app).await?);
        if !request.method.is_safe() {
            actor.require(Permission::EditPolicy)?;
        }
        Workspace::of(actor).await
    }
}

impl Workspace {
    pub async fn of(actor: Actor) -> Result<Workspace> {
        let live = actor.tenant.live_policy().await?;
        let draft = actor.tenant.draft(&actor.member.id).await?.filter(|_| actor.can(Permission::EditPolicy));
        Ok(Workspace { actor, live, draft })
    }

    /// The draft if there is one, else the live policy.
    pub fn shown(&self) -> &Document {
        self.draft.as_ref().unwrap_or(&self.live)
    }

    pub fn can_edit(&self) -> bool {
        self.actor.can(Permission::EditPolicy)
    }

    pub fn can_audit(&self) -> bool {
        self.actor.can(Permission::Audit)
    }

    /// Someone has published since this draft was begun.
    pub fn is_behind(&self) -> bool {
        self.shown().version != self.live.version
    }

    pub fn draft_fingerprint(&self) -> String {
        self.draft.as_ref().map_or_default(|draft| fingerprint(&draft.text))
    }

    /// The document that a form made for version `base` changes. Starting a draft from that version, and not from a
    /// newer one, is what turns another admin's publishing into a conflict and not into a lost edit.
    pub async fn starting_point(&self, base: i64) -> Result<Document> {
        match &self.draft {
            Some(draft) => Ok(draft.clone()),
            None => self.actor.tenant.policy(base).await,
        }
    }

    /// Makes an edit to `document` the draft, unless it would leave the policy with errors.
    pub async fn edit(&self, document: &Document, edit: Edit) -> Result<()> {
        let text = edit.applied_to(&document.text).await?;
        if let Err(errors) = check(&text).await? {
            let messages: Vec<_> = errors.iter().map(|error| crate::page::sentence(&error.message)).collect();
            return Err(Error::invalid(messages.join(" ")));
        }
        self.save(Document { version: document.version, text }).await
    }

    pub async fn save(&self, draft: Document) -> Result<()> {
        if draft.text == normalized(&self.live.text) {
            return self.discard().await;
        }
        let seen = self.draft.as_ref().map(|seen| seen.text.as_str());
        let saved = self.actor.tenant.save_draft(&self.actor.member.id, &draft, seen).await?;
        if saved {
            Ok(())
        } else {
            Err(Error::conflict("Your draft was changed in another tab. Go back and try again."))
        }
    }

    pub async fn discard(&self) -> Result<()> {
        let Some(draft) = &self.draft else { return Ok(()) };
        self.actor.tenant.discard_draft(&self.actor.member.id, &draft.text).await
    }
}

//! The filters of the Activity page, the API and exports, as they stand in a URL.

use byleave_engine::{Agent, Decision};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::access::{Actor, Permission};
use crate::clock::{DAY, now_ms};
use crate::error::{Error, Result};
use crate::events::{Filter, Kind};

pub const USUAL_DAYS: u16 = 7;
const MAX_SEARCH_BYTES: usize = 500;

/// An empty value is the same as none.
#[derive(Clone, Default, Deserialize, IntoParams, Serialize)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// Text to find, in any letter case. Unless `days` or `since` is given, in the last seven days.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub q: String,
    /// `allow`, `rewrite`, `hold`, `deny`, or `shadow` for calls that shadow mode let through.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub decision: String,
    /// `call`, `approval`, `change`, `notice` or `alert`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// An address or an id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub member: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub agent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub device: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub run: String,
    /// How far back to look. 0 means the whole log.
    #[param(maximum = 65535)]
    pub days: Option<u16>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

impl Search {
    pub async fn filter(&self, actor: &Actor) -> Result<Filter> {
        if self.q.len() > MAX_SEARCH_BYTES {
            return Err(Error::invalid(format!("A search may have {MAX_SEARCH_BYTES} bytes at most.")));
        }
        let text = given(&self.q);
        let days = self.days.or((text.is_some() && self.since.is_none()).then_some(USUAL_DAYS));
        let shadow = self.decision == "shadow";
        Ok(Filter {
            since: days.filter(|days| *days > 0).map(|days| now_ms() - i64::from(days) * DAY).max(self.since),
            until: self.until,
            kind: one_of("kind", &self.kind, Kind::ALL, Kind::name)?,
            agent: one_of("agent", &self.agent, Agent::ALL, Agent::name)?,
            decision: if shadow { None } else { one_of("decision", &self.decision, Decision::ALL, Decision::name)? },
            member: self.member_id(actor).await?,
            device: given(&self.device),
            run: given(&self.run),
            rule: given(&self.rule),
            text,
            shadow,
            ..Filter::default()
        })
    }

    async fn member_id(&self, actor: &Actor) -> Result<Option<String>> {
        let Some(asked) = given(&self.member.to_lowercase()) else {
            return Ok(actor.own_unless(Permission::Audit).map(Into::into));
        };
        if asked == actor.member.email || asked == actor.member.id {
            return Ok(Some(actor.member.id.clone()));
        }
        actor.require(Permission::Audit)?;
        let members = actor.tenant.members().await?;
        // The log outlives a member, whose id still finds their events.
        Ok(Some(members.into_iter().find(|member| member.email == asked).map_or(asked, |member| member.id)))
    }

    pub fn query(&self) -> String {
        serde_urlencoded::to_string(self).expect("texts and numbers fit a query")
    }
}

fn given(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(Into::into)
}

fn one_of<T: Copy, const N: usize>(
    what: &str,
    text: &str,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<Option<T>> {
    let Some(text) = given(text) else { return Ok(None) };
    let found = all.into_iter().find(|one| name(*one).eq_ignore_ascii_case(&text));
    found.map(Some).ok_or_else(|| Error::invalid(format!("`{what}` must be one of {}.", all.map(name).join(", "))))
}

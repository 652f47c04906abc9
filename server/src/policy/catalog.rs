//! A policy's guards as people choose among them, with how often each has decided a call lately.

use std::collections::HashMap;

use byleave_engine::policy::{Policy, guards};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{Actor, Permission};
use crate::clock::{DAY, now_ms};
use crate::error::Result;

#[derive(Serialize, ToSchema)]
pub struct Guard {
    pub id: &'static str,
    pub group: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// `allow`, `shadow`, `confirm`, `hold` or `deny`.
    pub decision: &'static str,
    pub default: &'static str,
    /// Examples of calls that it matches, and of ones that it lets be.
    pub stops: Vec<String>,
    pub passes: Vec<String>,
    /// Calls in the last seven days. Always 0 for one who may not read everyone's calls.
    pub hits: i64,
}

/// By rule, the calls that it decided or would have decided in the last seven days.
pub async fn hits(actor: &Actor) -> Result<HashMap<String, i64>> {
    let mut hits = HashMap::new();
    if actor.can(Permission::Audit) {
        for count in actor.tenant.event_counts(now_ms() - 7 * DAY).await? {
            *hits.entry(count.rule).or_default() += count.calls;
        }
    }
    Ok(hits)
}

pub async fn list(actor: &Actor, policy: &Policy) -> Result<Vec<Guard>> {
    let hits = hits(actor).await?;
    let listed = guards().map(|guard| Guard {
        id: &guard.rule.id,
        group: guard.group,
        title: &guard.rule.title,
        description: &guard.rule.reason,
        decision: policy.rule(&guard.rule.id).unwrap_or(guard.rule).setting().name(),
        default: guard.rule.setting().name(),
        stops: guard.rule.stops.clone(),
        passes: guard.rule.passes.clone(),
        hits: hits.get(&guard.rule.id).copied().unwrap_or_default(),
    });
    Ok(listed.collect())
}

//! What rules in shadow mode would have stopped.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::clock::{DAY, now_ms};
use crate::error::Result;
use crate::store::Tenant;

pub const DAYS: i64 = 30;

#[derive(Serialize, ToSchema)]
pub struct WouldStop {
    pub rule: String,
    pub decision: String,
    pub calls: i64,
}

/// The most frequent first.
pub async fn report(tenant: &Tenant) -> Result<Vec<WouldStop>> {
    let mut calls = BTreeMap::new();
    for count in tenant.event_counts(now_ms() - DAYS * DAY).await?.into_iter().filter(|count| !count.shadow.is_empty())
    {
        *calls.entry((count.rule, count.shadow)).or_default() += count.calls;
    }
    let mut report: Vec<_> =
        calls.into_iter().map(|((rule, decision), calls)| WouldStop { rule, decision, calls }).collect();
    report.sort_by_key(|row| Reverse(row.calls));
    Ok(report)
}

//! The figures behind the overview, all from hourly counts, so that their cost does not grow with the log.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::clock::{DAY, HOUR, MINUTE, now_ms};
use crate::error::{Error, Result};
use crate::store::Tenant;

const TOP_RULES: usize = 5;
/// The upper ends of the groups that approvals are counted in. An agent waits 25 seconds by default.
const WAITS: [(i64, &str); 5] = [
    (25_000, "Under 25 seconds"),
    (MINUTE, "25 seconds to a minute"),
    (5 * MINUTE, "1 to 5 minutes"),
    (15 * MINUTE, "5 to 15 minutes"),
    (i64::MAX, "Longer"),
];

#[derive(Serialize, ToSchema)]
pub struct Summary {
    /// Oldest first.
    pub periods: Vec<Period>,
    /// The rules that decided most calls.
    pub top_rules: Vec<Share>,
    /// How long the latest 1,000 answered approvals took.
    pub approval_times: Vec<Share>,
    pub median_approval_ms: Option<i64>,
}

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct Period {
    pub start: i64,
    /// Less those that only shadow mode allowed.
    pub allow: i64,
    pub shadow: i64,
    pub rewrite: i64,
    pub hold: i64,
    pub deny: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Share {
    pub name: String,
    pub count: i64,
}

impl Period {
    pub fn calls(&self) -> i64 {
        self.allow + self.shadow + self.rewrite + self.hold + self.deny
    }
}

impl Summary {
    pub async fn of(tenant: &Tenant, days: i64) -> Result<Summary> {
        let step = match days {
            1 => HOUR,
            7 => 6 * HOUR,
            30 => DAY,
            _ => return Err(Error::invalid("`days` must be 1, 7 or 30.")),
        };
        let since = (now_ms() / step + 1) * step - days * DAY;
        let starts = (0..days * DAY / step).map(|index| since + index * step);
        let mut periods: Vec<_> = starts.map(|start| Period { start, ..Period::default() }).collect();
        let mut rules = BTreeMap::new();
        for count in tenant.event_counts(since).await? {
            let Some(period) = periods.get_mut(((count.hour - since) / step) as usize) else { continue };
            *match count.decision.as_str() {
                "deny" => &mut period.deny,
                "hold" => &mut period.hold,
                "rewrite" => &mut period.rewrite,
                _ if count.shadow.is_empty() => &mut period.allow,
                _ => &mut period.shadow,
            } += count.calls;
            *rules.entry(count.rule).or_default() += count.calls;
        }
        rules.remove("");
        let mut top_rules: Vec<_> = rules.into_iter().map(|(name, count)| Share { name, count }).collect();
        top_rules.sort_by_key(|rule| Reverse(rule.count));
        top_rules.truncate(TOP_RULES);

        let mut times = tenant.approval_times(since).await?;
        times.sort_unstable();
        let mut counted = 0;
        let approval_times = WAITS.map(|(end, name)| {
            let before = std::mem::replace(&mut counted, times.partition_point(|time| *time < end));
            Share { name: name.into(), count: (counted - before) as i64 }
        });
        Ok(Summary {
            periods,
            top_rules,
            approval_times: approval_times.into(),
            median_approval_ms: times.get(times.len() / 2).copied(),
        })
    }
}

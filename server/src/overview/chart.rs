//! Charts as SVG, measured in percent so that they fit any width, and coloured by the style sheet.

use askama::Template;
use askama::filters::HtmlSafe;

use super::summary::{Period, Share};

pub struct Series {
    pub label: &'static str,
    pub class: &'static str,
    pub count: fn(&Period) -> i64,
}

pub const ALL_CALLS: &[Series] = &[Series { label: "Calls", class: "", count: Period::calls }];
pub const INTERVENTIONS: &[Series] = &[
    Series { label: "Held", class: "hold", count: |period| period.hold },
    Series { label: "Denied", class: "deny", count: |period| period.deny },
    Series { label: "Rewritten", class: "rewrite", count: |period| period.rewrite },
    Series { label: "Shadow", class: "shadow", count: |period| period.shadow },
];

/// A column for each period, with its series stacked.
#[derive(Template)]
#[template(path = "overview/columns.html")]
pub struct Columns<'a> {
    title: &'static str,
    periods: &'a [Period],
    series: &'static [Series],
    /// The scale's end: a round number whose half is whole.
    top: i64,
}

struct Block {
    class: &'static str,
    x: f64,
    y: f64,
    height: f64,
    tip: String,
}

impl HtmlSafe for Columns<'_> {}

impl<'a> Columns<'a> {
    pub fn new(title: &'static str, periods: &'a [Period], series: &'static [Series]) -> Columns<'a> {
        let stacked = |period| series.iter().map(|one| (one.count)(period)).sum::<i64>();
        let highest = periods.iter().map(stacked).max().unwrap_or_default().max(1) as u64;
        let step = (10_u64.pow(highest.ilog10()) / 5).max(1) * 2;
        Columns { title, periods, series, top: highest.next_multiple_of(step) as i64 }
    }

    fn slot(&self) -> f64 {
        100.0 / self.periods.len() as f64
    }

    fn count(&self, series: &Series, period: &Period) -> String {
        crate::page::number((series.count)(period))
    }

    fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (index, period) in self.periods.iter().enumerate() {
            let mut y = 100.0;
            for series in self.series.iter().filter(|series| (series.count)(period) > 0) {
                let height = 100.0 * (series.count)(period) as f64 / self.top as f64;
                y -= height;
                let start = crate::page::timestamp(period.start).strftime("%b %-d, %H:%M UTC");
                let tip = format!("{}: {}, from {start}", series.label, self.count(series, period));
                blocks.push(Block { class: series.class, x: (index as f64 + 0.12) * self.slot(), y, height, tip });
            }
        }
        blocks
    }
}

/// Each share with the width of its bar, in percent of the longest.
pub fn bars(shares: &[Share]) -> impl Iterator<Item = (&Share, i64)> {
    let longest = shares.iter().map(|share| share.count).max().unwrap_or_default().max(1);
    shares.iter().map(move |share| (share, (100 * share.count + longest - 1) / longest))
}

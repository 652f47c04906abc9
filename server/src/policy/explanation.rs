//! Why a call got its verdict: its parts, their effects, the rules that matched and the one that won.

use askama::Template;
use byleave_engine::{Decision, Match, Part, Standing, Verdict};
use serde::Serialize;
use utoipa::ToSchema;

use crate::events::Event;

const MAX_PARTS: usize = 100;

#[derive(Serialize, Template, ToSchema)]
#[template(path = "policy/explanation.html")]
pub struct Explanation {
    pub decision: &'static str,
    /// What rules in shadow mode would have decided, when that is stricter.
    shadow: Option<&'static str>,
    /// The rule that won.
    rule: Option<String>,
    reason: String,
    /// The first hundred, those that a rule matched first.
    parts: Vec<ExplainedPart>,
}

#[derive(Serialize, ToSchema)]
struct ExplainedPart {
    words: Vec<String>,
    /// The script that it was read from.
    script: Option<String>,
    effects: Vec<ExplainedEffect>,
    rules: Vec<MatchedRule>,
}

#[derive(Serialize, ToSchema)]
struct ExplainedEffect {
    effect: &'static str,
    meaning: &'static str,
    target: String,
}

#[derive(Serialize, ToSchema)]
struct MatchedRule {
    rule: String,
    decision: &'static str,
    /// `won`, `matched`, `overridden`, `shadow` or `under its limit`.
    standing: &'static str,
}

impl askama::filters::HtmlSafe for Explanation {}

impl Explanation {
    pub fn of_verdict(verdict: &Verdict) -> Explanation {
        Explanation {
            decision: verdict.decision.name(),
            shadow: verdict.shadow.map(Decision::name),
            rule: verdict.rule().map(Into::into),
            reason: verdict.reason.clone(),
            parts: explain(&verdict.parts, &verdict.matches, verdict.rule()),
        }
    }

    pub fn of_event(event: &Event) -> Option<Explanation> {
        event.record.as_ref().map(|record| Explanation {
            decision: record.decision.name(),
            shadow: record.shadow.map(Decision::name),
            rule: record.rule.clone(),
            reason: record.reason.clone(),
            parts: explain(&record.parts, &record.matches, record.rule.as_deref()),
        })
    }
}

fn explain(parts: &[Part], matches: &[Match], winner: Option<&str>) -> Vec<ExplainedPart> {
    let mut parts: Vec<_> = parts.iter().map(|part| (part, Vec::new())).collect();
    for found in matches {
        let standing = match found.standing {
            Standing::InForce if Some(found.rule.as_str()) == winner => "won",
            Standing::InForce => "matched",
            Standing::Overridden => "overridden",
            Standing::Shadow => "shadow",
            Standing::UnderLimit => "under its limit",
        };
        if let Some((_, rules)) = parts.get_mut(found.part) {
            rules.push(MatchedRule { rule: found.rule.clone(), decision: found.decision.name(), standing });
        }
    }
    parts.sort_by_key(|(_, rules)| (rules.iter().all(|rule| rule.standing != "won"), rules.is_empty()));
    let explained = parts.into_iter().take(MAX_PARTS).map(|(part, rules)| {
        let effects = part.effects.iter().map(|effect| ExplainedEffect {
            effect: effect.kind.name(),
            meaning: effect.kind.words(),
            target: effect.target.clone(),
        });
        ExplainedPart { words: part.argv.clone(), script: part.script.clone(), effects: effects.collect(), rules }
    });
    explained.collect()
}

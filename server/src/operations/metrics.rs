//! Prometheus metrics. They name no organization, member or command, and nothing is counted unless they are on.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use byleave_engine::wire::Outcome;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::app::App;
use crate::error::{Error, Result};
use crate::token::TokenHash;

const BUCKETS: [f64; 11] = [0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: String,
    status: u16,
}

pub struct Metrics {
    token: TokenHash,
    requests: Family<Answered, Histogram, fn() -> Histogram>,
    decisions: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Metrics {
    pub fn behind(token: &str) -> Option<Metrics> {
        (!token.trim().is_empty()).then(|| Metrics {
            token: TokenHash::of(token.trim()),
            requests: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            decisions: Family::default(),
        })
    }

    pub fn answered(&self, route: &str, status: StatusCode, took: Duration) {
        let labels = Answered { route: route.into(), status: status.as_u16() };
        self.requests.get_or_create(&labels).observe(took.as_secs_f64());
    }

    pub fn decided(&self, outcome: &Outcome) {
        let decision = match outcome {
            Outcome::Allow | Outcome::Grant => "allow",
            Outcome::Rewrite { .. } => "rewrite",
            Outcome::Hold { .. } => "hold",
            Outcome::Deny { .. } => "deny",
        };
        self.decisions.get_or_create(&[("decision", decision)]).inc();
    }
}

pub async fn scrape(State(app): State<App>, request: Request) -> Result<Response> {
    let metrics = app.metrics.as_ref().ok_or_else(Error::not_found)?;
    if !crate::access::bearer(&request.into_parts().0).is_ok_and(|token| TokenHash::of(token) == metrics.token) {
        // An `Error` would be a redirect to the sign-in page.
        return Ok((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer"), (CONTENT_TYPE, FORMAT)]).into_response());
    }
    let mut registry = Registry::with_prefix("byleave");
    registry.register("request_seconds", "Time to answer a request", metrics.requests.clone());
    registry.register("decisions", "Answers that this replica gave to calls", metrics.decisions.clone());
    // The rest matters most while the database is away.
    let totals = app.store.totals().await.ok();
    registry.register("database_up", "Whether the database answers", ConstGauge::new(i64::from(totals.is_some())));
    if let Some(totals) = totals {
        for (name, help, value) in [
            ("events", "Events that the present organizations have ever logged", totals.events),
            ("approvals_pending", "Open approvals", totals.pending_approvals),
            ("outbox_unsent", "Mail and webhook messages still to be sent", totals.unsent_messages),
            ("outbox_failing", "Unsent messages whose last attempt failed", totals.failing_messages),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
    }
    let mut body = String::new();
    text::encode(&mut body, &registry).map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, FORMAT)], body).into_response())
}

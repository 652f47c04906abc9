//! What the shim calls. Its bodies are the types of the engine's `wire`.

use axum::Json;
use axum::extract::State;
use axum::routing::{get, post};
use byleave_engine::wire::{Answer, Question, Signed, Wait, Waited, paths};
use utoipa_axum::router::OpenApiRouter;

use super::admission::{Admitted, parse};
use super::bundle::Rules;
use super::reports;
use super::ruling::{Asked, rule_on};
use crate::app::App;
use crate::approvals;
use crate::error::{Error, Result};

const MAX_ID_BYTES: usize = 64;

pub fn api() -> OpenApiRouter<App> {
    let nested = |path: &'static str| path.trim_start_matches("/api/v1");
    OpenApiRouter::new()
        .route(nested(paths::DECIDE), post(decide))
        .route(nested(paths::WAIT), post(wait))
        .route(nested(paths::REPORTS), post(reports::upload))
        .route(nested(paths::POLICY), get(policy))
}

async fn decide(State(app): State<App>, request: Admitted) -> Result<Json<Answer>> {
    let rules = Rules::of(&app, &request.device).await?;
    let read = |body: &[u8]| {
        let Question { id, call, facts } = parse(body)?;
        check_id(&id)?;
        Ok(Some(Asked { id: Some(id), call, facts, in_place: true }))
    };
    let (outcome, notice) = rule_on(&app, &request, &rules, read).await?;
    Ok(Json(Answer { outcome, stamp: rules.stamp(), notice }))
}

async fn wait(State(app): State<App>, request: Admitted) -> Result<Json<Waited>> {
    let (Wait { approval, wait_ms }, device) = (parse(&request.body)?, request.device.clone());
    // Its share of memory is not for holding through a wait.
    drop(request);
    check_id(&approval)?;
    Ok(Json(Waited { settled: approvals::wait(&app, &device, &approval, wait_ms).await? }))
}

async fn policy(State(app): State<App>, request: Admitted) -> Result<Json<Signed>> {
    let rules = Rules::of(&app, &request.device).await?;
    Ok(Json(request.lane.compute(rules.current.text.len(), move || rules.signed(&app)).await?))
}

fn check_id(id: &str) -> Result<()> {
    if (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(Error::invalid(format!("An id is 1 to {MAX_ID_BYTES} printable ASCII characters.")))
}

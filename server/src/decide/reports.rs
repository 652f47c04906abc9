//! What devices decided or saw alone, uploaded from their spools.

use axum::Json;
use axum::extract::State;
use byleave_engine::secrets::Masker;
use byleave_engine::wire::{Report, Reported};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::admission::{Admitted, parse};
use crate::app::App;
use crate::error::{Error, Result};
use crate::events::{Kind, NewEvent, Origin};

/// A spool's segment holds about 2,000 of the smallest.
const MAX_REPORTS: usize = 5000;
const MAX_DETAIL_BYTES: usize = 2000;
/// The organization's live calls wait for each transaction.
const PER_TRANSACTION: usize = 256;

#[derive(Deserialize)]
struct Upload<'a> {
    #[serde(borrow)]
    reports: Vec<&'a RawValue>,
}

pub async fn upload(State(app): State<App>, request: Admitted) -> Result<Json<Value>> {
    let tenant = &request.device.tenant;
    let (current, body) = (crate::policy::current(&app, tenant).await?, request.body.clone());
    let origin = Origin::from(&request.device);
    let read = move || {
        let Upload { reports } = parse(&body)?;
        if reports.len() > MAX_REPORTS {
            return Err(Error::invalid(format!("An upload may hold {MAX_REPORTS} reports at most.")));
        }
        Ok(reports.into_iter().map(|report| event(report.get(), &origin, current.policy.masker())).collect::<Vec<_>>())
    };
    for events in request.lane.compute(request.body.len(), read).await??.chunks(PER_TRANSACTION) {
        let append = async {
            let mut tx = tenant.begin().await?;
            tx.append(events.to_vec()).await?;
            tx.commit().await
        };
        request.lane.transact(append).await?;
    }
    Ok(Json(json!({})))
}

/// A device is not trusted to have masked or bounded anything.
fn event(json: &str, origin: &Origin, masker: &Masker) -> NewEvent {
    let Some(report) = serde_json::from_str::<Report>(json).ok().filter(|report| !report.id.is_empty()) else {
        // Refusing it would cost the device the reports around it.
        let text = "The device uploaded a report that this server cannot read. Its shim may be newer than the server.";
        let id = hex::encode(digest(&SHA256, json.as_bytes()));
        return NewEvent::by(Kind::Alert, &origin.email, "report_unreadable", text).about(origin.clone()).request(&id);
    };
    let event = match report.what {
        Reported::Call { mut record, policy_version } => {
            record.remask(masker);
            NewEvent::call(origin.clone(), *record).policy_version(policy_version)
        }
        Reported::Notice { kind, agent, run, detail } => {
            let detail = masker.mask(&detail);
            NewEvent::notice(origin.clone(), kind, agent, &run, &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)])
        }
    };
    event.request(&report.id).offline_at(report.at)
}

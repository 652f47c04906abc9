//! What a device's request must pass before it is read: its token, its rate and its size.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use byleave_engine::wire::MAX_CALL_BYTES;
use futures_util::StreamExt;
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};

use super::lane::{Lane, MAX_BODY_BYTES, Permits, SMALL_BYTES};
use crate::access::Device;
use crate::app::App;
use crate::clock::now_ms;
use crate::error::{Error, Result};
use crate::store::Dialect;

/// Replicas tell each other of a device's requests in this many steps up to its limit.
const SHARING_STEPS: u32 = 10;
/// A body that holds memory must keep arriving, or it would keep its organization's other large calls waiting until
/// their shims took that for an outage.
const LONGEST_STALL: Duration = Duration::from_secs(1);
const SLOWEST_BODY: Duration = Duration::from_secs(15);
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// The current second, and each device's requests in it.
#[derive(Default)]
pub struct Requests(Mutex<(i64, HashMap<String, u32>)>);

impl Requests {
    fn update(&self, device: &str, second: i64, change: impl FnOnce(u32) -> u32) -> u32 {
        let (current, counts) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *current != second {
            *current = second;
            counts.clear();
        }
        let count = counts.entry(device.to_owned()).or_default();
        *count = change(*count);
        *count
    }
}

/// A device's request whose body is in memory, within its organization's share.
pub struct Admitted {
    pub device: Device,
    pub lane: Arc<Lane>,
    pub body: Bytes,
    _memory: Permits,
}

impl FromRequest<App> for Admitted {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Admitted> {
        let (mut head, mut body) = request.into_parts();
        // Boxed, so that a waiting call does not keep the room that this took.
        let admitted = Box::pin(admit(app, &mut head, &mut body)).await;
        if admitted.is_err() {
            // A client that is cut off while it still sends sees no refusal, and a script would take that for leave.
            let mut rest = body.into_data_stream();
            let _ = timeout(DRAIN_TIME, async { while let Some(Ok(_)) = rest.next().await {} }).await;
        }
        admitted
    }
}

async fn admit(app: &App, head: &mut Parts, body: &mut Body) -> Result<Admitted> {
    let device = Device::from_request_parts(head, app).await?;
    let lane = app.decide.lanes.of(device.tenant.org());
    limit_rate(app, &device, &lane).await?;

    let declared = head.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    let size = if body.is_end_stream() { 0 } else { declared.unwrap_or(MAX_BODY_BYTES) };
    if size > MAX_BODY_BYTES {
        return Err(too_large());
    }
    let (mut bytes, mut memory, mut reserved_at) = (Vec::new(), Permits::new(), None::<Instant>);
    loop {
        let frame = std::future::poll_fn(|context| std::pin::Pin::new(&mut *body).poll_frame(context));
        let frame = match reserved_at {
            Some(at) => {
                let due = at + LONGEST_STALL + SLOWEST_BODY.mul_f64(bytes.len() as f64 / size as f64);
                timeout_at(due, frame).await.map_err(|_| Error::invalid("The request arrived too slowly."))?
            }
            None => frame.await,
        };
        let Some(frame) = frame else { break };
        let frame = frame.map_err(|cause| Error::invalid(format!("The request did not arrive whole: {cause}.")))?;
        let data = frame.into_data().unwrap_or_default();
        if reserved_at.is_none() && bytes.len() + data.len() > SMALL_BYTES {
            (memory, reserved_at) = (lane.reserve(size).await?, Some(Instant::now()));
            bytes.reserve(declared.unwrap_or(0));
        }
        bytes.extend_from_slice(&data);
        if bytes.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
    }
    Ok(Admitted { device, lane, body: bytes.into(), _memory: memory })
}

pub fn too_large() -> Error {
    let message = format!("A call may be {} MiB at most. Split it into smaller ones.", MAX_CALL_BYTES >> 20);
    Error::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
}

pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| Error::invalid(format!("The body is not valid: {error}.")))
}

/// Counts in memory. Only a device that comes near its limit costs queries, by which replicas share the count.
async fn limit_rate(app: &App, device: &Device, lane: &Lane) -> Result<()> {
    let (limit, now) = (app.settings.device_rate_limit, now_ms());
    if limit == 0 {
        return Ok(());
    }
    let mut count = app.decide.requests.update(&device.id, now / 1000, |count| count.saturating_add(1));
    let step = limit.div_ceil(SHARING_STEPS);
    if app.store.dialect() == Dialect::Postgres && count <= limit && count.is_multiple_of(step) {
        let name = format!("requests {}", device.id);
        let everywhere = lane.transact(device.tenant.count(&name, step.into(), 1000 - now % 1000)).await?;
        if everywhere > limit.into() {
            count = app.decide.requests.update(&device.id, now / 1000, |_| u32::MAX);
        }
    }
    if count > limit {
        let message = format!("This device has made more than {limit} requests in a second. Wait, then try again.");
        return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
    }
    Ok(())
}

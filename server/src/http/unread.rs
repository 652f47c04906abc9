//! Finishes reading a request that was answered early.
//!
//! Closing a connection with bytes unread resets it. The client would then lose our refusal, and a shim takes no
//! answer for an outage.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use byleave_engine::wire::MAX_CALL_BYTES;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

const MAX_DISCARDED_BYTES: usize = 2 * MAX_CALL_BYTES;
const PATIENCE: Duration = Duration::from_secs(5);

/// A request's body whose rest is discarded when it is dropped. It holds `None` once it has ended.
pub struct Drained(Option<Incoming>);

impl Drained {
    pub fn new(body: Incoming) -> Drained {
        Drained(Some(body))
    }
}

impl Body for Drained {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let frame = Pin::new(body).poll_frame(context);
        if matches!(frame, Poll::Ready(None | Some(Err(_)))) {
            self.0 = None;
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or(SizeHint::with_exact(0), Incoming::size_hint)
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        let Some(mut body) = self.0.take().filter(|body| !body.is_end_stream()) else { return };
        tokio::spawn(tokio::time::timeout(PATIENCE, async move {
            let mut discarded = 0;
            while discarded < MAX_DISCARDED_BYTES
                && let Some(Ok(frame)) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
            {
                discarded += frame.data_ref().map_or(0, Bytes::len);
            }
        }));
    }
}

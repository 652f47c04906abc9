//! Limits on guessing and on making the server send mail. They are counted in the database, so replicas share them.

use std::net::IpAddr;

use axum::http::StatusCode;

use crate::app::App;
use crate::clock::MINUTE;
use crate::error::{Error, Result};

const WINDOW: i64 = 15 * MINUTE;

/// Counted before the work, so that attempts made at once cannot all slip under the limit.
pub struct Attempt(String);

impl Attempt {
    pub async fn make(app: &App, subject: String, limit: i64) -> Result<Attempt> {
        // What is typed as an address is sometimes a password.
        let subject = app.keys.mac("attempt", subject.as_bytes());
        if app.store.count_attempt(&subject, WINDOW).await? > limit {
            let message = "There have been too many attempts. Try again in 15 minutes.";
            return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
        }
        Ok(Attempt(subject))
    }

    /// For mail that a visitor asks for.
    pub async fn mail(app: &App, to: &str, from: IpAddr) -> Result<()> {
        Attempt::make(app, format!("mail from {}", source(from)), 20).await?;
        Attempt::make(app, format!("mail to {to}"), 3).await.map(drop)
    }

    pub async fn succeeded(self, app: &App) -> Result<()> {
        app.store.uncount_attempt(&self.0).await
    }
}

/// One subscriber has a whole /64 of IPv6.
pub fn source(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
    }
}

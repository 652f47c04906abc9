//! Hashing and checking passwords.

use std::net::IpAddr;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use super::throttle::{Attempt, source};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::accounts::Account;

const MIN_CHARS: usize = 8;
const MAX_CHARS: usize = 1000;

/// A hash takes 19 MiB and a whole core, and decisions come first.
static HASHING: Semaphore = Semaphore::const_new(2);

pub async fn hash(password: &str) -> Result<String> {
    if !(MIN_CHARS..=MAX_CHARS).contains(&password.chars().count()) {
        return Err(Error::invalid(format!("A password has from {MIN_CHARS} to {MAX_CHARS} characters.")));
    }
    let password = password.to_owned();
    let hash = slowly(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()));
    hash.await?.map_err(Error::internal)
}

/// The account of this address that has this password. Every guess counts against its source and its target.
pub async fn check(app: &App, email: &str, password: &str, from: IpAddr) -> Result<Option<Account>> {
    let from = source(from);
    // One source cannot lock the address's owner out.
    let attempts = [
        Attempt::make(app, format!("password from {from}"), 100).await?,
        Attempt::make(app, format!("password from {from} of {email}"), 10).await?,
        Attempt::make(app, format!("password of {email}"), 100).await?,
    ];
    let (accounts, password) = (app.store.accounts(email).await?, password.to_owned());
    let found = slowly(move || {
        if accounts.is_empty() {
            // An unknown address takes as long as a wrong password.
            let _ = Argon2::default().hash_password(password.as_bytes());
        }
        let opens = |hash: PasswordHash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok();
        accounts.into_iter().find(|account| PasswordHash::new(&account.password_hash).is_ok_and(opens))
    });
    let found = found.await?;
    if found.is_some() {
        for attempt in attempts {
            attempt.succeeded(app).await?;
        }
    }
    Ok(found)
}

async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // The turn moves with the work, which goes on even if the client hangs up.
    let turn = HASHING.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)
}

//! Checks what the server signed.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use byleave_engine::wire::{Signable, Signed, Succession};
use ed25519_dalek::{Signature, VerifyingKey};

/// Accepts the pinned key, and each key that it has named in turn through `successions`.
pub fn verify<T: Signable>(signed: &Signed, pinned_key: &str, successions: &[Signed]) -> Result<T> {
    let newest = successions.iter().fold(pinned_key.to_owned(), |key, succession| {
        signed_by::<Succession>(succession, &key).map_or(key, |word| word.next_key)
    });
    signed_by(signed, &newest).context("the signature is not this server's")
}

fn signed_by<T: Signable>(signed: &Signed, key: &str) -> Result<T> {
    let key = VerifyingKey::try_from(BASE64_STANDARD.decode(key)?.as_slice())?;
    let signature = Signature::from_slice(&BASE64_STANDARD.decode(&signed.signature)?)?;
    key.verify_strict(&T::signed_bytes(&signed.payload), &signature)?;
    Ok(serde_json::from_str(&signed.payload)?)
}

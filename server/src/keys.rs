//! Every key, derived from the one server secret.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use byleave_engine::wire::{Signable, Signed};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::settings::Settings;

pub const SECRET_FILE: &str = "byleave.secret";
/// The name under which the database keeps the key that it was set up with.
pub const PUBLIC_KEY: &str = "public_key";
pub const WRONG_SECRET: &str = "this database was set up with another secret; put that one in BYLEAVE_SECRET, or in \
    `byleave.secret` in the data folder";
const MIN_SECRET_CHARS: usize = 16;

pub struct Keys {
    root: hmac::Key,
    signing: Ed25519KeyPair,
}

impl Keys {
    pub fn load(settings: &Settings) -> anyhow::Result<Keys> {
        match &settings.secret {
            Some(secret) => Keys::derive(secret),
            None => Keys::derive(&secret_file(&settings.data_dir).context("cannot keep a secret in the data folder")?),
        }
    }

    pub fn derive(secret: &str) -> anyhow::Result<Keys> {
        let secret = secret.trim();
        ensure!(
            secret.len() >= MIN_SECRET_CHARS,
            "the secret is shorter than {MIN_SECRET_CHARS} characters; make one with `openssl rand -hex 32`"
        );
        let root = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let signing = Ed25519KeyPair::from_seed_unchecked(hmac::sign(&root, b"signing key").as_ref());
        Ok(Keys { root, signing: signing.expect("any 32 bytes are a seed") })
    }

    /// In base64, as devices pin it.
    pub fn public_key(&self) -> String {
        BASE64_STANDARD.encode(self.signing.public_key())
    }

    pub fn sign<T: Signable>(&self, value: &T) -> Signed {
        let payload = json(value);
        Signed { signature: BASE64_STANDARD.encode(self.signing.sign(&T::signed_bytes(&payload))), payload }
    }

    /// A keyed hash, in hex.
    pub fn mac(&self, purpose: &str, bytes: &[u8]) -> String {
        hex::encode(hmac::sign(&self.key(purpose), bytes))
    }

    /// Text for a link or a cookie, which its holder can read but not forge.
    pub fn seal(&self, purpose: &str, value: &impl Serialize) -> String {
        let payload = json(value);
        let tag = hmac::sign(&self.key(purpose), payload.as_bytes());
        BASE64_URL_SAFE_NO_PAD.encode([tag.as_ref(), payload.as_bytes()].concat())
    }

    pub fn unseal<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Option<T> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (tag, payload) = bytes.split_at_checked(32)?;
        hmac::verify(&self.key(purpose), payload, tag).ok()?;
        serde_json::from_slice(payload).ok()
    }

    /// For a column of `store::tables::ENCRYPTED`, which rotating the secret encrypts anew.
    pub fn encrypt(&self, org: &str, plain: &[u8]) -> String {
        let (nonce, mut bytes) = (random::<NONCE_LEN>(), plain.to_vec());
        let sealed =
            self.cipher().seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(org), &mut bytes);
        sealed.expect("a value is far below the cipher's limit");
        BASE64_STANDARD.encode([&nonce, bytes.as_slice()].concat())
    }

    pub fn decrypt(&self, org: &str, stored: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(stored).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut()?;
        Some(self.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(org), sealed).ok()?.to_vec())
    }

    fn cipher(&self) -> LessSafeKey {
        let key = UnboundKey::new(&CHACHA20_POLY1305, hmac::sign(&self.root, b"encryption key").as_ref());
        LessSafeKey::new(key.expect("a keyed hash is as long as a key"))
    }

    fn key(&self, purpose: &str) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&self.root, format!("mac: {purpose}").as_bytes()).as_ref())
    }
}

pub fn has_secret(settings: &Settings) -> bool {
    settings.secret.is_some() || settings.data_dir.join(SECRET_FILE).exists()
}

/// What was signed, if the key in base64 signed it.
pub fn verified<T: Signable>(signed: &Signed, key: &str) -> Option<T> {
    let (key, signature) = (BASE64_STANDARD.decode(key).ok()?, BASE64_STANDARD.decode(&signed.signature).ok()?);
    UnparsedPublicKey::new(&ED25519, key).verify(&T::signed_bytes(&signed.payload), &signature).ok()?;
    serde_json::from_str(&signed.payload).ok()
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has a random source");
    bytes
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("signed values are plain data")
}

fn secret_file(folder: &Path) -> io::Result<String> {
    let path = folder.join(SECRET_FILE);
    if !path.exists() {
        // A temporary file has mode 0600. Of two processes starting together, the first to rename wins.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", hex::encode(random::<32>()))?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
            _ => {}
        }
    }
    fs::read_to_string(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_encrypted_value_opens_only_with_its_secret_and_organization() {
        let keys = Keys::derive("one secret of enough length").unwrap();
        let stored = keys.encrypt("ours", b"link");
        assert_eq!(keys.decrypt("ours", &stored).unwrap(), b"link");
        assert_eq!(keys.decrypt("theirs", &stored), None);
        assert_eq!(Keys::derive("another secret of enough length").unwrap().decrypt("ours", &stored), None);
    }

    #[test]
    fn a_seal_opens_only_with_its_secret_and_purpose() {
        let keys = Keys::derive("one secret of enough length").unwrap();
        let other = Keys::derive("another secret of enough length").unwrap();
        let sealed = keys.seal("link", &7);
        assert_eq!(keys.unseal("link", &sealed), Some(7));
        assert_eq!(keys.unseal::<i32>("cookie", &sealed), None);
        assert_eq!(other.unseal::<i32>("link", &sealed), None);
        assert_eq!(keys.unseal::<i32>("link", &sealed[4..]), None);
    }
}

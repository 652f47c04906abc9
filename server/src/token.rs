//! Bearer secrets. Their shape, `byl_KIND_` and 43 characters, is what the engine masks.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};

use crate::keys::random;

/// Shown once to its holder. Only its hash can be stored.
pub struct Token(String);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

#[derive(Clone, Copy)]
pub enum Kind {
    Api,
    Device,
    Enrolment,
    Link,
    Login,
    Pairing,
}

impl Token {
    pub fn new(kind: Kind) -> Token {
        let kind = match kind {
            Kind::Api => "api",
            Kind::Device => "dev",
            Kind::Enrolment => "enr",
            Kind::Link => "inv",
            Kind::Login => "ses",
            Kind::Pairing => "par",
        };
        Token(format!("byl_{kind}_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>())))
    }

    pub fn hash(&self) -> TokenHash {
        TokenHash::of(&self.0)
    }

    pub fn reveal(self) -> String {
        self.0
    }
}

impl TokenHash {
    pub fn of(token: &str) -> TokenHash {
        let mut hash = [0; 32];
        hash.copy_from_slice(digest(&SHA256, token.as_bytes()).as_ref());
        TokenHash(hash)
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }
}

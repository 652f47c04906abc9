//! Tokens that a real provider would never give.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use byleave_tests::stub::{Reply, Stub};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};

use super::{configure, server};

#[test]
fn a_token_must_be_signed_by_the_provider_for_this_client_and_this_attempt() {
    let (key, other_key) = (SigningKey::from_bytes(&[1; 32]), SigningKey::from_bytes(&[2; 32]));
    let public = json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(key.verifying_key())});
    let token = Arc::new(Mutex::new(String::new()));
    let issued = token.clone();
    let issuer = Stub::start(move |request| {
        let url = format!("http://{}", request.headers["host"]);
        let body = json!({
            "issuer": url, "authorization_endpoint": url, "token_endpoint": url, "jwks_uri": url,
            "keys": [{"kty": "unheard-of"}, public], "id_token": *issued.lock().unwrap(), "access_token": "",
        });
        Reply { status: 200, content_type: "application/json", body: body.to_string() }
    });
    let server = server();
    let org = server.org("acme");
    configure(&org, &issuer.url, json!({})).success();

    let status = |algorithm: &str, key: &SigningKey, (claim, value): (&str, Value)| {
        let browser = server.visitor();
        let begun = browser.get(&format!("/sso/{}?next=//elsewhere.example", org.id));
        let asked: Value =
            serde_urlencoded::from_str(begun.header("location").unwrap().split_once('?').unwrap().1).unwrap();
        let mut claims = json!({
            "iss": issuer.url, "aud": "byleave", "sub": "1", "exp": 9_999_999_999_u64, "nonce": asked["nonce"],
            "email": org.owner, "email_verified": true,
        });
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let signed = [json!({"alg": algorithm}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        *token.lock().unwrap() = format!("{signed}.{}", BASE64.encode(key.sign(signed.as_bytes()).to_bytes()));
        let back = browser.get(&format!("/sso/{}/callback?code=c&state={}", org.id, asked["state"].as_str().unwrap()));
        assert!(back.header("location").is_none_or(|next| next == "/"));
        back.status
    };
    let untouched = || ("name", Value::Null);
    for (algorithm, key) in [("none", &key), ("HS256", &key), ("EdDSA", &other_key)] {
        assert_eq!(status(algorithm, key, untouched()), 403, "{algorithm}");
    }
    for claim in ["iss", "aud", "nonce", "azp"] {
        assert_eq!(status("EdDSA", &key, (claim, json!("another"))), 403, "another {claim}");
    }
    for claim in ["iss", "aud", "nonce", "exp", "sub", "email_verified"] {
        assert_eq!(status("EdDSA", &key, (claim, Value::Null)), 403, "no {claim}");
    }
    assert_eq!(status("EdDSA", &key, ("exp", json!(1))), 403);
    assert_eq!(status("EdDSA", &key, untouched()), 303);
}

//! The OpenID Connect code flow, with PKCE. What a provider says is checked, and trusted only for its organization.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use reqwest::Method;
use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::provider::Provider;
use crate::app::App;
use crate::error::{Error, Result};
use crate::keys::random;

const MAX_ANSWER_BYTES: usize = 1024 * 1024;

pub type Claims = Map<String, Value>;

#[derive(Deserialize)]
pub struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

/// What ties a provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

impl Challenge {
    pub fn random() -> Challenge {
        let text = || BASE64_URL_SAFE_NO_PAD.encode(random::<32>());
        Challenge { state: text(), nonce: text(), verifier: text() }
    }
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

pub async fn discover(app: &App, issuer: &str) -> Result<Discovery> {
    let address = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let found: Discovery = read(app.outbound.request(Method::GET, &address)?, "its configuration").await?;
    if found.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') {
        return Err(Error::invalid("The provider's configuration names another issuer than the one given."));
    }
    Ok(found)
}

impl Discovery {
    pub fn sign_in_url(&self, provider: &Provider, challenge: &Challenge) -> Result<String> {
        let url = Url::parse(&self.authorization_endpoint).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
        let mut url = url.ok_or_else(|| Error::invalid("The provider's sign-in address is not a web address."))?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &provider.settings.client_id),
            ("redirect_uri", &provider.redirect_url),
            ("scope", &format!("openid {}", provider.settings.scopes)),
            ("state", &challenge.state),
            ("nonce", &challenge.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, challenge.verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    pub async fn redeem(&self, app: &App, provider: &Provider, challenge: &Challenge, code: &str) -> Result<Claims> {
        let (id, secret) = (&provider.settings.client_id, &provider.settings.client_secret);
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &provider.redirect_url),
            ("code_verifier", &challenge.verifier),
        ];
        let mut request = app.outbound.request(Method::POST, &self.token_endpoint)?;
        let methods = &self.token_endpoint_auth_methods_supported;
        if methods.is_empty() || methods.iter().any(|method| method == "client_secret_basic") {
            let escaped = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(escaped(id), Some(escaped(secret)));
        } else {
            form.extend([("client_id", id.as_str()), ("client_secret", secret)]);
        }
        let tokens: Tokens = read(request.form(&form), "a token for this sign-in").await?;
        let keys: KeySet = read(app.outbound.request(Method::GET, &self.jwks_uri)?, "its keys").await?;
        let mut claims = self.verify(&tokens.id_token, keys, id, challenge).ok_or_else(|| {
            Error::forbidden(
                "The provider's token is not valid: its signature, issuer, audience, nonce or time is wrong.",
            )
        })?;

        // Some providers keep the address and the groups out of the token.
        let lacks = |name: &str| !name.is_empty() && !claims.contains_key(name);
        if let Some(address) = &self.userinfo_endpoint
            && (lacks("email") || (lacks(&provider.settings.groups_claim) && !provider.settings.groups.is_empty()))
        {
            let request = app.outbound.request(Method::GET, address)?.bearer_auth(&tokens.access_token);
            let mut more: Claims = read(request, "your profile").await?;
            if more.get("sub") == claims.get("sub") {
                more.append(&mut claims);
                claims = more;
            }
        }
        Ok(claims)
    }

    fn verify(&self, token: &str, keys: KeySet, client_id: &str, challenge: &Challenge) -> Option<Claims> {
        let header = jsonwebtoken::decode_header(token).ok()?;
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return None;
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[client_id]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        // A key of a kind that we cannot read must not spoil the others.
        let keys = keys.keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let mut named = keys.filter(|key| header.kid.is_none() || key.common.key_id == header.kid).take(8);
        let decode =
            |key: Jwk| jsonwebtoken::decode::<Claims>(token, &DecodingKey::from_jwk(&key).ok()?, &validation).ok();
        let claims = named.find_map(decode)?.claims;
        let for_us = claims.get("azp").is_none_or(|party| party == client_id);
        (for_us && *claims.get("nonce")? == challenge.nonce).then_some(claims)
    }
}

/// The answer's text is never shown, as a tenant chooses where this server asks.
async fn read<T: DeserializeOwned>(request: reqwest::RequestBuilder, what: &str) -> Result<T> {
    let failed = |why: &str| Error::invalid(format!("The provider did not give {what}: {why}."));
    let mut response =
        request.send().await.map_err(|error| failed(&anyhow::Error::from(error).root_cause().to_string()))?;
    if !response.status().is_success() {
        return Err(failed(&format!("it answered {}", response.status())));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|_| failed("the answer broke off"))? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(failed("the answer is over 1 MB"));
        }
    }
    serde_json::from_slice(&body).map_err(|_| failed("the answer is not what OpenID Connect prescribes"))
}

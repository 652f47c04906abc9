//! Which certificates the device trusts.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Read directly, since the platform's verifier obeys `SSL_CERT_FILE`, which an agent can set, and also reads a
/// whole folder of the same certificates in every process.
const LINUX_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub fn config(ca_file: Option<&Path>) -> Result<TlsConfig> {
    let system = || LINUX_BUNDLES.iter().map(Path::new).find(|path| cfg!(target_os = "linux") && path.exists());
    let roots = match ca_file.or_else(system) {
        Some(path) => {
            let pem = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
            RootCerts::Specific(Arc::new(certificates(&pem)))
        }
        None => RootCerts::PlatformVerifier,
    };
    #[expect(deprecated, reason = "the alternative, aws-lc, spends tens of milliseconds starting in each process")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build())
}

fn certificates(pem: &str) -> Vec<Certificate<'static>> {
    let blocks = pem.split("-----BEGIN CERTIFICATE-----").skip(1).filter_map(|rest| rest.split('-').next());
    blocks
        .filter_map(|block| BASE64_STANDARD.decode(block.lines().collect::<String>()).ok())
        .map(|der| Certificate::from_der(&der).to_owned())
        .collect()
}

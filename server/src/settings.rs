//! What the operator sets, as flags or as variables.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use url::Url;

// No `Debug`: several of these are secrets.
#[derive(Args, Clone)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, global = true, env = "BYLEAVE_LISTEN", default_value = "127.0.0.1:8470", value_name = "HOST:PORT")]
    pub listen: String,

    /// Where people and devices reach this server [default: the listen address]
    #[arg(long, global = true, env = "BYLEAVE_PUBLIC_URL", value_parser = origin, value_name = "URL")]
    pub public_url: Option<String>,

    /// The folder for the SQLite database and the secret
    #[arg(long, global = true, env = "BYLEAVE_DATA_DIR", default_value = "data", value_name = "DIR")]
    pub data_dir: PathBuf,

    /// A postgres:// or sqlite: URL [default: SQLite in the data folder]
    #[arg(long, global = true, env = "BYLEAVE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,

    /// The secret that all keys derive from; replicas share it [default: made in the data folder]
    #[arg(long, global = true, env = "BYLEAVE_SECRET", hide_env_values = true)]
    pub secret: Option<String>,

    /// The mail server, such as smtps://user:password@host; without it, mail is off
    #[arg(long, global = true, env = "BYLEAVE_SMTP_URL", hide_env_values = true, value_name = "URL")]
    pub smtp_url: Option<String>,

    /// The sender of mail, such as "Byleave <byleave@example.com>"
    #[arg(long, global = true, env = "BYLEAVE_MAIL_FROM", value_name = "ADDRESS")]
    pub mail_from: Option<String>,

    /// Requests a second that one device may make; 0 means no limit
    #[arg(long, global = true, env = "BYLEAVE_DEVICE_RATE_LIMIT", default_value_t = 2000, value_name = "N")]
    pub device_rate_limit: u32,

    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, global = true, env = "BYLEAVE_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, global = true, env = "BYLEAVE_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,

    /// Addresses or networks of reverse proxies whose X-Forwarded-For is believed, separated by commas
    #[arg(long, global = true, env = "BYLEAVE_TRUSTED_PROXIES", value_delimiter = ',', value_name = "NETWORKS")]
    pub trusted_proxies: Vec<Network>,

    /// Private addresses or networks that webhooks and single sign-on may reach, separated by commas
    #[arg(long, global = true, env = "BYLEAVE_PRIVATE_NETWORKS", value_delimiter = ',', value_name = "NETWORKS")]
    pub private_networks: Vec<Network>,

    /// Let anyone who can receive mail create an organization
    #[arg(long, global = true, env = "BYLEAVE_OPEN_SIGN_UP", value_parser = BoolishValueParser::new(), requires = "smtp_url")]
    pub open_sign_up: bool,

    /// Shims for other platforms, as DIR/PLATFORM/byleave [default: "downloads" beside this program]
    #[arg(long, global = true, env = "BYLEAVE_DOWNLOADS_DIR", value_name = "DIR")]
    pub downloads_dir: Option<PathBuf>,

    /// Serve Prometheus metrics at /metrics to the bearer of this token
    #[arg(long, global = true, env = "BYLEAVE_METRICS_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    pub metrics_token: Option<String>,

    /// The least severe lines to log; debug has every request
    #[arg(long, global = true, env = "BYLEAVE_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: tracing::Level,

    /// How log lines are written to stderr
    #[arg(long, global = true, env = "BYLEAVE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,

    /// Marks every page as holding sample data
    #[arg(skip)]
    pub demo: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// The result is pasted into install scripts, so it holds nothing that a shell would act on.
fn origin(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("it must start with https:// or http://")?;
    let origin = url.origin().ascii_serialization();
    let plain = origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-_[]".contains(&byte));
    if plain && url.as_str() == format!("{origin}/") {
        Ok(origin)
    } else {
        Err("it must be only a scheme, a host and a port, such as https://byleave.example.com")
    }
}

/// An address, or a network such as `10.0.0.0/8`.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    base: IpAddr,
    prefix: u32,
}

impl Network {
    pub fn contains(&self, address: IpAddr) -> bool {
        let shared_bits = match (self.base, address.to_canonical()) {
            (IpAddr::V4(base), IpAddr::V4(address)) => (base.to_bits() ^ address.to_bits()).leading_zeros(),
            (IpAddr::V6(base), IpAddr::V6(address)) => (base.to_bits() ^ address.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.prefix
    }
}

impl std::str::FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const WRONG: &str = "it must be an address or a network, such as 10.0.0.0/8";
        let (base, prefix) = text.trim().split_once('/').map_or((text.trim(), None), |(base, bits)| (base, Some(bits)));
        let base: IpAddr = base.parse().or(Err(WRONG))?;
        let width = if base.is_ipv4() { 32 } else { 128 };
        let prefix = prefix.map_or(Ok(width), str::parse).ok().filter(|prefix| *prefix <= width).ok_or(WRONG)?;
        Ok(Network { base, prefix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_url_is_a_plain_origin() {
        assert_eq!(origin("HTTPS://Byleave.Example.com:443/").unwrap(), "https://byleave.example.com");
        assert_eq!(origin("http://[::1]:8470").unwrap(), "http://[::1]:8470");
        for wrong in ["byleave.example.com", "ftp://a", "https://a/b", "https://u:p@a", "https://a'b", "https://a$(b)"]
        {
            assert!(origin(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_network_holds_its_addresses() {
        let holds =
            |network: &str, address: &str| network.parse::<Network>().unwrap().contains(address.parse().unwrap());
        assert!(holds("10.0.0.0/8", "10.9.8.7") && holds("10.0.0.0/8", "::ffff:10.0.0.1") && holds("::1", "::1"));
        assert!(!holds("10.0.0.0/8", "11.0.0.0") && !holds("10.0.0.1", "10.0.0.2") && !holds("0.0.0.0/0", "::2"));
        assert!("10.0.0.0/33".parse::<Network>().is_err());
    }
}

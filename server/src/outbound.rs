//! The one client for addresses that tenants choose. It reaches a private one only if the operator has listed it.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Method, RequestBuilder, redirect};
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::settings::Network;

const TIMEOUT: Duration = Duration::from_secs(8);

/// IPv4's special blocks, and those of IPv6 that lie inside the public 2000::/3.
static SPECIAL: LazyLock<Vec<Network>> = LazyLock::new(|| {
    let blocks = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16 169.254.0.0/16 172.16.0.0/12 \
        192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
        224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    blocks.split(' ').map(|block| block.parse().expect("a network")).collect()
});

pub struct Outbound {
    listed: Arc<[Network]>,
    /// For http and for https. Made on first use, as that reads the system's certificates.
    clients: [OnceLock<Client>; 2],
}

impl Outbound {
    pub fn new(listed: &[Network]) -> Outbound {
        Outbound { listed: listed.into(), clients: Default::default() }
    }

    /// Follows no redirect. A name's addresses are checked as it is resolved, so it cannot change in between.
    pub fn request(&self, method: Method, url: &str) -> Result<RequestBuilder> {
        let (url, filter) = self.checked(url)?;
        let slot = &self.clients[usize::from(filter.encrypted)];
        let client = match slot.get() {
            Some(client) => client,
            None => {
                // A proxy would resolve names itself, past the filter.
                let builder = Client::builder().no_proxy().redirect(redirect::Policy::none()).dns_resolver(filter);
                let client = builder.timeout(TIMEOUT).user_agent("Byleave").build().map_err(Error::internal)?;
                slot.get_or_init(|| client)
            }
        };
        Ok(client.request(method, url))
    }

    fn checked(&self, url: &str) -> Result<(Url, Filter)> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("That is not a URL which starts with https://."))?;
        let filter = Filter { listed: self.listed.clone(), encrypted: url.scheme() == "https" };
        let may_pass = match url.host() {
            Some(Host::Ipv4(address)) => filter.permits(address.into()),
            Some(Host::Ipv6(address)) => filter.permits(address.into()),
            _ => filter.encrypted || !filter.listed.is_empty(),
        };
        if may_pass { Ok((url, filter)) } else { Err(filter.refusal()) }
    }
}

#[derive(Clone)]
struct Filter {
    listed: Arc<[Network]>,
    encrypted: bool,
}

impl Filter {
    fn permits(&self, address: IpAddr) -> bool {
        self.listed.iter().any(|network| network.contains(address)) || (self.encrypted && is_public(address))
    }

    fn refusal(&self) -> Error {
        let what = if self.encrypted { "That address is private. It" } else { "Use https://. Plain http" };
        Error::invalid(format!("{what} works only for networks that the operator lists in BYLEAVE_PRIVATE_NETWORKS."))
    }
}

impl Resolve for Filter {
    fn resolve(&self, name: Name) -> Resolving {
        let filter = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let permitted: Vec<_> = found.filter(|found| filter.permits(found.ip())).collect();
            if permitted.is_empty() {
                Err(filter.refusal().into())
            } else {
                Ok(Box::new(permitted.into_iter()) as Addrs)
            }
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64 carries an IPv4 address in its last 32 bits.
        IpAddr::V6(address) if address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(IpAddr::V4((address.to_bits() as u32).into()))
        }
        IpAddr::V6(address) if address.segments()[0] >> 13 != 1 => false,
        address => !SPECIAL.iter().any(|block| block.contains(address)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is resolved or connected to.
    fn passes(listed: &[&str], url: &str) -> bool {
        Outbound::new(&listed.iter().map(|network| network.parse().unwrap()).collect::<Vec<_>>()).checked(url).is_ok()
    }

    #[test]
    fn a_private_address_is_refused_however_it_is_written() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
            224.0.0.1 255.255.255.255 example.com@10.0.0.1 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] \
            [64:ff9b:1::1] [2002:a00:1::] [2001::1] [fd00::1] [fe80::1] [ff02::1]";
        for host in hosts.split(' ') {
            assert!(!passes(&[], &format!("https://{host}/hook")), "{host}");
        }
        for host in
            ["172.32.0.1", "100.128.0.1", "[2600::1]", "[::ffff:11.0.0.1]", "[64:ff9b::11.0.0.1]", "example.com"]
        {
            assert!(passes(&[], &format!("https://{host}/hook")), "{host}");
        }
    }

    #[test]
    fn the_operator_opens_networks_one_by_one_and_only_those_take_plain_http() {
        let listed = ["10.1.0.0/16"];
        assert!(passes(&listed, "https://10.1.2.3") && passes(&listed, "http://10.1.2.3"));
        for url in ["https://10.2.0.1", "http://11.0.0.1", "ftp://10.1.2.3", "file:///etc/passwd", "10.1.2.3"] {
            assert!(!passes(&listed, url), "{url}");
        }
        assert!(!passes(&[], "http://example.com"));
    }
}

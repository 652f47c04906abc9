//! Where a request came from.

use std::net::{IpAddr, Ipv4Addr};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::app::App;
use crate::settings::Network;

/// The other end of the connection, which may be a proxy.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub struct ClientAddress(pub IpAddr);

impl FromRequestParts<App> for ClientAddress {
    type Rejection = !;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, !> {
        let peer = request.extensions.get::<Peer>().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.0);
        let headers = request.headers.get_all("x-forwarded-for").iter();
        let forwarded: Vec<_> = headers.map(|value| value.to_str().unwrap_or_default()).collect();
        Ok(ClientAddress(client(peer, &forwarded.join(","), &app.settings.trusted_proxies)))
    }
}

/// Each proxy appends its own peer, so the header is believed from the right, for as long as proxies are trusted.
fn client(peer: IpAddr, forwarded: &str, proxies: &[Network]) -> IpAddr {
    let mut hops = forwarded.rsplit(',').map_while(|hop| hop.trim().parse().ok());
    let mut address = peer;
    while proxies.iter().any(|proxy| proxy.contains(address))
        && let Some(hop) = hops.next()
    {
        address = hop;
    }
    address.to_canonical()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        let from = |peer: &str, forwarded| client(peer.parse().unwrap(), forwarded, &proxies).to_string();
        assert_eq!(from("192.0.2.1", "192.0.2.9"), "192.0.2.1");
        assert_eq!(from("10.0.0.1", "192.0.2.9, 192.0.2.2, 10.0.0.2"), "192.0.2.2");
        assert_eq!(from("10.0.0.1", "192.0.2.9, nonsense"), "10.0.0.1");
    }
}

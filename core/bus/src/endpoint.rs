//! Addresses: plain TCP on loopback, and TLS on a network.

use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use crate::{BusError, Certificates};

/// zenoh's own default.
const DEFAULT_PORT: u16 = 7447;

/// A TCP address on loopback, written as zenoh writes it: `tcp/127.0.0.1:7447`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub(crate) address: SocketAddr,
}

impl Endpoint {
    /// Its TCP port.
    pub fn port(self) -> u16 {
        self.address.port()
    }
}

impl Default for Endpoint {
    /// Where the controller listens unless told otherwise.
    fn default() -> Self {
        Self { address: SocketAddr::new(Ipv4Addr::LOCALHOST.into(), DEFAULT_PORT) }
    }
}

impl FromStr for Endpoint {
    type Err = BusError;

    fn from_str(text: &str) -> Result<Self, BusError> {
        let address = text.trim().trim_start_matches("tcp/").replace("localhost:", "127.0.0.1:");
        match address.parse::<SocketAddr>() {
            Ok(address) if address.ip().is_loopback() => Ok(Self { address }),
            Ok(_) => Err(BusError::NotLoopback(text.into())),
            Err(_) => Err(BusError::BadEndpoint(text.into())),
        }
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "tcp/{}", self.address)
    }
}

/// A host and a port that are reached under mutual TLS: `tls/robot.local:7450`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsEndpoint {
    pub(crate) address: String,
}

impl FromStr for TlsEndpoint {
    type Err = BusError;

    fn from_str(text: &str) -> Result<Self, BusError> {
        match text.trim().strip_prefix("tls/") {
            Some(address) if is_host_and_port(address) => Ok(Self { address: address.into() }),
            _ => Err(BusError::BadTlsEndpoint(text.into())),
        }
    }
}

/// Any other text could hold one of zenoh's own options, such as one that switches a check off.
pub(crate) fn is_host_and_port(address: &str) -> bool {
    if address.parse::<SocketAddr>().is_ok() {
        return true;
    }
    let Some((host, port)) = address.rsplit_once(':') else { return false };
    let is_host_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
    is_host_name && port.parse::<u16>().is_ok()
}

impl std::fmt::Display for TlsEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "tls/{}", self.address)
    }
}

/// A link between the robot and a network, under mutual TLS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gateway {
    /// Where the robot listens.
    pub endpoint: TlsEndpoint,
    /// Those of this side: the robot's, or a desktop's.
    pub certificates: Certificates,
}

/// Where a program finds its listener.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// On this machine.
    Loopback(Endpoint),
    /// Across a network.
    Gateway(Gateway),
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Loopback(endpoint) => endpoint.fmt(f),
            Self::Gateway(gateway) => gateway.endpoint.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_an_endpoint() {
        for text in ["tcp/127.0.0.1:7447", "tcp/localhost:7447", "127.0.0.1:7447"] {
            assert_eq!(text.parse::<Endpoint>().unwrap(), Endpoint::default());
        }
        assert_eq!("tcp/[::1]:9".parse::<Endpoint>().unwrap().to_string(), "tcp/[::1]:9");
        assert!(matches!("tcp/0.0.0.0:7447".parse::<Endpoint>(), Err(BusError::NotLoopback(_))));
        for text in ["udp/127.0.0.1:7447", "tcp/127.0.0.1", "tcp/127.0.0.1:1\",\"x", ""] {
            assert!(matches!(text.parse::<Endpoint>(), Err(BusError::BadEndpoint(_))), "{text}");
        }
    }

    #[test]
    fn an_endpoint_on_a_network_is_tls_and_carries_no_options() {
        for text in ["tls/robot.local:7450", "tls/0.0.0.0:7450", "tls/[::]:7450"] {
            assert_eq!(text.parse::<TlsEndpoint>().unwrap().to_string(), text);
        }
        for text in ["tcp/robot:7450", "robot:7450", "tls/robot", "tls/:1", "tls/a:1#enable_mtls=false", "tls/a#b:1"] {
            assert!(text.parse::<TlsEndpoint>().is_err(), "{text}");
        }
    }
}

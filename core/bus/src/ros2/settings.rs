//! Which network of ROS 2 a node joins.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;

use crate::endpoint::is_host_and_port;
use crate::{BusError, Endpoint};

const MAX_NAME_LENGTH: usize = 200;

/// A router, and a node's place behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Where `rmw_zenohd` listens.
    pub router: RouterEndpoint,
    /// For a router under TLS: a folder of [`Certificates`](crate::Certificates).
    pub certificates: Option<PathBuf>,
    /// The owner's consent to plain TCP beyond this machine.
    pub allow_unencrypted: bool,
    /// As `ROS_DOMAIN_ID`.
    pub domain: u8,
    /// What stands before the name of each topic that does not begin with a slash.
    pub namespace: Name,
    /// The release of ROS 2 that the other nodes run.
    pub distribution: Distribution,
}

impl Settings {
    /// Refuses a router that would be reached unencrypted without consent.
    pub fn check(&self) -> Result<(), BusError> {
        let problem = match (&self.router, &self.certificates) {
            (RouterEndpoint::Tls(_), None) => "takes TLS; give `certificates` under [ros2]",
            (RouterEndpoint::Network(_), _) if !self.allow_unencrypted => {
                "is on another machine, and anyone on the way could watch the robot or steer it; use tls/ with \
                 `certificates` under [ros2], or set `allow_unencrypted = true` there"
            }
            _ => return Ok(()),
        };
        Err(BusError::Ros2(format!("the router {} {problem}", self.router)))
    }
}

/// The releases of ROS 2, as far as their protocols differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    /// Its types have no hashes.
    Humble,
    /// Jazzy, and every later one.
    #[default]
    #[serde(alias = "kilted", alias = "lyrical", alias = "rolling")]
    Jazzy,
}

/// Where a router listens, written as zenoh writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RouterEndpoint {
    /// Plain TCP on this machine.
    Loopback(Endpoint),
    /// Plain TCP to this host and port.
    Network(String),
    /// Mutual TLS to this host and port.
    Tls(String),
}

impl Default for RouterEndpoint {
    fn default() -> Self {
        Self::Loopback(Endpoint::default())
    }
}

impl FromStr for RouterEndpoint {
    type Err = BusError;

    fn from_str(text: &str) -> Result<Self, BusError> {
        let (protocol, address) = text.trim().split_once('/').unwrap_or(("tcp", text.trim()));
        let is_unspecified = address.parse().is_ok_and(|address: SocketAddr| address.ip().is_unspecified());
        match protocol {
            _ if is_unspecified || !is_host_and_port(address) => Err(BusError::BadEndpoint(text.into())),
            "tcp" => Ok(address.parse().map_or_else(|_| Self::Network(address.into()), Self::Loopback)),
            "tls" => Ok(Self::Tls(address.into())),
            _ => Err(BusError::BadEndpoint(text.into())),
        }
    }
}

impl std::fmt::Display for RouterEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Loopback(endpoint) => endpoint.fmt(f),
            Self::Network(address) => write!(f, "tcp/{address}"),
            Self::Tls(address) => write!(f, "tls/{address}"),
        }
    }
}

/// The full name of a topic, a service or a namespace, such as `/clutch/eggs`. It can hold no wildcard of zenoh's.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// A name within this namespace. One that begins with a slash is full already.
    pub fn resolve(&self, name: &'static str) -> Self {
        Self(if name.starts_with('/') { name.into() } else { format!("{}/{name}", self.0.trim_end_matches('/')) })
    }

    /// The name, with its leading slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Name {
    /// The root namespace.
    fn default() -> Self {
        Self("/".into())
    }
}

impl TryFrom<String> for Name {
    type Error = BusError;

    /// The leading slash may be left out.
    fn try_from(text: String) -> Result<Self, BusError> {
        let path = text.trim_matches('/');
        let is_token = |token: &str| {
            token.starts_with(|first: char| !first.is_ascii_digit())
                && token.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        if path.len() <= MAX_NAME_LENGTH && (path.is_empty() || path.split('/').all(is_token)) {
            return Ok(Self(format!("/{path}")));
        }
        Err(BusError::Ros2(format!(
            "{text:?} is no name in ROS 2; write one like /coop/robot_1, with letters, digits and _ between slashes"
        )))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_router_beyond_loopback_takes_tls_or_consent() {
        let check = |router: &str, certificates: Option<&str>, allow_unencrypted| {
            let settings = Settings {
                router: router.parse().unwrap(),
                certificates: certificates.map(PathBuf::from),
                allow_unencrypted,
                domain: 0,
                namespace: Name::default(),
                distribution: Distribution::Jazzy,
            };
            settings.check().is_ok()
        };
        assert!(check("tcp/localhost:7447", None, false) && check("127.0.0.1:1", None, false));
        assert!(!check("tcp/desk.example:7447", Some("keys"), false) && check("tcp/192.0.2.1:7447", None, true));
        assert!(!check("tls/desk.example:7447", None, true) && check("tls/desk.example:7447", Some("keys"), false));
        for text in ["udp/a:1", "tcp/a", "tcp/0.0.0.0:7447", "tls/a:1#enable_mtls=false", "tcp/a:1?prio=1", ""] {
            assert!(text.parse::<RouterEndpoint>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_is_always_one_plain_key() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let parts = ["a", "b_", "1", "/", "/", "*", "$", "@", "%", "?", " ", "é"];
        let texts = (0..5000).map(|_| (0..rng.random_range(0..6)).map(|_| *parts.choose(&mut rng).unwrap()).collect());
        let names: Vec<Name> = texts.filter_map(|text: String| text.try_into().ok()).collect();
        assert!(names.len() > 1000);
        for name in names {
            let key = format!("0{}", name.resolve("eggs"));
            assert!(!key.contains(['*', '@', '%']) && zenoh::key_expr::keyexpr::new(&key).is_ok(), "{key}");
        }
    }
}

//! The table `[bus]`: where the robot listens.

use std::path::PathBuf;

use anyhow::Result;
use clutch_bus::{Bus, Certificates, Endpoint, Gateway, TlsEndpoint};
use serde::Deserialize;

use super::source::Source;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BusTable {
    endpoint: Option<String>,
    network: Option<String>,
    certificates: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BusConfig {
    /// Where the controller listens, on loopback.
    pub endpoint: Endpoint,
    /// `None` unless the robot has been opened to a network.
    pub network: Option<NetworkConfig>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NetworkConfig {
    /// Where the robot listens for desktops.
    pub endpoint: TlsEndpoint,
    /// The folder of the robot's certificates.
    pub certificates: PathBuf,
}

impl BusTable {
    pub(super) fn endpoint(&self, source: &Source) -> Result<Endpoint> {
        parse_endpoint(source, self.endpoint.as_deref())
    }

    pub(super) fn network(&self, source: &Source) -> Result<Option<NetworkConfig>> {
        match (&self.network, &self.certificates) {
            (Some(endpoint), Some(folder)) => Ok(Some(NetworkConfig {
                endpoint: endpoint.parse().map_err(|error| source.error_at("bus.network", error))?,
                certificates: source.resolve_path(folder),
            })),
            (None, None) => Ok(None),
            _ => {
                let problem = "[bus] needs both `network` and `certificates`, or neither; `clutch certify` sets them";
                Err(source.error_at("bus", problem))
            }
        }
    }
}

pub(super) fn parse_endpoint(source: &Source, value: Option<&str>) -> Result<Endpoint> {
    let Some(value) = value else { return Ok(Endpoint::default()) };
    value.parse().map_err(|error| source.error_at("bus.endpoint", error))
}

impl BusConfig {
    /// Opens the bus for one of the robot's own programs. The program that listens also opens the gateway to the
    /// network, if one is configured.
    pub fn open(&self, listen: Option<Endpoint>, connect: Option<Endpoint>) -> Result<Bus> {
        let network = if listen.is_some() { self.network.as_ref() } else { None };
        let gateway = match network {
            Some(network) => {
                let certificates = Certificates::read(&network.certificates)?;
                Some(Gateway { endpoint: network.endpoint.clone(), certificates })
            }
            None => None,
        };
        let bus = Bus::with_gateway(listen, connect, gateway.as_ref())?;
        if let Some(endpoint) = listen {
            tracing::info!("listening on {endpoint}");
        }
        if let Some(network) = network {
            tracing::info!("open to desktops with a certificate on {}", network.endpoint);
        }
        Ok(bus)
    }
}

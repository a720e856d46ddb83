//! Where a robot is, as a user writes it.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, bail};
use clutch_bus::{Address, BusError, Certificates, Endpoint, Gateway, TlsEndpoint};

/// A robot's endpoint, on this machine or across a network.
#[derive(Clone, Debug)]
pub enum AnyEndpoint {
    /// `tcp/`, on loopback.
    Local(Endpoint),
    /// `tls/`, anywhere.
    Remote(TlsEndpoint),
}

impl FromStr for AnyEndpoint {
    type Err = BusError;

    fn from_str(text: &str) -> Result<Self, BusError> {
        if text.trim().starts_with("tls/") { text.parse().map(Self::Remote) } else { text.parse().map(Self::Local) }
    }
}

impl AnyEndpoint {
    /// Reads the folder of certificates that a remote endpoint needs. `option` is how the user gives that folder.
    pub fn address(self, certificates: Option<&Path>, option: &str) -> Result<Address> {
        match (self, certificates) {
            (Self::Local(endpoint), None) => Ok(Address::Loopback(endpoint)),
            (Self::Remote(endpoint), Some(folder)) => {
                Ok(Address::Gateway(Gateway { endpoint, certificates: Certificates::read(folder)? }))
            }
            (Self::Remote(endpoint), None) => bail!("{endpoint} needs {option}; `clutch certify` makes them"),
            (Self::Local(endpoint), Some(_)) => bail!("{endpoint} takes no certificates; write tls/ for tcp/"),
        }
    }
}

/// What to tell the user if the robot is not reached.
pub fn advice(address: &Address) -> String {
    match address {
        Address::Loopback(_) => {
            format!("nothing answers at {address}; start `clutch run`, `clutch control` or its service")
        }
        Address::Gateway(_) => format!(
            "{address} does not answer, or one side refuses the other; check that the robot runs, that both \
             have certificates from one `clutch certify`, and that this name was among its --host"
        ),
    }
}

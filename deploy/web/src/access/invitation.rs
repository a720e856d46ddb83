//! What a new device is given: the page's address, and a one-time code.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use qrcode::QrCode;
use qrcode::render::{svg, unicode};
use serde::Serialize;

/// A one-time code, and where it is used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Invitation {
    /// As it is typed.
    pub code: String,
    /// Links that hold the code, the likeliest first. There is at least one.
    pub links: Vec<String>,
    /// The SHA-256 of the page's certificate.
    pub fingerprint: String,
    /// How long the code lasts.
    pub minutes: u64,
}

impl Invitation {
    pub(super) fn new(code: &str, address: SocketAddr, fingerprint: String, lifetime: Duration) -> Self {
        let port = address.port();
        let mut hosts = Vec::new();
        if address.ip().is_unspecified() {
            hosts.extend(network_addresses().into_iter().map(|ip| SocketAddr::new(ip, port).to_string()));
            hosts.push(format!("{}.local:{port}", host_name().unwrap_or("localhost".into())));
        } else {
            hosts.push(address.to_string());
        }
        // A browser sends no fragment, so the code gets into no log on its way.
        let links = hosts.iter().map(|host| format!("https://{host}/#code={code}")).collect();
        let (first, second) = code.split_at(code.len() / 2);
        Self { code: format!("{first}-{second}"), links, fingerprint, minutes: lifetime.as_secs() / 60 }
    }

    /// The first link as a QR code, for a terminal with a dark background. Phones read the reverse too.
    pub fn to_text(&self) -> Result<String> {
        use unicode::Dense1x2::{Dark, Light};
        Ok(QrCode::new(&self.links[0])?.render().dark_color(Light).light_color(Dark).build())
    }

    pub(crate) fn to_svg(&self) -> Result<String> {
        Ok(QrCode::new(&self.links[0])?.render::<svg::Color>().build())
    }
}

/// This machine's IPv4 addresses on networks. Those of Docker's bridge and of a Jetson's USB port come last.
pub(super) fn network_addresses() -> Vec<IpAddr> {
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|interface| interface.ip().is_ipv4() && interface.ip() != Ipv4Addr::LOCALHOST);
    interfaces.sort_by_key(|interface| !interface.name.starts_with(['w', 'e']));
    interfaces.iter().map(if_addrs::Interface::ip).collect()
}

pub(super) fn host_name() -> Option<String> {
    rustix::system::uname().nodename().to_str().ok().filter(|name| name.is_ascii()).map(String::from)
}

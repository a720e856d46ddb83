//! What lies beyond loopback: other hosts, and the TCP ports on which the machine can be reached from outside.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::{Platform, read_trimmed};

/// The state of a listening socket, in the kernel's tables.
const LISTENING: &str = "0A";
const HEX_DIGITS_PER_WORD: usize = 8;

impl Platform {
    /// The ports that some program listens on, at an address beyond loopback.
    pub fn open_ports(&self) -> Vec<u16> {
        let mut ports = Vec::new();
        for path in ["/proc/net/tcp", "/proc/net/tcp6"] {
            let table = read_trimmed(self.path(path)).unwrap_or_default();
            ports.extend(table.lines().filter_map(open_port));
        }
        ports
    }
}

/// Whether a URL's host, without its port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The port of one row of a table, if its socket listens beyond loopback.
fn open_port(row: &str) -> Option<u16> {
    let columns: Vec<&str> = row.split_whitespace().collect();
    let [_slot, local, _remote, state, ..] = columns[..] else { return None };
    let (host, port) = local.split_once(':')?;
    if state != LISTENING || parse_address(host)?.is_loopback() {
        return None;
    }
    u16::from_str_radix(port, 16).ok()
}

/// The kernel prints an address as 32-bit words in the processor's byte order.
fn parse_address(digits: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for start in (0..digits.len()).step_by(HEX_DIGITS_PER_WORD) {
        let word = u32::from_str_radix(digits.get(start..start + HEX_DIGITS_PER_WORD)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    if let Ok(v4) = <[u8; 4]>::try_from(bytes.as_slice()) {
        return Some(Ipv4Addr::from(v4).into());
    }
    let v6 = <[u8; 16]>::try_from(bytes).ok()?;
    Some(Ipv6Addr::from(v6).to_canonical())
}

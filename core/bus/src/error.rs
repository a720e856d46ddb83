//! What can go wrong with the bus. Each message names the remedy.

use crate::{Endpoint, TlsEndpoint};

/// A failure of the bus.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BusError {
    /// An endpoint is misspelt.
    #[error("{0:?} is not an endpoint; write one like tcp/127.0.0.1:7447")]
    BadEndpoint(String),
    /// An endpoint would reach beyond this machine.
    #[error(
        "{0:?} is not on loopback, and anyone who could reach it could steer the robot; use tcp/127.0.0.1:PORT, or see `clutch certify --help`"
    )]
    NotLoopback(String),
    /// An endpoint on a network is misspelt.
    #[error("{0:?} is not an endpoint under TLS; write one like tls/robot.local:7450")]
    BadTlsEndpoint(String),
    /// Certificates cannot be made, written or read.
    #[error("{0}")]
    Certificates(String),
    /// The gateway's port is taken, or its address is not this machine's.
    #[error("cannot listen on {0} ({1}); check the address, and that no other program has the port")]
    CannotListenTls(TlsEndpoint, std::io::Error),
    /// The port is taken.
    #[error("cannot listen on {0} ({1}); stop the program that has the port, or choose another port")]
    CannotListen(Endpoint, std::io::Error),
    /// A setting for ROS 2 cannot be used.
    #[error("{0}")]
    Ros2(String),
    /// zenoh itself failed.
    #[error("zenoh failed: {0}")]
    Zenoh(#[from] zenoh::Error),
}

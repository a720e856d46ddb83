//! Reaching a running robot, on this machine or across a network.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_bus::{Address, Bus, Endpoint};
pub use clutch_client::POLL_PERIOD;
use clutch_client::{AnyEndpoint, advice};

use crate::config;
use crate::options::Options;

/// After this long without a connection, a warning names the likely causes.
const WARN_AFTER: Duration = Duration::from_secs(3);

#[derive(Debug, clap::Args)]
pub struct ConnectionFlags {
    /// The robot, such as tls/robot.local:7450 [default: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<AnyEndpoint>,
    /// For a tls/ endpoint: the folder `desktop` that `clutch certify` made
    #[arg(long, value_name = "DIR", requires = "connect")]
    certificates: Option<PathBuf>,
    /// Stop after so many seconds
    #[arg(long, value_name = "N", value_parser = crate::options::parse_seconds)]
    seconds: Option<Duration>,
}

/// A bus that is trying to reach a robot, and the conditions that end the attempt.
pub struct Connection {
    pub bus: Bus,
    /// What to tell the user if the robot is not reached.
    advice: String,
    interrupted: Arc<AtomicBool>,
    timeout: Option<Duration>,
}

impl ConnectionFlags {
    pub fn open(&self, options: &Options) -> Result<Connection> {
        let address = self.address(|| config::read_endpoint(options.config.as_deref()))?;
        let advice = advice(&address);
        let bus = Bus::connect(address)?;
        Ok(Connection { bus, advice, interrupted: crate::commands::interrupt_flag()?, timeout: self.seconds })
    }

    /// Where the robot is. `configured` is called only if the flags do not say.
    pub fn address(&self, configured: impl FnOnce() -> Result<Endpoint>) -> Result<Address> {
        match self.connect.clone() {
            Some(endpoint) => endpoint.address(self.certificates.as_deref(), "--certificates"),
            None => Ok(Address::Loopback(configured()?)),
        }
    }

    /// Whether the robot is reached across a network.
    pub fn is_remote(&self) -> bool {
        matches!(self.connect, Some(AnyEndpoint::Remote(_)))
    }

    /// The user's limit on the whole command.
    pub fn timeout(&self) -> Option<Duration> {
        self.seconds
    }
}

impl Connection {
    /// Sets the timeout, unless the user gave one.
    pub fn with_default_timeout(self, timeout: Duration) -> Self {
        Self { timeout: self.timeout.or(Some(timeout)), ..self }
    }

    /// Calls `poll` until it breaks, the timeout passes or the user interrupts. Each call is told how long it may wait.
    /// It is an error if the robot was never reached.
    pub fn poll_until_done(&self, mut poll: impl FnMut(Duration) -> Result<ControlFlow<()>>) -> Result<()> {
        let started = Instant::now();
        let mut was_connected = false;
        let mut has_warned = false;
        while !self.interrupted.load(Relaxed) && self.timeout.is_none_or(|timeout| started.elapsed() < timeout) {
            if poll(POLL_PERIOD)?.is_break() {
                return Ok(());
            }
            was_connected = was_connected || self.bus.is_connected();
            if !was_connected && !has_warned && started.elapsed() > WARN_AFTER {
                tracing::warn!("{}", self.advice);
                has_warned = true;
            }
        }
        ensure!(was_connected, "{}", self.advice);
        Ok(())
    }
}

//! Reaching a running robot, on this machine or across a network.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clutch_bus::{Bus, BusError, Certificates, Endpoint, Gate, TlsEndpoint};

use crate::config::Config;
use crate::options::Options;

/// After this long without an answer, the likely causes are named.
const QUIET: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Debug)]
enum Address {
    Local(Endpoint),
    Remote(TlsEndpoint),
}

fn parse_address(text: &str) -> Result<Address, BusError> {
    if text.trim().starts_with("tls/") { text.parse().map(Address::Remote) } else { text.parse().map(Address::Local) }
}

#[derive(Debug, clap::Args)]
pub struct Connection {
    /// The robot, such as tls/robot.local:7450 [default: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT", value_parser = parse_address)]
    connect: Option<Address>,
    /// For a tls/ endpoint: the folder `desktop` that `clutch certify` made
    #[arg(long, value_name = "DIR", requires = "connect")]
    certificates: Option<PathBuf>,
    /// Stop after so many seconds
    #[arg(long, value_name = "N", value_parser = crate::options::parse_seconds)]
    seconds: Option<Duration>,
}

/// A bus that is trying to reach a robot, and when to stop.
pub struct Link {
    pub bus: Bus,
    /// What to say if it does not get there.
    advice: String,
    interrupted: std::sync::Arc<AtomicBool>,
    limit: Option<Duration>,
}

impl Connection {
    pub fn open(&self, options: &Options) -> Result<Link> {
        let configured = || Config::endpoint_in(options.config.as_deref()).map(Address::Local);
        let address = self.connect.clone().map_or_else(configured, Ok)?;
        let (bus, advice) = match (address, &self.certificates) {
            (Address::Local(endpoint), None) => (
                Bus::open(None, Some(endpoint))?,
                format!("nothing answers at {endpoint}; start `clutch run`, `clutch control` or its service"),
            ),
            (Address::Remote(endpoint), Some(folder)) => {
                let advice = format!(
                    "{endpoint} does not answer, or one side refuses the other; check that the robot runs, that both \
                     have certificates from one `clutch certify`, and that this name was among its --host"
                );
                (Bus::with_gate(None, None, Some(&Gate::Connect(endpoint, Certificates::read(folder)?)))?, advice)
            }
            (Address::Remote(endpoint), None) => bail!("{endpoint} needs --certificates; `clutch certify` makes them"),
            (Address::Local(endpoint), Some(_)) => bail!("{endpoint} takes no certificates; write tls/ for tcp/"),
        };
        Ok(Link { bus, advice, interrupted: crate::commands::interruption()?, limit: self.seconds })
    }
}

impl Link {
    /// With this limit, unless the user gave one.
    pub fn for_at_most(self, limit: Duration) -> Self {
        Self { limit: self.limit.or(Some(limit)), ..self }
    }

    /// Calls `work`, which may wait for as long as it is told, until it gives false, time is up or the user interrupts.
    /// It is an error if the robot was never reached.
    pub fn run(&self, mut work: impl FnMut(Duration) -> Result<bool>) -> Result<()> {
        let (began, mut reached, mut warned) = (Instant::now(), false, false);
        while !self.interrupted.load(Relaxed) && self.limit.is_none_or(|limit| began.elapsed() < limit) {
            if !work(POLL)? {
                return Ok(());
            }
            reached = reached || self.bus.is_connected();
            if !reached && began.elapsed() > QUIET && !std::mem::replace(&mut warned, true) {
                tracing::warn!("{}", self.advice);
            }
        }
        anyhow::ensure!(reached, "{}", self.advice);
        Ok(())
    }
}

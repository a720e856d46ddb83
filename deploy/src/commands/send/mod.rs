//! `clutch send`: an order for a running robot, sent until it is answered.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail, ensure};
use clutch_bus::messages::{Order, Outcome, Overview, Receipt};
use clutch_bus::{Address, Bus, Endpoint};
pub use clutch_client::keep_stop;
use clutch_client::{AwaitedMission, Limits, OverviewWatch, read_in_time};
use clutch_platform::printable;

use crate::connection::ConnectionFlags;
use crate::options::Options;
use crate::{config, mission_status, output};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum OrderChoice {
    /// Begin a mission, or go on with one
    Start,
    /// Keep still until started again
    Pause,
    /// End the mission, at home
    Home,
    /// The emergency stop: keep still until released, also after a restart
    Stop,
    /// Clear a stop or a fault
    Release,
    /// The basket has been emptied
    Emptied,
    /// The robot has been put down at home
    Placed,
}

impl From<OrderChoice> for Order {
    fn from(choice: OrderChoice) -> Self {
        match choice {
            OrderChoice::Start => Self::Start,
            OrderChoice::Pause => Self::Pause,
            OrderChoice::Home => Self::Home,
            OrderChoice::Stop => Self::Stop,
            OrderChoice::Release => Self::Release,
            OrderChoice::Emptied => Self::Emptied,
            OrderChoice::Placed => Self::Placed,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(value_name = "ORDER")]
    order: OrderChoice,
    /// After start or home: wait for the mission to end, and fail unless it has done all that it could
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config_file = options.config.as_deref();
    let flags = &arguments.connection;
    let order = Order::from(arguments.order);
    if order == Order::Stop {
        return print_receipt(&send_stop(config_file, flags)?);
    }
    let address = flags.address(|| config::read_endpoint(config_file))?;
    let interrupted = super::interrupt_flag()?;
    let limits = Limits { timeout: flags.timeout(), is_interrupted: &|| interrupted.load(Relaxed) };
    if arguments.wait && order.causes_motion() {
        return run_mission(order, &address, limits);
    }
    print_receipt(&clutch_client::send_order(order, &address, limits)?)
}

fn print_receipt(receipt: &Receipt) -> Result<()> {
    let answer = printable(&receipt.words);
    ensure!(receipt.obeyed, answer);
    output::line(answer)
}

/// Fails unless the mission ends as `order` meant it to.
fn run_mission(order: Order, address: &Address, limits: Limits) -> Result<()> {
    let bus = Bus::connect(address.clone())?;
    let watch = OverviewWatch::start(&bus, address)?;
    let before = watch.current(Limits { timeout: None, ..limits })?;
    print_receipt(&clutch_client::send_order(order, address, limits)?)?;
    let Overview { mission, status, .. } = watch.wait_for_end(AwaitedMission::ordered_after(&before), limits)?;
    output::line(mission_status::to_text(&status))?;
    match mission.outcome {
        outcome if outcome.is_success() => Ok(()),
        Outcome::SentHome | Outcome::BatteryLow | Outcome::GaveUp if order == Order::Home => Ok(()),
        outcome if mission.reason.is_empty() => {
            bail!("the mission ended early: {}", outcome.to_string().replace('_', " "))
        }
        _ => bail!("the mission ended early: {}", printable(&mission.reason)),
    }
}

/// Nothing is logged before the stop has left, since a terminal can block.
fn send_stop(config_file: Option<&Path>, flags: &ConnectionFlags) -> Result<Receipt> {
    let mut config_problem = None;
    let address = flags.address(|| Ok(endpoint_or_default(config_file, &mut config_problem)));
    // A stop that Ctrl-C cannot interrupt is better than none.
    let interrupted = super::interrupt_flag().unwrap_or_default();
    let limits = Limits { timeout: flags.timeout(), is_interrupted: &|| interrupted.load(Relaxed) };
    let result = clutch_client::send_stop(address, flags.is_remote(), config_file, limits);
    if let Some(problem) = config_problem {
        tracing::warn!("the stop was sent to {}, the default, since {problem:#}", Endpoint::default());
    }
    result
}

/// A configuration that cannot be read must not keep a stop from being sent.
fn endpoint_or_default(config_file: Option<&Path>, problem: &mut Option<anyhow::Error>) -> Endpoint {
    read_in_time(config_file, config::read_endpoint).unwrap_or_else(|error| {
        *problem = Some(error);
        Endpoint::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_finds_an_endpoint_whatever_is_wrong_with_the_configuration() {
        let folder = tempfile::tempdir().unwrap();
        let endpoint_in = |name: &str| {
            let mut problem = None;
            let endpoint = endpoint_or_default(Some(&folder.path().join(name)), &mut problem);
            (endpoint, problem.is_some_and(|problem| problem.to_string().contains(name)))
        };
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("broken.toml", "[bus]\nendpoint = \"tcp/127.0.0.1:9\"\n[mision\nspeed = = 1\n");
        write("misspelt.toml", "[bus]\nendpoint = \"tpc/127.0.0.1:9\"\n");
        // Opening a named pipe blocks until somebody writes to it.
        assert!(
            std::process::Command::new("mkfifo").arg(folder.path().join("hanging.toml")).status().unwrap().success()
        );

        assert_eq!(endpoint_in("broken.toml"), ("tcp/127.0.0.1:9".parse().unwrap(), false));
        for name in ["misspelt.toml", "missing.toml", "hanging.toml"] {
            assert_eq!(endpoint_in(name), (Endpoint::default(), true), "{name}");
        }
    }
}

//! `clutch send`: an order for a running robot, sent until it is answered.

mod wait;

use std::cell::LazyCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::messages::{Command, Order, Receipt};
use clutch_bus::{Address, COMMAND, Delivery, Endpoint};
use clutch_platform::{folders, printable, write_file};
use wait::MissionWatch;

use crate::connection::{self, ConnectionFlags, POLL_PERIOD};
use crate::options::Options;
use crate::{config, output};

/// A stop that has no answer after this long is kept at once, since this program may not live to its timeout.
const OVERDUE_AFTER: Duration = Duration::from_millis(300);
/// How long a stop waits for a configuration file that does not open, as on a disk that hangs.
const CONFIG_TIMEOUT: Duration = Duration::from_secs(1);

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
    let order = arguments.order.into();
    // Any other order is done once it is answered.
    let watch = match (arguments.wait, order) {
        (true, Order::Start | Order::Home) => {
            Some(MissionWatch::start(arguments.connection.address(|| config::read_endpoint(config_file))?)?)
        }
        _ => None,
    };
    let receipt = match order {
        Order::Stop => send_stop(config_file, &arguments.connection)?,
        order => send_order(order, config_file, &arguments.connection)?,
    };
    let answer = printable(&receipt.words);
    ensure!(receipt.obeyed, answer);
    output::line(answer)?;
    watch.map_or(Ok(()), |watch| watch.wait(order, arguments.connection.timeout()))
}

fn send_order(order: Order, config_file: Option<&Path>, flags: &ConnectionFlags) -> Result<Receipt> {
    let address = flags.address(|| config::read_endpoint(config_file))?;
    deliver(order, &address, flags.timeout(), || ())
        .context("the order was not acknowledged, so take it that the robot goes on as before")
}

/// Nothing is logged before the stop has left, since a terminal can block.
fn send_stop(config_file: Option<&Path>, flags: &ConnectionFlags) -> Result<Receipt> {
    let kept = LazyCell::new(|| {
        if flags.is_remote() {
            return "a stop cannot be kept across a network, so use the robot's stop button or its switch".into();
        }
        keep_stop(config_file)
    });
    let when_overdue = || {
        if !flags.is_remote() {
            let kept = LazyCell::force(&kept);
            tracing::warn!("no answer yet; {kept}");
        }
    };

    let mut config_problem = None;
    let address = flags.address(|| Ok(endpoint_or_default(config_file, &mut config_problem)));
    let outcome = address.and_then(|address| deliver(Order::Stop, &address, flags.timeout(), when_overdue));
    let result = match outcome {
        Ok(receipt) if receipt.obeyed => Ok(receipt),
        Ok(receipt) => Ok(Receipt { words: format!("{}; {}", receipt.words, *kept), ..receipt }),
        Err(error) => {
            Err(error.context(format!("THE ROBOT MAY STILL BE MOVING; {}. The stop was not acknowledged", *kept)))
        }
    };
    if let Some(problem) = config_problem {
        tracing::warn!("the stop was sent to {}, the default, since {problem:#}", Endpoint::default());
    }
    result
}

/// Sends an order until it is answered. `when_overdue` is called once, if that takes long.
fn deliver(order: Order, address: &Address, timeout: Option<Duration>, when_overdue: impl FnOnce()) -> Result<Receipt> {
    let interrupted = super::interrupt_flag()?;
    let started = Instant::now();
    // Every attempt has the same random id, by which the robot recognises a repeat.
    let command = Command::new(order);
    let deadline = started + timeout.unwrap_or(command.timeout());
    let mut delivery = Delivery::new(address.clone(), &COMMAND, command, deadline);
    let mut when_overdue = Some(when_overdue);
    loop {
        if let Some(receipt) = delivery.poll(POLL_PERIOD) {
            return Ok(receipt);
        }
        ensure!(!interrupted.load(Relaxed), "the wait for an answer was interrupted");
        if Instant::now() >= deadline {
            ensure!(delivery.was_connected(), connection::advice(address));
            bail!("no controller answers at {address}; check that it runs");
        }
        if let Some(when_overdue) = when_overdue.take_if(|_| started.elapsed() >= OVERDUE_AFTER) {
            when_overdue();
        }
    }
}

/// A configuration that cannot be read must not keep a stop from being sent.
fn endpoint_or_default(config_file: Option<&Path>, problem: &mut Option<anyhow::Error>) -> Endpoint {
    read_in_time(config_file, config::read_endpoint).unwrap_or_else(|error| {
        *problem = Some(error);
        Endpoint::default()
    })
}

fn read_in_time<T: Send + 'static>(config_file: Option<&Path>, read: fn(Option<&Path>) -> Result<T>) -> Result<T> {
    let Some(config_file) = config_file else { return read(None) };
    let (sender, result) = mpsc::channel();
    let path = config_file.to_owned();
    std::thread::Builder::new().spawn(move || sender.send(read(Some(&path))).ok())?;
    result.recv_timeout(CONFIG_TIMEOUT).with_context(|| format!("{} cannot be read", config_file.display()))?
}

/// Creates the file from which the controller takes a stop, and says how that went.
pub fn keep_stop(config_file: Option<&Path>) -> String {
    let (file, doubt) = match read_in_time(config_file, config::read_stop_file) {
        Ok(file) => (Ok(file), ""),
        Err(_) => (config::read_stop_file(None), ", unless the unreadable configuration names another file"),
    };
    match file.and_then(create_durably) {
        Ok(file) => format!("the stop is kept in {}, where the controller will find it{doubt}", file.display()),
        Err(error) => format!("the stop could not be kept: {error:#}"),
    }
}

/// Creates an empty file, so that a power cut can undo neither it nor the folders that were made for it.
fn create_durably(file: PathBuf) -> Result<PathBuf> {
    let existing = folders::nearest_existing(&file);
    if existing != file {
        write_file(&file, b"")?;
    }
    // A folder's name is written to the disk with the folder above it.
    for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(existing)) {
        let synced = File::open(folder).and_then(|folder| folder.sync_all());
        synced.with_context(|| format!("a power cut may undo {}", file.display()))?;
    }
    Ok(file)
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

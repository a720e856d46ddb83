//! `clutch send`: an order for a running robot, sent until it is answered.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clutch_bus::COMMAND;
use clutch_bus::messages::{Command, Order, Receipt};

use crate::connection::Connection;
use crate::options::Options;
use crate::output::{self, printable};

/// How long one try waits, and all of them unless `--seconds` says otherwise.
const TRY: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Word {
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
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(value_name = "ORDER")]
    word: Word,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let order = match arguments.word {
        Word::Start => Order::Start,
        Word::Pause => Order::Pause,
        Word::Home => Order::Home,
        Word::Stop => Order::Stop,
        Word::Release => Order::Release,
    };
    let (link, mut receipt) = (arguments.connection.open(options)?.for_at_most(PATIENCE), None::<Receipt>);
    let command = Command { id: RandomState::new().hash_one(std::process::id()), order };
    let asked = link.run(|pause| {
        receipt = link.bus.ask(&COMMAND, &command, TRY)?;
        receipt.is_none().then(|| std::thread::sleep(pause));
        Ok(receipt.is_none())
    });
    let unanswered = "the order was not acknowledged, so take it that the robot goes on as before";
    asked.context(unanswered)?;
    let Receipt { obeyed, words } = receipt.with_context(|| format!("{unanswered}; check that the controller runs"))?;
    ensure!(obeyed, printable(&words));
    output::line(printable(&words))
}

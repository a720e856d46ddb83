//! An order, sent until it is answered.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::messages::{Command, Order, Receipt};
use clutch_bus::{Address, COMMAND, Delivery};

use crate::{Limits, POLL_PERIOD, advice};

/// A stop that has no answer after this long is kept at once, since its sender may not live to its timeout.
const OVERDUE_AFTER: Duration = Duration::from_millis(300);

/// Gives the robot's answer, which may be a refusal. A stop is sent with [`crate::send_stop`].
pub fn send_order(order: Order, address: &Address, limits: Limits) -> Result<Receipt> {
    deliver(order, address, limits, || ())
        .context("the order was not acknowledged, so take it that the robot goes on as before")
}

/// `when_overdue` is called once, if the answer takes long.
pub(crate) fn deliver(order: Order, address: &Address, limits: Limits, when_overdue: impl FnOnce()) -> Result<Receipt> {
    let started = Instant::now();
    // Every attempt has the same random id, by which the robot recognises a repeat.
    let command = Command::new(order);
    let deadline = started + limits.timeout.unwrap_or(command.timeout());
    let mut delivery = Delivery::new(address.clone(), &COMMAND, command, deadline);
    let mut when_overdue = Some(when_overdue);
    loop {
        if let Some(receipt) = delivery.poll(POLL_PERIOD) {
            return Ok(receipt);
        }
        if (limits.is_interrupted)() {
            // Any other order could arrive after the one that the caller gives next.
            if order != Order::Stop {
                delivery.cancel();
            }
            bail!("the wait for an answer was interrupted");
        }
        if Instant::now() >= deadline {
            ensure!(delivery.was_connected(), advice(address));
            bail!("no controller answers at {address}; check that it runs");
        }
        if let Some(when_overdue) = when_overdue.take_if(|_| started.elapsed() >= OVERDUE_AFTER) {
            when_overdue();
        }
    }
}

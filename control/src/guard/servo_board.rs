//! Switches the hobby servos off when no controller has them. Their board would hold a pose for ever.

use std::time::Duration;

use super::HoldTimer;
use crate::Fault;
use crate::drivers::Wiring;

/// A watchdog for the servo board.
pub struct ServoBoardGuard {
    wiring: Wiring,
    timer: HoldTimer,
}

impl ServoBoardGuard {
    /// A guard that gives a controller `timeout` to take the servos over.
    pub fn new(wiring: Wiring, timeout: Duration) -> Self {
        Self { wiring, timer: HoldTimer::new(timeout) }
    }

    /// Checks for a controller once, and switches the servos off if the timeout has passed without one.
    pub fn poll(&mut self) -> Result<(), Fault> {
        if self.timer.has_run_out(self.wiring.is_in_use()?) && self.wiring.switch_off_if_unused()? {
            tracing::warn!("no controller has the servos, so they are switched off");
        }
        Ok(())
    }
}

//! What makes the servos safe when their controller dies or hangs. None of them has a watchdog of its own.
//!
//! All of this runs in other processes than the controller. The service `clutch guard` has a [`ServoBoardGuard`] and a
//! [`ServoBusGuard`], which notice that no program has their bus any more. A controller that hangs keeps its bus, so one
//! that drives wheels also starts a [`GuardProcess`], whose [`WheelGuard`] hears its heartbeat.

mod process;
mod servo_board;
mod servo_bus;
mod wheels;

use std::time::{Duration, Instant};

pub use process::{GuardProcess, guard_wheels};
pub use servo_board::ServoBoardGuard;
pub use servo_bus::ServoBusGuard;
pub use wheels::WheelGuard;

/// A controller that has run for this long has had time to lay the robot down. One that keeps crashing has not.
const MIN_CONTROLLER_UPTIME: Duration = Duration::from_secs(4);

/// How long servos may still hold their pose without a working controller.
struct HoldTimer {
    timeout: Duration,
    /// When the servos were last seen without a controller.
    last_unattended: Instant,
    /// When the servos last had a working controller, or were last switched off.
    last_safe: Instant,
}

impl HoldTimer {
    fn new(timeout: Duration) -> Self {
        Self { timeout, last_unattended: Instant::now(), last_safe: Instant::now() }
    }

    /// Takes whether some program has the servos now, and says whether it is time to switch them off.
    fn has_run_out(&mut self, is_in_use: bool) -> bool {
        let has_run_out = !is_in_use && self.last_safe.elapsed() > self.timeout;
        if !is_in_use {
            self.last_unattended = Instant::now();
        }
        if has_run_out || self.last_unattended.elapsed() > MIN_CONTROLLER_UPTIME {
            self.last_safe = Instant::now();
        }
        has_run_out
    }
}

//! A running robot, as its owner's programs reach it: `clutch send`, and the Python package.
//!
//! An [`AnyEndpoint`] gives the robot's address. [`send_order`] and [`send_stop`] repeat an order until it is
//! answered, and an [`OverviewWatch`] follows the mission that comes of it. Each call blocks, within its [`Limits`].

mod address;
mod order;
mod stop;
mod watch;

use std::time::Duration;

pub use address::{AnyEndpoint, advice};
pub use order::send_order;
pub use stop::{keep_stop, read_in_time, send_stop};
pub use watch::{AwaitedMission, MAX_SILENCE, OverviewWatch, WaitError};

/// How often a wait checks for an interruption.
pub const POLL_PERIOD: Duration = Duration::from_millis(20);

/// What ends a wait early.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// The user's limit. Without one, each call has its own default.
    pub timeout: Option<Duration>,
    /// Whether the user has interrupted the wait. It is asked once in each [`POLL_PERIOD`].
    pub is_interrupted: &'a dyn Fn() -> bool,
}

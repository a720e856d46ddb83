//! What keeps the robot from doing harm, whatever the mission asks.
//!
//! [`Limited`] wraps any servo driver, and [`Supply`] any battery monitor. [`Orders`] holds the emergency stop.
//! [`Pace`] slows the robot down with its frame rate.
//! Holding still when blind or near a hen is decided where perception arrives, in the collector.

mod limits;
mod orders;
mod pace;
mod supply;

pub(crate) use limits::Limited;
pub use orders::{Mode, Orders};
pub(crate) use pace::Pace;
pub(crate) use supply::Supply;

//! Eggs and hens in, motion out.
//!
//! A [`Controller`] listens to perception over zenoh, which is all that joins the two. On each tick,
//! `outlook` says whether what was last seen is still fresh, `steering` decides from it, and the decision
//! goes out as a `Twist`. Both are pure functions of the messages and the time; only the controller has a socket.

mod controller;
mod outlook;
mod steering;

pub use controller::{Controller, Tick};
pub use steering::{Decision, Intent, Steering};

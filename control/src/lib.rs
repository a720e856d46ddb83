//! Eggs and hens in, motion out.
//!
//! ```text
//! tracks, floor, markers ──▶ Collector ──▶ mission ──▶ Wish ──▶ Base ─┬─ Quadruped ──▶ safety ──▶ drivers
//!        commands ──▶ Orders ──┘                                      └─ RemoteBase: another body, over zenoh
//! ```
//!
//! zenoh is all that joins this to perception. On each tick the [`Collector`] asks `outlook` whether what was last seen
//! is still fresh, and holds the robot still if it is not, or if a hen is near. Decisions are pure functions of the
//! messages and the time. Where no pen is described, a [`Controller`] only steers for the nearest egg.

mod base;
pub mod body;
mod collector;
mod controller;
pub mod drivers;
mod hardware;
mod mission;
mod outlook;
mod safety;
mod steering;
mod wariness;

pub use base::{Base, Bearing, Charge, RemoteBase, Wish};
pub use collector::Collector;
pub use controller::{Controller, Tick};
pub use hardware::{Battery, Button, Fault, Hardware, Imu, Inertia, Servos};
pub use mission::{Errand, Pen};
pub use safety::{Mode, Orders};
pub use steering::{Decision, Intent, Steering};

//! The robot without the robot: what stands in for its camera and its body, and a way to watch.
//!
//! A [`Simulation`] runs a whole mission: the robot's own perception sees what `render` draws, and its own controller
//! moves it through the `physics`. [`learn_gait`] uses those physics alone, and [`Synthetic`] that renderer alone.
//!
//! [`Photos`] replays files and [`DrawnCoop`] films a fixed walk; [`Paced`] slows either to a frame rate. They feed
//! the same pipeline as a camera does. A [`View`] shows any of it in rerun.

mod coop;
mod gait;
mod mission;
mod physics;
mod render;
mod replay;
mod synth;
#[cfg(test)]
mod trials;
mod view;

pub use coop::DrawnCoop;
pub use gait::{Walks, learn_gait};
pub use mission::{Mishap, Outcome, Scenario, Simulation, SimulationError, Tableau, Tally};
pub use replay::{Paced, Photos};
pub use synth::Synthetic;
pub use view::{View, ViewError};

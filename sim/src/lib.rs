//! The robot without the robot: what stands in for its camera, and a way to watch.
//!
//! [`Photos`] replays files and [`DrawnCoop`] films a coop that it draws itself; [`Paced`] slows either
//! to a frame rate. They feed the same pipeline as a camera does. A [`View`] shows its frames in rerun.

mod coop;
#[allow(dead_code, unused_imports)]
mod render;
mod replay;
#[cfg(test)]
mod trials;
mod view;

pub use coop::DrawnCoop;
pub use replay::{Paced, Photos};
pub use view::{View, ViewError};

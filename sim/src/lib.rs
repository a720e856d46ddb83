//! The robot without the robot: a simulated coop, body and camera, on which the robot's own code runs.
//!
//! ```text
//! physics ──▶ render ──▶ perception node ──▶ control node ──▶ simulated servos ──▶ physics
//! ```
//!
//! A [`Simulation`] runs that loop for a whole mission. [`WalkStats`] and `learn_gait` (with the feature
//! `gait-learning`) use only the physics. [`SyntheticSample`] uses only the renderer, to make training images.
//!
//! [`ScriptedWalk`] is a source of frames that shows a fixed walk, and [`RateLimited`] slows any source to a frame rate.

mod coop;
mod gait;
mod mission;
mod physics;
mod planar_pose;
mod rate_limit;
mod render;
mod scripted_walk;
mod skeleton;
pub mod survey;
mod synth;
#[cfg(test)]
mod tracking_tests;

pub use gait::WalkStats;
#[cfg(feature = "gait-learning")]
pub use gait::learning::learn_gait;
pub use mission::{
    CoopKind, DetectionStats, GroundTruth, InjectedFault, MapAccuracy, MappingResult, Outcome, Part, PerceptionOptions,
    Recall, Scenario, ScheduledFault, Simulation, SimulationError, SimulationState, Stage,
};
pub use physics::{EggSize, EggState, ServoModel};
pub use rate_limit::RateLimited;
pub use scripted_walk::ScriptedWalk;
pub use skeleton::{ArmSkeleton, Skeleton};
pub use synth::{CoopContents, SyntheticSample};

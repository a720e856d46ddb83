//! Eggs and hens in, motion out.
//!
//! ```text
//! orders, stop button ──▶ Supervisor (State) ◀──▶ SavedState
//!                              │
//! tracks, floor, markers ──▶ ControlNode::step ─┬─ collector ─▶ mission ─▶ BodyCommand ─▶ Body
//!                                               └─ follower (no pen) ─▶ a velocity only     │
//!                                          drivers ◀── safety limits ◀── a base and an arm ─┤
//!                                               another program, over zenoh ◀── either one ─┘
//! ```
//!
//! Start reading at [`ControlNode::step`], which the robot and the simulator both call every 20 ms, and at [`State`],
//! the one state machine. zenoh is all that joins this crate to perception. The robot moves only when it is told to, on
//! fresh frames from its own camera, and never towards a hen that is near. Every wait has a limit, and what a restart must
//! know is in the [`SavedState`]. Decisions are pure functions of the messages and the time.

pub mod arm_calibration;
pub mod body;
mod charger;
mod collector;
pub mod drivers;
mod ending;
#[cfg(test)]
mod fixtures;
mod floor_frame;
mod follower;
mod freshness;
mod grid;
pub mod guard;
mod hardware;
mod hens;
mod hold;
pub mod mapping;
mod mission;
mod mission_log;
mod node;
mod odometry_correction;
mod orders;
mod rigid_fit;
mod safety;
mod saved_state;
mod scheduling;
pub mod servo_calibration;
mod source_filter;
mod state;
mod status;
mod steering;
mod supervisor;

use body::{BatteryLevel, TopSpeeds};
pub use charger::Charger;
pub use ending::{Ending, Recall};
pub use follower::FollowerReport;
pub use hardware::{
    Battery, Button, Fault, Hardware, Imu, ImuSample, ServoBus, Servos, SharedServoBus, TransferError, Watchdog,
};
pub use mission::{BlindSpots, HomePose, MissionConfig, Pen, PenMarker, PenProblem, ReachableFloor, time_plan};
pub use node::{CONTROL_PERIOD, ControlNode, Job, Report};
pub use odometry_correction::OdometryCorrection;
pub use rigid_fit::{PointPair, RigidFit};
pub use saved_state::{FileStore, MemoryStore, SavedState, Store};
pub use scheduling::Scheduling;
pub use state::State;
use state::{Activity, Event};
pub use steering::{Decision, Intent, Steering};
pub use supervisor::{Supervisor, SupervisorDevices};

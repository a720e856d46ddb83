//! The robot as a node of ROS 2. A [`Bridge`] joins both the robot's bus and ROS's router, and translates.
//!
//! ```text
//!            ┌─▶ inbox ─┬─▶ camera:  pictures, detections, the floor ──────────────▶ ┐
//!            │          ├─▶ body:    odometry, joints, tf, the description ────────▶ │
//! the bus ───┤          └─▶ mission: the status, the map, the battery, diagnostics ▶ ├─── ROS 2
//!            ├───◀───────── orders:  services ◀───────────────────────────────────── │
//!            └───◀──▶────── base:    velocities out, odometry in ◀─────────────────▶ ┘
//! ```
//!
//! The first three run on the bridge's own thread, and take from the bus only what someone in ROS subscribes to. So the
//! bridge holds no node up, and does not keep the camera from resting.

mod base;
mod body;
mod bridge;
mod camera;
mod frames;
mod inbox;
mod mission;
mod orders;
mod urdf;

pub use base::BaseTopics;
pub use bridge::{Bridge, BridgeConfig};
pub use orders::Orders;

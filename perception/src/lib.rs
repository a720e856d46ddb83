//! Frames in, eggs and hens out.
//!
//! ```text
//!            ┌──────────────────── Pipeline ────────────────────┐
//!  Source ──▶│ capture ──▶ network ──▶ localise, track          │──▶ PerceptionNode::step ─┬─▶ publisher ─────▶ zenoh
//!            │    ▲                                             │                          ├─▶ marker_worker ─▶ zenoh
//!            └────┴───────────── the pool of frames ◀───────────┘                          └─▶ frame_logger ──▶ recorders
//! ```
//!
//! Start reading at [`PerceptionNode::step`], which the robot, a replay and the simulator all call. A [`Source`] is a
//! [`LiveCamera`], a [`VideoSource`], a [`PhotoSource`], or anything else that gives images. The [`ObjectLocaliser`] gives
//! each detection a position on the ground, and the [`Tracker`] follows those with Kalman filters.
//!
//! On the robot each stage of the [`Pipeline`] has its own thread. A fixed pool of [`Frame`]s goes round through
//! lock-free queues ([`handoff`]), so nothing is allocated once it is warm. What leaves the process is sent from the
//! caller's thread, behind the last queue, where it cannot hold a live stage up.
//!
//! Odometry comes back from the controller on `clutch/odom`, and gives the tracker the body's pose for each frame.
//! [`calibration`] measures the camera that all positions depend on.

pub mod calibration;
mod camera;
mod decoder;
mod floor_mask;
mod frame;
mod frame_logger;
pub mod handoff;
mod jpeg;
mod line_of_sight;
mod localise;
pub mod marker_sheet;
mod marker_worker;
mod markers;
mod model_reloader;
mod network_stage;
mod node;
mod odometry;
mod photos;
mod pipeline;
mod poll;
mod preview;
mod publisher;
mod rig;
pub mod ros;
mod setup;
mod sight;
mod standby;
mod thermal;
mod throttle;
mod track;
mod video;
mod view;

pub use camera::{CameraCapabilities, CameraError, CameraMode, CameraSettings, Device, LiveCamera, redact_passwords};
pub use floor_mask::floor_mask;
pub use frame::{Capture, Frame, Latencies, Source};
pub use frame_logger::SnapshotSink;
pub use localise::{EggMeasurement, EggReading, EggShape, FloorGrid, ObjectLocaliser};
pub use markers::{MARKER_PATTERNS, MarkerDetector, MarkerPattern};
pub use model_reloader::ModelReloader;
pub use network_stage::NetworkStage;
pub use node::{Devices, InputKind, PerceptionConfig, PerceptionError, PerceptionNode, Published};
pub use odometry::{OdometrySubscriber, PoseHistory};
pub use photos::PhotoSource;
pub use pipeline::{FrameCounts, LastStage, Pipeline, PipelineError, Scheduling};
pub use preview::PreviewPublisher;
pub use rig::{Lens, Rig};
pub use setup::Setup;
pub use sight::SightMonitor;
pub use standby::Standby;
pub use thermal::ThermalGovernor;
pub use throttle::Throttle;
pub use track::{Tracker, TrackerReset};
pub use video::{VideoEncoder, VideoError, VideoSource};
pub use view::View;

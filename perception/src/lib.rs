//! Frames in, eggs and hens out.
//!
//! ```text
//!  Source ──▶ capture ──▶ network ──▶ localise, track ──▶ next_frame ──▶ Announcer ──▶ zenoh
//!               ▲                                               │
//!               └──────────── the pool of frames ◀──────────────┘
//! ```
//!
//! A [`Source`] is a [`LiveCamera`], a [`Video`], or anything else that gives pictures.
//! Each stage of the [`Pipeline`] has its own thread. A fixed pool of [`Frame`]s goes round through
//! lock-free queues ([`handoff`]), so nothing is allocated once it is warm. What leaves the process is
//! sent from the caller's thread, behind the last queue, where it cannot hold a live stage up.

mod announcer;
mod camera;
mod decoder;
mod frame;
pub mod handoff;
mod localise;
mod markers;
mod odometer;
mod pipeline;
mod rig;
mod sight;
mod sightline;
mod storing;
mod throttle;
mod track;
mod video;

pub use announcer::Announcer;
pub use camera::{CameraError, CameraMode, CameraSettings, CameraSurvey, Device, LiveCamera, without_passwords};
pub use frame::{Capture, Delays, Frame, Source};
pub use localise::{EggFix, EggReading, EggShape, Floor, Localiser};
pub use markers::{MarkerFinder, PATTERNS, Pattern};
pub use odometer::{Odometer, Stances};
pub use pipeline::{Pipeline, PipelineError, Totals};
pub use rig::{Lens, Rig};
pub use storing::{Darkroom, Storing};
pub use throttle::Throttle;
pub use track::{Restart, Tracker};
pub use video::{Video, VideoError};

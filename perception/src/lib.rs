//! Frames in, eggs and hens out.
//!
//! ```text
//!  Source ──▶ capture ──▶ network ──▶ localise ──▶ next_frame ──▶ Announcer ──▶ zenoh
//!               ▲                                        │
//!               └──────────── the pool of frames ◀───────┘
//! ```
//!
//! Each stage of the [`Pipeline`] has its own thread. A fixed pool of [`Frame`]s goes round through
//! lock-free queues ([`handoff`]), so nothing is allocated once it is warm. What leaves the process is
//! sent from the caller's thread, behind the last queue, where it cannot hold a live stage up.

mod announcer;
mod frame;
pub mod handoff;
mod localise;
mod pipeline;

pub use announcer::Announcer;
pub use frame::{Capture, Delays, Frame, Source};
pub use localise::{Lens, Localiser};
pub use pipeline::{Pipeline, PipelineError, Totals};

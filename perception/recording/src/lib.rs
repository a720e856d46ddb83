//! Records what the robot saw and did, so that a fault in the field can be replayed on a desktop.
//!
//! ```text
//! Snapshot ──▶ Recorder ──▶ writer ──▶ ring of segments (MCAP) ──▶ storage ──▶ reader ──▶ Playback ──▶ perception
//!                                            a ROS 2 recording ──────┘
//! ```
//!
//! A [`Recorder`] writes on a thread of its own. On a live robot it drops frames rather than block. Each frame is stored
//! with the tracker's state and a [`Setup`](clutch_perception::Setup), so a [`Playback`] can start at any frame.

mod bus_recorder;
mod playback;
mod reader;
mod recorder;
mod ring;
mod ros;
mod segment;
mod standard_topics;
mod storage;
mod topics;
pub mod verify;
mod writer;

use std::path::{Path, PathBuf};

pub use bus_recorder::BusRecorder;
use clutch_platform::{OutputError, WriteError};
pub use playback::{Playback, PlaybackOptions, load_snapshot, seconds_between};
pub use recorder::{Backpressure, Recorder, RecorderHandle, RecorderStats, RecordingTarget};

/// A recording that cannot be read or written, with the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// Something is wrong with a file or a folder.
    #[error("{}: {problem}", path.display())]
    File {
        /// Which one.
        path: PathBuf,
        /// What is wrong with it, and the remedy.
        problem: String,
    },
    /// Recording there would destroy something.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// A file cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// The text of an mcap error. For an I/O error, mcap's own text would hide what went wrong.
fn root_cause(error: mcap::McapError) -> String {
    if let mcap::McapError::Io(cause) = error { cause.to_string() } else { error.to_string() }
}

impl RecordingError {
    fn new(path: &Path, problem: impl Into<String>) -> Self {
        Self::File { path: path.into(), problem: problem.into() }
    }

    fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::new(path, format!("cannot be read ({cause}); check the path and its permissions"))
    }

    fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::new(path, format!("cannot be written ({cause}); check the folder's permissions and free space"))
    }

    fn damaged(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::new(path, format!("is damaged ({cause}); copy it again from its source"))
    }
}

//! What can go wrong, with the remedy.

use std::path::PathBuf;

use clutch_bus::BusError;
use clutch_platform::WriteError;

/// Why something was not read, kept or sent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What the owner entered cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A file is damaged, or cannot be opened.
    #[error("cannot use {} ({cause}); check its permissions and the free space, or move it away to begin anew", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A later release has written a file.
    #[error("{} has version {found}, and this Clutch reads version {known}; upgrade Clutch", path.display())]
    Version {
        /// The file.
        path: PathBuf,
        /// Its version.
        found: i64,
        /// The version that this release reads.
        known: i64,
    },
    /// A file cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// zenoh failed.
    #[error(transparent)]
    Bus(#[from] BusError),
}

impl Error {
    pub(crate) fn in_file<E: ToString>(path: &std::path::Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { path: path.into(), cause: cause.to_string() }
    }
}

/// Fails with `problem` unless a rule for the owner's input holds.
pub(crate) fn require(rule: bool, problem: impl Into<String>) -> Result<(), Error> {
    if rule { Ok(()) } else { Err(Error::Invalid(problem.into())) }
}

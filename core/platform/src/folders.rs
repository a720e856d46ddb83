//! Where Clutch keeps things: in the user's folders, by the XDG conventions.
//!
//! On a machine that is set up as a robot, the state is kept in a system folder instead. The services and their owner
//! then share one model and one emergency stop.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::Platform;

/// The environment variable that names another folder for [`state`].
pub const STATE_VARIABLE: &str = "CLUTCH_STATE";

/// The configuration file that the services read.
pub fn system_configuration() -> PathBuf {
    Platform::current().path("/etc/clutch/robot.toml")
}

/// The folder in which the services and their owner both find ONNX Runtime.
pub fn system_libraries() -> PathBuf {
    Platform::current().path("/usr/local/lib/clutch")
}

/// The folder for what must outlast the program: an emergency stop, and the model in use.
pub fn state() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os(STATE_VARIABLE) {
        return Some(folder.into());
    }
    if system_configuration().exists() {
        return Some(Platform::current().path("/var/lib/clutch"));
    }
    user_state()
}

/// The same as it is on a machine that is no robot.
pub fn user_state() -> Option<PathBuf> {
    // Only Linux has a folder for state.
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("clutch"))
}

/// The folder for libtorch.
pub fn data() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("clutch"))
}

/// The folder for what can be made again.
pub fn cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("clutch"))
}

/// Makes a folder for secrets. On a robot the services' group may use it, and elsewhere only this user.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mode = if system_configuration().exists() { 0o770 } else { 0o700 };
    std::fs::DirBuilder::new().recursive(true).mode(mode).create(folder).map_err(|cause| cannot_make(folder, &cause))
}

fn cannot_make(folder: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot make {} ({cause}); check the permissions above it", folder.display()))
}

/// The folder itself, or else its nearest ancestor that exists.
pub fn nearest_existing(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.exists()).unwrap_or(".".as_ref())
}

/// How much this user may still write on a folder's disk.
pub fn free_megabytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(nearest_existing(folder)).ok()?;
    Some(disk.f_bavail * disk.f_frsize / 1_000_000)
}

/// Makes a folder, if its disk has this many megabytes free. The error names the folder and the remedy.
pub fn create_with_space(folder: &Path, megabytes: u64) -> io::Result<()> {
    let name = folder.display();
    if let Some(free) = free_megabytes(folder)
        && free < megabytes
    {
        let message = format!("{name} needs {megabytes} MB, and its disk has {free}; free some, or use another disk");
        return Err(io::Error::new(io::ErrorKind::StorageFull, message));
    }
    std::fs::create_dir_all(folder).map_err(|cause| cannot_make(folder, &cause))
}

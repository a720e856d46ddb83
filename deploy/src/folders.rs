//! Where Clutch keeps things: in the user's folders, by the XDG conventions; or, on a machine that is set up as a
//! robot, in the system's, so that the services and their owner mean the same model and the same stop.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_board::Board;

/// The file that the services read.
pub fn system_configuration() -> PathBuf {
    Board::here().path("/etc/clutch/robot.toml")
}

fn given(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join("clutch"))
}

fn system() -> Option<PathBuf> {
    system_configuration().exists().then(|| Board::here().path("/var/lib/clutch"))
}

fn at_home(usual: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(usual).join("clutch"))
}

/// For what must outlast the program: an emergency stop, and the model in use.
pub fn state() -> Option<PathBuf> {
    system().or_else(|| given("XDG_STATE_HOME")).or_else(|| at_home(".local/state"))
}

/// For libtorch.
pub fn data() -> Option<PathBuf> {
    given("XDG_DATA_HOME").or_else(|| at_home(".local/share"))
}

/// For what can be made again.
pub fn cache() -> Option<PathBuf> {
    given("XDG_CACHE_HOME").or_else(|| at_home(".cache"))
}

/// The folder itself, or else the nearest above it that is there.
pub fn nearest_existing(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.exists()).unwrap_or(".".as_ref())
}

/// What this user may still write on a folder's disk.
pub fn free_megabytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(nearest_existing(folder)).ok().map(|disk| disk.f_bavail * disk.f_frsize / 1_000_000)
}

/// Makes a folder, if its disk has so much to spare.
pub fn make_room(folder: &Path, megabytes: u64) -> Result<()> {
    let (name, free) = (folder.display(), free_megabytes(folder).unwrap_or(u64::MAX));
    ensure!(free >= megabytes, "{name} needs {megabytes} MB, and its disk has {free}; free some, or use another disk");
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {name}; check the permissions above it"))
}

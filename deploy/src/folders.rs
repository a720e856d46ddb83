//! The user's folders in which Clutch keeps things, by the XDG conventions.

use std::path::PathBuf;

fn within(variable: &str, usual: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(given.or_else(|| Some(std::env::home_dir()?.join(usual)))?.join("clutch"))
}

/// For what must outlast the program: an emergency stop, and the model in use.
pub fn state() -> Option<PathBuf> {
    within("XDG_STATE_HOME", ".local/state")
}

/// For what can be made again.
pub fn cache() -> Option<PathBuf> {
    within("XDG_CACHE_HOME", ".cache")
}

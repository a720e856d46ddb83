//! What Clutch needs of the machine that it runs on.
//!
//! A [`Platform`] reads what Linux says of the machine: which [`Jetson`] it is, its free memory, its hottest
//! [`ThermalZone`], its open ports, and whether a robot runs on it. All of that comes from files under one root, so a
//! folder that mirrors another board can stand in for it. Only a [`Service`] is asked of systemd. What cannot be read
//! is `None`.
//!
//! The rest is shared by all the programs: [`folders`] says where their files are kept, [`Outputs`] says which of the
//! user's files a command may write, [`write_file`] replaces a file atomically, a [`Handover`] lends a
//! service's devices out, [`yaml`] loads one within limits, and [`log`] sets up their log.

mod clock;
mod cpu_time;
mod file;
pub mod folders;
mod handover;
mod jetson;
pub mod log;
mod memory;
mod output;
mod ports;
mod service;
mod thermal;
pub mod yaml;

use std::path::{Path, PathBuf};

pub use file::{StagedFile, WriteError, remove_temporary_files, write_file};
pub use handover::{Handover, Lock};
pub use jetson::{Jetson, JetsonRelease, PowerMode, PowerModes};
pub use log::printable;
pub use memory::{ProcessMemory, parse_size};
pub use output::{OutputError, OutputFile, OutputKind, OutputPath, Outputs, numbered};
pub use ports::is_loopback;
pub use service::{Service, ServiceState};
pub use thermal::ThermalZone;

/// The machine, or a mirror of one.
#[derive(Clone, Debug)]
pub struct Platform {
    root: PathBuf,
}

impl Platform {
    /// This machine, or else the mirror that `CLUTCH_ROOT` names.
    pub fn current() -> Self {
        Self { root: std::env::var_os("CLUTCH_ROOT").map_or("/".into(), PathBuf::from) }
    }

    /// Where one of the machine's absolute paths is.
    pub fn path(&self, absolute: impl AsRef<Path>) -> PathBuf {
        let absolute = absolute.as_ref();
        self.root.join(absolute.strip_prefix("/").unwrap_or(absolute))
    }

    /// The devices in one of the machine's folders whose names start with one of the `prefixes`.
    pub fn devices(&self, folder: &str, prefixes: &[&str]) -> Vec<PathBuf> {
        let mut devices = list_folder(&self.path(folder));
        devices.retain(|device| {
            let name = device.file_name().unwrap_or_default().to_string_lossy();
            prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        devices
    }

    /// Whether any user runs `clutch run`, `perceive` or `control`.
    pub fn is_robot_running(&self) -> bool {
        list_folder(&self.path("/proc"))
            .iter()
            .filter_map(|process| read_trimmed(process.join("cmdline")))
            .any(|command_line| is_robot_command(&command_line))
    }
}

/// The kernel separates the words of a command line with zero bytes.
fn is_robot_command(command_line: &str) -> bool {
    let mut words = command_line.split('\0');
    let is_clutch = words.next().is_some_and(|program| Path::new(program).ends_with("clutch"));
    is_clutch && words.any(|word| matches!(word, "run" | "perceive" | "control"))
}

/// The entries of a folder, as far as they can be read.
fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// A file's text, without the white space around it.
fn read_trimmed(path: impl AsRef<Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().into())
}

/// A machine that has only the files that a test gives it.
#[cfg(test)]
struct Mirror {
    platform: Platform,
    _root: tempfile::TempDir,
}

#[cfg(test)]
impl Mirror {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { platform: Platform { root: root.path().into() }, _root: root }
    }

    fn write(&self, path: &str, text: &str) {
        write_file(&self.platform.path(path), text.as_bytes()).unwrap();
    }
}

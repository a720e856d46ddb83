//! What the controller must still know after a restart or a power cut, and where that is kept.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DAffine2;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Fault, OdometryCorrection, State};

/// The name of the state's file. It lies beside the stop file.
const FILE_NAME: &str = "controller.json";
const VERSION: u32 = 1;

/// What outlasts the program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedState {
    /// A stop has a file of its own, which other programs can create.
    #[serde(skip)]
    pub(crate) stopped: bool,
    pub(crate) paused: bool,
    pub(crate) fault: Option<String>,
    /// It is cleared before a mission's first step, and set again when a mission ends at home.
    pub(crate) at_home: bool,
    /// Where it stands then. Without this, each mission would add its own error in parking to the next one's pose.
    #[serde(default)]
    pub(crate) home_offset: HomeOffset,
    /// The pockets that may hold an egg. Each is listed before the arm sets off for it.
    pub(crate) used_pockets: BTreeSet<u8>,
    /// Whether the charging socket has ever shown a plug.
    #[serde(default)]
    pub(crate) has_seen_plug: bool,
    /// As the markers have shown it.
    #[serde(flatten)]
    pub(crate) odometry: OdometryCorrection,
}

/// A pose in the frame of the home pose, in metres and radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HomeOffset {
    pub(crate) position: [f64; 2],
    pub(crate) heading: f64,
}

impl HomeOffset {
    pub(crate) fn home_from_robot(self) -> DAffine2 {
        DAffine2::from_angle_translation(self.heading, self.position.into())
    }
}

impl Default for SavedState {
    /// A new robot, which has been put down at home.
    fn default() -> Self {
        Self {
            stopped: false,
            paused: false,
            fault: None,
            at_home: true,
            home_offset: HomeOffset::default(),
            used_pockets: BTreeSet::new(),
            has_seen_plug: false,
            odometry: OdometryCorrection::default(),
        }
    }
}

impl SavedState {
    /// For a file that cannot be read: the robot may be anywhere, and its basket may be full.
    fn worst_case() -> Self {
        Self { at_home: false, used_pockets: (0..=u8::MAX).collect(), ..Self::default() }
    }

    /// The state in which a new controller begins. It never is one that moves.
    pub(crate) fn state(&self) -> State {
        match self.fault.clone().map(Fault) {
            fault if self.stopped => State::Stopped { fault },
            Some(fault) => State::Faulted(fault),
            None if self.paused => State::Paused,
            None => State::Idle,
        }
    }

    pub(crate) fn set_state(&mut self, state: &State) {
        self.stopped = state.is_stopped();
        self.paused = matches!(state, State::Paused | State::Stopped { .. });
        self.fault = state.fault().map(Fault::to_string);
    }

    /// The owner has put the robot down at home.
    pub(crate) fn place_at_home(&mut self) {
        self.at_home = true;
        self.home_offset = HomeOffset::default();
    }

    /// The first empty pocket of a basket that has so many.
    pub(crate) fn free_pocket(&self, pockets: u8) -> Option<u8> {
        (0..pockets).find(|pocket| !self.used_pockets.contains(pocket))
    }
}

/// A place for the [`SavedState`].
pub trait Store: Send {
    /// What was saved last.
    fn load(&mut self) -> SavedState;

    /// Returns once a power cut can no longer undo it. The error names the cause and the remedy.
    fn save(&mut self, state: &SavedState) -> Result<(), String>;

    /// Whether another program has left a stop here that `load` and `save` do not know of.
    fn has_new_stop(&mut self) -> bool;
}

/// A store in memory, for a simulation. Its clones share one state.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<SavedState>>);

impl MemoryStore {
    /// As after the orders `placed` and `release`, for a robot whose controller is about to be replaced. A stop stays.
    pub fn place_at_home(&self) {
        let saved = &mut *self.0.lock();
        saved.place_at_home();
        saved.paused = saved.stopped;
        saved.fault = None;
    }
}

impl Store for MemoryStore {
    fn load(&mut self) -> SavedState {
        self.0.lock().clone()
    }

    fn save(&mut self, state: &SavedState) -> Result<(), String> {
        self.0.lock().clone_from(state);
        Ok(())
    }

    fn has_new_stop(&mut self) -> bool {
        false
    }
}

/// Two files: one that exists while the robot is stopped, and `controller.json` beside it.
pub struct FileStore {
    stop_file: PathBuf,
    state_file: PathBuf,
    /// Whether the stop file is known to exist.
    is_stopped: bool,
}

#[derive(Serialize, Deserialize)]
struct StateFile {
    version: u32,
    #[serde(flatten)]
    state: SavedState,
}

impl FileStore {
    /// A store around this stop file.
    pub fn new(stop_file: PathBuf) -> Self {
        Self { state_file: stop_file.with_file_name(FILE_NAME), stop_file, is_stopped: false }
    }

    fn read_state(&self) -> io::Result<SavedState> {
        let StateFile { version, state } = serde_json::from_slice(&std::fs::read(&self.state_file)?)?;
        if version != VERSION {
            return Err(io::Error::other(format!("it has version {version}, and this Clutch reads {VERSION}")));
        }
        Ok(state)
    }

    fn remove_stop_file(&self) -> io::Result<()> {
        if self.stop_file.try_exists()? {
            std::fs::remove_file(&self.stop_file)?;
        }
        File::open(self.stop_file.parent().unwrap_or(Path::new(".")))?.sync_all()
    }
}

impl Store for FileStore {
    fn load(&mut self) -> SavedState {
        // A file that cannot be looked for may be there.
        self.is_stopped = self.stop_file.try_exists().unwrap_or(true);
        let state = match self.read_state() {
            Ok(state) => state,
            Err(error) if error.kind() == ErrorKind::NotFound => SavedState::default(),
            Err(error) => {
                tracing::error!(
                    "{} cannot be read ({error}), so the robot takes itself for lost and its basket for full; \
                     `clutch send placed` and `clutch send emptied` correct that",
                    self.state_file.display()
                );
                SavedState::worst_case()
            }
        };
        SavedState { stopped: self.is_stopped, ..state }
    }

    /// The stop file is made first and removed last, so that a power cut in between leaves the robot stopped.
    fn save(&mut self, state: &SavedState) -> Result<(), String> {
        if state.stopped && !self.is_stopped {
            clutch_platform::write_file(&self.stop_file, b"").map_err(|error| error.to_string())?;
            self.is_stopped = true;
        }
        let json = serde_json::json!(StateFile { version: VERSION, state: state.clone() });
        clutch_platform::write_file(&self.state_file, format!("{json}\n").as_bytes())
            .map_err(|error| error.to_string())?;
        if !state.stopped && self.is_stopped {
            self.remove_stop_file().map_err(|cause| {
                format!("cannot remove {} ({cause}); check the folder's permissions", self.stop_file.display())
            })?;
            self.is_stopped = false;
        }
        Ok(())
    }

    fn has_new_stop(&mut self) -> bool {
        let is_new = !self.is_stopped && self.stop_file.exists();
        self.is_stopped |= is_new;
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> SavedState {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE_NAME), text).unwrap();
        FileStore::new(folder.path().join("stopped")).load()
    }

    #[test]
    fn version_1_is_read() {
        let expected = SavedState {
            paused: true,
            at_home: false,
            used_pockets: [0, 1].into(),
            odometry: OdometryCorrection { scale: 0.93, drift: 0.0 },
            ..SavedState::default()
        };
        assert_eq!(load(include_str!("../../tests/fixtures/controller-v1.json")), expected);
    }

    #[test]
    fn a_damaged_or_later_file_leaves_the_robot_lost_and_its_basket_full() {
        let text = include_str!("../../tests/fixtures/controller-v1.json").trim();
        let later = text.replace("\"version\":1", "\"version\":2");
        for damaged in (0..text.len()).map(|length| &text[..length]).chain([later.as_str()]) {
            let state = load(damaged);
            assert!(!state.at_home, "{damaged}");
            assert_eq!(state.free_pocket(u8::MAX), None, "{damaged}");
        }
    }

    #[test]
    fn each_state_that_keeps_the_robot_still_comes_back() {
        let folder = tempfile::tempdir().unwrap();
        let open = || FileStore::new(folder.path().join("state/stopped"));
        let fault = Fault("the IMU does not answer".into());
        let stopped_after_fault = State::Stopped { fault: Some(fault.clone()) };
        for state in [State::Stopped { fault: None }, State::Paused, stopped_after_fault, State::Faulted(fault)] {
            let mut store = open();
            let mut saved = store.load();
            saved.set_state(&state);
            store.save(&saved).unwrap();
            assert_eq!(open().load().state(), state);
        }
    }

    #[test]
    fn saving_does_not_remove_a_stop_that_another_program_has_just_left() {
        let folder = tempfile::tempdir().unwrap();
        let stop_file = folder.path().join("stopped");
        let mut store = FileStore::new(stop_file.clone());
        let saved = store.load();
        std::fs::write(&stop_file, "").unwrap();
        store.save(&saved).unwrap();
        assert!(store.has_new_stop());
        assert!(!store.has_new_stop());
    }
}

//! The robot's configuration file, which `docs/configuration.md` describes. Each key's name ends in its unit.
//!
//! `file` reads the text into one `...Table` struct for each TOML table. The module of each table then checks its
//! values and converts them to SI units, and the result is a [`Config`]. `source` and `suggestion` write the errors,
//! which quote the wrong line. `check` finds a camera, a robot or a pen that cannot work, and `summary` says what
//! was understood. `edit` changes keys in place.
//!
//! [`engine`] puts a model on the engine that the file or the caller asks for.
#![allow(missing_docs, reason = "most items are the file's keys, which the manual describes")]

mod arm;
mod body;
mod bus;
mod camera;
mod capture;
mod check;
mod control;
mod edit;
mod eggs;
pub mod engine;
mod feetech;
mod file;
mod gait;
pub mod parse;
mod pen;
mod perception;
mod power;
mod record;
mod robot;
mod ros2;
mod servos;
mod source;
mod stop;
mod suggestion;
mod summary;
pub mod tested_button;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use arm::ArmChoice;
pub use body::BaseChoice;
pub use bus::BusConfig;
pub use camera::{REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
pub use capture::CaptureFlags;
pub use check::{check_pen, check_simulated_body};
use clutch_control::body::BaseKind;
use clutch_control::{BlindSpots, MissionConfig, Pen, Steering};
use clutch_perception::{CameraSettings, Lens, Rig, View};
pub use edit::ConfigEditor;
pub use eggs::MISSION_EGG_SCORE;
pub use feetech::So101Calibration;
use file::ConfigFile;
pub use file::{read_capture, read_endpoint, read_lens, read_text};
pub use perception::read_engine;
use power::Power;
pub use record::RecordConfig;
pub use robot::RobotConfig;
pub use ros2::{Ros2Config, Ros2Flag};
use source::Source;
use stop::Stop;
pub use stop::read_stop_file;

use crate::engine::EngineChoice;

/// A configuration whose values have all been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `None` if the file does not describe the camera.
    pub rig: Option<Rig>,
    /// Whether the file has only `[mount]`. The lens of `rig` then stands in for that of a recording.
    pub takes_recorded_lens: bool,
    /// The file that the lens came from.
    pub calibration: Option<PathBuf>,
    pub capture: CameraSettings,
    /// What runs the network, unless `--engine` names another.
    pub engine: EngineChoice,
    /// Whether the far floor of large frames is searched by itself, if the file says so.
    pub far_floor: Option<bool>,
    /// In metres.
    pub egg_width: f64,
    /// The score from which an egg counts, in place of the model's own threshold.
    pub egg_score: Option<f32>,
    pub steering: Steering,
    /// `None` if the file describes no pen. The robot then runs no missions.
    pub pen: Option<Pen>,
    /// The file that the pen came from, if it was mapped.
    pub map: Option<PathBuf>,
    /// The side of a marker's black square, in metres.
    pub marker_side: f64,
    pub mission: MissionConfig,
    pub robot: RobotConfig,
    pub stop: Stop,
    pub power: Power,
    pub bus: BusConfig,
    pub record: Option<RecordConfig>,
    /// `None` unless the robot joins ROS 2.
    pub ros2: Option<Ros2Config>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rig: None,
            takes_recorded_lens: false,
            calibration: None,
            capture: CameraSettings::default(),
            engine: EngineChoice::default(),
            far_floor: None,
            egg_width: eggs::DEFAULT_WIDTH,
            egg_score: None,
            steering: Steering::default(),
            pen: None,
            map: None,
            marker_side: Pen::DEFAULT_MARKER_SIDE,
            mission: MissionConfig::default(),
            robot: RobotConfig::default(),
            stop: Stop::default(),
            power: Power::default(),
            bus: BusConfig::default(),
            record: None,
            ros2: None,
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        file::read_with(path, Self::from_source)
    }

    /// Like [`Config::read`], and also takes a `[mount]` without a `[camera]`.
    pub fn read_for_recording(path: &Path) -> Result<Self> {
        file::read_with(path, |source| {
            Self::with_stand_in_lens(source, Some(Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW)))
        })
    }

    /// Like [`Config::read`], and also refuses a camera, a robot or a pen that cannot work. The other commands must
    /// still read such a file, since calibration is how it gets mended.
    pub fn read_checked(path: &Path) -> Result<Self> {
        file::read_with(path, Self::checked_from_source)
    }

    /// Like [`Config::read_checked`], for the text of a `robot.toml` in the current folder.
    pub fn parse_checked(text: &str) -> Result<Self> {
        Self::checked_from_source(&Source { text, path: Path::new("robot.toml") })
    }

    fn checked_from_source(source: &Source) -> Result<Self> {
        let config = Self::from_source(source)?;
        check::check_all(source, &config)?;
        Ok(config)
    }

    /// What the camera sees while the robot stands, if the file describes the camera.
    fn view(&self) -> Option<View<'_>> {
        let rise = self.robot.described_body().posture().rise;
        Some(View::new(self.rig.as_ref()?, self.capture.size).raised_by(rise))
    }

    /// A camera that is not described is taken to be a narrow one, which is the safe guess.
    fn blind_spots(&self) -> BlindSpots {
        let assumed = Rig::new(Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW), REFERENCE_MOUNT, self.egg_width);
        let view = self.view().unwrap_or(View::new(&assumed, self.capture.size));
        BlindSpots::of_camera(|point| view.sees(point), self.mission.radius)
    }

    /// The configuration that a file at `path` would hold if it had this text.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        Self::from_source(&Source { text, path })
    }

    fn from_source(source: &Source) -> Result<Self> {
        Self::with_stand_in_lens(source, None)
    }

    fn with_stand_in_lens(source: &Source, stand_in: Option<Lens>) -> Result<Self> {
        let file = ConfigFile::parse(source)?;
        let takes_recorded_lens = file.camera.is_none() && file.mount.is_some();
        let egg_width = file.eggs.width(source)?;
        let mut rig = camera::rig(source, file.camera.as_ref(), file.mount.as_ref(), stand_in, egg_width)?;
        let pen = file.pen.to_pen(source)?;
        let marker_side = pen.as_ref().map_or(file.pen.marker_side(source), |pen| Ok(pen.marker_side))?;
        let egg_score = file.eggs.score(source, pen.is_some())?;
        let robot = RobotConfig::from_file(source, &file)?;

        let mut mission = file.mission.to_mission(source, &robot.body)?;
        mission.egg_width = egg_width;
        file.odometry.apply_to_mission(source, &mut mission)?;
        if let (Some(rig), Some(mount)) = (&mut rig, &file.mount) {
            rig.own_parts = mount.own_parts(source)?;
            let odometry_error = MissionConfig::default().odometry_error;
            match robot.body.base {
                BaseKind::SpotMicro => *rig = rig.clone().on_legs(odometry_error),
                BaseKind::LeKiwi => *rig = rig.clone().slipping_by(odometry_error),
                BaseKind::Remote => {}
            }
            file.odometry.apply_to_rig(source, rig)?;
        }

        let network = file.bus.network(source)?;
        let steering = file.control.to_steering(source)?;
        let capture = file.capture.to_settings(source, rig.as_ref().map(|rig| rig.lens))?;
        let calibration = file.camera.and_then(|camera| camera.calibration_file(source));
        let stop = file.stop.resolve(source)?;
        let record = file.record.map(|table| table.to_config(source)).transpose()?;
        let bus = BusConfig { endpoint: file.bus.endpoint(source)?, network };
        let mut config = Self {
            rig,
            takes_recorded_lens,
            calibration,
            capture,
            engine: file.perception.engine,
            far_floor: file.perception.far_floor,
            egg_width,
            egg_score,
            steering,
            pen,
            map: file.pen.map_file(source),
            marker_side,
            mission,
            robot,
            stop,
            power: file.power.check(source)?,
            bus,
            record,
            ros2: None,
        };
        if let Some(table) = &file.ros2 {
            let has_own_base = config.robot.body.base != BaseKind::Remote;
            table.apply_to(source, &mut config, has_own_base)?;
        }
        if config.pen.is_some() || config.rig.is_some() {
            config.mission.blind_spots = config.blind_spots();
        }
        Ok(config)
    }
}

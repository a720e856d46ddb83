//! The robot's configuration file. `docs/configuration.md` describes it; each key's name ends in its unit.

mod body;
mod camera;
mod capture;
mod edit;
mod pen;
mod record;
mod spelling;
mod stop;
mod text;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
pub use body::Robot;
use body::{ArmTable, BodyTable, GaitTable, ServoTable};
use camera::{CameraTable, MountTable};
pub use capture::CaptureFlags;
use capture::CaptureTable;
use clutch_bus::{Bus, Certificates, Endpoint, Gate, TlsEndpoint};
use clutch_control::{Errand, Pen, Steering};
use clutch_geometry::{Mount, Point};
use clutch_perception::{CameraSettings, Lens, Rig, without_passwords};
pub use edit::Edit;
use pen::{MissionTable, PenTable};
pub use record::Record;
use record::RecordTable;
use serde::Deserialize;
use stop::Stop;
use text::{Number, Text};
use toml::de::{DeTable, DeValue};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// On a mission an egg that is missed may be trodden on, and a false one costs only a look.
pub const MISSION_EGG_SCORE: f32 = 0.5;

/// The camera that is assumed where none is described: a common webcam, 0.2 m up and tilted down.
pub const REFERENCE_FIELD_OF_VIEW: f64 = 70f64.to_radians();
pub const REFERENCE_MOUNT: Mount =
    Mount { position: Point::new(0.0, 0.0, 0.2), yaw: 0.0, pitch: 15f64.to_radians(), roll: 0.0 };

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `None` if the file does not describe the camera.
    pub rig: Option<Rig>,
    /// The file that the lens came from.
    pub calibration: Option<PathBuf>,
    pub capture: CameraSettings,
    /// In metres.
    pub egg_width: f64,
    /// The score from which an egg counts, instead of the model's own.
    pub egg_score: Option<f32>,
    pub steering: Steering,
    /// `None` if the file describes none. Then there are no missions.
    pub pen: Option<Pen>,
    pub errand: Errand,
    pub robot: Robot,
    pub stop: Stop,
    /// Where the controller listens.
    pub endpoint: Endpoint,
    /// Where it also listens for desktops, and the folder of its certificates.
    pub network: Option<(TlsEndpoint, PathBuf)>,
    pub record: Option<Record>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rig: None,
            calibration: None,
            network: None,
            record: None,
            capture: CameraSettings::default(),
            egg_width: 0.044,
            egg_score: None,
            steering: Steering::default(),
            pen: None,
            errand: Errand::default(),
            robot: Robot::default(),
            stop: Stop::default(),
            endpoint: Endpoint::default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    camera: Option<CameraTable>,
    mount: Option<MountTable>,
    #[serde(default)]
    capture: CaptureTable,
    #[serde(default)]
    eggs: EggsTable,
    #[serde(default)]
    odometry: OdometryTable,
    #[serde(default)]
    control: ControlTable,
    #[serde(default)]
    bus: BusTable,
    pen: Option<PenTable>,
    #[serde(default)]
    mission: MissionTable,
    #[serde(default)]
    body: BodyTable,
    #[serde(default)]
    arm: ArmTable,
    #[serde(default)]
    gait: GaitTable,
    #[serde(default)]
    servos: BTreeMap<String, ServoTable>,
    #[serde(default)]
    stop: Stop,
    record: Option<RecordTable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct EggsTable {
    width_m: Option<Number>,
    score: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct OdometryTable {
    error_share: Option<Number>,
    tilt_error_deg: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ControlTable {
    max_speed_m_s: Option<Number>,
    max_turn_rate_deg_s: Option<Number>,
    reach_m: Option<Number>,
    hen_clearance_m: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BusTable {
    endpoint: Option<String>,
    network: Option<String>,
    certificates: Option<PathBuf>,
}

impl File {
    fn parse(source: &str) -> Result<Self> {
        let explained = |error| spelling::explained(&error, &Text(source));
        // The version comes first, so that a newer file's keys are not reported as misspelt.
        let version = source
            .parse::<toml::Table>()
            .map_err(explained)?
            .get("version")
            .and_then(toml::Value::as_integer)
            .unwrap_or(VERSION.into());
        ensure!(
            version == i64::from(VERSION),
            "it has version {version}, and this Clutch reads version {VERSION}; upgrade Clutch"
        );
        toml::from_str(source).map_err(explained)
    }
}

/// Takes something from the text of a file.
fn read_with<T>(path: &Path, take: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    // An error may quote the line of a pipeline.
    let discreet = |error: anyhow::Error| anyhow!(without_passwords(&format!("{error:#}")));
    Config::text_of(path).and_then(|text| take(&text)).map_err(discreet).with_context(|| {
        format!("{} is not a usable configuration (docs/configuration.md lists the keys)", path.display())
    })
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        read_with(path, |source| Self::parse(source, path))
    }

    /// The bus of the robot's own programs. The one that listens also opens the gate to a network, if there is one.
    pub fn bus(&self, listen: Option<Endpoint>, connect: Option<Endpoint>) -> Result<Bus> {
        let network = self.network.as_ref().filter(|_| listen.is_some());
        let gate =
            network.map(|(endpoint, folder)| Certificates::read(folder).map(|all| Gate::Listen(endpoint.clone(), all)));
        let bus = Bus::with_gate(listen, connect, gate.transpose()?.as_ref())?;
        listen.inspect(|endpoint| tracing::info!("listening on {endpoint}"));
        network.inspect(|(endpoint, _)| tracing::info!("open to desktops with a certificate on {endpoint}"));
        Ok(bus)
    }

    /// Only where the controller listens: no mistake elsewhere in the file may keep a stop from being sent.
    pub fn endpoint_in(path: Option<&Path>) -> Result<Endpoint> {
        let Some(path) = path else { return Ok(Endpoint::default()) };
        read_with(path, |source| {
            let whole = DeValue::Table(DeTable::parse_recoverable(source).0.into_inner());
            let given = whole.get("bus").and_then(|bus| bus.get_ref().get("endpoint")?.get_ref().as_str());
            given
                .map_or(Ok(Endpoint::default()), str::parse)
                .map_err(|error| Text(source).refuse("bus.endpoint", error))
        })
    }

    /// Only the lens, for when the mount is still to be measured.
    pub fn lens_in(path: Option<&Path>) -> Result<Option<Lens>> {
        let Some(path) = path else { return Ok(None) };
        read_with(path, |source| File::parse(source)?.camera.map(|camera| camera.lens(&Text(source), path)).transpose())
    }

    /// Only the camera's settings, for when its calibration may be still to be made.
    pub fn capture_in(path: Option<&Path>) -> Result<CameraSettings> {
        let Some(path) = path else { return Ok(CameraSettings::default()) };
        read_with(path, |source| {
            let (File { camera, capture, .. }, text) = (File::parse(source)?, Text(source));
            capture.settings(&text, camera.and_then(|camera| camera.lens(&text, path).ok()))
        })
    }

    pub fn text_of(path: &Path) -> Result<String> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 MiB");
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
    }

    /// The configuration that a file at `path` with this text would hold.
    pub fn parse(source: &str, path: &Path) -> Result<Self> {
        let (text, default) = (Text(source), Self::default());
        let File {
            camera,
            mount,
            capture,
            eggs,
            odometry,
            control,
            bus,
            pen,
            mission,
            body,
            arm,
            gait,
            servos,
            stop,
            record,
            ..
        } = File::parse(source)?;
        let egg_width = text.number_or(eggs.width_m.as_ref(), 0.015..=0.09, default.egg_width)?;
        let mut rig = match (&camera, &mount) {
            (Some(camera), Some(mount)) => Some(Rig::new(camera.lens(&text, path)?, mount.mount(&text)?, egg_width)),
            (None, None) => None,
            (camera, _) => {
                let problem = "positions need both [camera] and [mount]; add the one that is missing";
                return Err(text.refuse(if camera.is_some() { "camera" } else { "mount" }, problem));
            }
        };
        let egg_score =
            eggs.score.map(|score| text.number(&score, 0.05..=1.0).map(|score| score as f32)).transpose()?;
        let egg_score = egg_score.or(pen.is_some().then_some(MISSION_EGG_SCORE));
        let robot = Robot::read(&text, &body, &arm, &gait, &servos)?;
        let mut errand = mission.errand(&text, robot.wiring.as_ref().map(|_| robot.body.arm.pockets.len()))?;
        text.set(&mut errand.odometry_error, &odometry.error_share, 0.001..=1.0)?;
        if let Some((rig, mount)) = rig.as_mut().zip(mount) {
            rig.own_parts = text.outlines("mount.own_parts", &mount.own_parts, 0.0..=1.0)?;
            // Legs know their way and their tilt worse than wheels do.
            if robot.wiring.is_some() {
                let walking = clutch_sim::Scenario::rig();
                (rig.odometry_error, rig.tilt_error) = (walking.odometry_error, walking.tilt_error);
            }
            text.set(&mut rig.odometry_error, &odometry.error_share, 0.001..=1.0)?;
            text.set_angle(&mut rig.tilt_error, &odometry.tilt_error_deg, 0.01..=10.0)?;
        }
        let network = match (bus.network, bus.certificates) {
            (Some(endpoint), Some(folder)) => Some((
                endpoint.parse().map_err(|error| text.refuse("bus.network", error))?,
                path.with_file_name(folder),
            )),
            (None, None) => None,
            _ => {
                return Err(text.refuse(
                    "bus",
                    "[bus] needs both `network` and `certificates`, or neither; `clutch certify` sets them",
                ));
            }
        };
        let mut steering = default.steering;
        steering.max_speed = text.number_or(control.max_speed_m_s.as_ref(), 0.0..=2.0, steering.max_speed)?;
        let turn_rate =
            text.number_or(control.max_turn_rate_deg_s.as_ref(), 1.0..=360.0, steering.max_turn_rate.to_degrees())?;
        steering.max_turn_rate = turn_rate.to_radians();
        steering.reach = text.number_or(control.reach_m.as_ref(), 0.02..=2.0, steering.reach)?;
        steering.hen_clearance = text.number_or(control.hen_clearance_m.as_ref(), 0.0..=5.0, steering.hen_clearance)?;
        Ok(Self {
            capture: capture.settings(&text, rig.as_ref().map(|rig| rig.lens))?,
            rig,
            calibration: camera.and_then(|camera| camera.calibration).map(|name| path.with_file_name(name)),
            network,
            egg_width,
            egg_score,
            steering,
            pen: pen.map(|pen| pen.pen(&text, &errand)).transpose()?,
            errand,
            robot,
            stop: stop.beside(&text, path)?,
            record: record.map(|record| record.record(&text, path)).transpose()?,
            endpoint: bus
                .endpoint
                .map_or(Ok(default.endpoint), |given| given.parse())
                .map_err(|error| text.refuse("bus.endpoint", error))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use clutch_geometry::Intrinsics;
    use clutch_perception::Device;

    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let config = Config::parse(include_str!("../../../tests/fixtures/config-v1.toml"), "it".as_ref()).unwrap();
        let lens =
            Intrinsics::calibrated([640, 480], [530.0, 531.5], [321.0, 238.5], [-0.26, 0.05, 0.001, -0.002, 0.01]);
        let [yaw, pitch, roll] = [2.0, 25.0, -1.0].map(f64::to_radians);
        assert_eq!(
            config.rig.map(|rig| (rig.lens, rig.mount)),
            Some((Lens::Calibrated(lens), Mount { position: Point::new(0.11, -0.01, 0.21), yaw, pitch, roll }))
        );
        let Steering { max_speed, max_turn_rate, reach, hen_clearance, .. } = config.steering;
        assert_eq!([max_speed, max_turn_rate, reach, hen_clearance], [0.08, 30f64.to_radians(), 0.3, 0.25]);
        assert_eq!((config.egg_width, config.endpoint.to_string().as_str()), (0.04, "tcp/127.0.0.1:7500"));
    }

    #[test]
    fn a_camera_is_asked_for_its_calibrated_size_and_its_settings() {
        let capture =
            "[capture]\ndevice = '/dev/video2'\nformat = 'MJPG'\nrate_hz = 15\nexposure_ms = 2.5\ngain = 40\n";
        let source =
            [&include_str!("../../../tests/fixtures/config-v1.toml").replace("640, 480", "800, 600"), capture].concat();
        let CameraSettings { device, size, format, rate, exposure, gain, .. } =
            Config::parse(&source, "it".as_ref()).unwrap().capture;
        assert_eq!((device, size.width, format.as_deref()), (Device::V4l2("/dev/video2".into()), 800, Some("MJPG")));
        assert_eq!((rate, exposure.map(|time| time.as_micros()), gain), (15.0, Some(2500), Some(40)));
    }

    #[test]
    fn the_example_robot_can_work_and_its_mistakes_are_refused() {
        let example = include_str!("../../../examples/robot.toml");
        let config = Config::parse(example, "it".as_ref()).unwrap();
        assert!(config.robot.body.flaw(config.errand.reach).is_none() && config.robot.body.flaw(0.5).is_some());
        assert_eq!((config.pen.unwrap().markers.len(), config.egg_score), (10, Some(MISSION_EGG_SCORE)));
        for (from, to, expected) in [
            ("[0.45, 0.45]", "[2.8, 1.8]", "must be inside the pen"),
            ("[3, 0], [3, 2]", "[30, 0], [3, 2]", "over 8 m across"),
            ("9 = ", "nine = ", "is no marker"),
            ("[body]", "[body]\nimu_axes = ['y', 'x', 'z']", "no chip has these"),
            ("[body]", "[servos.jaw]\n[body]", "is no servo"),
            ("[body]", "[servos.jaws]\nchannel = 3\n[body]", "two servos are on channel 3"),
        ] {
            let error = Config::parse(&example.replace(from, to), "it".as_ref()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_mistake_is_refused_with_its_cause() {
        let camera = "[camera]\nfield_of_view_deg = 70\n";
        for (text, expected) in [
            (
                format!("{camera}[mount]\nheight_m = 200\npitch_deg = 20"),
                "line 4, `height_m = 200`: expected 0.05 to 5",
            ),
            (format!("{camera}[mount]\nheight_m = nan\npitch_deg = 20"), "line 4"),
            (
                format!("{camera}[mount]\nhieght_m = 0.2"),
                "line 4, `hieght_m = 0.2`: unknown field `hieght_m`; did you mean `height_m`?",
            ),
            (format!("{camera}[mount]\nheight_cm = 20"), "write `height_m`, and give it in metres"),
            (format!("{camera}[mount]\nheight_m = 20 cm"), "give it in metres, as bare numbers"),
            (format!("{camera}[mount]\nheight_m = '20 cm'"), "give it in metres, as bare numbers"),
            ("[mision]".into(), "did you mean `mission`?"),
            ("[gait]\nstyle = 'Trott'".into(), "did you mean `trot`?"),
            ("[servos.jaw]".into(), "line 1, `[servos.jaw]`: \"jaw\" is no servo; did you mean `jaws`?"),
            ("\n[body]\nbattery_volts = [6, 7]".into(), "line 3, `battery_volts"),
            ("[eggs]\ncolour = 'brown'".into(), "here there may be: width_m, score"),
            (camera.into(), "both [camera] and [mount]"),
            (
                format!("{camera}[mount]\nheight_m = 0.2\npitch_deg = 20\nown_parts = [[[0, 1], [320, 1], [0, 0]]]"),
                "line 6",
            ),
            ("[bus]\nnetwork = 'tls/0.0.0.0:7450'".into(), "both `network` and `certificates`"),
            ("[bus]\nnetwork = 'tcp/0.0.0.0:7450'\ncertificates = 'a'".into(), "not an endpoint under TLS"),
            ("version = 2\n[legs]".into(), "upgrade Clutch"),
            ("[bus]\nendpoint = 'tcp/0.0.0.0:7447'".into(), "not on loopback"),
        ] {
            let error = Config::parse(&text, "it".as_ref()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}

//! The robot's configuration file. `docs/configuration.md` describes it; each key's name ends in its unit.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::Endpoint;
use clutch_control::Steering;
use clutch_geometry::{Intrinsics, Mount, Point};
use clutch_perception::Lens;
use serde::Deserialize;
use toml::Spanned;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// The reference robot's camera: a common webcam, 0.2 m up and tilted down.
pub const REFERENCE_FIELD_OF_VIEW: f64 = 70f64.to_radians();
pub const REFERENCE_MOUNT: Mount =
    Mount { position: Point::new(0.0, 0.0, 0.2), yaw: 0.0, pitch: 15f64.to_radians(), roll: 0.0 };

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `None` if the file does not describe the camera.
    pub geometry: Option<(Lens, Mount)>,
    /// In metres.
    pub egg_width: f64,
    pub steering: Steering,
    /// Where the controller listens.
    pub endpoint: Endpoint,
}

impl Default for Config {
    fn default() -> Self {
        Self { geometry: None, egg_width: 0.044, steering: Steering::default(), endpoint: Endpoint::default() }
    }
}

type Number = Spanned<f64>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    camera: Option<CameraTable>,
    mount: Option<MountTable>,
    #[serde(default)]
    eggs: EggsTable,
    #[serde(default)]
    control: ControlTable,
    #[serde(default)]
    bus: BusTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CameraTable {
    field_of_view_deg: Option<Number>,
    resolution: Option<[std::num::NonZeroU16; 2]>,
    focal_px: Option<[Number; 2]>,
    centre_px: Option<[Number; 2]>,
    distortion: Option<[Number; 5]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MountTable {
    height_m: Number,
    pitch_deg: Number,
    roll_deg: Option<Number>,
    yaw_deg: Option<Number>,
    forward_m: Option<Number>,
    left_m: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct EggsTable {
    width_m: Option<Number>,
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
}

/// The file's text, to quote the line of a value that is out of range.
struct Text<'a>(&'a str);

impl Text<'_> {
    fn number(&self, number: &Number, range: RangeInclusive<f64>) -> Result<f64> {
        let line = self.0[..number.span().start].matches('\n').count();
        let quoted = self.0.lines().nth(line).unwrap_or_default().trim();
        ensure!(
            range.contains(number.get_ref()),
            "line {}, `{quoted}`: expected {} to {}; check the unit",
            line + 1,
            range.start(),
            range.end()
        );
        Ok(*number.get_ref())
    }

    fn number_or(&self, number: Option<&Number>, range: RangeInclusive<f64>, default: f64) -> Result<f64> {
        number.map_or(Ok(default), |number| self.number(number, range))
    }

    fn numbers<const N: usize>(&self, numbers: &[Number; N], range: RangeInclusive<f64>) -> Result<[f64; N]> {
        numbers.iter().try_for_each(|number| self.number(number, range.clone()).map(drop))?;
        Ok(numbers.each_ref().map(|number| *number.get_ref()))
    }

    fn lens(&self, camera: &CameraTable) -> Result<Lens> {
        Ok(match camera {
            CameraTable {
                field_of_view_deg: Some(angle), focal_px: None, centre_px: None, distortion: None, ..
            } => Lens::FieldOfView(self.number(angle, 10.0..=150.0)?.to_radians()),
            CameraTable {
                field_of_view_deg: None,
                resolution: Some(size),
                focal_px: Some(focal),
                centre_px: Some(centre),
                distortion,
            } => {
                let distortion =
                    distortion.as_ref().map_or(Ok([0.0; 5]), |numbers| self.numbers(numbers, -100.0..=100.0))?;
                let (focal, centre) = (self.numbers(focal, 20.0..=1e5)?, self.numbers(centre, 0.0..=65_535.0)?);
                Lens::Calibrated(Intrinsics::calibrated(size.map(|side| side.get().into()), focal, centre, distortion))
            }
            _ => bail!("[camera] needs either `field_of_view_deg`, or `resolution`, `focal_px` and `centre_px`"),
        })
    }

    fn mount(&self, mount: &MountTable) -> Result<Mount> {
        let offset = |number: &Option<Number>| self.number_or(number.as_ref(), -2.0..=2.0, 0.0);
        let angle = |number: &Option<Number>| self.number_or(number.as_ref(), -180.0..=180.0, 0.0).map(f64::to_radians);
        Ok(Mount {
            position: Point::new(
                offset(&mount.forward_m)?,
                offset(&mount.left_m)?,
                self.number(&mount.height_m, 0.05..=5.0)?,
            ),
            yaw: angle(&mount.yaw_deg)?,
            pitch: self.number(&mount.pitch_deg, -30.0..=90.0)?.to_radians(),
            roll: angle(&mount.roll_deg)?,
        })
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 MiB");
            Self::parse(&encoding_rs::UTF_8.decode(&bytes).0)
        };
        read().with_context(|| {
            format!("{} is not a usable configuration (docs/configuration.md lists the keys)", path.display())
        })
    }

    fn parse(source: &str) -> Result<Self> {
        // The version comes first, so that a newer file's keys are not reported as misspelt.
        let version =
            source.parse::<toml::Table>()?.get("version").and_then(toml::Value::as_integer).unwrap_or(VERSION.into());
        ensure!(
            version == i64::from(VERSION),
            "it has version {version}, and this Clutch reads version {VERSION}; upgrade Clutch"
        );
        let (File { camera, mount, eggs, control, bus, .. }, text, default) =
            (toml::from_str(source)?, Text(source), Self::default());
        let geometry = match (camera, mount) {
            (Some(camera), Some(mount)) => Some((text.lens(&camera)?, text.mount(&mount)?)),
            (None, None) => None,
            _ => bail!("positions need both [camera] and [mount]; add the one that is missing"),
        };
        let mut steering = default.steering;
        steering.max_speed = text.number_or(control.max_speed_m_s.as_ref(), 0.0..=2.0, steering.max_speed)?;
        let turn_rate =
            text.number_or(control.max_turn_rate_deg_s.as_ref(), 1.0..=360.0, steering.max_turn_rate.to_degrees())?;
        steering.max_turn_rate = turn_rate.to_radians();
        steering.reach = text.number_or(control.reach_m.as_ref(), 0.02..=2.0, steering.reach)?;
        steering.hen_clearance = text.number_or(control.hen_clearance_m.as_ref(), 0.0..=5.0, steering.hen_clearance)?;
        let egg_width = text.number_or(eggs.width_m.as_ref(), 0.015..=0.09, default.egg_width)?;
        Ok(Self {
            geometry,
            egg_width,
            steering,
            endpoint: bus.endpoint.map_or(Ok(default.endpoint), |text| text.parse())?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let config = Config::parse(include_str!("../../tests/fixtures/config-v1.toml")).unwrap();
        let lens =
            Intrinsics::calibrated([640, 480], [530.0, 531.5], [321.0, 238.5], [-0.26, 0.05, 0.001, -0.002, 0.01]);
        let [yaw, pitch, roll] = [2.0, 25.0, -1.0].map(f64::to_radians);
        assert_eq!(
            config.geometry,
            Some((Lens::Calibrated(lens), Mount { position: Point::new(0.11, -0.01, 0.21), yaw, pitch, roll }))
        );
        let Steering { max_speed, max_turn_rate, reach, hen_clearance, .. } = config.steering;
        assert_eq!([max_speed, max_turn_rate, reach, hen_clearance], [0.08, 30f64.to_radians(), 0.3, 0.25]);
        assert_eq!((config.egg_width, config.endpoint.to_string().as_str()), (0.04, "tcp/127.0.0.1:7500"));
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
            (format!("{camera}[mount]\nhieght_m = 0.2"), "unknown field `hieght_m`"),
            (camera.into(), "both [camera] and [mount]"),
            ("version = 2\n[legs]".into(), "upgrade Clutch"),
            ("[bus]\nendpoint = 'tcp/0.0.0.0:7447'".into(), "not on loopback"),
        ] {
            let error = Config::parse(&text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}

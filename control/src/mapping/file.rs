//! A map on the disk.
//!
//! | File | Holds |
//! |---|---|
//! | `NAME.yaml`, `NAME.pgm` | The floor, as ROS's `map_server` reads and writes it |
//! | `NAME.json` | The version of this format, home, the markers, and what was solved of the robot |
//! | `NAME.svg` | A picture, which is never read |

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use clutch_platform::{OutputFile, OutputKind, Outputs};
use glam::{dvec2, ivec2};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{GrayImage, ImageReader, Limits, Luma};
use serde::{Deserialize, Serialize};
use yaml_rust2::Yaml;

use super::occupancy::{Occupancy, OccupancyMap};
use super::{PenMap, picture};
use crate::grid::{Grid, RESOLUTION};
use crate::{HomePose, Pen, PenMarker};

const VERSION: u64 = 1;
/// The grey levels and the thresholds that ROS's `map_saver` writes.
const FREE_LEVEL: u8 = 254;
const OCCUPIED_LEVEL: u8 = 0;
const UNKNOWN_LEVEL: u8 = 205;
const OCCUPIED_THRESHOLD: f64 = 0.65;
const FREE_THRESHOLD: f64 = 0.196;
const MAX_TEXT_BYTES: u64 = 1 << 16;
const MAX_IMAGE_BYTES: u64 = 1 << 23;
/// No coordinate is further from the origin than this, in metres.
const MAX_COORDINATE: f64 = 200.0;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// A map's file that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{} is not a usable map: {cause}; copy it again, or make a new one with `clutch map`", path.display())]
pub struct MapFileError {
    path: PathBuf,
    cause: AnyError,
}

/// What `map_server`'s files have no place for.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Details {
    version: u64,
    home_m: [f64; 2],
    home_heading_deg: f64,
    marker_side_m: f64,
    markers_m: BTreeMap<u32, [f64; 2]>,
    odometry_scale: f64,
    tilt_error_deg: f64,
}

/// The four files of a map that is still to be made. They are claimed before the robot sets off.
pub struct MapFiles {
    yaml: OutputFile,
    image: OutputFile,
    details: OutputFile,
    picture: OutputFile,
}

impl MapFiles {
    /// The files get this path with each of their extensions.
    pub fn claim(path: &Path, outputs: &Outputs) -> Result<Self, clutch_platform::OutputError> {
        let claim = |extension| outputs.claim(&path.with_extension(extension), OutputKind::Map);
        Ok(Self { yaml: claim("yaml")?, image: claim("pgm")?, details: claim("json")?, picture: claim("svg")? })
    }

    /// The file that stands for the map, and that [`PenMap::read`] takes.
    pub fn path(&self) -> &Path {
        self.yaml.path()
    }

    /// Where the picture goes.
    pub fn picture_path(&self) -> &Path {
        self.picture.path()
    }

    /// Writes all four. None is touched until the contents of all are ready.
    pub fn write(&self, map: &PenMap) -> Result<(), AnyError> {
        let image_name = self.image.path().file_name().and_then(|name| name.to_str());
        let yaml = to_yaml(map.floor.grid, image_name.ok_or("the map's name is not Unicode; choose another")?)?;
        let contents = [
            (&self.image, to_pgm(&map.floor)?),
            (&self.details, (serde_json::to_string_pretty(&Details::of(map))? + "\n").into()),
            (&self.picture, picture::to_svg(map, &map.to_pen()?)?.into()),
            (&self.yaml, yaml.into()),
        ];
        Ok(contents.iter().try_for_each(|(file, bytes)| file.write(bytes))?)
    }
}

impl PenMap {
    /// Reads the map whose `.yaml` file this is.
    pub fn read(path: &Path) -> Result<Self, MapFileError> {
        let description = parse_file(path, MAX_TEXT_BYTES, Description::parse)?;
        let image_path = path.with_file_name(&description.image);
        let floor = parse_file(&image_path, MAX_IMAGE_BYTES, |bytes| description.to_floor(bytes))?;
        parse_file(&path.with_extension("json"), MAX_TEXT_BYTES, |bytes| Details::parse(bytes)?.to_map(floor))
    }
}

fn parse_file<T>(path: &Path, limit: u64, parse: impl FnOnce(&[u8]) -> Result<T, AnyError>) -> Result<T, MapFileError> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        require(bytes.len() as u64 <= limit, format_args!("it is larger than {} KiB", limit >> 10))?;
        parse(&bytes)
    };
    read().map_err(|cause| MapFileError { path: path.into(), cause })
}

fn require(condition: bool, problem: impl std::fmt::Display) -> Result<(), AnyError> {
    if condition { Ok(()) } else { Err(problem.to_string().into()) }
}

fn is_near_origin(point: &[f64; 2]) -> bool {
    point.iter().all(|coordinate| coordinate.abs() <= MAX_COORDINATE)
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl Details {
    fn of(map: &PenMap) -> Self {
        Self {
            version: VERSION,
            home_m: map.home.position.map(rounded),
            home_heading_deg: rounded(map.home.heading.to_degrees()),
            marker_side_m: map.marker_side,
            markers_m: map.markers.iter().map(|marker| (marker.id, marker.position.map(rounded))).collect(),
            odometry_scale: rounded(map.odometry_scale),
            tilt_error_deg: rounded(map.tilt_error.to_degrees()),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, AnyError> {
        let json: serde_json::Value = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)?;
        // The version is checked first, so that a newer file's keys are not reported as misspelt.
        let version = json["version"].as_u64().unwrap_or(VERSION);
        require(version == VERSION, format_args!("it has version {version}, and this Clutch reads version {VERSION}"))?;
        Ok(serde_json::from_value(json)?)
    }

    fn to_map(&self, floor: OccupancyMap) -> Result<PenMap, AnyError> {
        let are_near = self.markers_m.values().chain([&self.home_m]).all(is_near_origin);
        require(are_near, format_args!("home or a marker is over {MAX_COORDINATE} m from the origin"))?;
        require(Pen::MARKER_SIDES.contains(&self.marker_side_m), "`marker_side_m` is no side of a marker, in metres")?;
        Ok(PenMap {
            floor,
            home: HomePose { position: self.home_m, heading: self.home_heading_deg.to_radians() },
            markers: self.markers_m.iter().map(|(&id, &position)| PenMarker { id, position }).collect(),
            marker_side: self.marker_side_m,
            odometry_scale: self.odometry_scale,
            tilt_error: self.tilt_error_deg.to_radians(),
        })
    }
}

/// `map_server`'s YAML file.
struct Description {
    image: String,
    origin: [f64; 2],
    is_negated: bool,
    occupied_threshold: f64,
    free_threshold: f64,
}

impl Description {
    fn parse(bytes: &[u8]) -> Result<Self, AnyError> {
        let yaml = clutch_platform::yaml::load_mapping(&encoding_rs::UTF_8.decode(bytes).0);
        let yaml = yaml.map_err(|problem| format!("it {problem}"))?.unwrap_or(Yaml::Null);
        let number = |value: &Yaml, key: &str| {
            let number = value.as_f64().or(value.as_i64().map(|integer| integer as f64));
            number.filter(|number| number.is_finite()).ok_or(format!("`{key}` is missing, or is not a number"))
        };
        let image = yaml["image"].as_str().ok_or("`image` is missing")?.into();
        let resolution = number(&yaml["resolution"], "resolution")?;
        require((resolution - RESOLUTION).abs() < 1e-6, format_args!("`resolution` must be {RESOLUTION}"))?;
        let [x, y, yaw] = [0, 1, 2].map(|index| number(&yaml["origin"][index], "origin"));
        let origin = [x?, y?];
        require(yaw? == 0.0 && is_near_origin(&origin), "`origin` must be near, and not turned")?;
        Ok(Self {
            image,
            origin,
            is_negated: yaml["negate"].as_bool().unwrap_or(yaml["negate"].as_i64() == Some(1)),
            occupied_threshold: number(&yaml["occupied_thresh"], "occupied_thresh")?,
            free_threshold: number(&yaml["free_thresh"], "free_thresh")?,
        })
    }

    fn to_floor(&self, image_bytes: &[u8]) -> Result<OccupancyMap, AnyError> {
        let mut limits = Limits::default();
        let max_side = Some((2.0 * Pen::MAX_SIDE / RESOLUTION) as u32);
        [limits.max_image_width, limits.max_image_height] = [max_side; 2];
        let mut reader = ImageReader::new(Cursor::new(image_bytes)).with_guessed_format()?;
        reader.limits(limits);
        // An image's first row is the map's last.
        let image = reader.decode()?.flipv().into_luma8();
        require(!image.is_empty(), "it has no pixels")?;
        let occupancy = |&Luma([level]): &Luma<u8>| {
            let probability = f64::from(if self.is_negated { level } else { 255 - level }) / 255.0;
            match probability {
                _ if probability > self.occupied_threshold => Occupancy::Occupied,
                _ if probability < self.free_threshold => Occupancy::Free,
                _ => Occupancy::Unknown,
            }
        };
        let [x, y] = self.origin;
        let grid = Grid { origin: dvec2(x, y), size: ivec2(image.width() as i32, image.height() as i32) };
        Ok(OccupancyMap { grid, cells: image.pixels().map(occupancy).collect() })
    }
}

fn to_yaml(grid: Grid, image_name: &str) -> Result<String, AnyError> {
    // A string of JSON is one of YAML too.
    let image = serde_json::to_string(image_name)?;
    let [x, y] = grid.origin.to_array().map(rounded);
    Ok(format!(
        "image: {image}\nmode: trinary\nresolution: {RESOLUTION}\norigin: [{x:?}, {y:?}, 0.0]\nnegate: 0\n\
         occupied_thresh: {OCCUPIED_THRESHOLD}\nfree_thresh: {FREE_THRESHOLD}\n"
    ))
}

fn to_pgm(floor: &OccupancyMap) -> Result<Vec<u8>, AnyError> {
    let [width, height] = floor.grid.size.as_uvec2().to_array();
    let image = GrayImage::from_fn(width, height, |x, y| match floor.cells[((height - 1 - y) * width + x) as usize] {
        Occupancy::Free => Luma([FREE_LEVEL]),
        Occupancy::Occupied => Luma([OCCUPIED_LEVEL]),
        Occupancy::Unknown => Luma([UNKNOWN_LEVEL]),
    });
    let mut bytes = Vec::new();
    image.write_with_encoder(PnmEncoder::new(&mut bytes).with_subtype(PnmSubtype::Graymap(SampleEncoding::Binary)))?;
    Ok(bytes)
}

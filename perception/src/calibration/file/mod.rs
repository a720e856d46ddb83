//! Calibration files. Those of ROS, OpenCV, Kalibr and the CamOdoCal family are read, and that of ROS is written.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clutch_bus::ros2::messages::Calibration;
use clutch_geometry::Intrinsics;
use yaml_rust2::Yaml;

use super::yaml::{self, first_of, named_numbers, number, numbers};
use super::{LensModel, Readout, xml};
use crate::ros::camera_info;

const MAX_BYTES: u64 = 1 << 20;
/// A side of an image is shorter than this, in pixels.
const SIDE_LIMIT: f64 = 65_536.0;
/// The numbers of distortion coefficients that OpenCV's models have.
const COEFFICIENT_COUNTS: [usize; 6] = [0, 4, 5, 8, 12, 14];
/// The largest skew that is taken for 0, as a fraction of the focal length.
const MAX_RELATIVE_SKEW: f64 = 1e-6;
/// The version of the files that we write, under the key `clutch_format`. ROS ignores that key.
const FORMAT: u32 = 1;

/// A calibration file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    path: PathBuf,
    /// What is wrong, and the remedy.
    problem: String,
}

/// A calibration file, with the user's values for what the file may leave out.
#[derive(Clone, Copy, Debug)]
pub struct LensFile<'a> {
    /// The path of the file.
    pub path: &'a Path,
    /// The width and height that the calibration was made at.
    pub resolution: Option<[usize; 2]>,
    /// The model. It is needed for four coefficients, which can be of a plumb bob or of a fisheye.
    pub model: Option<LensModel>,
}

impl LensFile<'_> {
    /// Reads the lens. Of a stereo pair, it takes the first.
    pub fn read(&self) -> Result<Intrinsics, FileError> {
        let error = |problem| FileError { path: self.path.into(), problem };
        let text = read_text(self.path).map_err(error)?;
        self.parse(&text).map_err(error)
    }

    fn parse(&self, text: &str) -> Result<Intrinsics, String> {
        let load = if text.trim_start().starts_with('<') { xml::load } else { yaml::load };
        let whole = load(text).map_err(with_remedy)?;
        // Kalibr lists the cameras of a rig.
        let document = if whole["cam0"].is_hash() { &whole["cam0"] } else { &whole };
        if number(&document["clutch_format"]).is_some_and(|format| format > FORMAT.into()) {
            return Err("is of a newer format than this Clutch reads; upgrade Clutch".into());
        }
        check_projection(document).map_err(with_remedy)?;
        let parameters = Parameters::parse(document).map_err(with_remedy)?;
        let resolution = self.resolution_of(document)?;
        if !parameters.are_possible_at(resolution) {
            return Err(with_remedy("has a focal length or a centre that no camera has"));
        }

        let Parameters { focal, centre, coefficients } = parameters;
        let count = coefficients.len();
        if !COEFFICIENT_COUNTS.contains(&count) {
            return Err(with_remedy(format!("has {count} coefficients, which no lens model has")));
        }
        let distortion = self.model_of(document, count)?.checked_distortion(&coefficients).map_err(with_remedy)?;
        Ok(readout_of(document).apply_to(Intrinsics::with_distortion(resolution, focal, centre, distortion)))
    }

    /// The resolution that the file states, or else the user's.
    fn resolution_of(&self, document: &Yaml) -> Result<[usize; 2], String> {
        let stated = match named_numbers(document, ["image_width", "image_height"])
            .or(named_numbers(document, ["width", "height"]))
        {
            Some(sides) => Some(sides.to_vec()),
            None => numbers(first_of(document, &["resolution", "image_size", "camera_resolution", "dim"])),
        };
        let is_side = |side: f64| (1.0..SIDE_LIMIT).contains(&side);
        match stated.as_deref() {
            Some(&[width, height]) if is_side(width) && is_side(height) => Ok([width as usize, height as usize]),
            Some(_) => Err(with_remedy("has an impossible picture size")),
            None => self
                .resolution
                .ok_or("does not say what size of picture it is for; set `resolution` under [camera]".into()),
        }
    }

    /// The model that the file states, or else the user's, or else the one that has this many coefficients.
    fn model_of(&self, document: &Yaml, coefficient_count: usize) -> Result<LensModel, String> {
        let named = if let Some(name) = first_of(document, &["distortion_model", "model_type"]).as_str() {
            Some(name.parse().map_err(with_remedy)?)
        } else if number(&document["fisheye_model"]) == Some(1.0) {
            Some(LensModel::Fisheye)
        } else {
            self.model
        };
        match named {
            Some(model) => Ok(model),
            None if coefficient_count == 4 => Err(
                "has four coefficients and names no model; set `lens_model` under [camera] to \"fisheye\" or \"plumb_bob\""
                    .into(),
            ),
            None => Ok(LensModel::PlumbBob),
        }
    }
}

/// Refuses the models of mirrors and spheres, whose numbers would pass for a pinhole's.
fn check_projection(document: &Yaml) -> Result<(), String> {
    if let Some(name) = first_of(document, &["camera_model", "model_type"]).as_str() {
        name.parse::<LensModel>()?;
    }
    if !document["xi"].is_badvalue() {
        return Err("has `xi`, so it is of an omnidirectional model, which is not read".into());
    }
    Ok(())
}

/// A `CameraInfo` that `ros2 topic echo` printed may be for a part of the sensor.
fn readout_of(document: &Yaml) -> Readout {
    let pair = |mapping, keys| named_numbers(mapping, keys).unwrap_or_default().map(|number| number as usize);
    Readout {
        offset: pair(&document["roi"], ["x_offset", "y_offset"]),
        size: pair(&document["roi"], ["width", "height"]),
        binning: pair(document, ["binning_x", "binning_y"]),
    }
}

fn with_remedy(problem: impl std::fmt::Display) -> String {
    format!("{problem}; mend it, or make another with `clutch calibrate camera`")
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot be read ({cause}); check the path and its permissions"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("is over 1 MiB, so it is no calibration; check the path".into());
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The numbers of a lens as a file has them, in OpenCV's pixels.
struct Parameters {
    focal: [f64; 2],
    centre: [f64; 2],
    coefficients: Vec<f64>,
}

impl Parameters {
    fn parse(document: &Yaml) -> Result<Self, String> {
        if let Some(parameters) = Self::parse_camodocal(document) {
            return Ok(parameters);
        }
        let [fx, fy, cx, cy] = match numbers(&document["intrinsics"]) {
            // Kalibr has these four in a list.
            Some(list) => list.try_into().or(Err("has `intrinsics` that are not fx, fy, cx and cy"))?,
            None => Self::parse_matrix(document)?,
        };
        let keys = ["distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist_coeff", "dist", "D", "D1"];
        let coefficients =
            numbers(first_of(document, &keys)).ok_or("has no numbers under `distortion_coefficients`")?;
        Ok(Self { focal: [fx, fy], centre: [cx, cy], coefficients })
    }

    /// The CamOdoCal family names each number, and has other names for a fisheye.
    fn parse_camodocal(document: &Yaml) -> Option<Self> {
        let projection = &document["projection_parameters"];
        if let Some([fx, fy, cx, cy]) = named_numbers(projection, ["fx", "fy", "cx", "cy"])
            && let Some(coefficients) = named_numbers(&document["distortion_parameters"], ["k1", "k2", "p1", "p2"])
        {
            return Some(Self { focal: [fx, fy], centre: [cx, cy], coefficients: coefficients.into() });
        }
        Some(Self {
            focal: named_numbers(projection, ["mu", "mv"])?,
            centre: named_numbers(projection, ["u0", "v0"])?,
            coefficients: named_numbers(projection, ["k2", "k3", "k4", "k5"])?.into(),
        })
    }

    /// fx, fy, cx and cy from the camera matrix of ROS and OpenCV, which has many names.
    fn parse_matrix(document: &Yaml) -> Result<[f64; 4], String> {
        let matrix = numbers(first_of(document, &["camera_matrix", "K", "mtx", "M1", "K1"]));
        let Some(&[fx, skew, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]) = matrix.as_deref() else {
            return Err("has no `camera_matrix` of the form fx 0 cx, 0 fy cy, 0 0 1".into());
        };
        if skew.abs() > MAX_RELATIVE_SKEW * fx.abs() {
            return Err("has a skewed camera matrix, which is not read".into());
        }
        Ok([fx, fy, cx, cy])
    }

    fn are_possible_at(&self, [width, height]: [usize; 2]) -> bool {
        let [fx, fy] = self.focal;
        let [cx, cy] = self.centre;
        fx.min(fy) >= 1.0 && (0.0..width as f64).contains(&cx) && (0.0..height as f64).contains(&cy)
    }
}

/// A lens as the file that ROS's camera drivers load.
pub fn to_ros_yaml(lens: &Intrinsics) -> String {
    let Calibration { width, height, distortion_model, d, k, r, p, .. } = camera_info::of_lens(lens);
    let matrix = |name: &str, rows: usize, values: &[f64]| {
        let data: Vec<String> = values.iter().map(|value| format!("{value:.9}")).collect();
        format!("{name}:\n  rows: {rows}\n  cols: {}\n  data: [{}]\n", values.len() / rows, data.join(", "))
    };
    [
        format!("image_width: {width}\nimage_height: {height}\ncamera_name: camera\n"),
        matrix("camera_matrix", 3, &k),
        format!("distortion_model: {distortion_model}\n"),
        matrix("distortion_coefficients", 1, &d),
        matrix("rectification_matrix", 3, &r),
        matrix("projection_matrix", 3, &p),
        format!("clutch_format: {FORMAT}\n"),
    ]
    .concat()
}

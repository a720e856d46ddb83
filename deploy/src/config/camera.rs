//! The tables `[camera]` and `[mount]`: the lens, and where it is.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clutch_calibration::LensFile;
use clutch_geometry::{Intrinsics, Mount, Point};
use clutch_perception::Lens;
use serde::Deserialize;

use super::text::{Number, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CameraTable {
    pub(super) calibration: Option<PathBuf>,
    lens_model: Option<String>,
    field_of_view_deg: Option<Number>,
    resolution: Option<[std::num::NonZeroU16; 2]>,
    focal_px: Option<[Number; 2]>,
    centre_px: Option<[Number; 2]>,
    distortion: Option<[Number; 5]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MountTable {
    height_m: Number,
    pitch_deg: Number,
    roll_deg: Option<Number>,
    yaw_deg: Option<Number>,
    forward_m: Option<Number>,
    left_m: Option<Number>,
    #[serde(default)]
    pub(super) own_parts: Vec<Vec<[Number; 2]>>,
}

impl CameraTable {
    /// `file` is the configuration's own path, from whose folder a calibration's is followed.
    pub(super) fn lens(&self, text: &Text, file: &Path) -> Result<Lens> {
        let resolution = self.resolution.map(|sides| sides.map(|side| side.get().into()));
        let has_numbers = self.focal_px.is_some() || self.centre_px.is_some() || self.distortion.is_some();
        Ok(match (&self.calibration, &self.field_of_view_deg, resolution, &self.focal_px, &self.centre_px) {
            (Some(name), None, ..) if !has_numbers => {
                let model = self
                    .lens_model
                    .as_deref()
                    .map(str::parse)
                    .transpose()
                    .map_err(|problem| text.refuse("camera.lens_model", problem))?;
                Lens::Calibrated(LensFile { path: &file.with_file_name(name), resolution, model }.read()?)
            }
            (None, ..) if self.lens_model.is_some() => {
                return Err(
                    text.refuse("camera.lens_model", "`lens_model` is only for a `calibration` file; leave it out")
                );
            }
            (None, Some(angle), ..) if !has_numbers => {
                Lens::FieldOfView(text.number(angle, 10.0..=150.0)?.to_radians())
            }
            (None, None, Some(resolution), Some(focal), Some(centre)) => {
                let distortion =
                    self.distortion.as_ref().map_or(Ok([0.0; 5]), |numbers| text.numbers(numbers, -100.0..=100.0))?;
                let (focal, centre) = (text.numbers(focal, 20.0..=1e5)?, text.numbers(centre, 0.0..=65_535.0)?);
                Lens::Calibrated(Intrinsics::calibrated(resolution, focal, centre, distortion))
            }
            _ => {
                let ways = "`calibration`, or `field_of_view_deg`, or else `resolution`, `focal_px` and `centre_px`";
                return Err(text.refuse("camera", format_args!("[camera] needs one of: {ways}")));
            }
        })
    }
}

impl MountTable {
    pub(super) fn mount(&self, text: &Text) -> Result<Mount> {
        let offset = |number: &Option<Number>| text.number_or(number.as_ref(), -2.0..=2.0, 0.0);
        let angle = |number: &Option<Number>| text.number_or(number.as_ref(), -180.0..=180.0, 0.0).map(f64::to_radians);
        Ok(Mount {
            position: Point::new(
                offset(&self.forward_m)?,
                offset(&self.left_m)?,
                text.number(&self.height_m, 0.05..=5.0)?,
            ),
            yaw: angle(&self.yaw_deg)?,
            pitch: text.number(&self.pitch_deg, -30.0..=90.0)?.to_radians(),
            roll: angle(&self.roll_deg)?,
        })
    }
}

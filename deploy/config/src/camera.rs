//! The tables `[camera]` and `[mount]`: the lens, and where it is.

use std::path::PathBuf;

use anyhow::Result;
use clutch_geometry::{Intrinsics, Mount, Point};
use clutch_perception::calibration::LensFile;
use clutch_perception::{Lens, Rig};
use serde::Deserialize;

use super::source::{Number, Source};

/// The camera that is assumed where none is described: a common webcam, 0.2 m up and tilted down.
pub const REFERENCE_FIELD_OF_VIEW: f64 = 70f64.to_radians();
pub const REFERENCE_MOUNT: Mount =
    Mount { position: Point::new(0.0, 0.0, 0.2), yaw: 0.0, pitch: 15f64.to_radians(), roll: 0.0 };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CameraTable {
    calibration: Option<PathBuf>,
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
    own_parts: Vec<Vec<[Number; 2]>>,
}

/// The rig that the two tables describe together; `None` if the file has neither.
///
/// A `[mount]` alone is enough if there is a `stand_in` for the lens.
pub(super) fn rig(
    source: &Source,
    camera: Option<&CameraTable>,
    mount: Option<&MountTable>,
    stand_in: Option<Lens>,
    egg_width: f64,
) -> Result<Option<Rig>> {
    let incomplete = "positions need both [camera] and [mount]; add the one that is missing";
    let Some(mount) = mount else {
        source.require(camera.is_none(), "camera", incomplete)?;
        return Ok(None);
    };
    let lens = match camera {
        Some(camera) => camera.to_lens(source)?,
        None => stand_in.ok_or_else(|| source.error_at("mount", incomplete))?,
    };
    Ok(Some(Rig::new(lens, mount.to_mount(source)?, egg_width)))
}

impl CameraTable {
    pub(super) fn calibration_file(&self, source: &Source) -> Option<PathBuf> {
        self.calibration.as_deref().map(|file| source.resolve_path(file))
    }

    /// The lens is given in exactly one of three ways: as a calibration file, as a field of view, or as intrinsics.
    pub(super) fn to_lens(&self, source: &Source) -> Result<Lens> {
        let ambiguous = || {
            let ways = "`calibration`, or `field_of_view_deg`, or else `resolution`, `focal_px` and `centre_px`";
            source.error_at("camera", format_args!("[camera] needs one of: {ways}"))
        };
        let resolution = self.resolution.map(|sides| sides.map(|side| side.get().into()));
        let has_intrinsics = self.focal_px.is_some() || self.centre_px.is_some() || self.distortion.is_some();

        if let Some(path) = &self.calibration_file(source) {
            if self.field_of_view_deg.is_some() || has_intrinsics {
                return Err(ambiguous());
            }
            let model = match &self.lens_model {
                Some(name) => Some(name.parse().map_err(|problem| source.error_at("camera.lens_model", problem))?),
                None => None,
            };
            return Ok(Lens::Calibrated(LensFile { path, resolution, model }.read()?));
        }
        source.require(
            self.lens_model.is_none(),
            "camera.lens_model",
            "`lens_model` is only for a `calibration` file; leave it out",
        )?;

        if let Some(angle) = &self.field_of_view_deg {
            if has_intrinsics {
                return Err(ambiguous());
            }
            return Ok(Lens::FieldOfView(source.number(angle, 10.0..=150.0)?.to_radians()));
        }

        let (Some(resolution), Some(focal), Some(centre)) = (resolution, &self.focal_px, &self.centre_px) else {
            return Err(ambiguous());
        };
        let mut distortion = [0.0; 5];
        source.set_all(&mut distortion, &self.distortion, -100.0..=100.0)?;
        let focal = source.numbers(focal, 20.0..=1e5)?;
        let centre = source.numbers(centre, 0.0..=65_535.0)?;
        Ok(Lens::Calibrated(Intrinsics::calibrated(resolution, focal, centre, distortion)))
    }
}

impl MountTable {
    fn to_mount(&self, source: &Source) -> Result<Mount> {
        let forward = source.number_or(&self.forward_m, -2.0..=2.0, 0.0)?;
        let left = source.number_or(&self.left_m, -2.0..=2.0, 0.0)?;
        let height = source.number(&self.height_m, 0.05..=5.0)?;
        Ok(Mount {
            position: Point::new(forward, left, height),
            yaw: source.number_or(&self.yaw_deg, -180.0..=180.0, 0.0)?.to_radians(),
            pitch: source.number(&self.pitch_deg, -30.0..=90.0)?.to_radians(),
            roll: source.number_or(&self.roll_deg, -180.0..=180.0, 0.0)?.to_radians(),
        })
    }

    /// The outlines of the robot's own parts in the image, in shares of its width and height.
    pub(super) fn own_parts(&self, source: &Source) -> Result<Vec<Vec<[f64; 2]>>> {
        source.polygons("mount.own_parts", &self.own_parts, 0.0..=1.0)
    }
}

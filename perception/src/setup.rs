//! What a recording says of the robot that made it.

use clutch_bus::messages::Snapshot;
use clutch_geometry::{Distortion, Intrinsics, Mount, Point};
use serde::{Deserialize, Serialize};

use crate::{Lens, Rig};

/// The version of the recording's format.
const FORMAT: u64 = 1;

/// All that the results of a frame depend on, besides the frame and the tracker's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// The version of Clutch.
    pub clutch: String,
    /// An id that changes each time that perception starts.
    pub run: u32,
    /// The engine that ran the network.
    pub engine: String,
    /// The digest of the model's file, in hexadecimal.
    pub model_sha256: String,
    /// The score threshold for eggs, if that was not the model's own.
    pub egg_score: Option<f32>,
    /// Whether the far floor of large frames is searched by itself.
    #[serde(default)]
    pub far_floor: bool,
    /// The digest of the calibration's file, if the configuration names one.
    pub calibration_sha256: Option<String>,
    /// The configuration, without its comments and its pipeline.
    pub configuration: Option<String>,
    /// The rig that the calibration and the configuration gave.
    rig: Option<StoredRig>,
}

/// A [`Rig`] as it is stored, in metres, radians and OpenCV's pixels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredRig {
    lens: StoredLens,
    position: [f64; 3],
    yaw_pitch_roll: [f64; 3],
    assumed: bool,
    egg_width: f64,
    own_parts: Vec<Vec<[f64; 2]>>,
    tilt_error: f64,
    odometry_error: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum StoredLens {
    Ideal { field_of_view: f64 },
    Calibrated { resolution: [usize; 2], focal: [f64; 2], centre: [f64; 2], distortion: Vec<f64> },
}

impl Setup {
    /// A setup for this version of Clutch on a rig. The other fields are left to be filled in.
    pub fn new(rig: Option<&Rig>) -> Self {
        Self { clutch: env!("CARGO_PKG_VERSION").into(), rig: rig.map(StoredRig::of), ..Self::default() }
    }

    /// The rig, to the last bit.
    pub fn rig(&self) -> Option<Rig> {
        self.rig.as_ref().and_then(StoredRig::to_rig)
    }

    /// The rig that a snapshot was taken with, for showing it. It is `None` also if the setup cannot be read.
    pub fn rig_of(snapshot: &Snapshot) -> Option<Rig> {
        Self::from_json(&snapshot.setup.data).ok()?.rig()
    }

    /// The setup as a snapshot carries it.
    pub fn to_json(&self) -> String {
        let mut json = serde_json::json!(self);
        json["format"] = FORMAT.into();
        json.to_string()
    }

    /// Reads what [`Setup::to_json`] wrote. The error says what is wrong with the recording.
    pub fn from_json(text: &str) -> Result<Self, String> {
        let damaged =
            |cause: serde_json::Error| format!("has a damaged setup ({cause}); copy it again from its source");
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if json["format"] != FORMAT {
            return Err(format!(
                "has format {}, and this Clutch reads format {FORMAT}; upgrade Clutch",
                json["format"]
            ));
        }
        serde_json::from_value(json).map_err(damaged)
    }
}

impl StoredRig {
    fn of(rig: &Rig) -> Self {
        let Rig { mount, assumed, egg_width, tilt_error, odometry_error, .. } = *rig;
        let lens = match rig.lens {
            Lens::FieldOfView(field_of_view) => StoredLens::Ideal { field_of_view },
            Lens::Calibrated(lens) => StoredLens::Calibrated {
                resolution: lens.resolution(),
                focal: lens.focal(),
                centre: lens.opencv_centre(),
                distortion: lens.distortion().coefficients().into(),
            },
        };
        Self {
            lens,
            position: mount.position.into(),
            yaw_pitch_roll: [mount.yaw, mount.pitch, mount.roll],
            assumed,
            egg_width,
            own_parts: rig.own_parts.clone(),
            tilt_error,
            odometry_error,
        }
    }

    fn to_rig(&self) -> Option<Rig> {
        let lens = match &self.lens {
            &StoredLens::Ideal { field_of_view } => Lens::FieldOfView(field_of_view),
            StoredLens::Calibrated { resolution, focal, centre, distortion } => Lens::Calibrated(
                Intrinsics::with_distortion(*resolution, *focal, *centre, Distortion::from_coefficients(distortion)?),
            ),
        };
        let [x, y, z] = self.position;
        let [yaw, pitch, roll] = self.yaw_pitch_roll;
        Some(Rig {
            lens,
            mount: Mount { position: Point::new(x, y, z), yaw, pitch, roll },
            assumed: self.assumed,
            egg_width: self.egg_width,
            own_parts: self.own_parts.clone(),
            tilt_error: self.tilt_error,
            odometry_error: self.odometry_error,
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_rig_comes_back_to_the_last_bit() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for round in 0..600 {
            let coefficients: [f64; 8] = rng.random();
            let coefficient_count = [4, 5, 8][round % 3];
            let distortion = Distortion::from_coefficients(&coefficients[..coefficient_count]).unwrap();
            let centre = [coefficients[0] * 640.0, 255.9];
            let intrinsics = Intrinsics::with_distortion([640, 480], rng.random(), centre, distortion);
            let lens = if round % 4 == 0 { Lens::FieldOfView(rng.random()) } else { Lens::Calibrated(intrinsics) };
            let [x, y, z] = rng.random();
            let [yaw, pitch, roll] = rng.random();
            let rig = Rig {
                lens,
                mount: Mount { position: Point::new(x, y, z), yaw, pitch, roll },
                assumed: round % 5 == 0,
                egg_width: rng.random(),
                own_parts: vec![vec![rng.random(); 3]],
                tilt_error: rng.random(),
                odometry_error: rng.random(),
            };
            assert_eq!(Setup::from_json(&Setup::new(Some(&rig)).to_json()).unwrap().rig(), Some(rig));
        }
    }

    #[test]
    fn a_later_format_is_refused() {
        assert!(Setup::from_json(r#"{"format": 2}"#).unwrap_err().contains("upgrade Clutch"));
    }
}

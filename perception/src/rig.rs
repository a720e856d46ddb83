//! The rig: the camera, its mount, and the errors of the body that carries it.

use clutch_geometry::{BodyPose, Camera, Intrinsics, Mount, polygon};
use clutch_image::Size;

/// The tilt error of a body on wheels with a hobby IMU, in radians.
const DEFAULT_TILT_ERROR: f64 = 0.5f64.to_radians();
/// A walking robot knows its tilt less well.
const LEGGED_TILT_ERROR: f64 = 0.8f64.to_radians();
const DEFAULT_ODOMETRY_ERROR: f64 = 0.05;

/// What is known of a camera's lens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Lens {
    /// Only the angle that it sees along an image's longer side, in radians.
    FieldOfView(f64),
    /// A calibration. It holds for images of the same aspect ratio.
    Calibrated(Intrinsics),
}

impl Lens {
    /// The lens for images of a size; `None` for a calibration of another aspect ratio.
    pub fn for_size(self, Size { width, height }: Size) -> Option<Intrinsics> {
        match self {
            Self::FieldOfView(angle) => Some(Intrinsics::ideal([width, height], angle)),
            Self::Calibrated(intrinsics) => intrinsics.at_resolution([width, height]),
        }
    }
}

/// A camera on a robot, and how far its numbers can be trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rig {
    /// The lens.
    pub lens: Lens,
    /// The camera's pose on the standing robot.
    pub mount: Mount,
    /// Whether the lens and the mount are a guess. If so, no egg is rejected for its size.
    pub assumed: bool,
    /// The nominal width of an egg, in metres.
    pub egg_width: f64,
    /// Outlines of the robot's own parts, as fractions of the image's width and height.
    pub own_parts: Vec<Vec<[f64; 2]>>,
    /// The standard deviation of the body's pitch and roll in one frame, in radians.
    pub tilt_error: f64,
    /// The standard deviation of odometry, as a fraction of the distance or the turn.
    pub odometry_error: f64,
}

impl Rig {
    /// A measured camera, on a body with a hobby IMU and fair odometry.
    pub fn new(lens: Lens, mount: Mount, egg_width: f64) -> Self {
        Self {
            lens,
            mount,
            assumed: false,
            egg_width,
            own_parts: Vec::new(),
            tilt_error: DEFAULT_TILT_ERROR,
            odometry_error: DEFAULT_ODOMETRY_ERROR,
        }
    }

    /// This rig on a walking robot.
    pub fn on_legs(self, odometry_error: f64) -> Self {
        Self { tilt_error: LEGGED_TILT_ERROR, odometry_error, ..self }
    }

    /// This rig on wheels whose odometry has this error.
    pub fn slipping_by(self, odometry_error: f64) -> Self {
        Self { odometry_error, ..self }
    }

    /// The camera for an image of this size. Without a body pose, the robot is taken to stand level.
    pub fn camera(&self, size: Size, body_pose: Option<BodyPose>) -> Option<Camera> {
        let standing = self.mount.ground_from_optical();
        let ground_from_optical = body_pose.map_or(standing, |body_pose| body_pose.ground_from_body() * standing);
        Some(Camera { intrinsics: self.lens.for_size(size)?, ground_from_optical })
    }

    /// Whether a pixel shows the robot itself.
    pub fn is_own_part(&self, [x, y]: [f32; 2], size: Size) -> bool {
        let fractions = [f64::from(x) / size.width as f64, f64::from(y) / size.height as f64];
        self.own_parts.iter().any(|corners| polygon::contains(corners, fractions))
    }
}

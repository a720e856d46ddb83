//! What perception is told of the robot that carries it.

use clutch_geometry::{Camera, Intrinsics, Mount, Stance, polygon};
use clutch_picture::Size;

/// What is known of a camera's lens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Lens {
    /// Only the angle that it sees along a picture's longer side, in radians.
    FieldOfView(f64),
    /// A calibration. It holds for pictures of its own shape.
    Calibrated(Intrinsics),
}

impl Lens {
    /// The lens for pictures of a size; `None` for a calibration of another shape.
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
    /// Where it is on the standing robot.
    pub mount: Mount,
    /// Whether those two are a guess. Then no egg is judged by its size.
    pub assumed: bool,
    /// How wide a usual egg is, in metres.
    pub egg_width: f64,
    /// Outlines of the robot's own parts, as shares of the picture's width and height.
    pub own_parts: Vec<Vec<[f64; 2]>>,
    /// The standard deviation of the body's pitch and roll in one frame, in radians.
    pub tilt_error: f64,
    /// That of odometry, as a share of the distance or the turn.
    pub odometry_error: f64,
}

impl Rig {
    /// A measured camera, on a body with a hobby IMU and fair odometry.
    pub fn new(lens: Lens, mount: Mount, egg_width: f64) -> Self {
        let (tilt_error, odometry_error) = (0.5f64.to_radians(), 0.05);
        Self { lens, mount, assumed: false, egg_width, own_parts: Vec::new(), tilt_error, odometry_error }
    }

    /// The camera for a picture that was taken in a stance, or else standing.
    pub fn camera(&self, size: Size, stance: Option<Stance>) -> Option<Camera> {
        let standing = self.mount.ground_from_optical();
        let ground_from_optical = stance.map_or(standing, |stance| stance.sway() * standing);
        Some(Camera { intrinsics: self.lens.for_size(size)?, ground_from_optical })
    }

    /// Whether a pixel shows the robot itself.
    pub(crate) fn is_own_part(&self, [x, y]: [f32; 2], size: Size) -> bool {
        let shares = [f64::from(x) / size.width as f64, f64::from(y) / size.height as f64];
        self.own_parts.iter().any(|corners| polygon::contains(corners, shares))
    }
}

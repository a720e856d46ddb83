//! A line of sight, and the plane across it. A camera's errors are angles, so eggs are fitted and followed there.

use clutch_geometry::{Camera, Ground, Pixel, Point};
use nalgebra::{Matrix2, Matrix2x3, Vector2, Vector3};

pub(crate) fn vector(point: Point<Ground>) -> Vector3<f64> {
    Vector3::new(point.x, point.y, point.z)
}

/// The unit vector from the lens through a pixel, in the ground's frame.
pub(crate) fn ray(camera: &Camera, [x, y]: [f32; 2]) -> Option<Vector3<f64>> {
    let ahead = camera.intrinsics.unproject(Pixel { x: x.into(), y: y.into() })?;
    Some((vector(camera.ground_from_optical * ahead) - vector(camera.ground_from_optical.origin())).normalize())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sightline {
    /// A unit vector.
    pub(crate) along: Vector3<f64>,
    /// The plane's axes, as rows: level and to the left, and then up.
    pub(crate) plane: Matrix2x3<f64>,
}

impl Sightline {
    pub(crate) fn new(direction: Vector3<f64>) -> Self {
        let along = direction.normalize();
        let left = Vector3::z().cross(&along).try_normalize(1e-6).unwrap_or(Vector3::y());
        Self { along, plane: Matrix2x3::from_rows(&[left.transpose(), along.cross(&left).transpose()]) }
    }

    /// How far to the left of this line and above it another direction lies, as tangents.
    pub(crate) fn offset_of(&self, direction: &Vector3<f64>) -> Vector2<f64> {
        // What lies behind is as far off as can be, and not mirrored to the front.
        self.plane * direction / self.along.dot(direction).max(1e-3)
    }

    /// The line at such an offset.
    pub(crate) fn moved_by(&self, offset: Vector2<f64>) -> Self {
        Self::new(self.along + self.plane.transpose() * offset)
    }

    /// The offset that each radian of the body's roll, and of its pitch, gives it.
    pub(crate) fn per_tilt(&self) -> Matrix2<f64> {
        Matrix2::from_columns(&[Vector3::x(), Vector3::y()].map(|axis| self.plane * axis.cross(&self.along)))
    }

    /// The covariance of its offset, for so many radians of error in both.
    pub(crate) fn tilt_covariance(&self, error: f64) -> Matrix2<f64> {
        self.per_tilt() * self.per_tilt().transpose() * (error * error)
    }

    /// How far across it a metre along the floor's x, and along its y, reaches.
    pub(crate) fn per_floor(&self) -> Matrix2<f64> {
        self.plane.fixed_columns::<2>(0).into()
    }

    /// The covariance on the floor of something this far along it, from that of its offset.
    pub(crate) fn on_floor(&self, covariance: Matrix2<f64>, distance: f64) -> Option<Matrix2<f64>> {
        let back = self.per_floor().try_inverse()? * distance;
        Some(back * covariance * back.transpose())
    }
}

/// A covariance as messages hold it.
pub(crate) fn packed(covariance: Matrix2<f64>) -> [f64; 3] {
    [covariance.m11, covariance.m12, covariance.m22]
}

//! Points and poses that know their frame, so that mixing frames does not compile.

use std::marker::PhantomData;

use nalgebra::{Matrix3, Rotation3, UnitQuaternion, Vector3};

/// The robot's ground frame: from the floor under its middle, x forward, y left, z up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {}

/// A fixed frame: on the floor, z up. Odometry's poses are given in it, and drift over time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum World {}

/// The camera's frame: from its lens, x right, y down, z forward.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optical {}

/// A position in an image, from its top left corner. The first pixel's centre is at (0.5, 0.5).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pixel {
    /// To the right.
    pub x: f64,
    /// Down.
    pub y: f64,
}

/// A point in `Frame`, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point<Frame> {
    /// Along the frame's first axis.
    pub x: f64,
    /// Along the frame's second axis.
    pub y: f64,
    /// Along the frame's third axis.
    pub z: f64,
    frame: PhantomData<Frame>,
}

impl<Frame> Point<Frame> {
    /// The point with these coordinates.
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z, frame: PhantomData }
    }

    /// The straight distance to another point.
    pub fn distance(self, other: Self) -> f64 {
        (self.vector() - other.vector()).norm()
    }

    pub(crate) fn vector(self) -> Vector3<f64> {
        Vector3::new(self.x, self.y, self.z)
    }

    pub(crate) fn from_vector(vector: Vector3<f64>) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

impl<Frame> From<Point<Frame>> for [f64; 3] {
    fn from(point: Point<Frame>) -> Self {
        [point.x, point.y, point.z]
    }
}

/// A rigid motion that takes points in `From` to points in `To`. Name one `to_from_from`, and a product
/// such as `ground_from_optical * point_in_optical` checks by eye.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose<To, From> {
    rotation: Matrix3<f64>,
    translation: Vector3<f64>,
    frames: PhantomData<(To, From)>,
}

impl<To, From> Pose<To, From> {
    pub(crate) fn new(rotation: Matrix3<f64>, origin: Point<To>) -> Self {
        Self { rotation, translation: origin.vector(), frames: PhantomData }
    }

    /// A frame whose origin is at `x` and `y` on the floor of `To`, turned left by `heading` radians.
    pub fn on_floor(x: f64, y: f64, heading: f64) -> Self {
        let (sin, cos) = libm::sincos(heading);
        Self::new(Matrix3::new(cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0), Point::new(x, y, 0.0))
    }

    /// The motion from `To` back to `From`.
    pub fn inverse(&self) -> Pose<From, To> {
        let rotation = self.rotation.transpose();
        Pose::new(rotation, Point::from_vector(-(rotation * self.translation)))
    }

    /// Where the origin of `From` is.
    pub fn origin(&self) -> Point<To> {
        Point::from_vector(self.translation)
    }

    /// Its rotation, as a unit quaternion's x, y, z and w.
    pub fn quaternion(&self) -> [f64; 4] {
        UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(self.rotation)).coords.into()
    }

    /// The x, y and z axes of `From`, as unit vectors in `To`.
    pub fn axes(&self) -> [[f64; 3]; 3] {
        self.rotation.into()
    }
}

impl<To, From> std::ops::Mul<Point<From>> for Pose<To, From> {
    type Output = Point<To>;

    fn mul(self, point: Point<From>) -> Point<To> {
        Point::from_vector(self.rotation * point.vector() + self.translation)
    }
}

impl<To, Via, From> std::ops::Mul<Pose<Via, From>> for Pose<To, Via> {
    type Output = Pose<To, From>;

    fn mul(self, first: Pose<Via, From>) -> Pose<To, From> {
        Pose::new(self.rotation * first.rotation, self * first.origin())
    }
}

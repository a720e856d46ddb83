//! A position and a heading on a level floor.

use clutch_geometry::{BodyPose, Point};
use glam::Vec2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PlanarPose {
    /// In metres.
    pub(crate) x: f64,
    pub(crate) y: f64,
    /// In radians, anticlockwise from the x axis.
    pub(crate) heading: f64,
}

impl PlanarPose {
    pub(crate) fn to_affine(self) -> glam::DAffine2 {
        glam::DAffine2::from_angle_translation(self.heading, glam::dvec2(self.x, self.y))
    }

    pub(crate) fn position(self) -> Vec2 {
        Vec2::new(self.x as f32, self.y as f32)
    }

    /// The pose of a body that stands level here.
    pub(crate) fn level(self) -> BodyPose {
        self.tilted(0.0, 0.0)
    }

    /// The pose of a body that stands here with this pitch and roll, in radians.
    pub(crate) fn tilted(self, pitch: f64, roll: f64) -> BodyPose {
        BodyPose::from_angles(Point::new(self.x, self.y, 0.0), self.heading, pitch, roll)
    }
}

//! Three omni wheels. Each drives along the tangent of its circle, anticlockwise from above, and slides along its axle.
//!
//! A motion is a vector of forward, left and the turn to the left. It may be a velocity or a small displacement.

use glam::{DMat3, DVec2, DVec3};

use super::LeKiwi;
use crate::body::dimensions::DIMENSIONS;

pub(super) struct OmniKinematics {
    wheels_from_motion: DMat3,
}

impl OmniKinematics {
    pub(super) fn new(model: &LeKiwi) -> Self {
        let [left, back, right] = std::array::from_fn(|wheel| {
            let tangent = DVec2::from_angle(DIMENSIONS.base.wheel_bearings_deg[wheel].to_radians()).perp();
            tangent.extend(model.wheel_distances[wheel]) / DIMENSIONS.base.wheel_radius
        });
        Self { wheels_from_motion: DMat3::from_cols(left, back, right).transpose() }
    }

    /// The turn of the left, the back and the right wheel.
    pub(super) fn wheels(&self, motion: DVec3) -> DVec3 {
        self.wheels_from_motion * motion
    }

    pub(super) fn motion(&self, wheels: DVec3) -> DVec3 {
        self.wheels_from_motion.inverse() * wheels
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec3;

    use super::*;

    #[test]
    fn the_wheels_turn_as_lerobot_turns_them() {
        let kinematics = OmniKinematics::new(&LeKiwi { wheel_distances: [0.125; 3], ..LeKiwi::default() });
        let rim_speeds = |motion| kinematics.wheels(motion) * DIMENSIONS.base.wheel_radius;
        assert!(rim_speeds(DVec3::X).abs_diff_eq(dvec3(-0.866, 0.0, 0.866), 1e-3));
        assert!(rim_speeds(DVec3::Y).abs_diff_eq(dvec3(0.5, -1.0, 0.5), 1e-9));
        assert!(rim_speeds(DVec3::Z).abs_diff_eq(DVec3::splat(0.125), 1e-9));
        let motion = dvec3(0.1, -0.05, 0.7);
        assert!(kinematics.motion(kinematics.wheels(motion)).abs_diff_eq(motion, 1e-9));
    }
}

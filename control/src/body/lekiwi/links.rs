//! The base, as links.

use glam::{DQuat, DVec2, DVec3};

use super::LeKiwi;
use crate::body::dimensions::DIMENSIONS;
use crate::body::links::{Link, Motion};
use crate::drivers::feetech::WHEEL_SERVOS;

impl LeKiwi {
    pub(in crate::body) fn links(&self) -> Vec<Link> {
        let base = &DIMENSIONS.base;
        let plates = [base.underside_height, base.deck_height].map(|height| DVec3::Z * height);
        let chassis = Link::new("chassis", None, DVec3::ZERO, Motion::Fixed).with_cylinder(plates, base.plate_radius);
        let wheel = |wheel: usize| {
            let bearing = base.wheel_bearings_deg[wheel].to_radians();
            let position = (DVec2::from_angle(bearing) * self.wheel_distances[wheel]).extend(base.wheel_radius);
            let hub = DVec3::X * base.wheel_width / 2.0;
            // Its x points outwards, and it rolls towards its y.
            Link::new(WHEEL_SERVOS[wheel].name, None, position, Motion::Continuous(DVec3::NEG_X))
                .turned(DQuat::from_rotation_z(bearing))
                .with_cylinder([-hub, hub], base.wheel_radius)
        };
        std::iter::once(chassis).chain((0..WHEEL_SERVOS.len()).map(wheel)).collect()
    }
}

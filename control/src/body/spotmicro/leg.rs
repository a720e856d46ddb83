//! A leg's kinematics. Legs are numbered front left, front right, rear left, rear right.

use glam::{DQuat, DVec2, DVec3, dvec2, dvec3};

use crate::body::kinematics::two_link_inverse_kinematics;

/// The dimensions of the four legs.
///
/// With its three angles at 0, a leg hangs straight down from the end of a level link that points outwards.
/// The hip's angle then turns it about x, the thigh's swings it backwards, and the knee's swings the shin backwards.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Legs {
    /// The lengths of each leg's links.
    pub links: LegLinks,
    /// The distances between the hips.
    pub spacing: HipSpacing,
    /// The height of the hips in the pose in which the camera's mount is measured.
    pub height: f64,
    /// The radius of a rounded foot.
    pub foot_radius: f64,
    /// How far the servos give under the standing robot.
    pub sag: f64,
}

/// The lengths of a leg's links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LegLinks {
    /// The level link, from the hip to the thigh.
    pub hip: f64,
    /// From there to the knee.
    pub thigh: f64,
    /// From the knee to the very tip of the foot.
    pub shin: f64,
}

/// The sides of the rectangle that the four hips form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HipSpacing {
    /// From the front hips to the rear ones.
    pub length: f64,
    /// From the left hips to the right ones.
    pub width: f64,
}

impl Default for Legs {
    fn default() -> Self {
        Self {
            links: LegLinks { hip: 0.055, thigh: 0.1075, shin: 0.13 },
            spacing: HipSpacing { length: 0.186, width: 0.078 },
            height: 0.155,
            foot_radius: 0.012,
            sag: 0.003,
        }
    }
}

/// Which corner of the trunk a leg is at: x is 1 for front and -1 for rear, and y is 1 for left and -1 for right.
pub(super) fn corner_signs(leg: usize) -> DVec2 {
    let is_front = leg < 2;
    let is_left = leg.is_multiple_of(2);
    dvec2(if is_front { 1.0 } else { -1.0 }, if is_left { 1.0 } else { -1.0 })
}

impl Legs {
    /// Where a leg joins the trunk, from the middle of all four hips.
    pub fn hip(&self, leg: usize) -> [f64; 3] {
        (corner_signs(leg) * dvec2(self.spacing.length, self.spacing.width) / 2.0).extend(0.0).into()
    }

    /// The vectors from the hip to the thigh, from there to the knee, and from there to the middle of the foot,
    /// with all angles at 0.
    pub fn link_vectors(&self, leg: usize) -> [[f64; 3]; 3] {
        let LegLinks { hip, thigh, shin } = self.links;
        [[0.0, corner_signs(leg).y * hip, 0.0], [0.0, 0.0, -thigh], [0.0, 0.0, self.foot_radius - shin]]
    }

    /// The point of the floor beneath a leg that hangs straight down.
    pub(super) fn hanging_foot(&self, leg: usize) -> DVec2 {
        let [hip_link, _, _] = self.link_vectors(leg);
        (DVec3::from(self.hip(leg)) + DVec3::from(hip_link)).truncate()
    }

    /// The angles of the hip, the thigh and the knee that put the sole at a point, given from the middle of all four
    /// hips.
    pub(super) fn inverse_kinematics(&self, leg: usize, sole: DVec3) -> [f64; 3] {
        let foot = sole + dvec3(0.0, 0.0, self.foot_radius) - DVec3::from(self.hip(leg));
        let [hip_link, thigh, shin] = self.link_vectors(leg).map(DVec3::from);
        // How far below the end of the level link the foot is, in the plane of the thigh and the shin.
        let depth = (foot.y * foot.y + foot.z * foot.z - hip_link.y * hip_link.y).max(0.0).sqrt();
        let hip_angle = dvec2(hip_link.y, -depth).angle_to(dvec2(foot.y, foot.z));
        let angles = two_link_inverse_kinematics(-thigh.z, -shin.z, dvec2(depth, -foot.x));
        [hip_angle, angles.base, angles.bend]
    }

    /// Where the sole is, from the middle of all four hips.
    pub(super) fn forward_kinematics(&self, leg: usize, [hip_angle, thigh_angle, knee_angle]: [f64; 3]) -> DVec3 {
        let [hip_link, thigh, shin] = self.link_vectors(leg).map(DVec3::from);
        let from_knee = DQuat::from_rotation_y(knee_angle) * shin;
        let from_thigh = DQuat::from_rotation_y(thigh_angle) * (thigh + from_knee);
        let from_hip = DQuat::from_rotation_x(hip_angle) * (hip_link + from_thigh);
        DVec3::from(self.hip(leg)) + from_hip - dvec3(0.0, 0.0, self.foot_radius)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::body::spotmicro::joints::LEG_COUNT;

    #[test]
    fn a_foot_goes_where_it_is_sent_with_its_knee_behind_and_no_target_gives_nan() {
        let legs = Legs::default();
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for round in 0..4000 {
            let leg = round % LEG_COUNT;
            let offset =
                dvec3(rng.random_range(-0.07..0.07), rng.random_range(-0.04..0.04), rng.random_range(-0.19..-0.08));
            let sole = legs.hanging_foot(leg).extend(0.0) + offset;
            let angles = legs.inverse_kinematics(leg, sole);
            let [hip, _, knee] = angles;
            assert!(legs.forward_kinematics(leg, angles).distance(sole) < 1e-9, "{sole}");
            assert!(knee < 0.0, "{sole}");
            assert!(hip.abs() < 0.8, "{sole}");

            let anywhere = sole * rng.random_range(-9.0..9.0);
            assert!(legs.inverse_kinematics(leg, anywhere).iter().all(|angle| angle.is_finite()));
        }
    }
}

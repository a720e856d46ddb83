//! A leg's kinematics. Legs are counted front left, front right, rear left, rear right.

use glam::{DQuat, DVec2, DVec3, dvec2, dvec3};

use super::two_links;

/// With its three angles at 0 a leg hangs straight down, from the end of a level link that points outwards.
/// The hip's angle then turns it about x, the thigh's swings it backwards, and the knee's swings the shin backwards.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Legs {
    /// That level link, the thigh, and the shin to its very tip.
    pub links: [f64; 3],
    /// From front hips to rear ones, and from left to right.
    pub spacing: [f64; 2],
    /// Of the hips, when it stands to have its camera measured.
    pub height: f64,
    /// Of a rounded foot.
    pub foot_radius: f64,
    /// How far the servos give under the standing robot.
    pub sag: f64,
}

impl Default for Legs {
    fn default() -> Self {
        Self { links: [0.055, 0.1075, 0.13], spacing: [0.186, 0.078], height: 0.155, foot_radius: 0.012, sag: 0.003 }
    }
}

/// 1 for front and for left, -1 for rear and for right.
pub(super) fn corner(leg: usize) -> DVec2 {
    dvec2(if leg < 2 { 1.0 } else { -1.0 }, if leg.is_multiple_of(2) { 1.0 } else { -1.0 })
}

impl Legs {
    /// Where a leg joins the trunk, from the middle of all four hips.
    pub fn hip(&self, leg: usize) -> [f64; 3] {
        (corner(leg) * DVec2::from(self.spacing) / 2.0).extend(0.0).into()
    }

    /// From there to its thigh, from that to its knee, and from that to the middle of its foot; at angles of 0.
    pub fn bones(&self, leg: usize) -> [[f64; 3]; 3] {
        let [link, thigh, shin] = self.links;
        [[0.0, corner(leg).y * link, 0.0], [0.0, 0.0, -thigh], [0.0, 0.0, self.foot_radius - shin]]
    }

    /// Where its foot is on the floor when it hangs straight.
    pub(super) fn beneath(&self, leg: usize) -> DVec2 {
        (DVec3::from(self.hip(leg)) + DVec3::from(self.bones(leg)[0])).truncate()
    }

    /// The angles that put its sole at a point, given from the middle of all four hips.
    pub(super) fn angles(&self, leg: usize, sole: DVec3) -> [f64; 3] {
        let foot = sole + dvec3(0.0, 0.0, self.foot_radius) - DVec3::from(self.hip(leg));
        let [[_, link, _], [.., thigh], [.., shin]] = self.bones(leg);
        let down = (foot.y * foot.y + foot.z * foot.z - link * link).max(0.0).sqrt();
        let [swing, knee] = two_links([-thigh, -shin], [down, -foot.x]);
        [dvec2(link, -down).angle_to(dvec2(foot.y, foot.z)), swing, knee]
    }

    /// Where its sole is, at these angles.
    pub(super) fn sole(&self, leg: usize, [hip, thigh, knee]: [f64; 3]) -> DVec3 {
        let [link, upper, lower] = self.bones(leg).map(DVec3::from);
        let foot = DQuat::from_rotation_x(hip)
            * (link + DQuat::from_rotation_y(thigh) * (upper + DQuat::from_rotation_y(knee) * lower));
        DVec3::from(self.hip(leg)) + foot - dvec3(0.0, 0.0, self.foot_radius)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_foot_goes_where_it_is_sent_with_its_knee_behind_and_nowhere_gives_nan() {
        let (legs, dice) = (Legs::default(), &mut rand_pcg::Pcg64Mcg::seed_from_u64(1));
        for leg in (0..4000).map(|round| round % 4) {
            let offset =
                dvec3(dice.random_range(-0.07..0.07), dice.random_range(-0.04..0.04), dice.random_range(-0.19..-0.08));
            let sole = legs.beneath(leg).extend(0.0) + offset;
            let angles = legs.angles(leg, sole);
            assert!(legs.sole(leg, angles).distance(sole) < 1e-9 && angles[2] < 0.0 && angles[0].abs() < 0.8, "{sole}");
            assert!(legs.angles(leg, sole * dice.random_range(-9.0..9.0)).iter().all(|angle| angle.is_finite()));
        }
    }
}

//! Where the joints' angles put the hand, and which angles put it somewhere.

use glam::{DQuat, DVec2, DVec3, dvec2, dvec3};

use super::{Angles, ELBOW, JAW, LIFT, PAN, ROLL, So101, WRIST};
use crate::body::dimensions::DIMENSIONS;
use crate::body::kinematics::two_link_inverse_kinematics;

/// The point of the hand's axis that is level with the fingertips, in cylindrical coordinates around the first joint's axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct HandPose {
    /// To the left of straight ahead.
    pub(super) azimuth: f64,
    pub(super) radius: f64,
    /// Above the deck.
    pub(super) height: f64,
    /// Down from level.
    pub(super) pitch: f64,
    /// At 0 the moving jaw is on the upper or outer side, and at a quarter turn it is on the right.
    pub(super) roll: f64,
}

impl HandPose {
    pub(super) fn lerp(self, other: Self, fraction: f64) -> Self {
        let lerp = |from: f64, to: f64| from + (to - from) * fraction;
        Self {
            azimuth: lerp(self.azimuth, other.azimuth),
            radius: lerp(self.radius, other.radius),
            height: lerp(self.height, other.height),
            pitch: lerp(self.pitch, other.pitch),
            roll: lerp(self.roll, other.roll),
        }
    }

    pub(super) fn raised(self, metres: f64) -> Self {
        Self { height: self.height + metres, ..self }
    }

    /// From the hand's axes to the body's. Its x is along the fingers, and its z towards the moving jaw.
    pub(super) fn rotation(self) -> DQuat {
        DQuat::from_rotation_z(self.azimuth) * DQuat::from_rotation_y(self.pitch) * DQuat::from_rotation_x(self.roll)
    }

    /// From the deck under the first joint's axis.
    pub(super) fn position(self) -> DVec3 {
        (DVec2::from_angle(self.azimuth) * self.radius).extend(self.height)
    }

    pub(super) fn at(self, position: DVec3) -> Self {
        let on_deck = position.truncate();
        Self { azimuth: on_deck.to_angle(), radius: on_deck.length(), height: position.z, ..self }
    }

    /// The same pose, moved by some metres towards the moving jaw.
    pub(super) fn shifted(self, metres: f64) -> Self {
        self.at(self.position() + self.rotation() * DVec3::Z * metres)
    }
}

/// From the wrist's joint to the fingertips.
fn hand_length() -> f64 {
    DIMENSIONS.arm.wrist + DIMENSIONS.arm.fingertip[0]
}

pub(super) fn forward_kinematics(angles: &Angles) -> HandPose {
    let arm = &DIMENSIONS.arm;
    let pitched = |link: DVec2, pitch: f64| DVec2::from_angle(-pitch).rotate(link);
    let pitch = angles[LIFT] + angles[ELBOW] + angles[WRIST];
    let tip = DVec2::from(arm.shoulder)
        + pitched(arm.upper_arm.into(), angles[LIFT])
        + pitched(arm.forearm.into(), angles[LIFT] + angles[ELBOW])
        + pitched(DVec2::X * hand_length(), pitch);
    let roll = arm.roll_offset_deg.to_radians() - angles[ROLL];
    HandPose { azimuth: -angles[PAN], radius: tip.x, height: tip.y, pitch, roll }
}

/// The angles with the elbow up, whatever the joints' limits. The jaw's is 0.
fn inverse_kinematics(pose: HandPose) -> Angles {
    let arm = &DIMENSIONS.arm;
    let upper_arm = DVec2::from(arm.upper_arm);
    let forearm = DVec2::from(arm.forearm);
    let wrist = dvec2(pose.radius, pose.height) - DVec2::from_angle(-pose.pitch) * hand_length();
    let links = two_link_inverse_kinematics(upper_arm.length(), forearm.length(), wrist - DVec2::from(arm.shoulder));
    let lift = upper_arm.to_angle() - links.base;
    let elbow = upper_arm.angle_to(forearm) - links.bend;
    let roll = arm.roll_offset_deg.to_radians() - pose.roll;
    [-pose.azimuth, lift, elbow, pose.pitch - lift - elbow, roll, 0.0]
}

impl So101 {
    /// The deck under the first joint's axis, in the body's frame.
    pub(super) fn origin(&self) -> DVec3 {
        DVec3::from(self.deck) + DVec3::X * DIMENSIONS.arm.pan_axis_ahead
    }

    /// The angles for a pose, each within its limits.
    pub(super) fn angles_for(&self, pose: HandPose) -> Angles {
        self.clamp(inverse_kinematics(pose))
    }

    /// Whether the fingertips get to within a millimetre of a pose's position, with its roll.
    pub(super) fn reaches(&self, pose: HandPose) -> bool {
        let reached = forward_kinematics(&self.angles_for(pose));
        reached.position().distance(pose.position()) < 0.001 && (reached.roll - pose.roll).abs() < 1e-6
    }

    /// The middle of a ball of this width that touches the fixed finger, in the hand's frame. `depth` is from the tips.
    pub(super) fn grasp_point(&self, width: f64, depth: f64) -> DVec3 {
        dvec3(-depth, 0.0, DIMENSIONS.arm.fingertip[1] + self.pad_thickness + width / 2.0)
    }

    /// The width of the ball that the jaws hold at an angle, `depth` from their tips.
    pub(super) fn held_width(&self, angle: f64, depth: f64) -> f64 {
        let arm = &DIMENSIONS.arm;
        // The ball is as far from the moving jaw's face as from the fixed one's.
        let on_fixed_face = dvec2(arm.fingertip[0] - depth, arm.fingertip[1] + self.pad_thickness);
        let normal = DVec2::from_angle(angle).perp();
        let to_moving_face =
            (DVec2::from(arm.jaw_hinge) - on_fixed_face).dot(normal) + arm.jaw_tip[1] - self.pad_thickness;
        2.0 * to_moving_face / (1.0 + normal.y)
    }

    /// The inverse of [`Self::held_width`], by bisection.
    pub(super) fn jaw_angle(&self, width: f64, depth: f64) -> f64 {
        let (mut low, mut high) = self.limits(JAW).into_inner();
        for _ in 0..20 {
            let middle = low.midpoint(high);
            *(if self.held_width(middle, depth) < width { &mut low } else { &mut high }) = middle;
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn arm() -> So101 {
        So101 { pad_thickness: 0.0, ..So101::on_deck([0.0, 0.0, 0.0899]) }
    }

    #[test]
    fn at_zero_the_fingertips_are_where_the_makers_model_has_them() {
        let tip = arm().origin() + forward_kinematics(&[0.0; 6]).position();
        assert!(tip.abs_diff_eq(dvec3(0.426, 0.0, 0.3267), 2e-4), "{tip}");
    }

    #[test]
    fn any_angles_with_the_elbow_up_come_back_from_their_pose() {
        let arm = arm();
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..2000 {
            let mut angles: Angles = std::array::from_fn(|joint| rng.random_range(arm.limits(joint)));
            angles[ELBOW] = angles[ELBOW].max(-1.2);
            let back = arm.angles_for(forward_kinematics(&angles));
            assert!((0..JAW).all(|joint| (back[joint] - angles[joint]).abs() < 1e-6), "{angles:?} gave {back:?}");
        }
    }

    #[test]
    fn a_typical_egg_stops_the_jaw_where_it_was_measured_to() {
        let angle = arm().jaw_angle(0.044, 0.014);
        assert!((angle - 0.38).abs() < 0.02, "{angle}");
        assert!((arm().held_width(angle, 0.014) - 0.044).abs() < 1e-5);
    }
}

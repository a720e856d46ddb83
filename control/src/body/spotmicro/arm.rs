//! The arm's kinematics: a turret, two links, and sprung jaws that a parallelogram keeps pointing down.

use std::f64::consts::FRAC_PI_2;
use std::ops::RangeInclusive;

use glam::{DVec2, DVec3, dvec2};

use crate::body::kinematics::two_link_inverse_kinematics;

/// The dimensions of the arm and the basket.
///
/// The turret's angle counts to the left of straight ahead, the shoulder's up from level, the elbow's up from
/// straight, and the jaws' from closed. The jaws open across the arm's plane.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ArmModel {
    /// The position of the shoulder, which is on the turret's axis.
    pub shoulder: [f64; 3],
    /// The lengths of the links.
    pub links: ArmLinks,
    /// The pinion's radius: how far each jaw moves for one radian of its servo.
    pub pinion: f64,
    /// The stiffness of the spring behind each pad, in newtons a metre.
    pub spring_stiffness: f64,
    /// How far from their target the jaws really come down, as the camera sees it.
    pub offset: [f64; 3],
    /// The middle of the floor of each padded pocket of the basket, in the order of filling.
    pub pockets: Vec<[f64; 3]>,
}

/// The lengths of the arm's links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmLinks {
    /// From the shoulder to the elbow.
    pub upper_arm: f64,
    /// From the elbow to the wrist.
    pub forearm: f64,
    /// From the wrist down to the middle of the pads.
    pub hand: f64,
}

impl Default for ArmModel {
    fn default() -> Self {
        let pockets = [-0.11, -0.045, 0.02].into_iter().flat_map(|x| [[x, 0.043, 0.195], [x, -0.043, 0.195]]).collect();
        // The servos give under the arm's weight.
        let offset = [-0.004, 0.0, 0.0];
        let links = ArmLinks { upper_arm: 0.16, forearm: 0.16, hand: 0.07 };
        Self { shoulder: [0.11, 0.0, 0.25], links, pinion: 0.02, spring_stiffness: 300.0, offset, pockets }
    }
}

/// The middle of the pads, in cylindrical coordinates around the turret's axis, and how far the jaws are open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GripperPose {
    pub(super) azimuth: f64,
    pub(super) radius: f64,
    pub(super) height: f64,
    /// Each pad's distance from the middle, while its spring is not compressed.
    pub(super) opening: f64,
    /// How far the legs lower the body meanwhile. The height above counts from the body as it then is.
    pub(super) crouch: f64,
}

impl GripperPose {
    pub(super) fn lerp(self, other: Self, fraction: f64) -> Self {
        let lerp = |from: f64, to: f64| from + (to - from) * fraction;
        Self {
            azimuth: lerp(self.azimuth, other.azimuth),
            radius: lerp(self.radius, other.radius),
            height: lerp(self.height, other.height),
            opening: lerp(self.opening, other.opening),
            crouch: lerp(self.crouch, other.crouch),
        }
    }
}

impl ArmModel {
    /// The jaws are sent this many metres below an egg's middle, and this many beyond it. The camera cannot tell that an
    /// egg has sunk into the litter, and then places it too high and too near. An egg that is held far off its middle
    /// may slip out when it is already high up.
    pub const GRASP_DEPTH: f64 = 0.003;
    /// See [`Self::GRASP_DEPTH`].
    pub const GRASP_LEAD: f64 = 0.007;
    /// The springs that hold the smallest hen's egg at an opening that spares the largest, in newtons a metre.
    pub const SPRING_STIFFNESS_RANGE: RangeInclusive<f64> = 250.0..=500.0;

    pub(super) fn shoulder_height(&self) -> f64 {
        DVec3::from(self.shoulder).z
    }

    /// The pose that puts the middle of the pads at a point.
    pub(super) fn gripper_at(&self, pads: DVec3, opening: f64) -> GripperPose {
        let from_axis = (pads - DVec3::from(self.shoulder)).truncate();
        // The angle wraps on the robot's right, so that the turret reaches the basket by the left side.
        let azimuth = FRAC_PI_2 + DVec2::Y.angle_to(from_axis);
        GripperPose { azimuth, radius: from_axis.length(), height: pads.z, opening, crouch: 0.0 }
    }

    /// The angles of the turret, the shoulder, the elbow and the jaws.
    pub(super) fn inverse_kinematics(&self, gripper: GripperPose) -> [f64; 4] {
        let ArmLinks { upper_arm, forearm, hand } = self.links;
        let wrist = dvec2(gripper.radius, gripper.height + hand - self.shoulder_height());
        let angles = two_link_inverse_kinematics(upper_arm, forearm, wrist);
        [gripper.azimuth, angles.base, angles.bend, gripper.opening / self.pinion]
    }

    pub(super) fn forward_kinematics(&self, [turret, shoulder, elbow, jaws]: [f64; 4]) -> GripperPose {
        let ArmLinks { upper_arm, forearm, hand } = self.links;
        let wrist = DVec2::from_angle(shoulder) * upper_arm
            + DVec2::from_angle(shoulder + elbow) * forearm
            + dvec2(0.0, self.shoulder_height());
        GripperPose {
            azimuth: turret,
            radius: wrist.x,
            height: wrist.y - hand,
            opening: jaws * self.pinion,
            crouch: 0.0,
        }
    }
}

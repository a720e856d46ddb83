//! The robot's shape as a few points: enough to draw it, and to keep hens off it.

use glam::{Vec2, Vec3A};

/// Where the robot's joints are, in the pen's frame and in metres.
#[derive(Clone, Debug, Default)]
pub struct Skeleton {
    /// The trunk's top corners: front left, front right, rear right and rear left.
    pub trunk: [Vec3A; 4],
    /// Each leg's joints, from the hip to the foot.
    pub legs: Vec<[Vec3A; 4]>,
    /// Closed lines around its other parts that stand out, such as wheels.
    pub outlines: Vec<Vec<Vec3A>>,
    /// Points along its bumper, if it has one. That holds all of its other parts but the arm.
    pub bumper: Vec<Vec3A>,
    /// `None` for a body whose arm is not simulated.
    pub arm: Option<ArmSkeleton>,
}

/// Where the arm's joints are.
#[derive(Clone, Copy, Debug)]
pub struct ArmSkeleton {
    /// The joint on the turret.
    pub shoulder: Vec3A,
    /// The joint between the upper arm and the forearm.
    pub elbow: Vec3A,
    /// The joint from which the gripper hangs.
    pub wrist: Vec3A,
    /// The middle of the hand, if that can tilt and roll. Its fingers begin there.
    pub palm: Option<Vec3A>,
    /// The centre of the left jaw's pad.
    pub left_pad: Vec3A,
    /// The centre of the right jaw's pad.
    pub right_pad: Vec3A,
}

impl Skeleton {
    /// The centre of the trunk's top.
    pub fn centre(&self) -> Vec3A {
        self.trunk.iter().sum::<Vec3A>() / 4.0
    }

    /// The unit vector along the floor in which it faces.
    pub(crate) fn forward(&self) -> Vec2 {
        let [front_left, front_right, ..] = self.trunk;
        (front_left.midpoint(front_right) - self.centre()).truncate().normalize_or(Vec2::X)
    }

    pub(crate) fn points(&self) -> Vec<Vec3A> {
        let mut points = self.trunk.to_vec();
        points.extend(self.legs.iter().flatten());
        points.extend(self.bumper.iter().chain(self.outlines.iter().flatten().filter(|_| self.bumper.is_empty())));
        if let Some(arm) = self.arm {
            points.extend([arm.shoulder, arm.elbow, arm.wrist, arm.left_pad, arm.right_pad]);
        }
        points
    }
}

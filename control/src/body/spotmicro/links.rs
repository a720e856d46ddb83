//! The walker and its arm, as links.

use std::f64::consts::PI;

use glam::DVec3;

use super::joints::{ArmAngles, LEG_COUNT};
use super::{ArmLinks, ArmModel, FIRST_ARM_JOINT, JOINT_NAMES, SpotMicro};
use crate::body::links::{Link, Motion};

/// The joints that have no servo of their own: the parallelogram turns the wrist, and one pinion moves both jaws.
const WRIST: &str = "arm_wrist";
const JAWS: [&str; 2] = ["left_jaw", "right_jaw"];
const JAW_LENGTH: f64 = 0.03;

impl SpotMicro {
    pub(in crate::body) fn leg_links(&self) -> Vec<Link> {
        let legs = &self.legs;
        let nose = DVec3::X * legs.spacing.length / 2.0;
        let trunk = Link::new("trunk", None, DVec3::Z * legs.height, Motion::Fixed);
        let mut links = vec![trunk.with_cylinder([-nose, nose], legs.spacing.width / 2.0)];
        for leg in 0..LEG_COUNT {
            let mut parent = "trunk";
            let mut position = DVec3::from(legs.hip(leg));
            for (part, axis) in [DVec3::X, DVec3::Y, DVec3::Y].into_iter().enumerate() {
                let joint = 3 * leg + part;
                let end = legs.link_vectors(leg)[part].into();
                let motion = Motion::Revolute(axis, self.limits[joint].clone());
                links.push(Link::new(JOINT_NAMES[joint], Some(parent), position, motion).with_rod(end));
                parent = JOINT_NAMES[joint];
                position = end;
            }
        }
        links
    }

    pub(in crate::body) fn arm_links(&self) -> Vec<Link> {
        let ArmLinks { upper_arm, forearm, hand } = self.arm.links;
        let [turret, shoulder, elbow, jaws] = std::array::from_fn(|joint| FIRST_ARM_JOINT + joint);
        let turning = |joint: usize, parent: Option<usize>, position, axis| {
            let motion = Motion::Revolute(axis, self.limits[joint].clone());
            Link::new(JOINT_NAMES[joint], parent.map(|parent| JOINT_NAMES[parent]), position, motion)
        };
        let jaw = |name, axis| {
            let motion = Motion::Prismatic(axis, 0.0..=self.limits[jaws].end() * self.arm.pinion);
            Link::new(name, Some(WRIST), DVec3::NEG_Z * hand, motion).with_rod(DVec3::Z * JAW_LENGTH)
        };
        let wrist = Motion::Revolute(DVec3::NEG_Y, -PI..=PI);
        vec![
            turning(turret, None, self.arm.shoulder.into(), DVec3::Z),
            turning(shoulder, Some(turret), DVec3::ZERO, DVec3::NEG_Y).with_rod(DVec3::X * upper_arm),
            turning(elbow, Some(shoulder), DVec3::X * upper_arm, DVec3::NEG_Y).with_rod(DVec3::X * forearm),
            Link::new(WRIST, Some(JOINT_NAMES[elbow]), DVec3::X * forearm, wrist).with_rod(DVec3::NEG_Z * hand / 2.0),
            jaw(JAWS[0], DVec3::Y),
            jaw(JAWS[1], DVec3::NEG_Y),
        ]
    }
}

impl ArmModel {
    /// The positions of the joints of [`SpotMicro::arm_links`], from the servos' angles.
    pub(super) fn joint_positions(&self, [turret, shoulder, elbow, jaws]: ArmAngles) -> Vec<(&'static str, f64)> {
        let names = JOINT_NAMES[FIRST_ARM_JOINT..][..3].iter().copied().chain([WRIST]).chain(JAWS);
        let opening = jaws * self.pinion;
        names.zip([turret, shoulder, elbow, -shoulder - elbow, opening, opening]).collect()
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec2;
    use rand::{Rng, SeedableRng};

    use super::super::JointAngles;
    use super::super::joints::{arm_angles, leg_angles};
    use super::*;
    use crate::body::links::pose_in_body;

    #[test]
    fn the_links_put_the_feet_and_the_jaws_where_the_kinematics_do() {
        let robot = SpotMicro::default();
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..100 {
            let angles: JointAngles = robot.limits.clone().map(|limits| rng.random_range(limits));
            let positions: Vec<_> = JOINT_NAMES.into_iter().zip(angles).collect();
            for leg in 0..LEG_COUNT {
                let shin = pose_in_body(&robot.leg_links(), JOINT_NAMES[3 * leg + 2], &positions);
                let foot = shin.transform_point3(robot.legs.link_vectors(leg)[2].into());
                let sole = foot - DVec3::Z * (robot.legs.height + robot.legs.foot_radius);
                assert!(sole.distance(robot.legs.forward_kinematics(leg, leg_angles(&angles, leg))) < 1e-9);
            }

            let positions = robot.arm.joint_positions(arm_angles(&angles));
            let [left, right] = JAWS.map(|jaw| pose_in_body(&robot.arm_links(), jaw, &positions).translation);
            let gripper = robot.arm.forward_kinematics(arm_angles(&angles));
            let on_floor =
                DVec3::from(robot.arm.shoulder).truncate() + DVec2::from_angle(gripper.azimuth) * gripper.radius;
            assert!(left.midpoint(right).distance(on_floor.extend(gripper.height)) < 1e-9);
            assert!((left.distance(right) - 2.0 * gripper.opening).abs() < 1e-9);
        }
    }
}

//! The arm, as links.

use glam::{DQuat, DVec3, dvec3};

use super::{ELBOW, JAW, LIFT, PAN, ROLL, So101, WRIST};
use crate::body::dimensions::DIMENSIONS;
use crate::body::links::{Link, Motion};
use crate::drivers::feetech::ARM_SERVOS;

impl So101 {
    pub(in crate::body) fn links(&self) -> Vec<Link> {
        let arm = &DIMENSIONS.arm;
        let in_plane = |[out, up]: [f64; 2]| dvec3(out, 0.0, up);
        let link = |joint: usize, position, axis, end| {
            let parent = joint.checked_sub(1).map(|parent| ARM_SERVOS[parent].name);
            Link::new(ARM_SERVOS[joint].name, parent, position, Motion::Revolute(axis, self.limits(joint)))
                .with_rod(end)
        };
        let [shoulder, upper_arm, forearm] = [arm.shoulder, arm.upper_arm, arm.forearm].map(in_plane);
        let wrist = DVec3::X * arm.wrist;
        let roll_offset = DQuat::from_rotation_x(arm.roll_offset_deg.to_radians());
        vec![
            link(PAN, self.origin(), DVec3::NEG_Z, shoulder),
            link(LIFT, shoulder, DVec3::Y, upper_arm),
            link(ELBOW, upper_arm, DVec3::Y, forearm),
            link(WRIST, forearm, DVec3::Y, wrist),
            link(ROLL, wrist, DVec3::NEG_X, in_plane(arm.fingertip)).turned(roll_offset),
            link(JAW, in_plane(arm.jaw_hinge), DVec3::NEG_Y, in_plane(arm.jaw_tip)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::super::Angles;
    use super::super::kinematics::forward_kinematics;
    use super::*;
    use crate::body::links::pose_in_body;

    #[test]
    fn the_links_put_the_hand_where_the_kinematics_do() {
        let arm = So101::on_deck([0.01, 0.02, 0.09]);
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..100 {
            let angles: Angles = std::array::from_fn(|joint| rng.random_range(arm.limits(joint)));
            let positions: Vec<_> = ARM_SERVOS.iter().map(|servo| servo.name).zip(angles).collect();
            let hand = pose_in_body(&arm.links(), ARM_SERVOS[ROLL].name, &positions);
            let expected = forward_kinematics(&angles);
            let tip = hand.transform_point3(DVec3::X * DIMENSIONS.arm.fingertip[0]);
            assert!(tip.distance(arm.origin() + expected.position()) < 1e-9);
            assert!(DQuat::from_affine3(&hand).angle_between(expected.rotation()) < 1e-6);
        }
    }
}

//! The small arm with sprung jaws. Lengths are in metres, and masses in kilograms.

use clutch_control::body::spotmicro::{FIRST_ARM_JOINT, JointAngles, SpotMicro};
use rapier3d::prelude::*;

use super::legs::LIMB_RADIUS;
use super::links::{Joint, Rod, cuboid};
use crate::physics::Surface;
use crate::physics::servo::{JawDrive, MOTOR_INERTIA, ServoModel};
use crate::skeleton::ArmSkeleton;

const TURRET_MASS: f32 = 0.08;
const UPPER_ARM_MASS: f32 = 0.06;
const FOREARM_MASS: f32 = 0.04;
const HAND_MASS: f32 = 0.05;
const JAW_MASS: f32 = 0.01;
/// All that moves with a pad.
const FINGER_MASS: f32 = 0.05;
/// A jaw's pad is four facets that form a cup, because an egg creeps out from between flat pads.
const FACET_HALF_SIZE: Vector = Vector::new(0.011, 0.003, 0.007);
/// How far the facets lean inwards, in radians: from above and below, and from the pad's ends.
const FACET_VERTICAL_TILT: f32 = 0.35;
const FACET_HORIZONTAL_TILT: f32 = 0.25;

pub(super) struct SprungArm {
    /// The turret, the shoulder, the elbow, the wrist, and the left and the right jaw. The wrist has no servo: a
    /// parallelogram linkage keeps the gripper vertical.
    pub(super) joints: [Joint; 6],
    /// The angle that each servo aims for. The last moves both jaws, through a rack and pinion.
    targets: [f32; 4],
    /// How far each jaw moves for a radian of that servo.
    pinion_radius: f32,
    /// Of the spring behind each pad, in newtons a metre.
    spring_stiffness: f32,
}

impl SprungArm {
    /// `mount` is the shoulder, in the trunk's frame.
    pub(super) fn add(world: &mut PhysicsWorld, trunk: RigidBodyHandle, model: &SpotMicro, mount: Vector) -> Self {
        let links = model.arm.links;
        let base = Rod { end: Vector::Z * -0.05, mass: TURRET_MASS };
        let upper_arm = Rod { end: Vector::X * links.upper_arm as f32, mass: UPPER_ARM_MASS };
        let forearm = Rod { end: Vector::X * links.forearm as f32, mass: FOREARM_MASS };
        let hand = Rod { end: Vector::Z * -0.03, mass: HAND_MASS };

        let turret = Joint::hinge(world, trunk, mount, Vector::Z, base);
        let shoulder = Joint::hinge(world, turret.link, Vector::ZERO, -Vector::Y, upper_arm);
        let elbow = Joint::hinge(world, shoulder.link, upper_arm.end, -Vector::Y, forearm);
        let mut wrist = Joint::hinge(world, elbow.link, forearm.end, -Vector::Y, hand);
        // The parallelogram linkage passes the wrist's reaction to the turret.
        wrist.parent = turret.link;
        let [left_jaw, right_jaw] =
            [Vector::Y, -Vector::Y].map(|axis| add_jaw(world, wrist.link, Vector::Z * -(links.hand as f32), axis));
        let lying = model.lying_angles();
        Self {
            joints: [turret, shoulder, elbow, wrist, left_jaw, right_jaw],
            targets: std::array::from_fn(|servo| lying[FIRST_ARM_JOINT + servo] as f32),
            pinion_radius: model.arm.pinion as f32,
            spring_stiffness: model.arm.spring_stiffness as f32,
        }
    }

    /// Puts each joint at its servo's target.
    pub(super) fn initialise(&self, world: &mut PhysicsWorld) {
        let [turret, shoulder, elbow, _] = self.targets;
        let [hinges @ .., left_jaw, right_jaw] = &self.joints;
        for (joint, angle) in hinges.iter().zip([turret, shoulder, elbow, -shoulder - elbow]) {
            joint.initialise(world, angle, MOTOR_INERTIA);
        }
        for jaw in [left_jaw, right_jaw] {
            jaw.initialise(world, self.jaw_target(), FINGER_MASS);
        }
    }

    pub(super) fn add_limb_colliders(&self, world: &mut PhysicsWorld) {
        for [joint, next] in self.joints[1..4].array_windows() {
            joint.add_limb_collider(world, joint.offset_to(world, next), LIMB_RADIUS);
        }
    }

    /// How far each jaw would be open if its spring were not compressed.
    fn jaw_target(&self) -> f32 {
        let [.., gripper] = self.targets;
        gripper * self.pinion_radius
    }

    /// Sets the servos' torques for one step, and adds their sizes to `load`, in stall torques.
    pub(super) fn drive(
        &mut self,
        world: &mut PhysicsWorld,
        servos: ServoModel,
        commanded: Option<&JointAngles>,
        load: &mut f32,
    ) {
        let positions = self.joints.map(|joint| joint.position(world));
        let commanded = |servo: usize| commanded.map(|angles| angles[FIRST_ARM_JOINT + servo]);
        let [hinge_targets @ .., gripper] = &mut self.targets;
        for (servo, target) in hinge_targets.iter_mut().enumerate() {
            *target = servos.next_target(*target, commanded(servo), positions[servo]);
        }
        *gripper = commanded(hinge_targets.len()).map_or(*gripper, |angle| angle as f32);

        let [turret, shoulder, elbow, _] = self.targets;
        let [_, shoulder_now, elbow_now, ..] = positions;
        let [hinges @ .., left_jaw, right_jaw] = &self.joints;
        for ((joint, position), target) in
            hinges.iter().zip(positions).zip([turret, shoulder, elbow, -shoulder_now - elbow_now])
        {
            joint.set_damping(world, servos.damping());
            *load += joint.add_torque(world, servos.torque(target - position)) / servos.stall_torque();
        }
        let drive =
            JawDrive { servo: servos, pinion_radius: self.pinion_radius, spring_stiffness: self.spring_stiffness };
        for jaw in [left_jaw, right_jaw] {
            let displacement = jaw.position(world) - self.jaw_target();
            jaw.set_damping(world, drive.damping(displacement));
            let force = -jaw.axis(world) * drive.force(displacement);
            let point = world.bodies[jaw.link].translation();
            world.bodies[jaw.link].add_force_at_point(force, point, false);
            world.bodies[jaw.parent].add_force_at_point(-force, point, false);
        }
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> ArmSkeleton {
        let [_, shoulder, elbow, wrist, left_pad, right_pad] =
            self.joints.map(|joint| joint.point(world, Vector::ZERO));
        ArmSkeleton { shoulder, elbow, wrist, palm: None, left_pad, right_pad }
    }
}

/// Adds a jaw that opens along `axis`.
fn add_jaw(world: &mut PhysicsWorld, hand: RigidBodyHandle, anchor: Vector, axis: Vector) -> Joint {
    let jaw = Joint::slide(world, hand, anchor, axis, Rod { end: Vector::ZERO, mass: JAW_MASS });
    for along in [1.0, -1.0] {
        for up in [1.0, -1.0] {
            let rotation = Rotation::from_rotation_x(up * axis.y * FACET_VERTICAL_TILT)
                * Rotation::from_rotation_z(-along * axis.y * FACET_HORIZONTAL_TILT);
            let offset = axis * FACET_HALF_SIZE.y + Vector::new(along, 0.0, up) * FACET_HALF_SIZE;
            let facet = cuboid(FACET_HALF_SIZE).mass(0.0).position(Pose::from_parts(rotation * offset, rotation));
            world.insert_collider(Surface::Padding.collider(facet), Some(jaw.link));
        }
    }
    jaw
}

//! The SpotMicro's trunk and legs. Lengths are in metres, and masses in kilograms.

use clutch_control::body::spotmicro::{FIRST_ARM_JOINT, JointAngles, SpotMicro};
use rapier3d::prelude::*;

use super::links::{Joint, Rod, cuboid, in_world, vector};
use crate::physics::servo::{MOTOR_INERTIA, ServoModel};
use crate::physics::{EGG_GROUP, ROBOT_GROUP, Surface, interaction_groups};
use crate::planar_pose::PlanarPose;
use crate::skeleton::Skeleton;

/// This includes the Jetson.
const TRUNK_MASS: f32 = 1.7;
const HIP_MASS: f32 = 0.07;
const THIGH_MASS: f32 = 0.07;
const SHIN_MASS: f32 = 0.035;
/// The height of the hips when the robot lies down.
const LYING_HEIGHT: f64 = 0.068;
const TRUNK_HALF_SIZE: Vector = Vector::new(0.16, 0.055, 0.048);
/// Of the circle that holds the trunk.
pub(crate) const TRUNK_RADIUS: f32 = 0.17;
/// How far the trunk's centre is above the hips.
const TRUNK_OFFSET: f32 = -0.012;
const SHIN_RADIUS: f32 = 0.008;
pub(super) const LIMB_RADIUS: f32 = 0.011;
/// The robot has fallen if its hips are lower than this while all of its knees are told to be above this angle.
const FALLEN_HEIGHT: f32 = 0.085;
const EXTENDED_KNEE: f64 = -2.15;
/// The servo that can be jammed: the front left knee.
const JAMMING_SERVO: usize = 2;
const LEGS: usize = 4;

pub(super) struct Legs {
    trunk: RigidBodyHandle,
    /// Each leg's, from the trunk outwards.
    joints: [[Joint; 3]; LEGS],
    /// The angle that each servo aims for.
    targets: [f32; FIRST_ARM_JOINT],
    /// Each foot, in the frame of its shin.
    feet: [Vector; LEGS],
}

impl Legs {
    /// The trunk's frame has its origin between the hips.
    pub(super) fn add_trunk(world: &mut PhysicsWorld, start: PlanarPose) -> RigidBodyHandle {
        let trunk = RigidBodyBuilder::dynamic()
            .can_sleep(false)
            .translation(vector([start.x, start.y, LYING_HEIGHT]))
            .rotation(Vector::Z * start.heading as f32);
        let hull = cuboid(TRUNK_HALF_SIZE).translation(Vector::Z * TRUNK_OFFSET).mass(TRUNK_MASS);
        let (trunk, _) = world.insert(trunk, Surface::Frame.collider(hull));
        trunk
    }

    pub(super) fn add(world: &mut PhysicsWorld, trunk: RigidBodyHandle, model: &SpotMicro) -> Self {
        let lying = model.lying_angles();
        Self {
            trunk,
            joints: std::array::from_fn(|leg| add_leg(world, trunk, model, leg)),
            targets: std::array::from_fn(|servo| lying[servo] as f32),
            feet: std::array::from_fn(|leg| {
                let [_, _, shin] = model.legs.link_vectors(leg);
                vector(shin)
            }),
        }
    }

    pub(super) fn joints(&self) -> &[Joint] {
        self.joints.as_flattened()
    }

    /// Puts each joint at its servo's target.
    pub(super) fn initialise(&self, world: &mut PhysicsWorld) {
        for (joint, target) in self.joints().iter().zip(self.targets) {
            joint.initialise(world, target, MOTOR_INERTIA);
        }
    }

    pub(super) fn add_thigh_colliders(&self, world: &mut PhysicsWorld) {
        for [_, thigh, shin] in &self.joints {
            thigh.add_limb_collider(world, thigh.offset_to(world, shin), LIMB_RADIUS);
        }
    }

    pub(super) fn add_shin_colliders(&self, world: &mut PhysicsWorld) {
        for ([.., shin], foot) in self.joints.iter().zip(self.feet) {
            shin.add_limb_collider(world, foot, LIMB_RADIUS);
        }
    }

    /// Sets the servos' torques for one step, and returns the sum of their sizes, in stall torques.
    pub(super) fn drive(
        &mut self,
        world: &mut PhysicsWorld,
        servos: ServoModel,
        commanded: Option<&JointAngles>,
        is_jammed: bool,
    ) -> f32 {
        let mut load = 0.0;
        for (servo, (joint, target)) in self.joints.as_flattened().iter().zip(&mut self.targets).enumerate() {
            let position = joint.position(world);
            if !(is_jammed && servo == JAMMING_SERVO) {
                *target = servos.next_target(*target, commanded.map(|angles| angles[servo]), position);
            }
            joint.set_damping(world, servos.damping());
            load += joint.add_torque(world, servos.torque(*target - position)) / servos.stall_torque();
        }
        load
    }

    pub(super) fn has_collapsed(&self, world: &PhysicsWorld, commanded: Option<&JointAngles>) -> bool {
        let are_extended = commanded.is_some_and(|angles| (0..LEGS).all(|leg| angles[3 * leg + 2] > EXTENDED_KNEE));
        are_extended && world.bodies[self.trunk].translation().z < FALLEN_HEIGHT
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> Skeleton {
        let leg = |(joints, foot): (&[Joint; 3], Vector)| {
            let [hip, thigh, knee] = joints.map(|joint| joint.point(world, Vector::ZERO));
            [hip, thigh, knee, joints[2].point(world, foot)]
        };
        let top_corner = |[x, y]: [f32; 2]| in_world(world, self.trunk, TRUNK_HALF_SIZE * Vector::new(x, y, 0.75));
        Skeleton {
            trunk: [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]].map(top_corner),
            legs: self.joints.iter().zip(self.feet).map(leg).collect(),
            ..Skeleton::default()
        }
    }
}

fn add_leg(world: &mut PhysicsWorld, trunk: RigidBodyHandle, model: &SpotMicro, leg: usize) -> [Joint; 3] {
    let [hip_link, thigh, shin] = model.legs.link_vectors(leg).map(vector);
    let hip_roll =
        Joint::hinge(world, trunk, vector(model.legs.hip(leg)), Vector::X, Rod { end: hip_link, mass: HIP_MASS });
    let hip_pitch = Joint::hinge(world, hip_roll.link, hip_link, Vector::Y, Rod { end: thigh, mass: THIGH_MASS });
    let knee = Joint::hinge(world, hip_pitch.link, thigh, Vector::Y, Rod { end: shin, mass: SHIN_MASS });

    let foot = Surface::Foot.collider(ColliderBuilder::ball(model.legs.foot_radius as f32)).translation(shin);
    world.insert_collider(foot.mass(0.0).active_hooks(ActiveHooks::MODIFY_SOLVER_CONTACTS), Some(knee.link));
    // A shin never reaches the floor, and testing for that would take longer than all the rest. It meets only eggs.
    let only_eggs = interaction_groups(ROBOT_GROUP, EGG_GROUP);
    let capsule = ColliderBuilder::capsule_from_endpoints(Vector::ZERO, shin * 0.8, SHIN_RADIUS);
    world.insert_collider(Surface::Frame.collider(capsule).mass(0.0).collision_groups(only_eggs), Some(knee.link));
    [hip_roll, hip_pitch, knee]
}

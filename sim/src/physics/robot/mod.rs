//! The SpotMicro with its arm and its basket, as one articulated body that only its servos move.

mod links;

use clutch_control::body::{Body, JointAngles, Quadruped};
use glam::Vec3A;
pub(crate) use links::TRUNK_RADIUS;
use links::{Joint, POCKET_HALF_SIZE, TRUNK_HALF_SIZE, vector};
use rapier3d::prelude::*;

use super::servo::{JawDrive, ServoModel};
use crate::planar_pose::PlanarPose;
use crate::skeleton::{ArmSkeleton, Skeleton};

/// The inertia of a servo's motor as the joint feels it, in kilogram square metres.
const MOTOR_INERTIA: f32 = 0.008;
/// The torque that a servo's gears hold when it is off, in newton metres.
const GEAR_FRICTION: f32 = 0.3;
/// The mass that moves with a pad, in kilograms.
const FINGER_MASS: f32 = 0.05;
/// An egg is in a pocket if its centre is at most twice this far above the pocket's floor, in metres.
const POCKET_HALF_DEPTH: f32 = 0.025;

pub(super) const LEGS: usize = 4;
const JOINTS_PER_LEG: usize = 3;
// The joints of the legs come first, and then the arm's turret. Up to the elbow, each has the servo of the same index.
const SHOULDER: usize = 13;
const ELBOW: usize = 14;
/// The wrist has no servo. A parallelogram linkage keeps the gripper vertical.
const WRIST: usize = 15;
const LEFT_JAW: usize = 16;
const RIGHT_JAW: usize = 17;
const JOINTS: usize = 18;
/// The last servo moves both jaws, through a rack and pinion.
const GRIPPER_SERVO: usize = 15;
const SERVOS: usize = 16;

/// The index of a leg's knee, among both the joints and the servos.
pub(super) fn knee(leg: usize) -> usize {
    JOINTS_PER_LEG * leg + 2
}

/// The jaws slide, and all other joints turn.
fn is_jaw(joint: usize) -> bool {
    joint >= LEFT_JAW
}

pub(super) struct Robot {
    pub(super) trunk: RigidBodyHandle,
    /// When the robot stands, in metres.
    pub(super) hip_height: f32,
    pub(super) servos: ServoModel,
    pub(super) stuck_servo: Option<usize>,
    joints: Vec<Joint>,
    /// The angle that each servo aims for. A servo that is off holds its angle as far as its gears can.
    targets: [f32; SERVOS],
    /// How far each jaw moves for a radian of the gripper's servo, in metres.
    pinion_radius: f32,
    /// Of the spring behind each pad, in newtons a metre.
    spring_stiffness: f32,
    /// Each foot, in the frame of its shin.
    feet: [Vector; LEGS],
    /// The centre of each pocket's floor, in the trunk's frame.
    pockets: Vec<Vector>,
}

impl Robot {
    /// Adds the robot to the world, lying down, with `payload` kilograms fixed in its basket.
    pub(super) fn build(world: &mut PhysicsWorld, body: &Body, start: PlanarPose, payload: f32) -> Self {
        let hip_height = body.legs.height as f32;
        // The body's frame has its origin on the floor, and the trunk's has it between the hips.
        let in_trunk_frame = |point: [f64; 3]| vector(point) - Vector::Z * hip_height;
        let pockets: Vec<Vector> = body.arm.pockets.iter().copied().map(in_trunk_frame).collect();

        let trunk = links::add_trunk(world, start);
        for &pocket in &pockets {
            links::add_pocket(world, trunk, pocket, payload / pockets.len() as f32);
        }
        let mut joints = Vec::new();
        for leg in 0..LEGS {
            joints.extend(links::add_leg(world, trunk, body, leg));
        }
        joints.extend(links::add_arm(world, trunk, body, in_trunk_frame(body.arm.shoulder)));

        let robot = Self {
            trunk,
            hip_height,
            servos: ServoModel::NOMINAL,
            stuck_servo: None,
            joints,
            targets: Quadruped::lying_angles(body).map(|angle| angle as f32),
            pinion_radius: body.arm.pinion as f32,
            spring_stiffness: body.arm.spring_stiffness as f32,
            feet: std::array::from_fn(|leg| {
                let [_, _, shin] = body.legs.link_vectors(leg);
                vector(shin)
            }),
            pockets,
        };
        robot.initialise_joints(world);
        robot
    }

    /// Puts each joint at its servo's target, and gives it its inertia.
    fn initialise_joints(&self, world: &mut PhysicsWorld) {
        let any_joint = self.joints[0].handle;
        let (multibody, _) = world.multibody_joints.get_mut(any_joint).expect("the robot has joints");
        multibody.forward_kinematics(&world.bodies, true);
        for (index, joint) in self.joints.iter().enumerate() {
            let position = match index {
                WRIST => -self.targets[SHOULDER] - self.targets[ELBOW],
                LEFT_JAW | RIGHT_JAW => self.jaw_target(),
                _ => self.targets[index],
            };
            let (multibody, link) = world.multibody_joints.get_mut(joint.handle).expect("the robot has this joint");
            let link = multibody.link_mut(link).expect("a joint has a link");
            link.joint.apply_displacement(&[position]);
            let coordinate = link.assembly_id();
            multibody.armature_mut()[coordinate] = if is_jaw(index) { FINGER_MASS } else { MOTOR_INERTIA };
        }
        let (multibody, _) = world.multibody_joints.get_mut(any_joint).expect("the robot has joints");
        multibody.forward_kinematics(&world.bodies, false);
        multibody.update_rigid_bodies(&mut world.bodies, true);
    }

    pub(super) fn move_by(&self, world: &mut PhysicsWorld, motion: Pose) {
        let trunk = &mut world.bodies[self.trunk];
        trunk.set_position(motion * *trunk.position(), true);
        let (multibody, _) = world.multibody_joints.get_mut(self.joints[0].handle).expect("the robot has joints");
        multibody.forward_kinematics(&world.bodies, true);
        multibody.update_rigid_bodies(&mut world.bodies, true);
    }

    /// Lets the thighs, the shins and the arm's links strike walls and furniture.
    pub(super) fn add_limb_colliders(&self, world: &mut PhysicsWorld) {
        let in_world = |body: RigidBodyHandle| *world.bodies[body].position();
        let to_next_joint = |index: usize| {
            let link = self.joints[index].link;
            (link, in_world(link).inverse() * in_world(self.joints[index + 1].link).translation)
        };
        let thighs_and_arm = (0..LEGS).map(|leg| knee(leg) - 1).chain([SHOULDER, ELBOW]).map(to_next_joint);
        let shins = (0..LEGS).map(|leg| (self.joints[knee(leg)].link, self.feet[leg]));
        let limbs: Vec<_> = thighs_and_arm.chain(shins).collect();
        for (link, end) in limbs {
            links::add_limb_collider(world, link, end);
        }
    }

    /// How far each jaw would be open if its spring were not compressed, in metres.
    fn jaw_target(&self) -> f32 {
        self.targets[GRIPPER_SERVO] * self.pinion_radius
    }

    /// Sets the servos' torques for one step. `commanded` is `None` while the servos are off.
    /// It returns the sum of their sizes, in stall torques.
    pub(super) fn drive(&mut self, world: &mut PhysicsWorld, commanded: Option<&JointAngles>) -> f32 {
        let mut load = 0.0;
        let positions: [f32; JOINTS] = std::array::from_fn(|index| self.joint_position(world, index));
        self.update_targets(commanded, &positions);
        for link in self.joints.iter().map(|joint| joint.link).chain([self.trunk]) {
            world.bodies[link].reset_torques(false);
            world.bodies[link].reset_forces(false);
        }
        let jaw_drive =
            JawDrive { servo: self.servos, pinion_radius: self.pinion_radius, spring_stiffness: self.spring_stiffness };
        for (index, &Joint { parent, link, axis, .. }) in self.joints.iter().enumerate() {
            let axis = *world.bodies[link].rotation() * axis;
            if is_jaw(index) {
                let displacement = positions[index] - self.jaw_target();
                self.set_damping(world, index, jaw_drive.damping(displacement));
                let force = -axis * jaw_drive.force(displacement);
                let point = world.bodies[link].translation();
                world.bodies[link].add_force_at_point(force, point, false);
                world.bodies[parent].add_force_at_point(-force, point, false);
            } else {
                let target = if index == WRIST { -positions[SHOULDER] - positions[ELBOW] } else { self.targets[index] };
                self.set_damping(world, index, self.servos.damping());
                let torque = axis * self.servos.torque(target - positions[index]);
                world.bodies[link].add_torque(torque, false);
                world.bodies[parent].add_torque(-torque, false);
                load += torque.length() / self.servos.stall_torque();
            }
        }
        load
    }

    fn set_damping(&self, world: &mut PhysicsWorld, index: usize, damping: f32) {
        let (multibody, link) =
            world.multibody_joints.get_mut(self.joints[index].handle).expect("the robot has this joint");
        let coordinate = multibody.link(link).expect("a joint has a link").assembly_id();
        multibody.damping_mut()[coordinate] = damping;
    }

    /// In radians, or in metres for a jaw.
    fn joint_position(&self, world: &PhysicsWorld, index: usize) -> f32 {
        // rapier gives a joint three linear coordinates, and then three angular ones.
        let coordinate = if is_jaw(index) { 0 } else { 3 };
        let (multibody, link) =
            world.multibody_joints.get(self.joints[index].handle).expect("the robot has this joint");
        multibody.link(link).map_or(0.0, |link| link.joint.coords()[coordinate])
    }

    fn update_targets(&mut self, commanded: Option<&JointAngles>, positions: &[f32; JOINTS]) {
        for (servo, target) in self.targets.iter_mut().enumerate() {
            if self.stuck_servo == Some(servo) {
                continue;
            }
            if let Some(angles) = commanded {
                *target = angles[servo] as f32;
            } else if servo != GRIPPER_SERVO {
                // A load that is greater than the gears' friction drags the target along.
                let max_error = GEAR_FRICTION / self.servos.stiffness();
                *target = target.clamp(positions[servo] - max_error, positions[servo] + max_error);
            }
        }
    }

    pub(super) fn is_in_basket(&self, world: &PhysicsWorld, egg_centre: Vector) -> bool {
        let in_trunk_frame = world.bodies[self.trunk].position().inverse() * egg_centre;
        self.pockets.iter().any(|&pocket| {
            let offset = in_trunk_frame - pocket - Vector::Z * POCKET_HALF_DEPTH;
            offset.abs().cmple(POCKET_HALF_SIZE.with_z(POCKET_HALF_DEPTH)).all()
        })
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> Skeleton {
        let in_world =
            |body: RigidBodyHandle, point: Vector| Vec3A::from((*world.bodies[body].position() * point).to_array());
        let joint = |index: usize| in_world(self.joints[index].link, Vector::ZERO);
        let leg = |leg: usize| {
            let hip = JOINTS_PER_LEG * leg;
            let foot = in_world(self.joints[knee(leg)].link, self.feet[leg]);
            [joint(hip), joint(hip + 1), joint(knee(leg)), foot]
        };
        let top_corner = |[x, y]: [f32; 2]| in_world(self.trunk, TRUNK_HALF_SIZE * Vector::new(x, y, 0.75));
        Skeleton {
            trunk: [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]].map(top_corner),
            legs: (0..LEGS).map(leg).collect(),
            arm: Some(ArmSkeleton {
                shoulder: joint(SHOULDER),
                elbow: joint(ELBOW),
                wrist: joint(WRIST),
                left_pad: joint(LEFT_JAW),
                right_pad: joint(RIGHT_JAW),
            }),
        }
    }
}

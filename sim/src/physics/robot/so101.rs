//! The SO-101 with its printed pads. Lengths are in metres, and masses in kilograms. Both are from its makers' model.

use clutch_control::body::dimensions::DIMENSIONS;
use clutch_dataset::synthetic::{Rng, Sampling};
use rapier3d::prelude::*;

use super::links::{Joint, Rod, cuboid, vector};
use crate::physics::feetech::{ARM_IDS, ServoChain};
use crate::physics::{STEP_SECONDS, Surface};
use crate::skeleton::ArmSkeleton;

const BASE_MASS: f32 = 0.147;
const BASE_HALF_SIZE: Vector = Vector::new(0.045, 0.055, 0.035);
/// Each link has the next joint's servo at its end, so its rod is this many times as long as it is.
const ROD_LENGTH_RATIO: f32 = 1.5;
const LINK_MASSES: [f32; 6] = [0.1, 0.103, 0.104, 0.079, 0.087, 0.012];
const LINK_RADIUS: f32 = 0.025;
/// The gripper's servo and its housing, from the rolling joint.
const PALM_HALF_SIZE: Vector = Vector::new(0.02, 0.026, 0.033);
const FACET_HALF_THICKNESS: f32 = 0.002;
/// The mechanical stops, in degrees.
const STOPS: [[f32; 2]; 6] =
    [[-110.0, 110.0], [-100.0, 100.0], [-97.0, 97.0], [-95.0, 95.0], [-157.0, 163.0], [-10.0, 100.0]];
/// How its owner has left it, in radians: folded, with the hand up.
const START_ANGLES: [f32; 6] = [-1.7, -1.72, 1.66, -1.63, -1.5, 0.0];
/// The largest error that is left in a joint's zero after calibration, in radians.
const MAX_ZERO_ERROR: f32 = 0.005;
/// The inertia of a servo's motor as the joint feels it, in kilogram square metres.
const MOTOR_INERTIA: f32 = 0.028;
const ROLL: usize = 4;

pub(super) struct So101 {
    pub(super) joints: [Joint; 6],
    /// What each servo reads while its joint's coordinate is 0.
    zeros: [f32; 6],
    last_positions: [f32; 6],
    /// The middle of each pad, in the frame of its finger's link.
    pads: [Vector; 2],
}

impl So101 {
    /// `deck` is in the trunk's frame.
    pub(super) fn add(world: &mut PhysicsWorld, trunk: RigidBodyHandle, deck: Vector, rng: &mut Rng) -> Self {
        let arm = &DIMENSIONS.arm;
        let in_plane = |[x, z]: [f64; 2]| vector([x, 0.0, z]);
        let pan_axis = deck + Vector::X * arm.pan_axis_ahead as f32;
        let base = cuboid(BASE_HALF_SIZE).translation(pan_axis + Vector::new(-0.02, 0.0, BASE_HALF_SIZE.z));
        world.insert_collider(Surface::Frame.collider(base).mass(BASE_MASS), Some(trunk));

        let links =
            [arm.shoulder, arm.upper_arm, arm.forearm, [arm.wrist, 0.0], arm.jaw_hinge, arm.jaw_tip].map(in_plane);
        let axes = [-Vector::Z, Vector::Y, Vector::Y, Vector::Y, -Vector::X, -Vector::Y];
        let mut parent = trunk;
        let joints: [Joint; 6] = std::array::from_fn(|index| {
            let anchor = index.checked_sub(1).map_or(pan_axis, |before| links[before]);
            let hinge =
                RevoluteJointBuilder::new(axes[index]).local_anchor1(anchor).limits(STOPS[index].map(f32::to_radians));
            let rod = Rod { end: links[index] * ROD_LENGTH_RATIO, mass: LINK_MASSES[index] };
            let joint = Joint::add(world, parent, hinge.into(), axes[index], rod);
            parent = joint.link;
            joint
        });
        for index in 1..ROLL {
            joints[index].add_limb_collider(world, links[index], LINK_RADIUS);
        }

        let [.., hand, jaw] = joints;
        let palm = cuboid(PALM_HALF_SIZE).translation(Vector::new(PALM_HALF_SIZE.x, 0.0, -0.003));
        world.insert_collider(Surface::Frame.collider(palm).mass(0.0), Some(hand.link));
        let pads =
            [add_finger(world, hand, in_plane(arm.fingertip), 0), add_finger(world, jaw, in_plane(arm.jaw_tip), 1)];

        let mut zeros = [0.0; 6].map(|_| rng.uniform(-MAX_ZERO_ERROR, MAX_ZERO_ERROR));
        zeros[ROLL] += arm.roll_offset_deg.to_radians() as f32;
        Self { joints, zeros, last_positions: START_ANGLES, pads }
    }

    pub(super) fn initialise(&self, world: &mut PhysicsWorld) {
        for (joint, angle) in self.joints.iter().zip(START_ANGLES) {
            joint.initialise(world, angle, MOTOR_INERTIA);
        }
    }

    /// Sets the servos' torques for one step, and adds their sizes to `load`, in stall torques.
    pub(super) fn drive(&mut self, world: &mut PhysicsWorld, chain: &mut ServoChain, load: &mut f32) {
        for (index, (joint, id)) in self.joints.iter().zip(ARM_IDS).enumerate() {
            let position = joint.position(world);
            let speed = (position - std::mem::replace(&mut self.last_positions[index], position)) / STEP_SECONDS;
            let servo = chain.servo(id);
            let torque = servo.turn_joint(position + self.zeros[index], speed);
            joint.set_damping(world, servo.damping());
            *load += joint.add_torque(world, torque) / servo.stall_torque();
        }
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> ArmSkeleton {
        let [_, shoulder, elbow, wrist, ..] = self.joints.map(|joint| joint.point(world, Vector::ZERO));
        let [.., hand, jaw] = self.joints;
        let [fixed_pad, moving_pad] = self.pads;
        let palm = Some(hand.point(world, Vector::X * PALM_HALF_SIZE.x));
        ArmSkeleton {
            shoulder,
            elbow,
            wrist,
            palm,
            left_pad: hand.point(world, fixed_pad),
            right_pad: jaw.point(world, moving_pad),
        }
    }
}

/// Adds the fixed finger, whose `index` is 0, or the moving one. Its face ends at `tip`. It returns the middle of its pad.
fn add_finger(world: &mut PhysicsWorld, joint: Joint, tip: Vector, index: usize) -> Vector {
    let side = [1.0, -1.0][index];
    let section = |back: f32, half_width: f32, thickness: f32| {
        [[half_width, 0.0], [-half_width, 0.0], [half_width, thickness], [-half_width, thickness]]
            .map(|[y, behind]| tip + Vector::new(-back, y, -side * behind))
    };
    let corners = [section(0.0, 0.005, 0.007), section(0.062, 0.013, 0.025)];
    let finger = ColliderBuilder::convex_hull(corners.as_flattened()).expect("a finger has a volume");
    world.insert_collider(Surface::Padding.collider(finger).mass(0.0), Some(joint.link));

    let pads = &DIMENSIONS.pads;
    let middle = tip + Vector::new(-pads.depths[index] as f32, 0.0, side * pads.thickness as f32);
    let half_size = vector([pads.size[0] / 4.0, pads.size[1] / 4.0, FACET_HALF_THICKNESS.into()]);
    let tilt = |degrees: f64| degrees.to_radians() as f32 * side;
    for [along, across] in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
        let slope = pads.slopes_deg[index][usize::from(along > 0.0)];
        let rotation = Rotation::from_rotation_y(-along * tilt(slope))
            * Rotation::from_rotation_x(across * tilt(pads.side_slope_deg));
        let position = middle + rotation * (half_size * Vector::new(along, across, -side));
        let facet = cuboid(half_size).mass(0.0).position(Pose::from_parts(position, rotation));
        world.insert_collider(Surface::Padding.collider(facet), Some(joint.link));
    }
    middle
}

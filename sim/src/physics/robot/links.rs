//! The robot's links: their shapes, their masses, and the joints between them.
//!
//! Lengths are in metres, and masses in kilograms.

use clutch_control::body::Body;
use rapier3d::prelude::*;

use crate::physics::{EGG_GROUP, FIXED_GROUP, ROBOT_GROUP, Surface, interaction_groups};
use crate::planar_pose::PlanarPose;

/// This includes the Jetson.
const TRUNK_MASS: f32 = 1.7;
const HIP_MASS: f32 = 0.07;
const THIGH_MASS: f32 = 0.07;
const SHIN_MASS: f32 = 0.035;
const TURRET_MASS: f32 = 0.08;
const UPPER_ARM_MASS: f32 = 0.06;
const FOREARM_MASS: f32 = 0.04;
const HAND_MASS: f32 = 0.05;
const JAW_MASS: f32 = 0.01;

/// The height of the hips when the robot lies down.
const LYING_HEIGHT: f64 = 0.068;
pub(super) const TRUNK_HALF_SIZE: Vector = Vector::new(0.16, 0.055, 0.048);
/// Of the circle that holds the trunk.
pub(crate) const TRUNK_RADIUS: f32 = 0.17;
/// How far the trunk's centre is above the hips.
const TRUNK_OFFSET: f32 = -0.012;
const SHIN_RADIUS: f32 = 0.008;
const LIMB_RADIUS: f32 = 0.011;
/// Of a pocket's floor.
pub(super) const POCKET_HALF_SIZE: Vector = Vector::new(0.0325, 0.043, 0.004);
/// The rim around each pocket.
const RIM_HEIGHT: f32 = 0.016;
const RIM_HALF_THICKNESS: f32 = 0.002;
/// A jaw's pad is four facets that form a cup, because an egg creeps out from between flat pads.
const FACET_HALF_SIZE: Vector = Vector::new(0.011, 0.003, 0.007);
/// How far the facets lean inwards, in radians: from above and below, and from the pad's ends.
const FACET_VERTICAL_TILT: f32 = 0.35;
const FACET_HORIZONTAL_TILT: f32 = 0.25;

/// A joint, with the link that it moves.
#[derive(Clone, Copy)]
pub(super) struct Joint {
    pub(super) handle: MultibodyJointHandle,
    /// The body that takes the reaction to the joint's force or torque.
    pub(super) parent: RigidBodyHandle,
    pub(super) link: RigidBodyHandle,
    pub(super) axis: Vector,
}

/// A link's mass, spread along a rod that starts at its joint.
#[derive(Clone, Copy)]
struct Rod {
    end: Vector,
    mass: f32,
}

pub(super) fn vector(coordinates: [f64; 3]) -> Vector {
    Vector::from_array(coordinates.map(|coordinate| coordinate as f32))
}

pub(super) fn add_trunk(world: &mut PhysicsWorld, start: PlanarPose) -> RigidBodyHandle {
    let trunk = RigidBodyBuilder::dynamic()
        .can_sleep(false)
        .translation(vector([start.x, start.y, LYING_HEIGHT]))
        .rotation(Vector::Z * start.heading as f32);
    let hull = cuboid(TRUNK_HALF_SIZE).translation(Vector::Z * TRUNK_OFFSET).mass(TRUNK_MASS);
    let (trunk, _) = world.insert(trunk, Surface::Frame.collider(hull));
    trunk
}

/// Adds a padded pocket whose floor has its centre at `centre`, and carries `payload`.
pub(super) fn add_pocket(world: &mut PhysicsWorld, trunk: RigidBodyHandle, centre: Vector, payload: f32) {
    let floor = cuboid(POCKET_HALF_SIZE).translation(centre - Vector::Z * POCKET_HALF_SIZE.z);
    world.insert_collider(Surface::Padding.collider(floor).mass(payload), Some(trunk));
    for side in [Vector::X, Vector::Y, -Vector::X, -Vector::Y] {
        let half_size = POCKET_HALF_SIZE * (1.0 - side.abs()) + side.abs() * RIM_HALF_THICKNESS;
        let position = centre + side * POCKET_HALF_SIZE + Vector::Z * RIM_HEIGHT / 2.0;
        let rim = cuboid(half_size.with_z(RIM_HEIGHT / 2.0)).translation(position);
        world.insert_collider(Surface::Padding.collider(rim).mass(0.0), Some(trunk));
    }
}

/// Returns the joints from the trunk outwards.
pub(super) fn add_leg(world: &mut PhysicsWorld, trunk: RigidBodyHandle, body: &Body, leg: usize) -> [Joint; 3] {
    let [hip_link, thigh, shin] = body.legs.link_vectors(leg).map(vector);
    let hip_roll =
        add_hinge(world, trunk, vector(body.legs.hip(leg)), Vector::X, Rod { end: hip_link, mass: HIP_MASS });
    let hip_pitch = add_hinge(world, hip_roll.link, hip_link, Vector::Y, Rod { end: thigh, mass: THIGH_MASS });
    let knee = add_hinge(world, hip_pitch.link, thigh, Vector::Y, Rod { end: shin, mass: SHIN_MASS });

    let foot = Surface::Foot.collider(ColliderBuilder::ball(body.legs.foot_radius as f32)).translation(shin);
    world.insert_collider(foot.mass(0.0).active_hooks(ActiveHooks::MODIFY_SOLVER_CONTACTS), Some(knee.link));
    // A shin never reaches the floor, and testing for that would take longer than all the rest. It meets only eggs.
    let only_eggs = interaction_groups(ROBOT_GROUP, EGG_GROUP);
    let capsule = ColliderBuilder::capsule_from_endpoints(Vector::ZERO, shin * 0.8, SHIN_RADIUS);
    world.insert_collider(Surface::Frame.collider(capsule).mass(0.0).collision_groups(only_eggs), Some(knee.link));
    [hip_roll, hip_pitch, knee]
}

/// Returns the joints from the trunk outwards, and last the left and the right jaw.
pub(super) fn add_arm(world: &mut PhysicsWorld, trunk: RigidBodyHandle, body: &Body, mount: Vector) -> [Joint; 6] {
    let upper_arm_length = body.arm.links.upper_arm as f32;
    let forearm_length = body.arm.links.forearm as f32;
    let hand_length = body.arm.links.hand as f32;
    let base = Rod { end: Vector::Z * -0.05, mass: TURRET_MASS };
    let upper_arm = Rod { end: Vector::X * upper_arm_length, mass: UPPER_ARM_MASS };
    let forearm = Rod { end: Vector::X * forearm_length, mass: FOREARM_MASS };
    let hand = Rod { end: Vector::Z * -0.03, mass: HAND_MASS };

    let turret = add_hinge(world, trunk, mount, Vector::Z, base);
    let shoulder = add_hinge(world, turret.link, Vector::ZERO, -Vector::Y, upper_arm);
    let elbow = add_hinge(world, shoulder.link, upper_arm.end, -Vector::Y, forearm);
    let mut wrist = add_hinge(world, elbow.link, forearm.end, -Vector::Y, hand);
    // The parallelogram linkage passes the wrist's reaction to the turret.
    wrist.parent = turret.link;
    let left_jaw = add_jaw(world, wrist.link, Vector::Z * -hand_length, Vector::Y);
    let right_jaw = add_jaw(world, wrist.link, Vector::Z * -hand_length, -Vector::Y);
    [turret, shoulder, elbow, wrist, left_jaw, right_jaw]
}

/// Adds a capsule from a link's joint to the point `end` of its frame. It meets only walls and furniture.
pub(super) fn add_limb_collider(world: &mut PhysicsWorld, link: RigidBodyHandle, end: Vector) {
    let capsule = Surface::Frame.collider(ColliderBuilder::capsule_from_endpoints(Vector::ZERO, end, LIMB_RADIUS));
    world.insert_collider(capsule.mass(0.0).collision_groups(interaction_groups(ROBOT_GROUP, FIXED_GROUP)), Some(link));
}

/// Adds a jaw that opens along `axis`.
fn add_jaw(world: &mut PhysicsWorld, hand: RigidBodyHandle, anchor: Vector, axis: Vector) -> Joint {
    let slide = PrismaticJointBuilder::new(axis).local_anchor1(anchor);
    let jaw = add_link(world, hand, slide.into(), axis, Rod { end: Vector::ZERO, mass: JAW_MASS });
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

/// Adds a link that turns about `axis`, at the point `anchor` of its parent.
fn add_hinge(world: &mut PhysicsWorld, parent: RigidBodyHandle, anchor: Vector, axis: Vector, rod: Rod) -> Joint {
    add_link(world, parent, RevoluteJointBuilder::new(axis).local_anchor1(anchor).into(), axis, rod)
}

fn add_link(world: &mut PhysicsWorld, parent: RigidBodyHandle, joint: GenericJoint, axis: Vector, rod: Rod) -> Joint {
    // The small constant gives a rod of no length some inertia too.
    let inertia = Vector::splat(rod.mass * (rod.end.length_squared() / 12.0 + 1e-4));
    let mass_properties = MassProperties::new(rod.end / 2.0, rod.mass, inertia);
    let link =
        world.insert_body(RigidBodyBuilder::dynamic().can_sleep(false).additional_mass_properties(mass_properties));
    let handle = world.insert_multibody_joint(parent, link, joint).expect("the links form a tree");
    Joint { handle, parent, link, axis }
}

fn cuboid(half_size: Vector) -> ColliderBuilder {
    ColliderBuilder::cuboid(half_size.x, half_size.y, half_size.z)
}

//! The SpotMicro with its arm and its basket, as one articulated body that only its servos move.

use clutch_control::body::{Angles, Body, Quadruped};
use glam::Vec3A;
use rapier3d::prelude::*;

use super::Stuff;

/// A servo's torque at stall, in newton metres; its speed without load, in radians a second; the error in radians at
/// which it gives all its torque; the inertia of its motor, as the joint feels it; and what its gears hold when it is off.
const STALL_TORQUE: f32 = 1.9;
const FREE_SPEED: f32 = 5.8;
const FULL_ERROR: f32 = 0.1;
const MOTOR_INERTIA: f32 = 0.008;
const GEAR_FRICTION: f32 = 0.3;
/// The stiffness of a jaw's foam in newtons a metre, its damping, and the mass that moves with it.
const FOAM: [f32; 3] = [300.0, 8.0, 0.05];
/// In kilograms: the trunk with the Jetson; each link of a leg; each link of the arm, and a jaw.
/// They come to 2.2 kg, and to 0.8 kg more with six eggs.
const TRUNK_MASS: f32 = 1.7;
const LEG_MASSES: [f32; 3] = [0.07, 0.07, 0.035];
const ARM_MASSES: [f32; 5] = [0.08, 0.06, 0.04, 0.05, 0.01];
/// Half the sides of the trunk, of a quarter of a jaw's pad and of a pocket; and the height of the ridges around the pockets.
const TRUNK: Vector = Vector::new(0.16, 0.055, 0.048);
const PAD: Vector = Vector::new(0.011, 0.003, 0.007);
const POCKET: Vector = Vector::new(0.0325, 0.043, 0.004);
const RIDGE: f32 = 0.016;
/// A pad's quarters lean in by so many radians from above and below, and from its ends. An egg creeps out of flat ones.
const CUP: [f32; 2] = [0.35, 0.25];

/// Where the robot's joints are, to draw it and to keep hens off it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Skeleton {
    /// The trunk's top corners, in order.
    pub(crate) trunk: [Vec3A; 4],
    /// From the hip to the foot.
    pub(crate) legs: Vec<[Vec3A; 4]>,
    /// The shoulder, the elbow and the wrist; and the pads.
    pub(crate) arm: Option<([Vec3A; 3], [Vec3A; 2])>,
}

impl Skeleton {
    pub(crate) fn points(&self) -> impl Iterator<Item = Vec3A> {
        let arm = self.arm.into_iter().flat_map(|(joints, pads)| joints.into_iter().chain(pads));
        self.trunk.into_iter().chain(self.legs.iter().flatten().copied()).chain(arm)
    }
}

/// A joint, as the link beyond it.
#[derive(Clone, Copy)]
struct Joint {
    handle: MultibodyJointHandle,
    parent: RigidBodyHandle,
    link: RigidBodyHandle,
    axis: Vector,
}

pub(super) struct Robot {
    pub(super) trunk: RigidBodyHandle,
    /// Of its hips, when it stands.
    pub(super) height: f32,
    pub(super) jammed: Option<usize>,
    /// Those of the legs and the arm, in the order of the angles; then the wrist, and the left and the right jaw.
    joints: Vec<Joint>,
    /// What each servo makes for. One that is off holds what it can.
    targets: [f32; 16],
    pinion: f32,
    feet: [Vector; 4],
    pockets: Vec<Vector>,
}

fn vector(numbers: [f64; 3]) -> Vector {
    Vector::from_array(numbers.map(|number| number as f32))
}

/// Adds a link that turns about an axis at a point of its parent, or slides along it, and has its mass along `bone`.
fn attach(
    world: &mut PhysicsWorld,
    parent: RigidBodyHandle,
    joint: GenericJoint,
    axis: Vector,
    bone: Vector,
    mass: f32,
) -> Joint {
    let inertia = Vector::splat(mass * (bone.length_squared() / 12.0 + 1e-4));
    let link = RigidBodyBuilder::dynamic().can_sleep(false).additional_mass_properties(MassProperties::new(
        bone / 2.0,
        mass,
        inertia,
    ));
    let link = world.insert_body(link);
    let handle = world.insert_multibody_joint(parent, link, joint).expect("the links make a tree");
    Joint { handle, parent, link, axis }
}

fn hinge(
    world: &mut PhysicsWorld,
    parent: RigidBodyHandle,
    at: Vector,
    axis: Vector,
    bone: Vector,
    mass: f32,
) -> Joint {
    attach(world, parent, RevoluteJointBuilder::new(axis).local_anchor1(at).into(), axis, bone, mass)
}

impl Robot {
    pub(super) fn build(world: &mut PhysicsWorld, body: &Body, [x, y, heading]: [f64; 3], load: f32) -> Self {
        let (height, above_hips) =
            (body.legs.height as f32, |point: [f64; 3]| vector(point) - Vector::Z * body.legs.height as f32);
        let trunk = RigidBodyBuilder::dynamic()
            .can_sleep(false)
            .translation(vector([x, y, 0.068]))
            .rotation(Vector::Z * heading as f32);
        let hull = ColliderBuilder::cuboid(TRUNK.x, TRUNK.y, TRUNK.z).translation(Vector::Z * -0.012).mass(TRUNK_MASS);
        let (trunk, _) = world.insert(trunk, Stuff::Frame.shaped(hull));
        let pockets: Vec<Vector> = body.arm.pockets.iter().copied().map(above_hips).collect();
        for &pocket in &pockets {
            let floor =
                ColliderBuilder::cuboid(POCKET.x, POCKET.y, POCKET.z).translation(pocket - Vector::Z * POCKET.z);
            world.insert_collider(Stuff::Padding.shaped(floor).mass(load / pockets.len() as f32), Some(trunk));
            for side in [Vector::X, Vector::Y, -Vector::X, -Vector::Y] {
                let (half, place) = (
                    POCKET * (1.0 - side.abs()) + side.abs() * 0.002,
                    pocket + side * POCKET + Vector::Z * RIDGE / 2.0,
                );
                let ridge = ColliderBuilder::cuboid(half.x, half.y, RIDGE / 2.0).translation(place);
                world.insert_collider(Stuff::Padding.shaped(ridge).mass(0.0), Some(trunk));
            }
        }
        let mut joints: Vec<Joint> = (0..4).flat_map(|leg| Self::build_leg(world, trunk, body, leg)).collect();
        joints.extend(Self::build_arm(world, trunk, body, above_hips(body.arm.shoulder)));
        let (feet, targets) = (
            [0, 1, 2, 3].map(|leg| vector(body.legs.bones(leg)[2])),
            Quadruped::lying_angles(body).map(|angle| angle as f32),
        );
        let robot =
            Self { trunk, height, jammed: None, joints, targets, pinion: body.arm.pinion as f32, feet, pockets };
        robot.pose(world);
        robot
    }

    fn build_leg(world: &mut PhysicsWorld, trunk: RigidBodyHandle, body: &Body, leg: usize) -> [Joint; 3] {
        let [link, thigh, shin] = body.legs.bones(leg).map(vector);
        let hip = hinge(world, trunk, vector(body.legs.hip(leg)), Vector::X, link, LEG_MASSES[0]);
        let upper = hinge(world, hip.link, link, Vector::Y, thigh, LEG_MASSES[1]);
        let lower = hinge(world, upper.link, thigh, Vector::Y, shin, LEG_MASSES[2]);
        let foot = Stuff::Foot.shaped(ColliderBuilder::ball(body.legs.foot_radius as f32)).translation(shin);
        world.insert_collider(foot.mass(0.0).active_hooks(ActiveHooks::MODIFY_SOLVER_CONTACTS), Some(lower.link));
        // It never reaches the floor, and the search for that would take longer than all the rest.
        let bone =
            Stuff::Frame.shaped(ColliderBuilder::capsule_from_endpoints(Vector::ZERO, shin * 0.8, 0.008)).mass(0.0);
        world.insert_collider(
            bone.collision_groups(InteractionGroups::new(Group::GROUP_1, Group::GROUP_3, InteractionTestMode::And)),
            Some(lower.link),
        );
        [hip, upper, lower]
    }

    fn build_arm(world: &mut PhysicsWorld, trunk: RigidBodyHandle, body: &Body, shoulder: Vector) -> [Joint; 6] {
        let [upper, fore, drop] = body.arm.links.map(|length| length as f32);
        let turret = hinge(world, trunk, shoulder, Vector::Z, Vector::Z * -0.05, ARM_MASSES[0]);
        let shoulder = hinge(world, turret.link, Vector::ZERO, -Vector::Y, Vector::X * upper, ARM_MASSES[1]);
        let elbow = hinge(world, shoulder.link, Vector::X * upper, -Vector::Y, Vector::X * fore, ARM_MASSES[2]);
        let wrist = hinge(world, elbow.link, Vector::X * fore, -Vector::Y, Vector::Z * -0.03, ARM_MASSES[3]);
        let [left, right] = [Vector::Y, -Vector::Y].map(|axis| {
            let slide = PrismaticJointBuilder::new(axis).local_anchor1(Vector::Z * -drop);
            let jaw = attach(world, wrist.link, slide.into(), axis, Vector::ZERO, ARM_MASSES[4]);
            for [along, up] in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
                let turn = Rotation::from_rotation_x(up * axis.y * CUP[0])
                    * Rotation::from_rotation_z(-along * axis.y * CUP[1]);
                let pad = ColliderBuilder::cuboid(PAD.x, PAD.y, PAD.z).mass(0.0);
                let place = Pose::from_parts(turn * (axis * PAD.y + Vector::new(along, 0.0, up) * PAD), turn);
                world.insert_collider(Stuff::Padding.shaped(pad).position(place), Some(jaw.link));
            }
            jaw
        });
        // The parallelogram ties the hand to the turret.
        [turret, shoulder, elbow, Joint { parent: turret.link, ..wrist }, left, right]
    }

    /// Puts each joint where its servo makes for, and gives it its motor.
    fn pose(&self, world: &mut PhysicsWorld) {
        let [.., shoulder, elbow, jaws] = self.targets;
        let places =
            self.targets[..15].iter().copied().chain([-shoulder - elbow, jaws * self.pinion, jaws * self.pinion]);
        let (whole, _) = world.multibody_joints.get_mut(self.joints[0].handle).expect("the robot has joints");
        whole.forward_kinematics(&world.bodies, true);
        for ((number, joint), place) in self.joints.iter().enumerate().zip(places) {
            let (whole, link) = world.multibody_joints.get_mut(joint.handle).expect("the robot has this joint");
            let link = whole.link_mut(link).expect("a joint has a link");
            link.joint.apply_displacement(&[place]);
            // A motor's torque falls with its speed, to nothing at its free speed.
            let (at, [damping, inertia]) = (
                link.assembly_id(),
                if number < 16 { [STALL_TORQUE / FREE_SPEED, MOTOR_INERTIA] } else { [FOAM[1], FOAM[2]] },
            );
            (whole.damping_mut()[at], whole.armature_mut()[at]) = (damping, inertia);
        }
        let (whole, _) = world.multibody_joints.get_mut(self.joints[0].handle).expect("the robot has joints");
        whole.forward_kinematics(&world.bodies, false);
        whole.update_rigid_bodies(&mut world.bodies, true);
    }

    /// Sets the servos' torques for one step.
    pub(super) fn drive(&mut self, world: &mut PhysicsWorld, pulses: Option<&Angles>) {
        let place = |joint: &Joint, coordinate: usize| {
            let (whole, link) = world.multibody_joints.get(joint.handle).expect("the robot has this joint");
            whole.link(link).map_or(0.0, |link| link.joint.coords()[coordinate])
        };
        let places: [f32; 18] = std::array::from_fn(|joint| place(&self.joints[joint], if joint < 16 { 3 } else { 0 }));
        let stiffness = STALL_TORQUE / FULL_ERROR;
        for (joint, target) in self.targets.iter_mut().enumerate().filter(|&(joint, _)| Some(joint) != self.jammed) {
            let play = GEAR_FRICTION / stiffness;
            let limp = if joint < 15 { target.clamp(places[joint] - play, places[joint] + play) } else { *target };
            *target = pulses.map_or(limp, |angles| angles[joint] as f32);
        }
        for link in self.joints.iter().map(|joint| joint.link).chain([self.trunk]) {
            world.bodies[link].reset_torques(false);
            world.bodies[link].reset_forces(false);
        }
        for (number, &Joint { parent, link, axis, .. }) in self.joints.iter().enumerate() {
            let axis = *world.bodies[link].rotation() * axis;
            if number < 16 {
                let error = if number < 15 {
                    self.targets[number] - places[number]
                } else {
                    -places[13] - places[14] - places[15]
                };
                let torque = axis * (stiffness * error).clamp(-STALL_TORQUE, STALL_TORQUE);
                world.bodies[link].add_torque(torque, false);
                world.bodies[parent].add_torque(-torque, false);
            } else {
                let (force, at) = (
                    axis * FOAM[0] * (self.targets[15] * self.pinion - places[number]),
                    world.bodies[link].translation(),
                );
                world.bodies[link].add_force_at_point(force, at, false);
                world.bodies[parent].add_force_at_point(-force, at, false);
            }
        }
    }

    pub(super) fn is_in_basket(&self, world: &PhysicsWorld, egg: Vector) -> bool {
        let egg = world.bodies[self.trunk].position().inverse() * egg;
        self.pockets.iter().any(|pocket| (egg - *pocket - Vector::Z * 0.025).abs().cmple(POCKET.with_z(0.025)).all())
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> Skeleton {
        let on =
            |body: RigidBodyHandle, point: Vector| Vec3A::from((*world.bodies[body].position() * point).to_array());
        let at = |joint: usize| on(self.joints[joint].link, Vector::ZERO);
        let leg = |leg: usize| {
            [at(3 * leg), at(3 * leg + 1), at(3 * leg + 2), on(self.joints[3 * leg + 2].link, self.feet[leg])]
        };
        Skeleton {
            trunk: [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]]
                .map(|[x, y]| on(self.trunk, TRUNK * Vector::new(x, y, 0.75))),
            legs: (0..4).map(leg).collect(),
            arm: Some(([13, 14, 15].map(at), [16, 17].map(at))),
        }
    }
}

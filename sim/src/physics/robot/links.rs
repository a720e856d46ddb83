//! Links and the joints between them. Lengths are in metres, and masses in kilograms.

use glam::Vec3A;
use rapier3d::prelude::*;

use crate::physics::{FIXED_GROUP, ROBOT_GROUP, Surface, interaction_groups};

/// A joint, with the link that it moves.
#[derive(Clone, Copy)]
pub(super) struct Joint {
    pub(super) handle: MultibodyJointHandle,
    /// The body that takes the reaction to the joint's force or torque.
    pub(super) parent: RigidBodyHandle,
    pub(super) link: RigidBodyHandle,
    axis: Vector,
    /// rapier gives a joint three linear coordinates, and then three angular ones.
    coordinate: usize,
}

/// A link's mass, spread along a rod that starts at its joint.
#[derive(Clone, Copy)]
pub(super) struct Rod {
    pub(super) end: Vector,
    pub(super) mass: f32,
}

impl Joint {
    /// Adds a link that turns about `axis`, at the point `anchor` of its parent.
    pub(super) fn hinge(
        world: &mut PhysicsWorld,
        parent: RigidBodyHandle,
        anchor: Vector,
        axis: Vector,
        rod: Rod,
    ) -> Self {
        Self::add(world, parent, RevoluteJointBuilder::new(axis).local_anchor1(anchor).into(), axis, rod)
    }

    /// Adds a link that slides along `axis`.
    pub(super) fn slide(
        world: &mut PhysicsWorld,
        parent: RigidBodyHandle,
        anchor: Vector,
        axis: Vector,
        rod: Rod,
    ) -> Self {
        let slide = PrismaticJointBuilder::new(axis).local_anchor1(anchor);
        Self { coordinate: 0, ..Self::add(world, parent, slide.into(), axis, rod) }
    }

    /// Adds a link on any joint that turns about `axis`.
    pub(super) fn add(
        world: &mut PhysicsWorld,
        parent: RigidBodyHandle,
        joint: GenericJoint,
        axis: Vector,
        rod: Rod,
    ) -> Self {
        // The small constant gives a rod of no length some inertia too.
        let inertia = Vector::splat(rod.mass * (rod.end.length_squared() / 12.0 + 1e-4));
        let mass_properties = MassProperties::new(rod.end / 2.0, rod.mass, inertia);
        let link =
            world.insert_body(RigidBodyBuilder::dynamic().can_sleep(false).additional_mass_properties(mass_properties));
        let handle = world.insert_multibody_joint(parent, link, joint).expect("the links form a tree");
        Self { handle, parent, link, axis, coordinate: 3 }
    }

    /// Moves it from 0 to a position, and gives it the inertia of what drives it.
    pub(super) fn initialise(&self, world: &mut PhysicsWorld, position: f32, inertia: f32) {
        let (multibody, link) = world.multibody_joints.get_mut(self.handle).expect("the robot has this joint");
        let link = multibody.link_mut(link).expect("a joint has a link");
        link.joint.apply_displacement(&[position]);
        let index = link.assembly_id();
        multibody.armature_mut()[index] = inertia;
    }

    /// In radians, or in metres if it slides.
    pub(super) fn position(&self, world: &PhysicsWorld) -> f32 {
        let (multibody, link) = world.multibody_joints.get(self.handle).expect("the robot has this joint");
        multibody.link(link).map_or(0.0, |link| link.joint.coords()[self.coordinate])
    }

    pub(super) fn set_damping(&self, world: &mut PhysicsWorld, damping: f32) {
        let (multibody, link) = world.multibody_joints.get_mut(self.handle).expect("the robot has this joint");
        let index = multibody.link(link).expect("a joint has a link").assembly_id();
        multibody.damping_mut()[index] = damping;
    }

    /// Its axis in the pen's frame.
    pub(super) fn axis(&self, world: &PhysicsWorld) -> Vector {
        *world.bodies[self.link].rotation() * self.axis
    }

    /// Returns the torque's size.
    pub(super) fn add_torque(&self, world: &mut PhysicsWorld, torque: f32) -> f32 {
        let torque = self.axis(world) * torque;
        world.bodies[self.link].add_torque(torque, false);
        world.bodies[self.parent].add_torque(-torque, false);
        torque.length()
    }

    /// Where a point of its link is, in the pen's frame.
    pub(super) fn point(&self, world: &PhysicsWorld, point: Vector) -> Vec3A {
        in_world(world, self.link, point)
    }

    /// Where the next joint is, in its link's frame.
    pub(super) fn offset_to(&self, world: &PhysicsWorld, next: &Self) -> Vector {
        world.bodies[self.link].position().inverse() * world.bodies[next.link].position().translation
    }

    /// Adds a capsule from the joint to the point `end` of its link. It meets only walls and furniture.
    pub(super) fn add_limb_collider(&self, world: &mut PhysicsWorld, end: Vector, radius: f32) {
        let capsule = Surface::Frame.collider(ColliderBuilder::capsule_from_endpoints(Vector::ZERO, end, radius));
        let only_furniture = interaction_groups(ROBOT_GROUP, FIXED_GROUP);
        world.insert_collider(capsule.mass(0.0).collision_groups(only_furniture), Some(self.link));
    }
}

pub(super) fn in_world(world: &PhysicsWorld, body: RigidBodyHandle, point: Vector) -> Vec3A {
    Vec3A::from((*world.bodies[body].position() * point).to_array())
}

pub(super) fn vector(coordinates: [f64; 3]) -> Vector {
    Vector::from_array(coordinates.map(|coordinate| coordinate as f32))
}

pub(super) fn cuboid(half_size: Vector) -> ColliderBuilder {
    ColliderBuilder::cuboid(half_size.x, half_size.y, half_size.z)
}

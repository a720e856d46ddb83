//! A coop's furniture as colliders, and counting the times that the robot strikes it.

use std::f32::consts::TAU;

use rapier3d::prelude::*;

use super::{ROBOT_GROUP, STEP_SECONDS, Surface};
use crate::coop::{Coop, Shape, Solid};

const POINTS_PER_CIRCLE: u8 = 20;
/// A push of less than this many newtons is not a contact.
const MIN_CONTACT_FORCE: f32 = 0.5;
/// Pushes that follow each other within this many seconds are one contact.
const CONTACT_SECONDS: f32 = 2.0;

/// Adds the furniture, the inner walls of an L, and the hard floor, which is this far below z = 0.
pub(super) fn add_coop(world: &mut PhysicsWorld, coop: &Coop, floor_depth: f32) {
    for solid in coop.solids() {
        let pose =
            Pose::from_parts(solid.centre().to_array().into(), Rotation::from_array(solid.rotation().to_array()));
        world.insert_collider(Surface::Wall.collider(shape_of(solid)).position(pose), None);
    }
    let size = Vector::new(coop.plan.size.x, coop.plan.size.y, 0.0);
    if let Some(inner) = coop.plan.inner_corner {
        let outside =
            ColliderBuilder::cuboid(size.x, size.y, 1.0).translation(Vector::new(inner.x, inner.y, 0.0) + size);
        world.insert_collider(Surface::Wall.collider(outside), None);
    }
    let boards = ColliderBuilder::cuboid(size.x, size.y, 1.0).translation(Vector::Z * (-1.0 - floor_depth));
    world.insert_collider(Surface::Subfloor.collider(boards), None);
}

fn shape_of(solid: &Solid) -> ColliderBuilder {
    match solid.shape {
        Shape::Cuboid { half_size } => ColliderBuilder::cuboid(half_size.x, half_size.y, half_size.z),
        Shape::Frustum { bottom_radius, top_radius, half_height } => {
            let circle = |radius: f32, z: f32| {
                let angles = (0..POINTS_PER_CIRCLE).map(|step| TAU * f32::from(step) / f32::from(POINTS_PER_CIRCLE));
                angles.map(move |angle| Vector::new(radius * angle.cos(), radius * angle.sin(), z))
            };
            let points: Vec<_> = circle(bottom_radius, -half_height).chain(circle(top_radius, half_height)).collect();
            ColliderBuilder::convex_hull(&points).expect("a frustum has a volume")
        }
    }
}

/// The times that a part of the robot pushed against a wall or furniture.
#[derive(Default)]
pub(super) struct ObstacleContacts {
    pub(super) count: u32,
    /// The time for which the last contact still lasts.
    seconds_left: f32,
}

impl ObstacleContacts {
    pub(super) fn after_step(&mut self, world: &PhysicsWorld) {
        self.seconds_left -= STEP_SECONDS;
        let striking_part = |pair: &ContactPair| {
            let colliders = [pair.collider1, pair.collider2].map(|handle| &world.colliders[handle]);
            let is_strike = pair.total_impulse_magnitude() > MIN_CONTACT_FORCE * STEP_SECONDS
                && colliders.iter().any(|collider| Surface::of(collider) == Surface::Wall);
            colliders.into_iter().find(|collider| is_strike && collider.collision_groups().memberships == ROBOT_GROUP)
        };
        let Some(part) = world.narrow_phase.contact_pairs().find_map(striking_part) else { return };
        if self.seconds_left <= 0.0 {
            tracing::debug!("the robot's {:?} at {:.2} strikes an obstacle", Surface::of(part), part.translation());
            self.count += 1;
        }
        self.seconds_left = CONTACT_SECONDS;
    }
}

//! The padded pockets that eggs are stowed in. Lengths are in metres, and masses in kilograms.

use clutch_control::body::dimensions::DIMENSIONS;
use glam::Vec3A;
use rapier3d::prelude::*;

use super::links::{cuboid, in_world};
use crate::physics::Surface;

const FLOOR_HALF_THICKNESS: f32 = 0.004;
const RIM_HALF_THICKNESS: f32 = 0.002;
/// An egg is in a pocket if its centre is at most twice this far above the pocket's floor.
const POCKET_HALF_DEPTH: f32 = 0.025;

/// What all pockets of one basket are like.
#[derive(Clone, Copy)]
pub(super) struct Pocket {
    /// Of its floor.
    half_size: Vector,
    rim_height: f32,
    /// The gap for a finger in the front and the back rim, or 0.
    notch_width: f32,
    /// The rim's height in that gap.
    sill_height: f32,
    corner_radius: f32,
    mass: f32,
}

impl Pocket {
    /// Those of the sprung arm. Their mass is in the trunk's.
    pub(super) const PLAIN: Self = Self {
        half_size: Vector::new(0.0325, 0.043, FLOOR_HALF_THICKNESS),
        rim_height: 0.016,
        notch_width: 0.0,
        sill_height: 0.0,
        corner_radius: 0.0,
        mass: 0.0,
    };

    /// Those that are printed for the SO-101.
    pub(super) fn printed() -> Self {
        let basket = &DIMENSIONS.basket;
        let [length, width] = basket.pocket_size.map(|side| side as f32);
        Self {
            half_size: Vector::new(length / 2.0, width / 2.0, FLOOR_HALF_THICKNESS),
            rim_height: basket.rim_height as f32,
            notch_width: basket.notch_width as f32,
            sill_height: basket.sill_height as f32,
            corner_radius: basket.corner_radius as f32,
            mass: 0.03,
        }
    }

    /// Adds one whose floor has its centre at `centre`, and carries `payload`.
    fn add(self, world: &mut PhysicsWorld, trunk: RigidBodyHandle, centre: Vector, payload: f32) {
        let floor = cuboid(self.half_size).translation(centre - Vector::Z * self.half_size.z);
        world.insert_collider(Surface::Padding.collider(floor).mass(payload + self.mass), Some(trunk));
        for side in [Vector::X, Vector::Y, -Vector::X, -Vector::Y] {
            let half_size =
                (self.half_size * (1.0 - side.abs()) + side.abs() * RIM_HALF_THICKNESS).with_z(self.rim_height / 2.0);
            let position = centre + side * self.half_size + Vector::Z * self.rim_height / 2.0;
            let mut add_rim = |half_size, position| {
                world.insert_collider(
                    Surface::Padding.collider(cuboid(half_size).translation(position)).mass(0.0),
                    Some(trunk),
                );
            };
            if side.x == 0.0 || self.notch_width == 0.0 {
                add_rim(half_size, position);
                continue;
            }
            let half_sill = Vector::new(RIM_HALF_THICKNESS, self.notch_width / 2.0, self.sill_height / 2.0);
            add_rim(half_sill, position.with_z(centre.z + half_sill.z));
            let half_piece = (half_size.y - self.notch_width / 2.0) / 2.0;
            for end in [Vector::Y, -Vector::Y] {
                add_rim(half_size.with_y(half_piece), position + end * (half_size.y - half_piece));
            }
        }
    }
}

pub(super) struct Basket {
    trunk: RigidBodyHandle,
    pocket: Pocket,
    /// The centre of each pocket's floor, in the trunk's frame.
    centres: Vec<Vector>,
}

impl Basket {
    /// `payload` is fixed in it.
    pub(super) fn add(
        world: &mut PhysicsWorld,
        trunk: RigidBodyHandle,
        pocket: Pocket,
        centres: Vec<Vector>,
        payload: f32,
    ) -> Self {
        for &centre in &centres {
            pocket.add(world, trunk, centre, payload / centres.len() as f32);
        }
        Self { trunk, pocket, centres }
    }

    pub(super) fn holds(&self, world: &PhysicsWorld, egg_centre: Vector) -> bool {
        let in_trunk_frame = world.bodies[self.trunk].position().inverse() * egg_centre;
        self.centres.iter().any(|&centre| {
            let offset = in_trunk_frame - centre - Vector::Z * POCKET_HALF_DEPTH;
            offset.abs().cmple(self.pocket.half_size.with_z(POCKET_HALF_DEPTH)).all()
        })
    }

    /// The rim of each pocket, by the middles of its rounded corners.
    pub(super) fn outlines(&self, world: &PhysicsWorld) -> impl Iterator<Item = Vec<Vec3A>> {
        let Pocket { half_size, rim_height, corner_radius, .. } = self.pocket;
        let corner = (half_size - corner_radius * (1.0 - std::f32::consts::FRAC_1_SQRT_2)).with_z(rim_height);
        self.centres.iter().map(move |&centre| {
            let signs = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]];
            signs.map(|[x, y]| in_world(world, self.trunk, centre + corner * Vector::new(x, y, 1.0))).into()
        })
    }
}

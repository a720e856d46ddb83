//! The padded pockets that eggs are stowed in. Lengths are in metres, and masses in kilograms.

use std::f32::consts::SQRT_2;

use clutch_control::body::dimensions::DIMENSIONS;
use glam::Vec3A;
use rapier3d::prelude::*;

use super::links::{cuboid, in_world};
use crate::physics::Surface;

const FLOOR_HALF_THICKNESS: f32 = 0.004;
const RIM_HALF_THICKNESS: f32 = 0.002;
/// An egg is in a pocket if its centre is at most twice this far above the pocket's floor.
const POCKET_HALF_DEPTH: f32 = 0.025;
/// The signs of each corner's coordinates.
const CORNERS: [[f32; 2]; 4] = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]];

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

    /// Each rounded corner is taken as the chamfer that touches it in its middle. That cuts this much off each side.
    fn chamfer(self) -> f32 {
        self.corner_radius * (2.0 - SQRT_2)
    }

    fn floor(self) -> ColliderBuilder {
        if self.corner_radius == 0.0 {
            return cuboid(self.half_size);
        }
        let ends = [Vector::X, Vector::Y].map(|axis| self.half_size - axis * self.chamfer());
        let points = CORNERS.iter().flat_map(|&[x, y]| [1.0, -1.0].map(|z| ends.map(|end| end * Vector::new(x, y, z))));
        ColliderBuilder::convex_hull(&points.flatten().collect::<Vec<_>>()).expect("a floor has a volume")
    }

    /// Adds one whose floor has its centre at `centre`, and carries `payload`.
    fn add(self, world: &mut PhysicsWorld, trunk: RigidBodyHandle, centre: Vector, payload: f32) {
        let floor = self.floor().translation(centre - Vector::Z * self.half_size.z);
        world.insert_collider(Surface::Padding.collider(floor).mass(payload + self.mass), Some(trunk));
        let mut add_rim = |piece: ColliderBuilder, foot: Vector, height: f32| {
            let piece = piece.translation(foot + Vector::Z * height / 2.0);
            world.insert_collider(Surface::Padding.collider(piece).mass(0.0), Some(trunk));
        };
        let straight = self.half_size - self.chamfer();
        for side in [Vector::X, Vector::Y, -Vector::X, -Vector::Y] {
            let half_size =
                (straight * (1.0 - side.abs()) + side.abs() * RIM_HALF_THICKNESS).with_z(self.rim_height / 2.0);
            let middle = centre + side * self.half_size;
            if side.x == 0.0 || self.notch_width == 0.0 {
                add_rim(cuboid(half_size), middle, self.rim_height);
                continue;
            }
            let half_sill = Vector::new(RIM_HALF_THICKNESS, self.notch_width / 2.0, self.sill_height / 2.0);
            add_rim(cuboid(half_sill), middle, self.sill_height);
            let half_piece = (half_size.y - self.notch_width / 2.0) / 2.0;
            for end in [Vector::Y, -Vector::Y] {
                let foot = middle + end * (half_size.y - half_piece);
                add_rim(cuboid(half_size.with_y(half_piece)), foot, self.rim_height);
            }
        }
        for [x, y] in CORNERS.into_iter().filter(|_| self.corner_radius > 0.0) {
            let half_size = Vector::new(RIM_HALF_THICKNESS, self.chamfer() / SQRT_2, self.rim_height / 2.0);
            let foot = centre + (self.half_size - self.chamfer() / 2.0) * Vector::new(x, y, 0.0);
            add_rim(cuboid(half_size).rotation(Vector::Z * y.atan2(x)), foot, self.rim_height);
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
        let Pocket { half_size, rim_height, .. } = self.pocket;
        let corner = (half_size - self.pocket.chamfer() / 2.0).with_z(rim_height);
        self.centres.iter().map(move |&centre| {
            CORNERS.map(|[x, y]| in_world(world, self.trunk, centre + corner * Vector::new(x, y, 1.0))).into()
        })
    }
}

//! Eggs that roll and break.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec3A};
use rapier3d::prelude::*;

use super::{EGG_GROUP, GRAVITY, LITTER_GROUP, STEP_SECONDS, Surface, Terrain, interaction_groups};
use crate::coop::EggPlacement;

/// In kilograms a cubic metre. It is low because the capsule has a little more volume than an egg.
const CAPSULE_DENSITY: f32 = 900.0;
const DENSITY: f32 = 1080.0;
/// An egg's girth falls by this share from its middle to its pointed end, and rises by as much to its blunt one.
const TAPER: f32 = 0.1;
/// An egg's hull is a polyhedron whose edges are rounded with this radius, in metres.
const ROUNDING: f32 = 0.012;
/// An egg breaks when it is squeezed, or trodden on, with more force than this, in newtons.
const MAX_SQUEEZE_FORCE: f32 = 15.0;
const MAX_FOOT_FORCE: f32 = 3.0;
/// An egg breaks under an impact like that of a drop from above this height, in metres. Litter and padding are soft.
const MAX_DROP_ON_HARD: f32 = 0.008;
const MAX_DROP_ON_SOFT: f32 = 0.02;
/// The squeezing force is smoothed over this time. Otherwise every landing would count as a squeeze.
const SQUEEZE_SECONDS: f32 = 0.03;
/// How fast a soft surface slows an egg's rolling, in radians a second squared.
const ROLLING_DRAG: f32 = 120.0;
/// An egg starts this far above the litter, in metres.
const START_CLEARANCE: f32 = 0.001;

/// An egg's dimensions, in metres.
#[derive(Clone, Copy, Debug)]
pub struct EggSize {
    /// Across its long axis.
    pub width: f32,
    /// Along its long axis.
    pub length: f32,
}

/// An egg as it is now.
#[derive(Clone, Copy, Debug)]
pub struct EggState {
    /// In the pen's frame, in metres.
    pub centre: Vec3A,
    /// From its own axes to the pen's. Its long axis is x.
    pub rotation: Quat,
    /// Its dimensions.
    pub size: EggSize,
    /// Whether it lies in the robot's basket, or was taken out of there by the owner.
    pub is_in_basket: bool,
    /// How it broke, if it has.
    pub broken: Option<&'static str>,
}

pub(super) struct EggBody {
    body: RigidBodyHandle,
    /// Its shell, and perhaps a thinner core, which alone rests on the litter.
    colliders: Vec<ColliderHandle>,
    size: EggSize,
    velocity_before_step: Vector,
    touching: Vec<ColliderHandle>,
    is_on_soft_surface: bool,
    /// Smoothed, in newtons.
    pub(super) squeeze_force: f32,
    broken: Option<&'static str>,
}

impl EggBody {
    pub(super) fn new(world: &mut PhysicsWorld, placement: &EggPlacement, terrain: &Terrain) -> Self {
        let EggPlacement { position, heading, size, sunk } = *placement;
        let radius = size.width / 2.0 - sunk.unwrap_or(0.0);
        let centre = Vector::new(position.x, position.y, terrain.height_at(position) + radius + START_CLEARANCE);
        let body = RigidBodyBuilder::dynamic().translation(centre).rotation(Vector::Z * heading);
        let capsule = Surface::Egg.collider(ColliderBuilder::capsule_x((size.length - size.width) / 2.0, radius));
        let (body, capsule) = match sunk {
            Some(_) => {
                world.insert(body, capsule.density(0.0).collision_groups(interaction_groups(EGG_GROUP, LITTER_GROUP)))
            }
            None => world.insert(body, capsule.density(CAPSULE_DENSITY)),
        };
        let shell = sunk.map(|_| {
            let shell = Surface::Egg.collider(egg_shape(size));
            world.insert_collider(shell.collision_groups(interaction_groups(EGG_GROUP, !LITTER_GROUP)), Some(body))
        });
        Self {
            body,
            colliders: shell.into_iter().chain([capsule]).collect(),
            size,
            velocity_before_step: Vector::ZERO,
            touching: Vec::new(),
            is_on_soft_surface: false,
            squeeze_force: 0.0,
            broken: None,
        }
    }

    /// Notes the egg's velocity, and applies the rolling drag.
    pub(super) fn before_step(&mut self, world: &mut PhysicsWorld) {
        let body = &mut world.bodies[self.body];
        self.velocity_before_step = body.linvel();
        if self.is_on_soft_surface && !body.is_sleeping() {
            body.set_angvel(body.angvel().move_towards(Vector::ZERO, ROLLING_DRAG * STEP_SECONDS), false);
        }
    }

    /// Checks whether the contacts of the last step broke the egg.
    pub(super) fn after_step(&mut self, world: &PhysicsWorld) {
        if world.bodies[self.body].is_sleeping() || self.is_removed(world) {
            return;
        }
        let was_whole = self.broken.is_none();
        let touched_before = std::mem::take(&mut self.touching);
        let mut sum_of_magnitudes = 0.0;
        let mut net_force = Vector::ZERO;
        self.is_on_soft_surface = false;
        let pairs = self.colliders.iter().flat_map(|&collider| world.contact_pairs_with(collider));
        for pair in pairs.filter(|pair| pair.total_impulse_magnitude() > 0.0) {
            let is_egg_first = self.colliders.contains(&pair.collider1);
            let other = if is_egg_first { pair.collider2 } else { pair.collider1 };
            let sign = if is_egg_first { -1.0 } else { 1.0 };
            let force = pair.total_impulse() * sign / STEP_SECONDS;
            let surface = Surface::of(&world.colliders[other]);
            if !touched_before.contains(&other) && self.is_impact_too_hard(world, other, force) {
                self.broken.get_or_insert("struck");
            } else if surface == Surface::Foot && force.z < -MAX_FOOT_FORCE {
                self.broken.get_or_insert("trodden");
            }
            sum_of_magnitudes += force.length();
            net_force += force;
            self.is_on_soft_surface |= surface.is_soft();
            self.touching.push(other);
        }
        // The part of the forces that cancels out is the part that squeezes.
        let squeeze_force = (sum_of_magnitudes - net_force.length()) / 2.0;
        self.squeeze_force += (squeeze_force - self.squeeze_force) * STEP_SECONDS / SQUEEZE_SECONDS;
        if self.squeeze_force > MAX_SQUEEZE_FORCE {
            self.broken.get_or_insert("squeezed");
        }
        if was_whole && let Some(how) = self.broken {
            self.log_break(world, how);
        }
    }

    /// Whether a collider met the egg faster than in the highest drop that the egg survives.
    fn is_impact_too_hard(&self, world: &PhysicsWorld, other: ColliderHandle, force: Vector) -> bool {
        let other = &world.colliders[other];
        let other_velocity = match other.parent() {
            Some(parent) => world.bodies[parent].velocity_at_point(self.centre(world)),
            None => Vector::ZERO,
        };
        let impact_speed = (other_velocity - self.velocity_before_step).dot(force.normalize_or_zero()).max(0.0);
        let max_drop = if Surface::of(other).is_soft() { MAX_DROP_ON_SOFT } else { MAX_DROP_ON_HARD };
        impact_speed * impact_speed > 2.0 * GRAVITY * max_drop
    }

    fn log_break(&self, world: &PhysicsWorld, how: &str) {
        let centre = self.centre(world);
        let against: Vec<Surface> = self.touching.iter().map(|&other| Surface::of(&world.colliders[other])).collect();
        tracing::debug!("an egg at {centre:.3} going {:.2} is {how}, against {against:?}", self.velocity_before_step);
    }

    pub(super) fn move_by(&self, world: &mut PhysicsWorld, motion: Pose) {
        let body = &mut world.bodies[self.body];
        body.set_position(motion * *body.position(), true);
    }

    /// Takes the egg out of the world.
    pub(super) fn remove(&self, world: &mut PhysicsWorld) {
        world.bodies[self.body].set_enabled(false);
    }

    pub(super) fn is_removed(&self, world: &PhysicsWorld) -> bool {
        !world.bodies[self.body].is_enabled()
    }

    pub(super) fn centre(&self, world: &PhysicsWorld) -> Vector {
        world.bodies[self.body].translation()
    }

    pub(super) fn state(&self, world: &PhysicsWorld, is_in_basket: bool) -> EggState {
        EggState {
            centre: self.centre(world).to_array().into(),
            rotation: Quat::from_array(world.bodies[self.body].rotation().to_array()),
            size: self.size,
            is_in_basket,
            broken: self.broken,
        }
    }
}

/// An ellipsoid that is blunter at one end. rapier would leave the rounding out of its mass, so that is set here.
fn egg_shape(size: EggSize) -> ColliderBuilder {
    const RINGS: u8 = 10;
    const POINTS_PER_RING: u8 = 16;
    let mut points = Vec::new();
    for ring in 0..=RINGS {
        let (sin, cos) = (PI * f32::from(ring) / f32::from(RINGS)).sin_cos();
        let girth = (size.width / 2.0 * (1.0 - TAPER * cos) - ROUNDING) * sin;
        let around = (0..POINTS_PER_RING).map(|step| (TAU * f32::from(step) / f32::from(POINTS_PER_RING)).sin_cos());
        points.extend(around.map(|(y, z)| Vector::new((size.length / 2.0 - ROUNDING) * cos, girth * y, girth * z)));
    }
    let mass = DENSITY * PI / 6.0 * size.length * size.width * size.width;
    let across = (size.length.powi(2) + size.width.powi(2)) / 20.0;
    let inertia = Vector::new(size.width.powi(2) / 10.0, across, across) * mass;
    let hull = ColliderBuilder::round_convex_hull(&points, ROUNDING).expect("an egg has a volume");
    hull.mass_properties(MassProperties::new(Vector::ZERO, mass, inertia))
}

#[cfg(test)]
mod tests {
    use clutch_dataset::synthetic::{Rng, Vec2, vec2};
    use rand::SeedableRng;

    use super::*;
    use crate::physics::empty_world;

    const SIZE: EggSize = EggSize { width: 0.044, length: 0.058 };

    /// One egg in the middle of level litter.
    struct Fixture {
        world: PhysicsWorld,
        egg: EggBody,
    }

    impl Fixture {
        fn new() -> Self {
            Self::with_egg_sunk(None)
        }

        fn with_egg_sunk(sunk: Option<f32>) -> Self {
            let mut world = empty_world();
            let mut terrain = Terrain::random(Vec2::ONE, &mut Rng::seed_from_u64(1));
            terrain.roughness = 0.0;
            terrain.add_to(&mut world);
            let placement = EggPlacement { position: vec2(0.5, 0.5), heading: 0.0, size: SIZE, sunk };
            let egg = EggBody::new(&mut world, &placement, &terrain);
            Self { world, egg }
        }

        /// Lets the egg go with its underside at this height, and returns how it broke, if it did.
        fn release_at(mut self, height: f32) -> Option<&'static str> {
            self.world.bodies[self.egg.body].set_translation(Vector::new(0.5, 0.5, SIZE.width / 2.0 + height), true);
            for _ in 0..100 {
                self.egg.before_step(&mut self.world);
                self.world.step();
                self.egg.after_step(&self.world);
            }
            self.egg.broken
        }
    }

    fn drop_on_litter(height: f32) -> Option<&'static str> {
        Fixture::new().release_at(height)
    }

    fn drop_on_block(height: f32) -> Option<&'static str> {
        const BLOCK_TOP: f32 = 0.01;
        let mut fixture = Fixture::new();
        let block = ColliderBuilder::cuboid(0.2, 0.2, BLOCK_TOP).translation(Vector::new(0.5, 0.5, 0.0));
        fixture.world.insert_collider(Surface::Wall.collider(block), None);
        fixture.release_at(BLOCK_TOP + height)
    }

    fn press_with(surface: Surface, newtons: f32) -> Option<&'static str> {
        let mut fixture = Fixture::new();
        let press = RigidBodyBuilder::dynamic()
            .translation(Vector::new(0.5, 0.5, 0.054))
            .lock_rotations()
            .enabled_translations(false, false, true);
        let plate = ColliderBuilder::cuboid(0.05, 0.05, 0.01);
        fixture.world.insert(press, surface.collider(plate).mass(newtons / GRAVITY));
        fixture.release_at(0.0)
    }

    #[test]
    fn an_egg_breaks_just_beyond_each_drop_limit_and_not_within_it() {
        assert_eq!(drop_on_block(0.006), None);
        assert_eq!(drop_on_block(0.011), Some("struck"));
        assert_eq!(drop_on_litter(0.017), None);
        assert_eq!(drop_on_litter(0.024), Some("struck"));
    }

    #[test]
    fn an_egg_in_deep_litter_weighs_what_a_hens_does_and_comes_to_rest_sunk() {
        let Fixture { mut world, mut egg } = Fixture::with_egg_sunk(Some(0.012));
        for _ in 0..250 {
            egg.before_step(&mut world);
            world.step();
            egg.after_step(&world);
        }
        assert!((0.06..0.067).contains(&world.bodies[egg.body].mass()));
        assert!(egg.centre(&world).distance(Vector::new(0.5, 0.5, 0.01)) < 0.001, "{}", egg.centre(&world));
        assert_eq!(egg.broken, None);
    }

    #[test]
    fn an_egg_breaks_beyond_each_force_limit_and_not_within_it() {
        assert_eq!(press_with(Surface::Padding, 11.0), None);
        assert_eq!(press_with(Surface::Padding, 17.0), Some("squeezed"));
        assert_eq!(press_with(Surface::Foot, 7.0), Some("trodden"));
    }
}

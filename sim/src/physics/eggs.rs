//! Eggs that roll, and break.

use clutch_sketch::Vec2;
use glam::{Quat, Vec3A};
use rapier3d::prelude::*;

use super::{STEP, Stuff, Terrain};

/// In kilograms for each cubic metre of its capsule, which is a little fuller than an egg.
const DENSITY: f32 = 900.0;
/// It breaks when squeezed by so many newtons, or trodden on by so many; or dropped so many metres on what is hard,
/// or on litter or padding.
const MOST_SQUEEZE: f32 = 15.0;
const MOST_TREAD: f32 = 3.0;
const MOST_DROP: [f32; 2] = [0.008, 0.02];
/// A squeeze is averaged over so many seconds, or every landing would be one.
const SQUEEZE_TIME: f32 = 0.03;
/// Litter and padding slow its rolling by so many radians a second squared.
const ROLLING_DRAG: f32 = 120.0;

/// An egg as a scenario lays it. Lengths are in metres.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaidEgg {
    pub(crate) place: Vec2,
    pub(crate) heading: f32,
    /// Its width and its length.
    pub(crate) size: [f32; 2],
}

/// An egg as it is now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EggState {
    pub(crate) middle: Vec3A,
    pub(crate) turn: Quat,
    pub(crate) size: [f32; 2],
    pub(crate) is_in_basket: bool,
    /// How it broke, if it has.
    pub(crate) broken: Option<&'static str>,
}

pub(super) struct Egg {
    body: RigidBodyHandle,
    shell: ColliderHandle,
    size: [f32; 2],
    /// Before this step.
    velocity: Vector,
    /// What it touches, and whether any of that is soft.
    touching: Vec<ColliderHandle>,
    is_bedded: bool,
    squeeze: f32,
    broken: Option<&'static str>,
}

impl Egg {
    pub(super) fn lay(
        world: &mut PhysicsWorld,
        &LaidEgg { place, heading, size }: &LaidEgg,
        terrain: &Terrain,
    ) -> Self {
        let middle = Vector::new(place.x, place.y, terrain.height_at(place) + size[0] / 2.0 + 0.001);
        let body = RigidBodyBuilder::dynamic().translation(middle).rotation(Vector::Z * heading);
        let shape = ColliderBuilder::capsule_x((size[1] - size[0]) / 2.0, size[0] / 2.0).density(DENSITY);
        let (body, shell) = world.insert(body, Stuff::Egg.shaped(shape));
        Self {
            body,
            shell,
            size,
            velocity: Vector::ZERO,
            touching: Vec::new(),
            is_bedded: false,
            squeeze: 0.0,
            broken: None,
        }
    }

    pub(super) fn prepare(&mut self, world: &mut PhysicsWorld) {
        let body = &mut world.bodies[self.body];
        self.velocity = body.linvel();
        if self.is_bedded && !body.is_sleeping() {
            body.set_angvel(body.angvel().move_towards(Vector::ZERO, ROLLING_DRAG * STEP), false);
        }
    }

    /// Looks at what the last step did to it.
    pub(super) fn judge(&mut self, world: &PhysicsWorld) {
        if world.bodies[self.body].is_sleeping() {
            return;
        }
        let was_whole = self.broken.is_none();
        let (before, middle) = (std::mem::take(&mut self.touching), self.middle(world));
        let (mut pressure, mut net) = (0.0, Vector::ZERO);
        self.is_bedded = false;
        for pair in world.contact_pairs_with(self.shell).filter(|pair| pair.total_impulse_magnitude() > 0.0) {
            let (handle, sign) =
                if pair.collider1 == self.shell { (pair.collider2, -1.0) } else { (pair.collider1, 1.0) };
            let (other, force) = (&world.colliders[handle], pair.total_impulse() * sign / STEP);
            let is_soft = matches!(Stuff::of(other), Stuff::Litter | Stuff::Padding);
            let its_velocity =
                other.parent().map_or(Vector::ZERO, |parent| world.bodies[parent].velocity_at_point(middle));
            let impact = (its_velocity - self.velocity).dot(force.normalize_or_zero()).max(0.0);
            if !before.contains(&handle) && impact * impact > 2.0 * 9.81 * MOST_DROP[usize::from(is_soft)] {
                self.broken = self.broken.or(Some("struck"));
            } else if Stuff::of(other) == Stuff::Foot && force.z < -MOST_TREAD {
                self.broken = self.broken.or(Some("trodden"));
            }
            (pressure, net, self.is_bedded) = (pressure + force.length(), net + force, self.is_bedded || is_soft);
            self.touching.push(handle);
        }
        // What squeezes is the part of the forces that cancels.
        self.squeeze += ((pressure - net.length()) / 2.0 - self.squeeze) * STEP / SQUEEZE_TIME;
        self.broken = self.broken.or((self.squeeze > MOST_SQUEEZE).then_some("squeezed"));
        if let Some(how) = self.broken.filter(|_| was_whole) {
            let against: Vec<Stuff> = self.touching.iter().map(|&other| Stuff::of(&world.colliders[other])).collect();
            tracing::debug!("an egg at {middle:.3} going {:.2} is {how}, against {against:?}", self.velocity);
        }
    }

    pub(super) fn middle(&self, world: &PhysicsWorld) -> Vector {
        world.bodies[self.body].translation()
    }

    pub(super) fn state(&self, world: &PhysicsWorld, is_in_basket: bool) -> EggState {
        let (middle, turn) =
            (self.middle(world).to_array().into(), Quat::from_array(world.bodies[self.body].rotation().to_array()));
        EggState { middle, turn, size: self.size, is_in_basket, broken: self.broken }
    }
}

#[cfg(test)]
mod tests {
    use clutch_sketch::{Dice, vec2};
    use rand::SeedableRng;

    use super::*;

    /// What becomes of an egg that is let go so many metres above the litter, or above a block on it;
    /// under a weight of so many newtons of some stuff.
    fn fate(drop: f32, on_block: bool, weight: Option<(Stuff, f32)>) -> Option<&'static str> {
        let (mut world, mut terrain) =
            (super::super::empty_world(), Terrain::random(Vec2::ONE, &mut Dice::seed_from_u64(1)));
        terrain.roughness = 0.0;
        terrain.lay(&mut world);
        let mut egg =
            Egg::lay(&mut world, &LaidEgg { place: vec2(0.5, 0.5), heading: 0.0, size: [0.044, 0.058] }, &terrain);
        let floor = if on_block { 0.01 } else { 0.0 };
        world.insert_collider(
            Stuff::Wall.shaped(ColliderBuilder::cuboid(0.2, 0.2, 0.01)).translation(Vector::new(
                0.5,
                0.5,
                floor * 3.0 - 0.03,
            )),
            None,
        );
        world.bodies[egg.body].set_translation(Vector::new(0.5, 0.5, floor + 0.022 + drop), true);
        if let Some((stuff, newtons)) = weight {
            let press = RigidBodyBuilder::dynamic()
                .translation(Vector::new(0.5, 0.5, 0.054))
                .lock_rotations()
                .enabled_translations(false, false, true);
            world.insert(press, stuff.shaped(ColliderBuilder::cuboid(0.05, 0.05, 0.01)).mass(newtons / 9.81));
        }
        for _ in 0..100 {
            egg.prepare(&mut world);
            world.step();
            egg.judge(&world);
        }
        egg.broken
    }

    #[test]
    fn an_egg_breaks_just_beyond_each_limit_and_not_within_it() {
        let drops = [(0.006, true), (0.011, true), (0.017, false), (0.024, false)]
            .map(|(drop, on_block)| fate(drop, on_block, None));
        assert_eq!(drops, [None, Some("struck"), None, Some("struck")]);
        let weights = [(Stuff::Padding, 11.0), (Stuff::Padding, 17.0), (Stuff::Foot, 7.0)]
            .map(|weight| fate(0.0, false, Some(weight)));
        assert_eq!(weights, [None, Some("squeezed"), Some("trodden")]);
    }
}

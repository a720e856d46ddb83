//! Uneven litter that gives way underfoot, between four walls.

use clutch_sketch::{Dice, Noise, Throw, Vec2, vec2};
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::*;

use super::Stuff;

/// The floor's height is given every so many metres, and its bumps are about so wide.
const GRID: f32 = 0.08;
const BUMP: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terrain {
    /// The pen reaches from the origin to here.
    pub(crate) far: Vec2,
    /// The most that the floor is above or below its mean, in metres.
    pub(crate) roughness: f32,
    /// The least and the greatest share of a step that is lost, from place to place.
    pub(crate) slip: [f32; 2],
    bumps: Noise,
    looseness: Noise,
}

impl Terrain {
    pub(crate) fn random(far: Vec2, dice: &mut Dice) -> Self {
        let slip = [dice.between(0.0, 0.15), 0.2];
        Self {
            far,
            roughness: dice.between(0.002, 0.005),
            slip,
            bumps: Noise::smooth(dice, BUMP),
            looseness: Noise::smooth(dice, 1.0),
        }
    }

    pub(super) fn height_at(&self, place: Vec2) -> f32 {
        self.roughness * self.bumps.at(place).clamp(-1.0, 1.0)
    }

    pub(super) fn slip_at(&self, place: Vector) -> f32 {
        let share = (0.5 + 0.5 * self.looseness.at(vec2(place.x, place.y))).clamp(0.0, 1.0);
        self.slip[0] + (self.slip[1] - self.slip[0]) * share
    }

    pub(super) fn lay(&self, world: &mut PhysicsWorld) {
        let (far, cells) = (self.far, (self.far / GRID).ceil());
        // rapier's height fields have y up. Turned upright, their rows run against our y.
        let height =
            |row: usize, column: usize| self.height_at(vec2(column as f32, cells.y - row as f32) / cells * far);
        let heights = Array2::from_fn(cells.y as usize + 1, cells.x as usize + 1, height);
        let floor = ColliderBuilder::heightfield_with_flags(
            heights,
            Vector::new(far.x, 1.0, far.y),
            HeightFieldFlags::FIX_INTERNAL_EDGES,
        );
        let middle = Vector::new(far.x, far.y, 0.0) / 2.0;
        world.insert_collider(
            Stuff::Litter.shaped(floor).translation(middle).rotation(Vector::X * std::f32::consts::FRAC_PI_2),
            None,
        );
        for side in [Vector::X, Vector::Y, -Vector::X, -Vector::Y] {
            let (wall, place) = (ColliderBuilder::cuboid(middle.x, middle.y, 1.0), middle + 2.0 * side * middle);
            world.insert_collider(Stuff::Wall.shaped(wall).translation(place), None);
        }
    }
}

/// Litter slides back under a foot that pushes on it, so that the body loses a share of its way.
pub(super) struct Slipping {
    pub(super) share: f32,
    /// The trunk's.
    pub(super) place: Vector,
    pub(super) velocity: Vector,
    pub(super) turn_rate: Vector,
}

impl PhysicsHooks for Slipping {
    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let [first, second] = [context.collider1, context.collider2].map(|handle| &context.colliders[handle]);
        let (foot, sign) = match [first, second].map(Stuff::of) {
            [Stuff::Foot, Stuff::Litter] => (first, 1.0),
            [Stuff::Litter, Stuff::Foot] => (second, -1.0),
            _ => return,
        };
        let carried = self.velocity + (Vector::Z * self.turn_rate.z).cross(foot.translation() - self.place);
        let slide = carried.with_z(0.0) * (sign * self.share / (1.0 - self.share));
        for contact in context.rigid_mut().into_iter().flat_map(|manifold| manifold.solver_contacts.iter_mut()) {
            contact.tangent_velocity = slide;
        }
    }
}

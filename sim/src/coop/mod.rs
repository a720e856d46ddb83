//! What a coop really holds, for the physics, the renderer and the hens alike. The robot is told none of it.
//!
//! A `floor_plan` has the walls. The `layout` stands pieces of `furniture` within them, and each piece is a few `solid`s.
//! `laying` puts eggs where hens would, and `reach` says which of those a robot could get.
//! Lengths are in metres, and the top of the litter is at z = 0.

mod floor_plan;
mod furniture;
mod laying;
mod layout;
mod reach;
mod solid;

use clutch_dataset::synthetic::{Rng, Vec2};
pub(crate) use floor_plan::{FloorPlan, Wall};
pub(crate) use furniture::{Catalogue, Piece};
use glam::Vec3A;
pub(crate) use laying::{EggPlacement, lay_apart, lay_as_hens_do};
pub(crate) use layout::furnish;
pub(crate) use reach::{Envelope, Reach};
pub(crate) use solid::{Entry, Shape, Solid};

/// A pen gets one set of fixtures for each of this many square metres, and at least one.
const AREA_PER_SET: f32 = 12.0;
/// A pen of fewer square metres than this has only these fixtures.
const SMALL_PEN_AREA: f32 = 6.0;
const SMALL_PEN_FIXTURES: [&str; 2] = ["nest boxes", "feeder"];

#[derive(Clone, Debug)]
pub(crate) struct Coop {
    pub(crate) plan: FloorPlan,
    pub(crate) furniture: Vec<Piece>,
}

impl Coop {
    pub(crate) fn bare(plan: FloorPlan) -> Self {
        Self { plan, furniture: Vec::new() }
    }

    /// The furniture leaves room for a robot at `home`.
    pub(crate) fn furnished(plan: FloorPlan, home: Vec2, rng: &mut Rng) -> Self {
        let sets = (plan.area() / AREA_PER_SET).round().max(1.0) as usize;
        let mut pieces: Vec<Piece> = (0..sets).flat_map(|_| Catalogue::Missions.fixtures(rng)).collect();
        pieces.retain(|piece| plan.area() >= SMALL_PEN_AREA || SMALL_PEN_FIXTURES.contains(&piece.name));
        pieces.push(Catalogue::Missions.movable(rng));
        let furniture = furnish(&plan, pieces, home, rng);
        for piece in &furniture {
            tracing::debug!("{} at {:.2}", piece.name, piece.solids[0].centre().truncate());
        }
        Self { plan, furniture }
    }

    /// Stands the bucket or the boot somewhere else, or takes it away if there is no room.
    pub(crate) fn shift_movable(&mut self, home: Vec2, rng: &mut Rng) {
        let Some(piece) = self.furniture.pop_if(|piece| piece.is_movable()) else { return };
        let at_origin = piece.placed(-piece.solids[0].centre().truncate(), 0.0);
        let moved = layout::place_among(&self.furniture, &at_origin, &self.plan, home, rng);
        self.furniture.extend(moved);
    }

    pub(crate) fn solids(&self) -> impl Iterator<Item = &Solid> {
        self.furniture.iter().flat_map(|piece| &piece.solids)
    }

    /// The distance from a point to the nearest wall or piece of furniture.
    pub(crate) fn clearance(&self, point: Vec3A) -> f32 {
        self.solids().map(|solid| solid.distance(point)).fold(self.plan.clearance(point.truncate()), f32::min)
    }

    /// Whether no wall and no furniture stands between two points.
    pub(crate) fn has_line_of_sight(&self, from: Vec3A, to: Vec3A) -> bool {
        let blocks = |solid: &Solid| solid.intersect(from, to - from).is_some_and(|entry| entry.distance < 1.0);
        let is_in_pen = |step: u8| self.plan.clearance(from.lerp(to, f32::from(step) / 50.0).truncate()) > 0.0;
        (1..50).all(is_in_pen) && !self.solids().any(blocks)
    }
}

#[cfg(test)]
mod tests {
    use clutch_dataset::synthetic::vec2;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn every_seed_gives_one_of_each_piece_inside_the_walls_and_clear_of_home() {
        let home = vec2(0.45, 0.45);
        let square = FloorPlan::rectangle(vec2(3.0, 3.0));
        let run = FloorPlan { size: vec2(10.0, 4.0), inner_corner: Some(vec2(4.0, 2.0)) };
        for seed in 0..40 {
            for (plan, count) in [(square, 7), (run, 13)] {
                let coop = Coop::furnished(plan, home, &mut Rng::seed_from_u64(seed));
                assert_eq!(coop.furniture.len(), count, "seed {seed}");
                assert!(coop.solids().all(|solid| plan.clearance(solid.centre().truncate()) > 0.0), "seed {seed}");
                assert!(coop.clearance(home.extend(0.1).into()) > 0.44, "seed {seed}");
            }
        }
    }
}

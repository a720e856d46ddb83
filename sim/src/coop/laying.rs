//! Where the eggs lie.

use clutch_dataset::synthetic::{Rng, Sampling, Vec2};
use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::{Coop, FloorPlan, Reach};
use crate::physics::EggSize;

/// In a bare pen: the probability that an egg lies by a wall, and the least distance between two eggs.
const WALL_EGG_PROBABILITY: f32 = 0.35;
const MIN_EGG_SPACING: f32 = 0.12;
const MIN_HOME_DISTANCE: f32 = 0.45;
const EGG_PLACEMENT_ATTEMPTS: usize = 10_000;
const MAX_CLUTCH: usize = 5;
/// An egg sinks into deep litter by up to this share of its width.
const MAX_SUNK_SHARE: f32 = 1.0 / 3.0;
/// Of the eggs in a furnished coop, the robot can reach at least this share.
const MIN_REACHABLE_SHARE: f32 = 0.8;
/// Eggs start this far from each other and from furniture, so that the physics has no overlap to undo.
const START_GAP: f32 = 0.001;

/// Where a scenario puts an egg.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EggPlacement {
    pub(crate) position: Vec2,
    /// The direction of its long axis, in radians.
    pub(crate) heading: f32,
    pub(crate) size: EggSize,
    /// How far it sinks into the litter. In a bare pen it is `None`, and the egg is a capsule on firm ground.
    pub(crate) sunk: Option<f32>,
}

impl EggPlacement {
    /// The distance from its centre to the line that touches it across this direction.
    fn extent(&self, direction: Vec2) -> f32 {
        let axis = Vec2::from_angle(self.heading);
        // The blunt end is a little fuller than an ellipse.
        1.03 * (self.size.length * axis.dot(direction)).hypot(self.size.width * axis.perp_dot(direction)) / 2.0
    }

    fn gap_to(&self, other: &Self) -> f32 {
        let (direction, distance) = (other.position - self.position).normalize_and_length();
        distance - self.extent(direction) - other.extent(direction)
    }
}

/// Eggs that lie apart, for a bare pen. A small pen may get fewer than `count`.
pub(crate) fn lay_apart(plan: &FloorPlan, count: usize, home: Vec2, rng: &mut Rng) -> Vec<EggPlacement> {
    let mut eggs: Vec<EggPlacement> = Vec::new();
    // All attempts are made. To stop early would change every later draw, and so every seed's mission.
    for _ in 0..EGG_PLACEMENT_ATTEMPTS {
        let width = rng.uniform(0.035, 0.05);
        let mut position = rng.point(plan.size - 0.08) + 0.04;
        if rng.chance(WALL_EGG_PROBABILITY) {
            let axis = usize::from(rng.chance(0.5));
            let wall_distance = rng.uniform(0.036, 0.08);
            position[axis] = if rng.chance(0.5) { wall_distance } else { plan.size[axis] - wall_distance };
        }
        let is_free = position.distance(home) > MIN_HOME_DISTANCE
            && eggs.iter().all(|egg| egg.position.distance(position) > MIN_EGG_SPACING);
        if is_free && eggs.len() < count {
            let heading = rng.angle();
            let size = EggSize { width, length: width * rng.uniform(1.25, 1.4) };
            eggs.push(EggPlacement { position, heading, size, sunk: None });
        }
    }
    eggs
}

/// Clutches in corners, along walls, in nests and under things, in litter of this depth.
pub(crate) fn lay_as_hens_do(
    coop: &Coop,
    reach: &Reach,
    count: usize,
    litter_depth: f32,
    home: Vec2,
    rng: &mut Rng,
) -> Vec<EggPlacement> {
    let mut unreachable_left = count - (MIN_REACHABLE_SHARE * count as f32).ceil() as usize;
    let mut eggs: Vec<EggPlacement> = Vec::new();
    let mut clutch = 0..0;
    for _ in 0..EGG_PLACEMENT_ATTEMPTS {
        if eggs.len() == count {
            break;
        }
        let width = rng.uniform(0.035, 0.05);
        let size = EggSize { width, length: width * rng.uniform(1.25, 1.4) };
        let sunk = Some(rng.uniform(0.0, MAX_SUNK_SHARE * width).min(litter_depth));
        let mut egg = EggPlacement { position: random_site(coop, rng), heading: rng.angle(), size, sunk };
        let joins_clutch = clutch.len() < MAX_CLUTCH && rng.chance(0.6);
        let neighbour = eggs[clutch.clone()].choose(rng).filter(|_| joins_clutch);
        if let Some(neighbour) = neighbour {
            let direction = Vec2::from_angle(rng.angle());
            let distance = neighbour.extent(direction) + egg.extent(direction) + 2.0 * START_GAP;
            egg.position = neighbour.position + direction * distance;
        }
        let least_gap = |index| if neighbour.is_some() && clutch.contains(&index) { START_GAP } else { size.length };
        let fits = egg.position.distance(home) > MIN_HOME_DISTANCE
            && coop.clearance(egg.position.extend(width / 2.0).into()) > size.length / 2.0 + START_GAP
            && eggs.iter().enumerate().all(|(index, other)| egg.gap_to(other) > least_gap(index));
        if !fits {
            continue;
        }
        if !reach.includes(egg.position) {
            let Some(left) = unreachable_left.checked_sub(1) else { continue };
            unreachable_left = left;
        }
        clutch = if neighbour.is_some() { clutch.start } else { eggs.len() }..eggs.len() + 1;
        eggs.push(egg);
    }
    eggs
}

/// Where a hen might begin a clutch.
fn random_site(coop: &Coop, rng: &mut Rng) -> Vec2 {
    let nests: Vec<Vec2> = coop.furniture.iter().flat_map(|piece| piece.nests.iter().copied()).collect();
    let (on_wall, wall) = coop.plan.random_wall_point(rng);
    let from_wall = wall.normal() * rng.uniform(0.035, 0.1);
    match rng.random_range(0..10) {
        0..=2 if !nests.is_empty() => nests[rng.random_range(0..nests.len())] + (rng.point(Vec2::ONE) - 0.5) * 0.1,
        3 | 4 => wall.start.move_towards(wall.end, rng.uniform(0.035, 0.12)) + from_wall,
        5..=7 => on_wall + from_wall,
        _ => rng.point(coop.plan.size),
    }
}

#[cfg(test)]
mod tests {
    use clutch_control::body::BodyConfig;
    use clutch_dataset::synthetic::vec2;
    use rand::SeedableRng;

    use super::*;
    use crate::coop::Envelope;

    #[test]
    fn eggs_lie_sunk_in_clutches_and_awkward_places_and_four_in_five_can_be_reached() {
        let home = vec2(0.45, 0.45);
        let envelope = Envelope::of(&BodyConfig::default());
        let [mut touching, mut at_walls, mut covered, mut unreachable] = [0; 4];
        for seed in 0..20 {
            let rng = &mut Rng::seed_from_u64(seed);
            let coop = Coop::furnished(FloorPlan::rectangle(vec2(3.0, 3.0)), home, rng);
            let reach = Reach::new(&coop, &envelope, home);
            let eggs = lay_as_hens_do(&coop, &reach, 8, 0.025, home, rng);
            assert_eq!(eggs.len(), 8, "seed {seed}");
            let out_of_reach = eggs.iter().filter(|egg| !reach.includes(egg.position)).count();
            assert!(out_of_reach <= 1, "seed {seed}");
            unreachable += out_of_reach;
            for egg in &eggs {
                assert!((0.0..=egg.size.width / 3.0).contains(&egg.sunk.unwrap()));
                let near = eggs.iter().filter(|other| other.position != egg.position && egg.gap_to(other) < 0.003);
                touching += near.count().min(1);
                at_walls += usize::from(coop.plan.clearance(egg.position) < 0.1);
                let centre = egg.position.extend(0.02).into();
                covered += usize::from(!coop.has_line_of_sight(centre, centre + glam::Vec3A::Z));
            }
        }
        let counts = [touching, at_walls, covered, unreachable];
        assert!(touching > 60 && at_walls > 30 && covered > 15 && unreachable > 5, "{counts:?} of 160");
    }
}

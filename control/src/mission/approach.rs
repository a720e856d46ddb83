//! From which side, and from how far, to take an egg.

use std::f64::consts::TAU;

use glam::DVec2;

use super::cost_map::HEN_COST;
use super::egg_map::Egg;
use super::goal::{Candidate, Goal, Purpose, cheapest};
use super::headroom::Headroom;
use super::jaw_heading;
use super::planning_map::PlanningMap;
use crate::grid::RESOLUTION;

/// An egg is approached from one of this many directions.
const DIRECTIONS: u8 = 36;
/// Where there is room, the path ends this many metres short of the grasp, and the robot walks the rest by sight.
const FINAL_APPROACH: f64 = 0.12;
/// An arm that can do so takes an egg from this many metres beyond its least reach, where the image holds all of the egg.
const REACH_MARGIN: f64 = 0.02;
/// The wall behind an egg, or an egg beside it that the network missed, may seem to stand this many metres before it.
const BLURRED_DISTANCE: f64 = 0.1;
/// The open jaws come down this many metres to each side of an egg.
const JAW_OFFSET: f64 = 0.05;
/// A jaw is surely clear of a wall if the map has this many metres between them.
const JAW_WALL_CLEARANCE: f64 = 0.04;
/// The map is too coarse to show less. So nearer to a wall, the jaws must be as square to it as they can be. That is
/// judged at two points this many metres to the sides, which may be this much nearer to the wall than at the best angle.
const PROBE_OFFSET: f64 = 0.14;
const PROBE_TOLERANCE: f64 = 0.04;
const SKEW_COST: f64 = 40.0;

/// Each metre by which a jaw has less than this room from another egg costs this much, so a clutch is taken from the outside in.
const COMFORTABLE_CLEARANCE: f64 = 0.08;
const CROWDING_COST: f64 = 60.0;
/// The cost of taking an egg by its ends, and not by its sides.
const END_GRASP_COST: f64 = 0.5;
/// The cost of stretching the arm out, and that of a path with no final approach.
const STRETCH_COST: f64 = 0.3;
const NO_FINAL_APPROACH_COST: f64 = 0.4;
/// The cost of each earlier attempt from about the same direction: one whose cosine with this one is above the limit.
const REPEATED_APPROACH_COST: f64 = 1.0;
const SAME_DIRECTION_COSINE: f64 = 0.8;

/// The cheapest way to take an egg, if there is any.
pub(super) fn best(map: &PlanningMap, egg: &Egg) -> Option<Candidate> {
    let around = (0..DIRECTIONS).map(|index| DVec2::from_angle(TAU * f64::from(index) / f64::from(DIRECTIONS)));
    let straight_there = (egg.position - map.world.pose_filter.position()).normalize_or(DVec2::X);
    let directions = around.chain([straight_there]);
    let most_room =
        directions.clone().map(|direction| side_room(map, egg, direction, PROBE_OFFSET)).fold(f64::MIN, f64::max);
    // At a wall, any other direction would be more askew.
    let repeat_cost = if jaw_heading::is_hemmed_in(egg.position, map.world) { 0.0 } else { REPEATED_APPROACH_COST };
    cheapest(directions.filter_map(|direction| {
        let jaw_cost = wall_cost(map, egg, direction, most_room)? + crowding_cost(map, egg, direction);
        from_direction(map, egg, direction, jaw_cost, repeat_cost)
    }))
}

/// Whether the arm can still get to an egg from a place. The robot learns of the furniture only as it comes near.
pub(super) fn has_way_in(map: &PlanningMap, from: DVec2, egg: &Egg) -> bool {
    let before_egg = egg.position.move_towards(from, BLURRED_DISTANCE);
    let mut way = map.grid.cells_between(from, egg.position).map(|cell| map.grid.centre(cell)).chain([egg.position]);
    way.all(|point| map.headroom_at(point) != Headroom::None && map.world.pen.distance_to_keep_out(point.into()) > 0.0)
        && map.grid.cells_between(from, before_egg).all(|cell| map.cell_clearance(cell) >= RESOLUTION * 0.99)
}

/// The cheapest approach on which the robot faces an egg along a unit vector.
fn from_direction(
    map: &PlanningMap,
    egg: &Egg,
    direction: DVec2,
    jaw_cost: f64,
    repeat_cost: f64,
) -> Option<Candidate> {
    let config = &map.world.config;
    let repeats = egg.approaches.iter().filter(|earlier| earlier.dot(direction) > SAME_DIRECTION_COSINE).count();
    let grasp_cost = jaw_cost + END_GRASP_COST * egg.axis.perp_dot(direction).abs() + repeat_cost * repeats as f64;
    let is_in_nest = map.headroom_at(egg.position) == Headroom::ArmOnly;
    // The robot stays as far from a nest box's roof as it can.
    let usual_reach =
        if is_in_nest { config.max_reach() } else { (config.reach + REACH_MARGIN).min(config.max_reach()) };
    let middle_reach = usual_reach.midpoint(config.max_reach());
    let mut candidates = Vec::new();
    for (reach, reach_cost) in
        [(usual_reach, 0.0), (middle_reach, STRETCH_COST / 2.0), (config.max_reach(), STRETCH_COST)]
    {
        let stand = egg.position - direction * reach;
        if map.obstacle_margin(stand, egg.id) < 0.0 || !has_way_in(map, stand, egg) {
            continue;
        }
        let hen_cost = HEN_COST * (-map.hen_margin(stand)).max(0.0);
        for (run_in, run_in_cost) in [(FINAL_APPROACH, 0.0), (RESOLUTION / 2.0, NO_FINAL_APPROACH_COST)] {
            let position = stand - direction * run_in;
            candidates.extend(map.paths.cost(map.grid.cell_at(position)).map(|path_cost| Candidate {
                cost: path_cost + grasp_cost + reach_cost + run_in_cost + hen_cost,
                goal: Goal { purpose: Purpose::Collect { egg: egg.id, reach }, position, target: egg.position },
            }));
        }
    }
    cheapest(candidates)
}

/// The lesser clearance of the two points that are `offset` metres to the sides of an egg.
fn side_room(map: &PlanningMap, egg: &Egg, direction: DVec2, offset: f64) -> f64 {
    // Inside an obstacle the map has no distances, so both points are taken a little way back from the egg.
    let middle = egg.position - direction * offset / 2.0;
    map.clearance_at(middle + direction.perp() * offset).min(map.clearance_at(middle - direction.perp() * offset))
}

/// The cost of a direction for jaws that are near a wall, if it is safe. An egg at a wall is taken head on, and one in a
/// corner along the diagonal. `most_room` is the [`side_room`] at the probes in the best direction.
fn wall_cost(map: &PlanningMap, egg: &Egg, direction: DVec2, most_room: f64) -> Option<f64> {
    let jaw_room = [1.0, -1.0].map(|side| map.clearance_at(egg.position + direction.perp() * side * JAW_OFFSET));
    if jaw_room.iter().all(|&room| room > JAW_WALL_CLEARANCE) && map.clearance_at(egg.position) > 2.0 * JAW_OFFSET {
        return Some(0.0);
    }
    let skew = most_room - side_room(map, egg, direction, PROBE_OFFSET);
    (skew < PROBE_TOLERANCE).then_some(SKEW_COST * skew)
}

/// The cost of how near the jaws come to other eggs. Where a clutch lies along a wall, a jaw must push one of them aside.
fn crowding_cost(map: &PlanningMap, egg: &Egg, direction: DVec2) -> f64 {
    let cost_at = |side: f64| {
        let room =
            map.world.eggs.distance_to_nearest(egg.position + direction.perp() * side * JAW_OFFSET, Some(egg.id));
        CROWDING_COST * (COMFORTABLE_CLEARANCE - room).max(0.0)
    };
    cost_at(1.0) + cost_at(-1.0)
}

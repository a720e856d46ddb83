//! Where to stand, to see floor that has not been seen or an egg that is in doubt.
//!
//! The search is frontier-based: it goes to the nearest place where seen floor borders on unseen floor.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use glam::DVec2;

use super::goal::{Candidate, Goal, Purpose, cheapest};
use super::planning_map::PlanningMap;
use crate::grid::CellIndex;

/// Viewpoints are tried in this many directions from a target, at these shares of the detection range.
const DIRECTIONS: u8 = 16;
const RANGE_SHARES: [f64; 3] = [0.5, 0.68, 0.85];
/// The cost of turning by one radian, in metres of walking.
const TURN_COST: f64 = 0.3;
/// The cost of each metre to the target. It makes the robot head for a near viewpoint, at full speed, and not creep from
/// one far viewpoint to the next. It goes no further than it must, since a goal is dropped once its target is seen.
const DISTANCE_COST: f64 = 1.3;
/// The floor within this many metres of an obstacle may be inside it.
const OBSTACLE_THICKNESS: f64 = 0.06;
/// A frontier cell has at least this many neighbours that are unseen too. An egg cannot hide on less floor.
const MIN_UNSEEN_NEIGHBOURS: usize = 1;
/// Of the frontier cells in a square of this many cells across, only one is considered.
const FRONTIER_SPACING: i32 = 3;

/// Whether a cell is unseen floor that is worth a look.
pub(super) fn is_frontier(map: &PlanningMap, cell: CellIndex) -> bool {
    let floor = &map.world.floor;
    let is_open = |cell: CellIndex| map.needs_look(cell) && map.distance_to_obstacle(cell) > OBSTACLE_THICKNESS;
    let neighbours = || map.grid.neighbours(cell).map(|neighbour| neighbour.cell);
    is_open(cell)
        && neighbours().any(|neighbour| !map.needs_look(neighbour) && floor.wall_clearance(neighbour) > 0.0)
        && neighbours().filter(|&neighbour| is_open(neighbour)).count() >= MIN_UNSEEN_NEIGHBOURS
}

/// The cheapest look at any frontier cell that `is_wanted`.
pub(super) fn of_frontier(map: &PlanningMap, is_wanted: impl Fn(CellIndex) -> bool) -> Option<Candidate> {
    let mut squares = BTreeSet::new();
    let frontier = map.grid.cells().filter(|&cell| is_frontier(map, cell) && is_wanted(cell));
    let spaced = frontier.filter(|&cell| squares.insert((map.grid.coordinates(cell) / FRONTIER_SPACING).to_array()));
    let places = spaced.map(|cell| map.grid.centre(cell));
    cheapest(places.filter_map(|place| of(map, place, Purpose::Explore { place })))
}

/// The cheapest look at an obstacle. The line of sight need only get to its near side.
pub(super) fn of_obstacle(map: &PlanningMap, place: DVec2) -> Option<Candidate> {
    within(map, place, 2.0 * OBSTACLE_THICKNESS, Purpose::CheckObstacle { place })
}

/// The cheapest look at a point, if the robot can get to a place that shows it.
pub(super) fn of(map: &PlanningMap, target: DVec2, purpose: Purpose) -> Option<Candidate> {
    within(map, target, 0.0, purpose)
}

/// The cheapest place with a line of sight that ends within this many metres of a point.
fn within(map: &PlanningMap, target: DVec2, distance: f64, purpose: Purpose) -> Option<Candidate> {
    let pen_from_robot = map.world.pose_filter.pen_from_robot();
    let robot = pen_from_robot.translation;
    let [nearest, .., farthest] = RANGE_SHARES.map(|share| share * map.world.config.detection_range);
    let around = (0..DIRECTIONS).flat_map(|index| {
        let offset = DVec2::from_angle(TAU * f64::from(index) / f64::from(DIRECTIONS));
        RANGE_SHARES.map(|share| target + offset * share * map.world.config.detection_range)
    });
    let here = Some(robot).filter(|robot| (nearest..farthest).contains(&robot.distance(target)));
    let turn_cost = TURN_COST * pen_from_robot.x_axis.angle_to(target - robot).abs();
    cheapest(around.chain(here).filter_map(|position| {
        let cost = map.paths.cost(map.grid.find(position)?)? + turn_cost + DISTANCE_COST * position.distance(target);
        map.has_line_of_sight(position, target.move_towards(position, distance))
            .then_some(Candidate { cost, goal: Goal { purpose, position, target } })
    }))
}

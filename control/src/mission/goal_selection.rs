//! Choosing where to go next: to an egg, to floor that has not been seen, or home.
//!
//! Costs are in metres of walking.

use std::f64::consts::TAU;

use clutch_bus::messages::Fate;
use glam::DVec2;

use super::HOME_TOLERANCE;
use super::egg_map::{Egg, EggId};
use super::floor_map::{Cell, CellIndex};
use super::path_planner::ShortestPaths;
use super::world_model::WorldModel;

/// An egg is approached from one of this many directions.
const APPROACH_DIRECTIONS: u8 = 24;
/// The path ends this many metres short of the grasp. The grasp sequence walks the rest by sight.
const FINAL_APPROACH: f64 = 0.15;
/// The grasp sequence backs away from an egg that is up to this many metres too near.
const MAX_BACKING: f64 = 0.03;
/// The open jaws come down this many metres to each side of an egg.
const JAW_OFFSET: f64 = 0.05;
/// The room that a jaw needs there, in metres.
const JAW_WALL_CLEARANCE: f64 = 0.01;
const JAW_EGG_CLEARANCE: f64 = 0.04;
/// Each metre by which a jaw has less than this room from another egg costs this much, so a clutch is taken from the outside in.
const COMFORTABLE_EGG_CLEARANCE: f64 = 0.07;
const CROWDING_COST: f64 = 60.0;

/// The cost of taking an egg by its ends, and not by its sides.
const END_GRASP_COST: f64 = 0.25;
/// The cost of each earlier attempt from about the same direction: one whose cosine with this one is above the limit.
const REPEATED_APPROACH_COST: f64 = 1.0;
const SAME_DIRECTION_COSINE: f64 = 0.8;
/// The cost of turning by one radian.
const TURN_COST: f64 = 0.25;
/// The cost of standing one metre from where the robot should. It outweighs any walk.
const POSITION_ERROR_COST: f64 = 20.0;
/// A cell from which the target is hidden counts as this many metres from where the robot should stand.
const HIDDEN_TARGET_ERROR: f64 = 1.0;

/// A target is looked at from between these shares of the detection range.
const MIN_VIEWING_SHARE: f64 = 0.45;
const MAX_VIEWING_SHARE: f64 = 0.75;
/// After a visit in vain, a target is left alone for this many seconds; after this many visits, for good.
/// Together they outlast several hens that each sit for a minute.
const RETRY_DELAY: f64 = 10.0;
const MAX_VISITS: u8 = 18;
/// A visit counts as this many if no hen is about, so that waiting will not free the egg.
const SHUT_IN_VISITS: u8 = 6;
/// Floor within this many metres of a known egg is not searched.
const EGG_SURROUNDINGS: f64 = 0.15;
/// A visit to one cell counts for all unseen cells within this many metres.
const VISIT_RADIUS: f64 = 0.3;
/// A goal is obsolete once its egg has moved by more than this many metres on the map.
const MAX_EGG_SHIFT: f64 = 0.08;
/// A robot that makes way for a hen goes this many metres further than it must.
const GIVE_WAY_MARGIN: f64 = 0.1;
/// To take up a heading, the robot faces a point this many metres away.
const FAR_AWAY: f64 = 100.0;

/// Why the robot goes to a goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// To pick up an egg.
    Collect { egg: EggId },
    /// To look at an egg that was seen only briefly, or that cannot be reached at present.
    Inspect { egg: EggId },
    /// To look at a cell that has not been seen.
    Explore { cell: CellIndex },
    /// To get away from a hen that stays near.
    GiveWay,
    /// To end the mission.
    Home,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub(super) purpose: Purpose,
    /// The cell to stand on.
    pub(super) cell: CellIndex,
    /// The point to face from there.
    pub(super) target: DVec2,
}

pub(super) enum Selection {
    Go(Goal),
    /// Something is left to do, but it has been postponed.
    Wait,
    /// The pen is searched, and no egg waits.
    Finished,
}

/// Something to choose, with its cost.
struct Candidate<T> {
    cost: f64,
    item: T,
}

/// Of candidates with equal costs, the first is chosen.
fn cheapest<T>(candidates: impl IntoIterator<Item = Candidate<T>>) -> Option<T> {
    candidates.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost)).map(|best| best.item)
}

/// Something to go and look at.
struct ViewTarget {
    purpose: Purpose,
    position: DVec2,
}

/// The next goal. Collecting comes before looking.
pub(super) fn select(world: &WorldModel, paths: &ShortestPaths) -> Selection {
    if let Some(goal) = collection_goal(world, paths) {
        return Selection::Go(goal);
    }
    if let Some(target) = nearest_view_target(world) {
        return Selection::Go(viewing_goal(world, paths, target));
    }
    let is_floor_left = world.floor.cells.iter().any(|cell| needs_exploring(world, cell));
    let is_egg_left = world.eggs.waiting().next().is_some();
    if is_floor_left || is_egg_left { Selection::Wait } else { Selection::Finished }
}

/// The way home. While a hen stands there, the robot waits nearby and watches her.
pub(super) fn home_goal(world: &WorldModel, paths: &ShortestPaths) -> Goal {
    let home = world.pen.home_position();
    let cell = best_cell(world, paths, |position| position.distance(home));
    let reaches_home = world.floor.cells[cell].centre.distance(home) < HOME_TOLERANCE;
    let target = if reaches_home { home + FAR_AWAY * DVec2::from_angle(world.pen.home.heading) } else { home };
    Goal { purpose: Purpose::Home, cell, target }
}

/// The nearest place that is well clear of all hens.
pub(super) fn give_way_goal(world: &WorldModel, paths: &ShortestPaths) -> Goal {
    let cell = best_cell(world, paths, |position| (GIVE_WAY_MARGIN - world.hen_margin(position)).max(0.0));
    let pen_from_robot = world.pose_filter.pen_from_robot();
    let place = world.floor.cells[cell].centre;
    let direction = (place - pen_from_robot.translation).normalize_or(pen_from_robot.x_axis);
    Goal { purpose: Purpose::GiveWay, cell, target: place + FAR_AWAY * direction }
}

/// Whether the reason for a goal has gone, or something better has turned up.
pub(super) fn is_obsolete(world: &WorldModel, goal: &Goal, paths: &ShortestPaths) -> bool {
    match goal.purpose {
        Purpose::Collect { egg: id } => {
            let egg = world.eggs.on_floor().find(|egg| egg.id == id);
            // The robot learns of the furniture around an egg only as it comes near.
            let is_covered = |egg: &Egg| !has_way_in(world, world.floor.cells[goal.cell].centre, egg);
            egg.is_none_or(|egg| egg.position.distance(goal.target) > MAX_EGG_SHIFT || is_covered(egg))
        }
        Purpose::Explore { cell } if !needs_exploring(world, &world.floor.cells[cell]) => true,
        Purpose::Explore { .. } | Purpose::Inspect { .. } => collection_goal(world, paths).is_some(),
        Purpose::GiveWay | Purpose::Home => false,
    }
}

/// Records a visit in vain, so that other goals are tried first.
pub(super) fn postpone(world: &mut WorldModel, purpose: Purpose) {
    let retry_at = world.now + RETRY_DELAY;
    match purpose {
        Purpose::Explore { cell } => {
            let target = world.floor.cells[cell].centre;
            for cell in &mut world.floor.cells {
                if cell.is_unseen() && cell.centre.distance(target) < VISIT_RADIUS {
                    cell.failed_visits = cell.failed_visits.saturating_add(1);
                    cell.retry_at = retry_at;
                }
            }
        }
        Purpose::Collect { egg } | Purpose::Inspect { egg } => {
            let is_shut_in = matches!(purpose, Purpose::Inspect { .. })
                && !world.has_hens()
                && world.eggs.get(egg).is_some_and(Egg::is_well_seen);
            let Some(egg) = world.eggs.get_mut(egg) else { return };
            egg.failed_visits = egg.failed_visits.saturating_add(if is_shut_in { SHUT_IN_VISITS } else { 1 });
            egg.retry_at = retry_at;
            if egg.failed_visits >= MAX_VISITS {
                egg.fate = Fate::Unreachable;
            }
        }
        // What bars the way home may be a mistake of the network, or may have been moved.
        Purpose::Home if !world.has_hens() => world.obstacles.forget(&mut world.floor),
        Purpose::GiveWay | Purpose::Home => {}
    }
}

/// The eggs that wait, and are not postponed.
fn due_eggs(world: &WorldModel) -> impl Iterator<Item = &Egg> {
    world.eggs.waiting().filter(|egg| egg.retry_at <= world.now)
}

fn needs_exploring(world: &WorldModel, cell: &Cell) -> bool {
    cell.is_unseen()
        && !cell.is_enclosed
        && cell.failed_visits < MAX_VISITS
        && world.eggs.on_floor().all(|egg| egg.position.distance(cell.centre) > EGG_SURROUNDINGS)
}

/// The cheapest approach to any egg. An egg that was seen only briefly must be inspected first.
fn collection_goal(world: &WorldModel, paths: &ShortestPaths) -> Option<Goal> {
    let robot = world.pose_filter.position();
    let reach = world.config.reach;
    let mut approaches = Vec::new();
    for egg in due_eggs(world).filter(|egg| egg.is_well_seen()) {
        for index in 0..APPROACH_DIRECTIONS {
            let direction = DVec2::from_angle(TAU * f64::from(index) / f64::from(APPROACH_DIRECTIONS));
            let start = egg.position - direction * (reach + FINAL_APPROACH);
            approaches.extend(approach(world, paths, egg, start));
        }
        // A robot that is already near the egg need not walk away first.
        if (reach - MAX_BACKING..reach + FINAL_APPROACH).contains(&egg.position.distance(robot)) {
            approaches.extend(approach(world, paths, egg, robot));
        }
    }
    cheapest(approaches)
}

/// The approach that walks straight from `start` towards an egg, if the robot can get there and grasp.
fn approach(world: &WorldModel, paths: &ShortestPaths, egg: &Egg, start: DVec2) -> Option<Candidate<Goal>> {
    let cell = world.floor.cell_at(start);
    let path_cost = paths.cost(cell)?;
    let direction = (egg.position - start).normalize();
    if !can_grasp(world, egg, direction) || !has_way_in(world, world.floor.cells[cell].centre, egg) {
        return None;
    }
    let misalignment = egg.axis.perp_dot(direction).abs();
    let repeats = egg.approaches.iter().filter(|earlier| earlier.dot(direction) > SAME_DIRECTION_COSINE).count();
    let jaws = [1.0, -1.0].map(|side| egg.position + direction.perp() * side * JAW_OFFSET);
    let crowding: f64 =
        jaws.iter().map(|&jaw| (COMFORTABLE_EGG_CLEARANCE - egg_clearance(world, egg, jaw)).max(0.0)).sum();
    Some(Candidate {
        cost: path_cost
            + CROWDING_COST * crowding
            + END_GRASP_COST * misalignment
            + REPEATED_APPROACH_COST * repeats as f64,
        item: Goal { purpose: Purpose::Collect { egg: egg.id }, cell, target: egg.position },
    })
}

/// Whether there is room for the robot and for both jaws, when it faces an egg in this direction.
fn can_grasp(world: &WorldModel, egg: &Egg, direction: DVec2) -> bool {
    let robot = egg.position - direction * world.config.reach;
    let jaw_offset = direction.perp() * JAW_OFFSET;
    world.obstacle_margin(robot, world.clearance_at(robot), Some(egg.id)) > 0.0
        && world.hen_margin(robot) > 0.0
        && is_jaw_clear(world, egg, egg.position + jaw_offset)
        && is_jaw_clear(world, egg, egg.position - jaw_offset)
}

/// Whether the line from a point to an egg is free of obstacles.
fn has_way_in(world: &WorldModel, from: DVec2, egg: &Egg) -> bool {
    let mut cells = world.floor.cells_between(from, egg.position).chain([world.floor.cell_at(egg.position)]);
    !cells.any(|cell| world.obstacles.contains(cell))
}

fn is_jaw_clear(world: &WorldModel, egg: &Egg, jaw: DVec2) -> bool {
    // An egg that seems to be inside a wall lies against it, so a jaw may seem to be as deep inside.
    let needed_clearance = JAW_WALL_CLEARANCE.min(world.clearance_at(egg.position) - JAW_WALL_CLEARANCE);
    world.clearance_at(jaw) > needed_clearance && egg_clearance(world, egg, jaw) > JAW_EGG_CLEARANCE
}

/// The distance from a jaw to the centre of the nearest other egg.
fn egg_clearance(world: &WorldModel, egg: &Egg, jaw: DVec2) -> f64 {
    let other_eggs = world.eggs.on_floor().filter(|other| other.id != egg.id);
    other_eggs.map(|other| other.position.distance(jaw)).fold(f64::INFINITY, f64::min)
}

/// The unseen cell or the egg that takes the least walking and turning to look at.
fn nearest_view_target(world: &WorldModel) -> Option<ViewTarget> {
    let cells = world.floor.cells.iter().enumerate();
    let unseen_cells = cells
        .filter(|(_, cell)| needs_exploring(world, cell) && cell.retry_at <= world.now)
        .map(|(index, cell)| ViewTarget { purpose: Purpose::Explore { cell: index }, position: cell.centre });
    // An egg that is well seen waits for a way to it, which the search of the floor may yet find.
    let is_searched = unseen_cells.clone().next().is_none();
    let eggs = due_eggs(world)
        .filter(|egg| is_searched || !egg.is_well_seen())
        .map(|egg| ViewTarget { purpose: Purpose::Inspect { egg: egg.id }, position: egg.position });

    let robot_from_pen = world.pose_filter.pen_from_robot().inverse();
    cheapest(unseen_cells.chain(eggs).map(|target| {
        let offset = robot_from_pen.transform_point2(target.position);
        Candidate { cost: offset.length() + TURN_COST * offset.to_angle().abs(), item: target }
    }))
}

/// The nearest cell with a good view of a target, or else the one with the best view.
fn viewing_goal(world: &WorldModel, paths: &ShortestPaths, target: ViewTarget) -> Goal {
    let range = world.config.detection_range;
    let position_error = |viewpoint: DVec2| {
        let distance = viewpoint.distance(target.position);
        let range_error = (distance - distance.clamp(MIN_VIEWING_SHARE * range, MAX_VIEWING_SHARE * range)).abs();
        let is_hidden = distance > range || !world.floor.has_line_of_sight(viewpoint, target.position);
        if is_hidden { range_error + HIDDEN_TARGET_ERROR } else { range_error }
    };
    Goal { purpose: target.purpose, cell: best_cell(world, paths, position_error), target: target.position }
}

/// The best cell that can be reached. `position_error` says how many metres a point is from where the robot should
/// stand.
fn best_cell(world: &WorldModel, paths: &ShortestPaths, position_error: impl Fn(DVec2) -> f64) -> CellIndex {
    let candidates = world.floor.cells.iter().enumerate().filter_map(|(index, cell)| {
        let path_cost = paths.cost(index)?;
        Some(Candidate { cost: path_cost + POSITION_ERROR_COST * position_error(cell.centre), item: index })
    });
    cheapest(candidates).unwrap_or(world.floor.cell_at(world.pose_filter.position()))
}

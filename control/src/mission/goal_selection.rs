//! Choosing where to go next: to an egg, to floor that has not been seen, or home.

use clutch_bus::messages::Fate;
use glam::DVec2;

use super::egg_map::Egg;
use super::goal::{Candidate, Goal, Purpose, cheapest};
use super::planning_map::PlanningMap;
use super::world_model::WorldModel;
use super::{MissionKind, approach, viewpoint};

/// The cost of standing one metre from where the robot should, in metres of walking. It outweighs any walk.
const POSITION_ERROR_COST: f64 = 20.0;
/// After a visit in vain, a target is left alone for this many seconds; after this many visits, for good.
/// Together they outlast a hen that sits for a minute.
const RETRY_DELAY: f64 = 15.0;
const MAX_VISITS: u8 = 8;
/// A look counts as this many visits if no hen is near the robot or within this many metres of the target, so that
/// waiting will not help.
const VISITS_WITHOUT_HEN: u8 = 4;
const HEN_SURROUNDINGS: f64 = 0.5;
/// A visit to one cell counts for all unseen cells within this many metres.
const VISIT_RADIUS: f64 = 0.25;
/// A goal is obsolete once its egg has moved by more than this many metres on the map.
const MAX_EGG_SHIFT: f64 = 0.08;
/// A robot that makes way for a hen goes this many metres further than it must.
const GIVE_WAY_MARGIN: f64 = 0.1;
/// To take up a heading, the robot faces a point this many metres away.
const FAR_AWAY: f64 = 100.0;

pub(super) enum Selection {
    Go(Goal),
    /// Something is left to do, but it has been postponed.
    Wait,
    /// Nothing is left that the robot can get to.
    Finished,
}

/// The next goal. Collecting comes before looking, and both before another grasp, since most that are missed are stones.
pub(super) fn select(map: &PlanningMap) -> Selection {
    let best_by = |time| [collection, look, second_look, second_grasp].iter().find_map(|best| best(map, time));
    match best_by(map.world.now) {
        Some(candidate) => Selection::Go(candidate.goal),
        None if best_by(f64::INFINITY).is_some() => Selection::Wait,
        None => {
            // False obstacles can shut the robot in for a while. It cannot tell then whether anything is left.
            let home = home_goal(map);
            if map.world.is_home(home.position) { Selection::Finished } else { Selection::Go(home) }
        }
    }
}

/// The way home, or to the nearest place that the robot can get to.
pub(super) fn home_goal(map: &PlanningMap) -> Goal {
    let pen = &map.world.pen;
    let home = pen.home_position();
    let position = best_position(map, |position| position.distance(home));
    let target = if map.world.is_home(position) { home + FAR_AWAY * DVec2::from_angle(pen.home.heading) } else { home };
    Goal { purpose: Purpose::Home, position, target }
}

/// The nearest place that is well clear of all hens.
pub(super) fn give_way_goal(map: &PlanningMap) -> Goal {
    let position = best_position(map, |position| (GIVE_WAY_MARGIN - map.hen_margin(position)).max(0.0));
    let pen_from_robot = map.world.pose_filter.pen_from_robot();
    let direction = (position - pen_from_robot.translation).normalize_or(pen_from_robot.x_axis);
    Goal { purpose: Purpose::GiveWay, position, target: position + FAR_AWAY * direction }
}

/// Whether the reason for a goal has gone, or something better has turned up.
pub(super) fn is_obsolete(map: &PlanningMap, goal: &Goal) -> bool {
    match goal.purpose {
        Purpose::Collect { egg: id, reach } => {
            let is_as_planned = |egg: &Egg| {
                let stand = egg.position.move_towards(goal.position, reach);
                egg.position.distance(goal.target) < MAX_EGG_SHIFT && approach::has_way_in(map, stand, egg)
            };
            !map.world.eggs.waiting().any(|egg| egg.id == id && is_as_planned(egg))
        }
        Purpose::Explore { place } if !viewpoint::is_frontier(map, map.grid.cell_at(place)) => true,
        Purpose::Inspect { egg: id } if !map.world.eggs.waiting().any(|egg| egg.id == id && egg.is_in_doubt()) => true,
        Purpose::Explore { .. } | Purpose::Inspect { .. } => collection(map, map.world.now).is_some(),
        Purpose::GiveWay | Purpose::Home => false,
    }
}

/// Records a visit in vain, so that other goals are tried first.
pub(super) fn postpone(world: &mut WorldModel, purpose: Purpose) {
    let retry_at = world.now + RETRY_DELAY;
    let to_hen = |point| world.hens.distance_to_nearest(point);
    let is_beside_hen = to_hen(world.pose_filter.position()) < world.config.radius + HEN_SURROUNDINGS;
    let visits_at = |target| if is_beside_hen || to_hen(target) < HEN_SURROUNDINGS { 1 } else { VISITS_WITHOUT_HEN };
    match purpose {
        Purpose::Explore { place } => {
            for cell in world.floor.grid.cells_within(place, VISIT_RADIUS) {
                let cell = &mut world.floor.cells[cell];
                cell.failed_visits = cell.failed_visits.saturating_add(visits_at(place));
                cell.retry_at = retry_at as f32;
            }
        }
        Purpose::Collect { egg, .. } | Purpose::Inspect { egg } => {
            let Some(egg) = world.eggs.get_mut(egg) else { return };
            let visits = if matches!(purpose, Purpose::Inspect { .. }) { visits_at(egg.position) } else { 1 };
            egg.failed_visits = egg.failed_visits.saturating_add(visits);
            egg.retry_at = retry_at;
            if egg.failed_visits >= MAX_VISITS {
                egg.fate = Fate::Unreachable;
            }
        }
        // What bars the way home may be a mistake of the network, or may have been moved.
        Purpose::Home if !is_beside_hen => {
            let in_sight = world.floor.grid.cells_within(world.pose_filter.position(), world.config.detection_range);
            world.obstacles.forget(in_sight, &mut world.floor);
        }
        Purpose::GiveWay | Purpose::Home => {}
    }
}

/// The eggs that this mission is to collect, and that are not postponed beyond a time.
fn eggs_due(world: &WorldModel, time: f64) -> impl Iterator<Item = &Egg> {
    world.eggs.waiting().filter(move |egg| world.kind == MissionKind::Collect && egg.retry_at <= time)
}

/// The cheapest approach to an egg that is well seen, and has not been missed.
fn collection(map: &PlanningMap, time: f64) -> Option<Candidate> {
    cheapest_approach(map, eggs_due(map.world, time).filter(|egg| egg.is_well_seen() && !egg.was_missed()))
}

fn second_grasp(map: &PlanningMap, time: f64) -> Option<Candidate> {
    cheapest_approach(map, eggs_due(map.world, time).filter(|egg| egg.was_missed()))
}

fn cheapest_approach<'a>(map: &PlanningMap, eggs: impl Iterator<Item = &'a Egg>) -> Option<Candidate> {
    cheapest(eggs.filter_map(|egg| approach::best(map, egg)))
}

/// The cheapest look at unseen floor, or at an egg that was seen only briefly.
fn look(map: &PlanningMap, time: f64) -> Option<Candidate> {
    let cells = &map.world.floor.cells;
    let is_due = |cell: usize| cells[cell].failed_visits < MAX_VISITS && f64::from(cells[cell].retry_at) <= time;
    let eggs = eggs_due(map.world, time).filter(|egg| egg.is_worth_a_look());
    cheapest(eggs.filter_map(|egg| inspection(map, egg)).chain(viewpoint::of_frontier(map, is_due)))
}

/// The cheapest look at an egg that cannot be reached, and that was seen only from afar. A near look may show a way.
fn second_look(map: &PlanningMap, time: f64) -> Option<Candidate> {
    let eggs = eggs_due(map.world, time)
        .filter(|egg| egg.is_well_seen() && egg.is_in_doubt() && approach::best(map, egg).is_none());
    cheapest(eggs.filter_map(|egg| inspection(map, egg)))
}

fn inspection(map: &PlanningMap, egg: &Egg) -> Option<Candidate> {
    viewpoint::of(map, egg.position, Purpose::Inspect { egg: egg.id })
}

/// The best place that the robot can get to. `position_error` says how many metres a point is from where it should stand.
fn best_position(map: &PlanningMap, position_error: impl Fn(DVec2) -> f64) -> DVec2 {
    let costs = map.grid.cells().filter_map(|cell| {
        let path_cost = map.paths.cost(cell)?;
        Some((path_cost + POSITION_ERROR_COST * position_error(map.grid.centre(cell)), cell))
    });
    map.grid.centre(costs.min_by(|(a, _), (b, _)| a.total_cmp(b)).map_or(map.paths.start, |(_, cell)| cell))
}

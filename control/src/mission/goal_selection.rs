//! Choosing where to go next: to an egg, to floor that has not been seen, or home.

use clutch_bus::messages::Fate;
use glam::DVec2;

use super::egg_map::Egg;
use super::goal::{Candidate, Goal, Purpose, cheapest};
use super::planning_map::PlanningMap;
use super::world_model::WorldModel;
use super::{MissionKind, approach, viewpoint};
use crate::grid::CellIndex;

/// The cost of standing one metre from where the robot should, in metres of walking. It outweighs any walk.
const POSITION_ERROR_COST: f64 = 20.0;
/// A target is left alone for this many seconds for each visit in vain, but for no more than this many.
/// After this many visits it is left for good.
const RETRY_DELAY: f64 = 8.0;
const MAX_RETRY_DELAY: f64 = 32.0;
const MAX_VISITS: u8 = 16;
/// A look counts as this many visits if no hen is near the robot or within this many metres of the target, so that
/// waiting will not help.
const VISITS_WITHOUT_HEN: u8 = 8;
const HEN_SURROUNDINGS: f64 = 0.5;
/// A visit to one cell counts for all unseen cells within this many metres. Eggs that lie as near are postponed together,
/// so that the robot leaves the place, and a hen that it has cornered there can get out.
const VISIT_RADIUS: f64 = 0.25;
/// A goal is obsolete once its egg has moved by more than this many metres on the map.
const MAX_EGG_SHIFT: f64 = 0.08;
/// A robot that makes way for a hen goes this many metres further than it must.
const GIVE_WAY_MARGIN: f64 = 0.1;
/// Collecting comes before looking, unless the walk to the egg is this many metres longer.
const EGG_PRIORITY: f64 = 0.8;
/// To take up a heading, the robot faces a point this many metres away.
const FAR_AWAY: f64 = 100.0;

pub(super) enum Selection {
    Go(Goal),
    /// Something is left to do, but it has been postponed.
    Wait,
    /// Nothing is left that the robot can get to.
    Finished,
}

/// The next goal. What is likely to be a stone comes last.
pub(super) fn select(map: &PlanningMap) -> Selection {
    let in_order = [collection_or_look, second_look, obstacle_check, unpromising_collection];
    let best_by = |time| in_order.iter().find_map(|best| best(map, time));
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
                egg.position.distance(goal.target) < MAX_EGG_SHIFT
                    && approach::has_way_in(map, stand, egg)
                    && !(egg.is_unpromising() && collection(map, map.world.now).is_some())
            };
            !map.world.eggs.waiting().any(|egg| egg.id == id && is_as_planned(egg))
        }
        Purpose::Explore { place } if !viewpoint::is_frontier(map, map.grid.cell_at(place)) => true,
        Purpose::Inspect { egg: id } if !map.world.eggs.waiting().any(|egg| egg.id == id && egg.is_in_doubt()) => true,
        Purpose::CheckObstacle { place } if !map.world.obstacles.contains(map.grid.cell_at(place)) => true,
        Purpose::Explore { .. } | Purpose::Inspect { .. } | Purpose::CheckObstacle { .. } => {
            collection(map, map.world.now).is_some_and(|egg| comes_first(map, &egg.goal, goal))
        }
        Purpose::GiveWay | Purpose::Home => false,
    }
}

/// Records a visit in vain, so that other goals are tried first.
pub(super) fn postpone(world: &mut WorldModel, purpose: Purpose) {
    let now = world.now;
    let retry_at = |visits: u8| now + (RETRY_DELAY * f64::from(visits)).min(MAX_RETRY_DELAY);
    let to_hen = |point| world.hens.distance_to_nearest(point);
    let is_beside_hen = to_hen(world.pose_filter.position()) < world.config.radius + HEN_SURROUNDINGS;
    let visits_at = |target| if is_beside_hen || to_hen(target) < HEN_SURROUNDINGS { 1 } else { VISITS_WITHOUT_HEN };
    match purpose {
        Purpose::Explore { place } | Purpose::CheckObstacle { place } => {
            for cell in world.floor.grid.cells_within(place, VISIT_RADIUS) {
                let cell = &mut world.floor.cells[cell];
                cell.failed_visits = cell.failed_visits.saturating_add(visits_at(place));
                cell.retry_at = retry_at(cell.failed_visits) as f32;
            }
        }
        Purpose::Collect { egg, .. } | Purpose::Inspect { egg } => {
            let Some(egg) = world.eggs.get_mut(egg) else { return };
            let visits = if matches!(purpose, Purpose::Inspect { .. }) { visits_at(egg.position) } else { 1 };
            egg.failed_visits = egg.failed_visits.saturating_add(visits);
            if egg.failed_visits >= MAX_VISITS {
                egg.fate = Fate::Unreachable;
            }
            let Egg { position, failed_visits, .. } = *egg;
            world.eggs.postpone_within(position, VISIT_RADIUS, retry_at(failed_visits));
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

/// The robot finishes its work in one part of the pen before it crosses to another.
fn collection_or_look(map: &PlanningMap, time: f64) -> Option<Candidate> {
    match (collection(map, time), look(map, time)) {
        (Some(egg), Some(look)) => Some(if comes_first(map, &egg.goal, &look.goal) { egg } else { look }),
        (egg, look) => egg.or(look),
    }
}

fn comes_first(map: &PlanningMap, egg: &Goal, look: &Goal) -> bool {
    let walk_to = |goal: &Goal| map.paths.cost(map.grid.cell_at(goal.position)).unwrap_or(f64::INFINITY);
    walk_to(egg) < walk_to(look) + EGG_PRIORITY
}

/// The cheapest approach to an egg that is well seen, and is not likely to be a stone.
fn collection(map: &PlanningMap, time: f64) -> Option<Candidate> {
    cheapest_approach(map, eggs_due(map.world, time).filter(|egg| egg.is_well_seen() && !egg.is_unpromising()))
}

fn unpromising_collection(map: &PlanningMap, time: f64) -> Option<Candidate> {
    cheapest_approach(map, eggs_due(map.world, time).filter(|egg| egg.is_well_seen() && egg.is_unpromising()))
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

/// The cheapest look at an obstacle that may have gone. A hen that the network missed can shut off half of the pen.
fn obstacle_check(map: &PlanningMap, _: f64) -> Option<Candidate> {
    let WorldModel { floor, obstacles, .. } = map.world;
    let is_due = |&cell: &CellIndex| obstacles.may_have_gone(cell) && floor.cells[cell].failed_visits == 0;
    let places = map.grid.cells().filter(is_due).map(|cell| map.grid.centre(cell));
    cheapest(places.filter_map(|place| viewpoint::of_obstacle(map, place)))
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

#[cfg(test)]
mod tests {
    use clutch_bus::messages::Tracks;
    use clutch_geometry::BodyPose;
    use glam::{DAffine2, dvec2};

    use super::*;
    use crate::fixtures::{egg_track, floor_with, mission_setup};
    use crate::floor_frame::FloorFrame;
    use crate::mission::planning_map::RestingHens;
    use crate::{HomePose, Pen};

    /// A run of 6 x 1 m, all of whose floor has been seen. The robot stands at x = 2.
    fn run_with(eggs: &[DVec2]) -> WorldModel {
        let home = HomePose { position: [2.0, 0.5], heading: 0.0 };
        let pen = Pen::new(vec![[0.0, 0.0], [6.0, 0.0], [6.0, 1.0], [0.0, 1.0]], home);
        let mut world = WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default());
        world.floor.reset(DVec2::ZERO, 10.0);
        let tracks: Vec<_> = (1..).zip(eggs).map(|(id, egg)| egg_track(id, egg.x, egg.y)).collect();
        (0..20).for_each(|_| world.eggs.update(&tracks, DAffine2::IDENTITY, |_| true, |_| true));
        world
    }

    fn purpose(world: &WorldModel) -> Option<Purpose> {
        match select(&PlanningMap::new(world, RestingHens::WaitFor)) {
            Selection::Go(goal) => Some(goal.purpose),
            Selection::Wait | Selection::Finished => None,
        }
    }

    #[test]
    fn it_looks_at_the_floor_nearby_before_it_walks_to_a_far_egg_but_takes_a_near_egg_first() {
        for (x, is_egg_first) in [(3.0, true), (5.5, false)] {
            let mut world = run_with(&[dvec2(x, 0.5)]);
            world.floor.grid.cells_within(dvec2(1.0, 0.5), 0.2).for_each(|cell| world.floor.forget(cell));
            assert_eq!(matches!(purpose(&world).unwrap(), Purpose::Collect { .. }), is_egg_first, "{x}");
        }
    }

    #[test]
    fn a_clutch_is_postponed_as_a_whole_and_for_longer_each_time() {
        let mut world = run_with(&[dvec2(3.0, 0.5), dvec2(3.05, 0.5), dvec2(5.0, 0.5)]);
        for delay in [8.0, 16.0, 24.0, 32.0, 32.0] {
            postpone(&mut world, Purpose::Collect { egg: 1, reach: 0.3 });
            assert_eq!(world.eggs.waiting().map(|egg| egg.retry_at).collect::<Vec<_>>(), [delay, delay, 0.0]);
        }
    }

    #[test]
    fn before_the_search_ends_it_looks_once_more_at_a_small_obstacle_that_it_has_not_seen_lately() {
        let mut world = run_with(&[]);
        let mut show = |floor, frames| {
            let frame = FloorFrame { floor: &floor, tracks: &Tracks::default() };
            (0..frames).for_each(|_| world.obstacles.update(frame, world.pose_filter.pen_from_robot(), 1.0));
            purpose(&world)
        };
        assert_eq!(show(floor_with(|point| point.distance(dvec2(0.8, 0.0)) < 0.05), 5), None);
        let check = show(Default::default(), 101).unwrap();
        assert!(matches!(check, Purpose::CheckObstacle { place } if place.distance(dvec2(2.8, 0.5)) < 0.1));
        postpone(&mut world, check);
        assert_eq!(purpose(&world), None);
    }
}

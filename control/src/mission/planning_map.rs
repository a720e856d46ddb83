//! What one plan works out from the world model: the room around each point, and the way to each cell.

use glam::DVec2;

use super::cost_map::{CostMap, Margins};
use super::egg_map::EggId;
use super::headroom::{self, Headroom};
use super::path_planner::ShortestPaths;
use super::world_model::{UNSEEN_RADIUS_SHARE, WorldModel};
use super::{MissionConfig, MissionKind, Pen};
use crate::grid::{CellIndex, DistanceField, Grid};

/// The gap that the robot's footprint keeps from walls, obstacles and eggs, in metres. Paths keep more where they can.
pub(super) const OBSTACLE_GAP: f64 = 0.02;
/// A gap that the robot came through may later seem this many metres narrower, and the robot may still go back through it.
/// That never takes its footprint into a wall or a keep-out zone.
const TRACK_TOLERANCE: f64 = 0.04;
/// A path keeps this many metres further from a hen than the distance that holds the robot still.
const HEN_GAP: f64 = 0.05;

/// What a plan does about the hens that rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RestingHens {
    Avoid,
    WaitFor,
}

pub(super) struct PlanningMap<'a> {
    pub(super) world: &'a WorldModel,
    pub(super) grid: Grid,
    pub(super) paths: ShortestPaths,
    headroom: Vec<Headroom>,
    /// While a pen is explored: the floor that has been seen, with its small gaps filled.
    explored: Option<Vec<bool>>,
    to_obstacles: DistanceField,
    to_covered_floor: DistanceField,
}

impl<'a> PlanningMap<'a> {
    pub(super) fn new(world: &'a WorldModel, resting_hens: RestingHens) -> Self {
        let WorldModel { floor, config, .. } = world;
        let grid = floor.grid;
        let explored =
            (world.kind == MissionKind::Explore).then(|| grid.close(|cell| floor.is_seen(cell), Pen::FURNITURE_RADIUS));
        let headroom = estimate_headroom(world, explored.as_deref());
        let to_obstacles = DistanceField::new(grid, |cell| world.obstacles.contains(cell));
        let to_covered_floor = DistanceField::new(grid, |cell| headroom[cell] != Headroom::Open);
        let to_unseen = DistanceField::new(grid, |cell| floor.is_unseen(cell));
        let margins = |cell: CellIndex| {
            let centre = grid.centre(cell);
            let clearance = (floor.room(cell).min(to_obstacles.at_cell(cell)))
                .min(to_covered_floor.at_cell(cell))
                .min(world.eggs.distance_to_nearest(centre, None));
            let margin = clearance - config.radius - OBSTACLE_GAP;
            let is_way_back =
                world.obstacles.is_on_track(cell) && margin > -TRACK_TOLERANCE && floor.room(cell) >= config.radius;
            Margins {
                obstacle: if is_way_back { margin.max(0.0) } else { margin } as f32,
                unseen_floor: (to_unseen.at_cell(cell) - UNSEEN_RADIUS_SHARE * config.radius) as f32,
                hen: (world.hens.distance_to_nearest(centre) - hen_clearance(config)) as f32,
                resting_hen: match resting_hens {
                    RestingHens::Avoid => (world.hens.distance_to_resting(centre) - hen_clearance(config)) as f32,
                    RestingHens::WaitFor => f32::INFINITY,
                },
            }
        };
        let cost_map = CostMap { grid, cells: grid.cells().map(margins).collect() };
        let paths = ShortestPaths::new(cost_map, world.pose_filter.position());
        Self { world, grid, paths, headroom, explored, to_obstacles, to_covered_floor }
    }

    /// Whether the mission must still see a cell. A map can do without small gaps, and a search for eggs cannot.
    pub(super) fn needs_look(&self, cell: CellIndex) -> bool {
        self.world.floor.is_unseen(cell) && self.explored.as_ref().is_none_or(|explored| !explored[cell])
    }

    /// The distance from a point to the nearest wall, keep-out zone or obstacle.
    pub(super) fn clearance_at(&self, point: DVec2) -> f64 {
        self.world.pen.room_at(point.into()).min(self.to_obstacles.at(point))
    }

    /// The same from a cell's centre.
    pub(super) fn cell_clearance(&self, cell: CellIndex) -> f64 {
        self.world.floor.room(cell).min(self.to_obstacles.at_cell(cell))
    }

    /// The distance from a cell to the nearest obstacle that the camera has shown.
    pub(super) fn distance_to_obstacle(&self, cell: CellIndex) -> f64 {
        self.to_obstacles.at_cell(cell)
    }

    pub(super) fn headroom_at(&self, point: DVec2) -> Headroom {
        self.headroom[self.grid.cell_at(point)]
    }

    /// The distance from a point to the nearest floor that has something low above it.
    fn distance_to_cover(&self, point: DVec2) -> f64 {
        self.to_covered_floor.at(point)
    }

    /// How much nearer to anything but hens and one egg a robot at `position` could come, in metres.
    pub(super) fn obstacle_margin(&self, position: DVec2, ignored_egg: EggId) -> f64 {
        let clearance = self.clearance_at(position).min(self.distance_to_cover(position));
        let to_eggs = self.world.eggs.distance_to_nearest(position, Some(ignored_egg));
        clearance.min(to_eggs) - self.world.config.radius - OBSTACLE_GAP
    }

    /// How much nearer to a hen a robot at `position` could come, in metres.
    pub(super) fn hen_margin(&self, position: DVec2) -> f64 {
        self.world.hens.distance_to_nearest(position) - hen_clearance(&self.world.config)
    }

    /// Whether nothing stands between two points.
    pub(super) fn has_line_of_sight(&self, from: DVec2, to: DVec2) -> bool {
        self.grid.cells_between(from, to).all(|cell| self.cell_clearance(cell) > 0.0)
    }
}

/// How far a path keeps from a hen.
fn hen_clearance(config: &MissionConfig) -> f64 {
    config.radius + config.hen_distance + HEN_GAP
}

fn estimate_headroom(world: &WorldModel, explored: Option<&[bool]>) -> Vec<Headroom> {
    let WorldModel { floor, obstacles, config, .. } = world;
    let is_at_home = |point: DVec2| point.distance(world.pen.home_position()) < config.radius + OBSTACLE_GAP;
    match explored {
        None => headroom::estimate(floor.grid, obstacles, |cell| floor.wall_clearance(cell), is_at_home),
        // The walls are not known yet, so the edge of the floor that has been seen stands in for them.
        Some(is_inside) => {
            let to_edge = DistanceField::new(floor.grid, |cell| !is_inside[cell]);
            headroom::estimate(floor.grid, obstacles, |cell| to_edge.at_cell(cell), is_at_home)
        }
    }
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::{HenTrack, Tracks, Vector3};
    use clutch_geometry::BodyPose;
    use glam::{DAffine2, dvec2};

    use super::*;
    use crate::fixtures::{clear_floor, mission_setup};
    use crate::floor_frame::FloorFrame;
    use crate::mission::floor_map::FRAMES_TO_CLEAR;
    use crate::{HomePose, Pen};

    fn world_in(length: f64, width: f64, keep_out: &[Vec<[f64; 2]>]) -> WorldModel {
        let home = HomePose { position: [0.5, 0.5], heading: 0.0 };
        let mut pen = Pen::new(vec![[0.0, 0.0], [length, 0.0], [length, width], [0.0, width]], home);
        pen.keep_out = keep_out.into();
        WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default())
    }

    #[test]
    fn a_path_goes_round_a_zone_and_never_near_floor_that_was_not_seen() {
        let mut world = world_in(3.0, 2.0, &[vec![[1.0, 0.0], [1.2, 0.0], [1.2, 1.2], [1.0, 1.2]]]);
        let goal = world.floor.grid.cell_at(dvec2(2.5, 0.5));
        let frame = FloorFrame { floor: &clear_floor(), tracks: &Tracks::default() };
        for (viewpoint, range) in [(dvec2(0.5, 0.5), 1.9), (dvec2(0.7, 1.7), 1.9), (dvec2(1.8, 1.6), 3.0)] {
            let cost = PlanningMap::new(&world, RestingHens::WaitFor).paths.cost(goal);
            assert!(cost.is_none(), "the zone hides the goal from all but the last viewpoint");
            for _ in 0..FRAMES_TO_CLEAR {
                world.floor.update(frame, DAffine2::from_translation(viewpoint), range);
            }
        }
        let path = PlanningMap::new(&world, RestingHens::WaitFor).paths.path_to(goal);
        assert!(path.len() > 40);
        assert!(path.iter().all(|&point| world.pen.clearance_at(point.into()) >= world.config.radius));
    }

    #[test]
    fn a_mapped_outline_leaves_a_cell_more_room_and_a_keep_out_zone_leaves_none() {
        let mut pen = Pen::clone(&world_in(3.0, 2.0, &[vec![[1.0, 0.0], [1.2, 0.0], [1.2, 1.2], [1.0, 1.2]]]).pen);
        pen.outline_tolerance = 0.05;
        let mut world = WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default());
        world.floor.reset(DVec2::ZERO, 10.0);
        let map = PlanningMap::new(&world, RestingHens::WaitFor);
        let can_stand_at = |x| map.paths.cost(map.grid.cell_at(dvec2(x, 0.6))).is_some();
        assert_eq!([0.175, 0.225, 0.725, 0.775].map(can_stand_at), [false, true, true, false]);
    }

    #[test]
    fn a_hen_bars_the_way_once_she_has_rested_there_for_some_seconds() {
        let mut world = world_in(4.0, 1.0, &[]);
        world.floor.reset(DVec2::ZERO, 10.0);
        let position = Vector3 { x: 1.5, y: 0.0, z: 0.0 };
        let hen = HenTrack { confirmed: true, position, radius: 0.13, ..HenTrack::default() };
        for (second, is_barred) in [(0, false), (5, false), (7, true)] {
            let mut tracks = Tracks::default();
            tracks.header.stamp = clutch_bus::Time(std::time::Duration::from_secs(second)).into();
            world.observe_hens(&tracks, &[hen], &clear_floor());
            let map = PlanningMap::new(&world, RestingHens::Avoid);
            assert_eq!(map.paths.cost(map.grid.cell_at(dvec2(3.5, 0.5))).is_none(), is_barred, "{second} s");
        }
    }

    #[test]
    fn a_path_goes_round_a_hen_where_there_is_room_and_leads_up_to_her_where_there_is_none() {
        for (width, is_blocked) in [(2.0, false), (1.0, true)] {
            let mut world = world_in(4.0, width, &[]);
            world.floor.reset(DVec2::ZERO, 10.0);
            let position = Vector3 { x: 1.5, y: 0.0, z: 0.0 };
            let hen = HenTrack { confirmed: true, position, radius: 0.13, ..HenTrack::default() };
            world.observe_hens(&Tracks::default(), &[hen], &clear_floor());
            let map = PlanningMap::new(&world, RestingHens::WaitFor);
            let goal = map.grid.cell_at(dvec2(3.5, 0.5));
            assert_eq!(map.paths.path_to(goal).iter().any(|&point| map.hen_margin(point) < 0.0), is_blocked);
        }
    }

    #[test]
    fn a_gap_that_seems_a_little_too_narrow_is_open_only_if_the_robot_has_been_through_it() {
        let zone = |bottom, top| vec![[1.0, bottom], [1.2, bottom], [1.2, top], [1.0, top]];
        for (half_width, has_been_through, is_open) in [(0.22, false, false), (0.22, true, true), (0.2, true, false)] {
            let mut pen = Pen::clone(&world_in(3.0, 1.05, &[]).pen);
            pen.keep_out = vec![zone(0.0, 0.525 - half_width), zone(0.525 + half_width, 1.05)];
            let mut world = WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default());
            world.floor.reset(DVec2::ZERO, 10.0);
            for step in (10..40).filter(|_| has_been_through) {
                world.obstacles.mark_walked(dvec2(0.05 * f64::from(step), 0.525), 0.1);
            }
            let cost =
                PlanningMap::new(&world, RestingHens::WaitFor).paths.cost(world.floor.grid.cell_at(dvec2(2.5, 0.5)));
            assert_eq!(cost.is_some(), is_open, "{half_width}, {has_been_through}");
        }
    }
}

//! The world model: all that the mission knows of the pen as it is now.

use std::sync::Arc;

use clutch_bus::messages::{HenTrack, OccupancyGrid, Tracks};
use clutch_geometry::{BodyPose, polygon};
use glam::{DVec2, dvec2};

use super::cost_map::CostMap;
use super::egg_map::{EggId, EggMap, track_position};
use super::floor_map::{Cell, FloorMap, RESOLUTION, is_free};
use super::hen_map::HenMap;
use super::obstacle_map::{ObstacleMap, Occupant, open_floor};
use super::path_planner::ShortestPaths;
use super::pose_filter::PoseFilter;
use super::{MissionConfig, MissionSetup, Pen};

/// The gap that the robot's footprint keeps from walls and eggs, in metres. Its feet are well within the footprint.
pub(super) const OBSTACLE_GAP: f64 = 0.04;
/// The share of its radius that the robot keeps from unseen floor. It walks only forwards, and so sees the floor first.
const UNSEEN_RADIUS_SHARE: f64 = 0.7;
/// A path keeps this many metres further from a hen than the distance that holds the robot still. A robot that is
/// held cannot even turn away.
const HEN_GAP: f64 = 0.08;
/// A frame marks the floor as occupied this many metres around an egg or a hen.
const FOOTPRINT_MARGIN: f64 = 0.075;
/// An egg may seem to lie this many metres beyond a wall, since the robot's pose is not exact.
const MAX_BEYOND_WALL: f64 = 0.15;

/// Positions are in the pen's frame.
#[derive(Clone)]
pub(super) struct WorldModel {
    pub(super) pen: Arc<Pen>,
    pub(super) config: MissionConfig,
    pub(super) pose_filter: PoseFilter,
    pub(super) floor: FloorMap,
    pub(super) obstacles: ObstacleMap,
    pub(super) eggs: EggMap,
    hens: HenMap,
    /// The mission's clock, in seconds. It stands still while the robot is held.
    pub(super) now: f64,
}

impl WorldModel {
    /// `odometry_scale` is what earlier missions have learnt. Without markers nothing could correct it, so it is not used.
    pub(super) fn new(setup: &MissionSetup, body_pose: BodyPose, odometry_scale: f64) -> Self {
        let scale = if setup.pen.markers.is_empty() { 1.0 } else { odometry_scale };
        let mut world = Self {
            pen: setup.pen.clone(),
            config: setup.config,
            pose_filter: PoseFilter::at_home(&setup.pen, body_pose, scale),
            floor: setup.floor.clone(),
            obstacles: ObstacleMap::new(&setup.floor),
            eggs: EggMap::default(),
            hens: HenMap::default(),
            now: 0.0,
        };
        world.clear_maps();
        world
    }

    /// Forgets all that was mapped, for when the pose turns out to have been wrong.
    pub(super) fn clear_maps(&mut self) {
        self.floor.reset(self.pose_filter.position(), self.config.reach);
        self.obstacles = ObstacleMap::new(&self.floor);
        self.eggs.forget_floor();
        self.hens = HenMap::default();
    }

    pub(super) fn observe_hens(&mut self, tracks: &Tracks, hens: &[HenTrack], floor: &OccupancyGrid) {
        let pen_from_robot = self.pose_filter.pen_from_robot_at(tracks.pose.into());
        self.hens.update(hens, floor, pen_from_robot, self.now);
    }

    /// Says whether the frame showed floor that had not been seen.
    pub(super) fn observe_floor_and_eggs(&mut self, tracks: &Tracks, floor: &OccupancyGrid) -> bool {
        let pen_from_robot = self.pose_filter.pen_from_robot_at(tracks.pose.into());
        let robot_from_pen = pen_from_robot.inverse();
        let range = self.config.detection_range;
        let has_seen_new_floor = self.floor.update(floor, pen_from_robot, range);

        self.obstacles.update(&self.floor, floor, pen_from_robot, range, |point| occupant_at(tracks, point));
        let under_body = self.floor.cells_within(pen_from_robot.translation, UNSEEN_RADIUS_SHARE * self.config.radius);
        self.obstacles.mark_walked(under_body);

        let is_in_pen = |point: DVec2| polygon::signed_distance(&self.pen.outline, point.into()) > -MAX_BEYOND_WALL;
        let is_seen_clear = |point: DVec2| {
            point.distance(pen_from_robot.translation) < range && is_free(floor, robot_from_pen.transform_point2(point))
        };
        self.eggs.update(&tracks.eggs, pen_from_robot, is_in_pen, is_seen_clear);
        has_seen_new_floor
    }

    /// Whether any hen is in view, or was a moment ago.
    pub(super) fn has_hens(&self) -> bool {
        self.hen_margin(self.pose_filter.position()).is_finite()
    }

    /// How much nearer to a hen a robot at `position` could come, in metres. It is negative if the robot is too near.
    pub(super) fn hen_margin(&self, position: DVec2) -> f64 {
        self.hens.distance_to_nearest(position) - self.config.radius - self.config.hen_distance - HEN_GAP
    }

    /// How much nearer to a wall, an obstacle or an egg a robot at `position` could come, in metres.
    /// `clearance` is the [`Self::clearance_at`] that position.
    pub(super) fn obstacle_margin(&self, position: DVec2, clearance: f64, ignored_egg: Option<EggId>) -> f64 {
        let eggs = self.eggs.on_floor().filter(|egg| Some(egg.id) != ignored_egg);
        let nearest = eggs.map(|egg| egg.position.distance(position)).fold(clearance, f64::min);
        nearest - self.config.radius - OBSTACLE_GAP
    }

    /// The distance from a point to the nearest wall, keep-out zone or obstacle, as far as that matters to the robot.
    pub(super) fn clearance_at(&self, point: DVec2) -> f64 {
        let limit = self.config.radius + 2.0 * OBSTACLE_GAP;
        self.pen.clearance_at(point.into()).min(self.obstacles.distance_at(&self.floor, point, limit))
    }

    /// Makes the floor's cells know of the obstacles as they are now. This is for a copy that is then planned on.
    pub(super) fn merge_obstacles(&mut self) {
        let home = self.pen.home_position();
        let room = self.config.radius + 2.0 * OBSTACLE_GAP;
        self.obstacles.bridge_gaps(&self.floor, |point| point.distance(home) < room);
        let distances = self.obstacles.distances(&self.floor);
        let is_open = open_floor(&self.floor, &distances, self.pose_filter.position());
        for ((cell, distance), is_open) in self.floor.cells.iter_mut().zip(distances).zip(is_open) {
            cell.clearance = cell.clearance.min(distance);
            cell.is_enclosed = !is_open;
        }
    }

    /// The cheapest path from the robot to every cell.
    pub(super) fn shortest_paths(&self) -> ShortestPaths {
        let margin =
            |cell: &Cell| self.obstacle_margin(cell.centre, cell.clearance, None).min(self.hen_margin(cell.centre));
        let cost_map = CostMap::new(&self.floor, UNSEEN_RADIUS_SHARE * self.config.radius, margin);
        ShortestPaths::new(&self.floor, cost_map, self.pose_filter.position())
    }
}

/// What occupies a point of the robot's frame. Eggs and hens have maps of their own.
fn occupant_at(tracks: &Tracks, point: DVec2) -> Occupant {
    let from_egg = tracks.eggs.iter().map(|egg| track_position(egg).distance(point) - f64::from(egg.width) / 2.0);
    let from_egg = from_egg.fold(f64::INFINITY, f64::min);
    let is_on_hen = |hen: &HenTrack| {
        dvec2(hen.position.x, hen.position.y).distance(point) < 1.5 * f64::from(hen.radius) + FOOTPRINT_MARGIN
    };
    if from_egg < RESOLUTION / 2.0 {
        Occupant::Egg
    } else if from_egg < FOOTPRINT_MARGIN || tracks.hens.iter().any(is_on_hen) {
        Occupant::Other
    } else {
        Occupant::Obstacle
    }
}

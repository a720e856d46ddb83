//! The world model: all that the mission knows of the pen as it is now.

use std::sync::Arc;

use clutch_bus::messages::{HenTrack, Markers, OccupancyGrid, Tracks};
use clutch_geometry::{BodyPose, polygon};
use glam::DVec2;

use super::egg_map::{EggId, EggMap};
use super::floor_map::FloorMap;
use super::hen_map::HenMap;
use super::marker_map::MarkerMap;
use super::obstacle_map::ObstacleMap;
use super::pose_filter::PoseFilter;
use super::{MissionConfig, MissionKind, MissionSetup, Pen};
use crate::floor_frame::{FloorFrame, Shown};
use crate::{OdometryCorrection, Recall, SavedState};

/// The share of its radius that the robot keeps from unseen floor. It walks only forwards, and so sees the floor first.
pub(super) const UNSEEN_RADIUS_SHARE: f64 = 0.7;
/// The robot is at home within this many metres.
const HOME_TOLERANCE: f64 = 0.15;
/// An egg may seem to lie this many metres beyond a wall, since the robot's pose is not exact.
const MAX_BEYOND_WALL: f64 = 0.15;
/// The grid of a robot that explores reaches at least this many metres beyond its sight. It grows by as much again.
pub(super) const GRID_MARGIN: f64 = 0.5;

/// Positions are in the pen's frame.
#[derive(Clone)]
pub(super) struct WorldModel {
    pub(super) kind: MissionKind,
    pub(super) pen: Arc<Pen>,
    pub(super) config: MissionConfig,
    pub(super) pose_filter: PoseFilter,
    pub(super) floor: FloorMap,
    pub(super) obstacles: ObstacleMap,
    pub(super) eggs: EggMap,
    pub(super) hens: HenMap,
    markers: MarkerMap,
    /// The mission's clock, in seconds. It stands still while the robot is held.
    pub(super) now: f64,
}

impl WorldModel {
    /// For a robot that stands where the last mission left it.
    pub(super) fn new(setup: &MissionSetup, body_pose: BodyPose, saved: &SavedState) -> Self {
        // Without markers nothing could correct what was learnt of the odometry, so it is not used.
        let correction = if setup.pen.markers.is_empty() { OdometryCorrection::default() } else { saved.odometry };
        let mut floor = setup.floor.clone();
        floor.reset(setup.pen.home_position(), setup.config.reach);
        Self {
            kind: setup.kind,
            pen: setup.pen.clone(),
            config: setup.config,
            pose_filter: PoseFilter::new(setup.pen_from_parked(saved.home_offset), body_pose, correction),
            obstacles: ObstacleMap::new(floor.grid, &setup.pen),
            floor,
            eggs: EggMap::new(setup.config.egg_width),
            hens: HenMap::default(),
            markers: MarkerMap::new(&setup.pen),
            now: 0.0,
        }
    }

    /// Forgets all that was seen, for when the pose turns out to have been wrong.
    pub(super) fn clear_maps(&mut self) {
        self.floor.reset(self.pose_filter.position(), self.config.reach);
        self.obstacles = ObstacleMap::new(self.floor.grid, &self.pen);
        self.eggs.forget_floor();
        self.hens = HenMap::default();
    }

    pub(super) fn observe_markers(&mut self, markers: &Markers) {
        self.pose_filter.correct(markers, &self.markers);
        if self.kind == MissionKind::Explore {
            self.markers.place_new(markers, self.pose_filter.pen_from_robot_at(markers.pose.into()));
        }
    }

    pub(super) fn observe_hens(&mut self, tracks: &Tracks, hens: &[HenTrack], floor: &OccupancyGrid) {
        let pen_from_robot = self.pose_filter.pen_from_robot_at(tracks.pose.into());
        self.hens.update(hens, floor, pen_from_robot, tracks.header.stamp.into(), self.now);
    }

    /// Says whether the frame showed floor that had not been seen.
    pub(super) fn observe_floor_and_eggs(&mut self, frame: FloorFrame) -> bool {
        let pen_from_robot = self.pose_filter.pen_from_robot_at(frame.tracks.pose.into());
        let robot = pen_from_robot.translation;
        let robot_from_pen = pen_from_robot.inverse();
        let range = self.config.detection_range;
        if self.kind == MissionKind::Explore {
            self.grow_maps(robot);
        }
        let has_seen_new_floor = self.floor.update(frame, pen_from_robot, range);
        self.obstacles.update(frame, pen_from_robot, range);
        self.obstacles.mark_walked(robot, UNSEEN_RADIUS_SHARE * self.config.radius);

        let is_in_pen = |point: DVec2| polygon::signed_distance(&self.pen.outline, point.into()) > -MAX_BEYOND_WALL;
        let is_in_view = |point: DVec2| {
            let offset = robot_from_pen.transform_point2(point);
            offset.length() < range
                && self.config.blind_spots.is_well_in_view(offset.to_angle())
                && frame.at(offset) != Shown::Nothing
                && !self.hens.may_hide(point)
        };
        self.eggs.update(&frame.tracks.eggs, pen_from_robot, is_in_pen, is_in_view);
        has_seen_new_floor
    }

    /// Goes on from what an earlier mission saw, which had to leave eggs because the basket was full.
    pub(super) fn take_over(&mut self, earlier: &Self) {
        self.floor = earlier.floor.clone();
        self.floor.forget_visits();
        self.obstacles = earlier.obstacles.clone();
        self.eggs = earlier.eggs.left_on_floor(Recall::BasketFull.fate());
    }

    pub(super) fn is_home(&self, position: DVec2) -> bool {
        position.distance(self.pen.home_position()) < HOME_TOLERANCE
    }

    pub(super) fn is_under_hen(&self, egg: EggId) -> bool {
        self.eggs.get(egg).is_some_and(|egg| self.hens.may_hide(egg.position))
    }

    fn grow_maps(&mut self, robot: DVec2) {
        let grid = self.floor.grid;
        let needed = self.config.detection_range + GRID_MARGIN;
        if grid.extended_to(robot, needed) != grid {
            let larger = grid.extended_to(robot, needed + GRID_MARGIN);
            if larger.extent().max_element() < Pen::MAX_DIAGONAL {
                self.floor.extend(larger, &self.pen);
                self.obstacles.extend(larger);
            }
        }
    }
}

//! What a mission takes in between its steps: odometry, markers and frames.

use clutch_bus::messages::{HenTrack, Markers, OccupancyGrid, Tracks};
use glam::dvec2;

use super::egg_map::{self, track_position};
use super::last_frame::LastFrame;
use super::stall::Landmark;
use super::{Mission, OdometryStep, Return, Task, planar_pose};
use crate::floor_frame::FloorFrame;

impl Mission {
    /// Takes in the base's odometry.
    pub(crate) fn observe_odometry(&mut self, odometry: &OdometryStep) {
        let filter = &mut self.world.pose_filter;
        let forward_before = filter.pen_from_robot().x_axis;
        filter.predict(odometry, self.world.config.odometry_error);
        if let Task::LookAround { remaining_angle, .. } = &mut self.task {
            *remaining_angle -= forward_before.angle_to(filter.pen_from_robot().x_axis);
        }
    }

    /// Takes in that the base has stopped, because it could not move.
    pub(crate) fn observe_blockage(&mut self) {
        self.stalls.observe_blockage();
    }

    /// Takes in the markers of one frame.
    pub(crate) fn observe_markers(&mut self, markers: &Markers) {
        self.world.observe_markers(markers);
        let odometry_from_robot = planar_pose(markers.pose.into());
        for marker in &markers.markers {
            let position = dvec2(marker.position.x, marker.position.y);
            let landmark = Landmark::Marker { id: marker.id };
            self.stalls.observe_landmark(landmark, position, odometry_from_robot, self.world.now);
        }
    }

    /// Takes in one frame. `hens` are the hen tracks, without any that is really the egg in the jaws.
    pub(crate) fn observe_frame(&mut self, tracks: &Tracks, hens: &[HenTrack], floor: &OccupancyGrid) {
        self.last_frame =
            LastFrame { eggs: tracks.eggs.clone(), body_pose: tracks.pose.into(), new_floor: Some(floor.clone()) };
        self.world.observe_hens(tracks, hens, floor);
        // The arm and the egg that it holds are in view during a grasp, and must not go on the maps.
        if self.task.is_using_arm() {
            return;
        }
        let has_seen_new_floor = self.world.observe_floor_and_eggs(FloorFrame { floor, tracks });
        if has_seen_new_floor {
            self.last_progress = self.world.now;
        }
        if let Some(Return { recall, .. }) = self.returning {
            self.world.eggs.leave_waiting(recall.fate());
        }
        let odometry_from_robot = planar_pose(tracks.pose.into());
        for egg in tracks.eggs.iter().filter(|egg| egg_map::is_measured(egg)) {
            let landmark = Landmark::Egg { track_id: egg.id };
            self.stalls.observe_landmark(landmark, track_position(egg), odometry_from_robot, self.world.now);
        }
    }
}

//! What a mission tells the state machine and the status.

use clutch_bus::messages::{KnownEgg, OccupancyGrid, Pose, Vector3};
use clutch_geometry::{BodyPose, Point};
use glam::{DAffine2, DVec2};

use super::floor_map::FloorMap;
use super::obstacle_map::ObstacleMap;
use super::pose_filter::heading;
use super::{Mission, MissionKind, MissionSetup, Purpose, Task};
use crate::grid::RESOLUTION;
use crate::orders::Phase;
use crate::saved_state::HomeOffset;
use crate::{Activity, Ending, OdometryCorrection};

/// The status reports a stall for this many seconds.
const STALL_NOTICE_TIME: f64 = 8.0;

impl Mission {
    /// How the mission has ended, if it has done so by itself.
    pub(crate) fn ending(&self) -> Option<Ending> {
        if let Task::Over(ending) = self.task { ending } else { None }
    }

    pub(crate) fn phase(&self) -> Phase {
        self.returning.map_or(Phase::Searching, |returning| Phase::Returning(returning.recall))
    }

    /// What the state machine hears of the task.
    pub(crate) fn activity(&self) -> Activity {
        match self.task.purpose() {
            _ if self.task.is_using_arm() => Activity::Grasping,
            _ if self.returning.is_some() => Activity::Returning,
            Some(Purpose::Collect { .. }) => Activity::Approaching,
            _ => Activity::Searching,
        }
    }

    pub(crate) fn has_just_stalled(&self) -> bool {
        self.last_stall.is_some_and(|last| self.world.now - last < STALL_NOTICE_TIME)
    }

    /// What the base's own odometry needs, as far as the markers have shown it.
    pub(crate) fn odometry_correction(&self) -> OdometryCorrection {
        self.world.pose_filter.correction
    }

    /// The robot's estimated pose in the pen.
    pub(crate) fn pose(&self) -> BodyPose {
        level_pose(self.world.pose_filter.pen_from_robot())
    }

    /// The same pose, from home.
    pub(crate) fn home_offset(&self) -> HomeOffset {
        let home_from_robot = self.world.pen.pen_from_home().inverse() * self.world.pose_filter.pen_from_robot();
        HomeOffset { position: home_from_robot.translation.into(), heading: heading(home_from_robot) }
    }

    /// The waypoints that are still ahead, in the pen's frame.
    pub(crate) fn path(&self) -> Vec<Vector3> {
        let Task::Travel(trip) = &self.task else { return Vec::new() };
        trip.path.iter().map(|&DVec2 { x, y }| Vector3 { x, y, z: 0.0 }).collect()
    }

    /// The eggs that have been found, and what became of each.
    pub(crate) fn known_eggs(&self) -> Vec<KnownEgg> {
        self.world.eggs.to_message()
    }

    /// The floor and the obstacles, as they are now known.
    pub(crate) fn map(&self) -> OccupancyGrid {
        to_grid(self.world.kind, &self.world.floor, &self.world.obstacles)
    }
}

impl MissionSetup {
    /// The pose in the pen of a robot that is at home.
    pub(crate) fn parked_pose(&self, offset: HomeOffset) -> BodyPose {
        level_pose(self.pen_from_parked(offset))
    }

    /// The map from which each mission starts.
    pub(crate) fn map(&self) -> OccupancyGrid {
        to_grid(self.kind, &self.floor, &ObstacleMap::new(self.floor.grid, &self.pen))
    }
}

fn level_pose(pen_from_robot: DAffine2) -> BodyPose {
    let DVec2 { x, y } = pen_from_robot.translation;
    BodyPose::from_angles(Point::new(x, y, 0.0), heading(pen_from_robot), 0.0, 0.0)
}

/// The edges of the pen and of its keep-out zones count as obstacles.
fn to_grid(kind: MissionKind, floor: &FloorMap, obstacles: &ObstacleMap) -> OccupancyGrid {
    let value = |cell| match floor.wall_clearance(cell) {
        _ if obstacles.contains(cell) => OccupancyGrid::OCCUPIED,
        clearance if clearance > 0.0 && (kind == MissionKind::Collect || floor.is_seen(cell)) => OccupancyGrid::FREE,
        clearance if (-RESOLUTION..=0.0).contains(&clearance) => OccupancyGrid::OCCUPIED,
        _ => OccupancyGrid::UNKNOWN,
    };
    let grid = floor.grid;
    OccupancyGrid {
        resolution: RESOLUTION as f32,
        width: grid.size.x as u32,
        height: grid.size.y as u32,
        origin: Pose { position: Vector3 { x: grid.origin.x, y: grid.origin.y, z: 0.0 }, ..Pose::default() },
        data: grid.cells().map(value).collect(),
        ..OccupancyGrid::default()
    }
}

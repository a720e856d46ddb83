//! A pen and messages for the tests of this crate.

use clutch_bus::messages::{EggTrack, OccupancyGrid, Pose, Vector3};

use clutch_geometry::{BodyPose, Point};
use glam::{DAffine2, DVec2};

use crate::grid::{Grid, RESOLUTION};
use crate::mission::{MissionKind, MissionSetup};
use crate::{HomePose, MissionConfig, Pen, PenMarker, Scheduling, TopSpeeds};

/// An empty pen of 2 x 2 m. Home is near one corner, and faces along x.
pub(crate) fn square_pen() -> Pen {
    Pen::new(vec![[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]], HomePose { position: [0.6, 0.6], heading: 0.0 })
}

/// The same with a marker in the middle of each wall.
pub(crate) fn square_pen_with_markers() -> Pen {
    let positions = [[1.0, 0.0], [2.0, 1.0], [1.0, 2.0], [0.0, 1.0]];
    Pen { markers: (0..).zip(positions).map(|(id, position)| PenMarker { id, position }).collect(), ..square_pen() }
}

/// A level body at a pose on the floor.
pub(crate) fn body_pose(pose: DAffine2) -> BodyPose {
    BodyPose::from_angles(Point::new(pose.translation.x, pose.translation.y, 0.0), pose.x_axis.to_angle(), 0.0, 0.0)
}

/// A frame that shows clear floor for 10 m all round the robot.
pub(crate) fn clear_floor() -> OccupancyGrid {
    OccupancyGrid {
        origin: Pose { position: Vector3 { x: -10.0, y: -10.0, z: 0.0 }, ..Pose::default() },
        resolution: 20.0,
        width: 1,
        height: 1,
        data: vec![OccupancyGrid::FREE],
        ..OccupancyGrid::default()
    }
}

/// A frame that shows the floor for 1.6 m all round the robot. It is clear except where something `is_occupied`.
pub(crate) fn floor_with(is_occupied: impl Fn(DVec2) -> bool) -> OccupancyGrid {
    floor_showing(|point| if is_occupied(point) { OccupancyGrid::OCCUPIED } else { OccupancyGrid::FREE })
}

/// The same, with any value for each point.
pub(crate) fn floor_showing(value_at: impl Fn(DVec2) -> i8) -> OccupancyGrid {
    let grid = Grid::covering([DVec2::ZERO], 1.6);
    OccupancyGrid {
        origin: Pose { position: Vector3 { x: grid.origin.x, y: grid.origin.y, z: 0.0 }, ..Pose::default() },
        resolution: RESOLUTION as f32,
        width: grid.size.x as u32,
        height: grid.size.y as u32,
        data: grid.cells().map(|cell| value_at(grid.centre(cell))).collect(),
        ..OccupancyGrid::default()
    }
}

/// For missions of the reference robot that collect the eggs of a pen.
pub(crate) fn mission_setup(pen: Pen) -> MissionSetup {
    let speeds = TopSpeeds { forward: 1.0, sideways: 0.0, turn: 1.0 };
    MissionSetup::new(MissionKind::Collect, pen, MissionConfig::default(), speeds, Scheduling::Lockstep)
}

/// An egg that is in view at an exactly known position.
pub(crate) fn egg_track(id: u32, x: f64, y: f64) -> EggTrack {
    EggTrack { id, confirmed: true, position: Vector3 { x, y, z: 0.022 }, width: 0.044, ..EggTrack::default() }
}

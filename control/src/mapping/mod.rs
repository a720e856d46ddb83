//! Mapping a pen from what the camera saw on a walk through it. Whoever steered the robot, the way is the same.
//!
//! ```text
//! markers, odometry ─▶ pose_graph ─▶ poses, markers, tilt, scale ─┐
//! floor ─────────────▶ floor_view ────────────────────────────────┴─▶ occupancy ─▶ PenMap ─┬▶ file, picture
//!                                                                 alignment ──────┘        └▶ outline ─▶ Pen
//! ```
//!
//! A [`Mapper`] only collects while the robot walks. [`Mapper::build`] then solves everything together.

mod alignment;
mod file;
mod floor_view;
mod listener;
mod occupancy;
mod outline;
mod pen_map;
mod picture;
mod pose_graph;
#[cfg(test)]
mod tests;

use clutch_bus::Time;
use clutch_bus::messages::{Markers, OccupancyGrid, Tracks};
use clutch_geometry::{BodyPose, Ground, Point};
pub use file::{MapFileError, MapFiles};
use floor_view::FloorView;
use glam::{DAffine2, DVec2, DVec3};
pub use listener::MapListener;
pub use pen_map::PenMap;
use pose_graph::PoseGraph;

use crate::floor_frame::FloorFrame;
use crate::mission::planar_pose;
use crate::{HomePose, MissionConfig, Pen, PenMarker};

/// A frame is kept once the robot has moved by this many metres, or turned by this many radians.
const VIEW_DISTANCE: f64 = 0.03;
const VIEW_ANGLE: f64 = 0.06;
/// While it stands, a frame is kept after each of this many seconds, for this many seconds. A hen may move meanwhile.
const STANDING_INTERVAL: f64 = 0.3;
const MAX_STANDING_TIME: f64 = 5.0;
/// This many frames take about 300 MB, and a walk of several kilometres.
const MAX_VIEWS: usize = 150_000;
/// Odometry has jumped if it moves by more than this many metres, plus this many for each second.
const JUMP_DISTANCE: f64 = 0.2;
const JUMP_SPEED: f64 = 1.5;

/// What a mapper is told of the robot and the markers.
#[derive(Clone, Copy, Debug)]
pub struct MapperConfig {
    /// Where the camera's lens is on the standing robot.
    pub lens: Point<Ground>,
    /// The side of a marker's black square, in metres.
    pub marker_side: f64,
    /// How far the camera is trusted, and how good the odometry is.
    pub mission: MissionConfig,
}

/// Why a walk gives no map.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MappingError {
    /// No frame had a pose.
    #[error("no frame had odometry; check what sends clutch/odom, and that the camera is described")]
    NoOdometry,
    /// Its sender restarted, or the robot was carried.
    #[error("the odometry jumped after {seconds:.0} s; map one unbroken walk, which begins at home")]
    OdometryJumped {
        /// From the first frame.
        seconds: f64,
    },
    /// There were more frames than are kept.
    #[error("the walk is too long to hold; map it in fewer than {MAX_VIEWS} steps of 3 cm")]
    TooLong,
    /// The optimiser found no solution.
    #[error("the markers and the odometry do not agree; check that each marker hangs only once, and stays in place")]
    Inconsistent,
    /// Nothing was seen to stand on the floor.
    #[error("no wall was seen; use a model that sees the floor, and walk to within a metre of each wall")]
    NoWalls,
    /// The floor that was seen does not hold the robot's first place.
    #[error("too little floor was seen around home; put the robot down with 0.3 m of clear floor around it")]
    NoFloor,
    /// The floor is wider than a pen may be.
    #[error("the floor is {side:.0} m across, and the limit is {} m; close a door, and map one part", Pen::MAX_SIDE)]
    TooLarge {
        /// In metres.
        side: f64,
    },
}

/// Collects one walk, which begins at home.
pub struct Mapper {
    config: MapperConfig,
    graph: PoseGraph,
    views: Vec<FloorView>,
    /// The first frame, the last, the last that was kept, and the last that was kept because the robot had moved.
    moments: Option<Moments>,
    /// Once this is set, nothing more is collected.
    problem: Option<MappingError>,
}

#[derive(Clone, Copy)]
struct Moment {
    time: Time,
    odometry_from_robot: DAffine2,
}

struct Moments {
    first: Moment,
    last: Moment,
    last_kept: Moment,
    last_moved: Moment,
}

impl Mapper {
    /// A mapper that has seen nothing.
    pub fn new(config: MapperConfig) -> Self {
        Self { config, graph: PoseGraph::default(), views: Vec::new(), moments: None, problem: None }
    }

    /// Takes in one frame. `time` is that of its capture.
    pub fn add_frame(&mut self, tracks: &Tracks, floor: &OccupancyGrid, time: Time) {
        let body_pose = BodyPose::from(tracks.pose);
        if !tracks.posed || !body_pose.is_valid() || self.problem.is_some() {
            return;
        }
        let now = Moment { time, odometry_from_robot: planar_pose(body_pose) };
        let moments = self.moments.get_or_insert(Moments { first: now, last: now, last_kept: now, last_moved: now });
        let seconds_since = |then: Moment| time.abs_diff(then.time).as_secs_f64();
        let step = moments.last.odometry_from_robot.translation.distance(now.odometry_from_robot.translation);
        if step > JUMP_DISTANCE + JUMP_SPEED * seconds_since(moments.last).min(1.0) {
            self.problem = Some(MappingError::OdometryJumped { seconds: seconds_since(moments.first) });
            return;
        }
        moments.last = now;
        if are_apart(moments.last_moved.odometry_from_robot, now.odometry_from_robot, VIEW_DISTANCE, VIEW_ANGLE) {
            moments.last_moved = now;
        } else if seconds_since(moments.last_kept) < STANDING_INTERVAL
            || seconds_since(moments.last_moved) > MAX_STANDING_TIME
        {
            return;
        }
        moments.last_kept = now;
        let anchor = self.graph.anchor(now.odometry_from_robot);
        self.views.push(FloorView::new(FloorFrame { floor, tracks }, anchor, self.config.mission.detection_range));
        if self.views.len() > MAX_VIEWS {
            self.problem = Some(MappingError::TooLong);
        }
    }

    /// Takes in the markers of one frame.
    pub fn add_markers(&mut self, markers: &Markers) {
        if self.moments.is_some() && self.problem.is_none() && BodyPose::from(markers.pose).is_valid() {
            self.graph.add_markers(markers);
        }
    }

    /// Why the walk so far can give no map, however it goes on.
    pub fn problem(&self) -> Option<&MappingError> {
        self.problem.as_ref()
    }

    /// Solves the map. If there is an `earlier` description of the pen, the map gets its frame, so that its keep-out zones
    /// stay in place.
    pub fn build(&self, earlier: Option<&Pen>) -> Result<PenMap, MappingError> {
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        if self.views.is_empty() {
            return Err(MappingError::NoOdometry);
        }
        let lens = DVec3::from(<[f64; 3]>::from(self.config.lens));
        let solution = self.graph.solve(lens, self.config.mission.odometry_error).ok_or(MappingError::Inconsistent)?;
        let clear_at_home = self.config.mission.reach;
        let draw_in = |pen_from_home| occupancy::draw(&self.views, &solution, lens, pen_from_home, clear_at_home);
        let pen_from_home = match earlier {
            Some(pen) => alignment::with_pen(&solution.markers, pen),
            None => {
                let outline = outline::trace(&draw_in(DAffine2::IDENTITY)?, DVec2::ZERO);
                alignment::with_walls(&outline.ok_or(MappingError::NoFloor)?)
            }
        };
        let marker = |(&id, &position)| PenMarker { id, position: pen_from_home.transform_point2(position).into() };
        let map = PenMap {
            floor: draw_in(pen_from_home)?,
            home: HomePose { position: pen_from_home.translation.into(), heading: pen_from_home.x_axis.to_angle() },
            markers: solution.markers.iter().map(marker).collect(),
            marker_side: self.config.marker_side,
            odometry_scale: solution.odometry_scale,
            tilt_error: solution.tilt_error,
        };
        map.to_pen()?;
        Ok(map)
    }
}

/// Whether two poses differ by more than a distance in metres, or an angle in radians.
fn are_apart(first: DAffine2, second: DAffine2, distance: f64, angle: f64) -> bool {
    first.translation.distance(second.translation) > distance || first.x_axis.angle_to(second.x_axis).abs() > angle
}

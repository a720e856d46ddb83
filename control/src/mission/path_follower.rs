//! Following a path with the camera ahead, by steering for a point a little way ahead.

use clutch_bus::messages::Twist;
use glam::{DAffine2, DVec2};

use super::MissionConfig;

/// The robot steers for the first waypoint that is at least this many metres away.
const LOOK_AHEAD: f64 = 0.18;
/// The robot has arrived within this many metres of the last waypoint.
const POSITION_TOLERANCE: f64 = 0.06;
/// The robot faces a point within this many radians.
const BEARING_TOLERANCE: f64 = 0.12;
/// Beyond this bearing, in radians, the robot turns on the spot.
const MAX_WALKING_BEARING: f64 = 0.6;
/// The turn rate for each radian of bearing, per second.
pub(super) const TURN_GAIN: f64 = 2.0;
/// The speed for each metre still to go, per second.
pub(super) const SPEED_GAIN: f64 = 1.5;

/// The velocity along a path, or `None` at its end. Waypoints that have been reached are removed from the path.
pub(super) fn follow(path: &mut Vec<DVec2>, pen_from_robot: DAffine2, config: &MissionConfig) -> Option<Twist> {
    if path.is_empty() {
        return None;
    }
    let reached = path.iter().take_while(|point| point.distance(pen_from_robot.translation) < LOOK_AHEAD).count();
    // The last waypoint stays, however near it is.
    path.drain(..reached.min(path.len() - 1));

    let waypoint = pen_from_robot.inverse().transform_point2(path[0]);
    let is_last = path.len() == 1;
    if waypoint.length() > POSITION_TOLERANCE { Some(steer_for(waypoint, is_last, config)) } else { None }
}

/// The velocity towards a waypoint in the robot's frame. The robot slows down for the last one.
fn steer_for(waypoint: DVec2, is_last: bool, config: &MissionConfig) -> Twist {
    let bearing = waypoint.to_angle();
    let alignment = (1.0 - (bearing / MAX_WALKING_BEARING).powi(2)).max(0.0);
    let speed = if is_last { (SPEED_GAIN * waypoint.length()).min(config.max_speed) } else { config.max_speed };
    config.limited_twist(speed * alignment, TURN_GAIN * bearing)
}

/// The turn on the spot towards a point, or `None` once the robot faces it.
pub(super) fn turn_to_face(point: DVec2, pen_from_robot: DAffine2, config: &MissionConfig) -> Option<Twist> {
    let bearing = pen_from_robot.inverse().transform_point2(point).to_angle();
    if bearing.abs() > BEARING_TOLERANCE { Some(config.limited_twist(0.0, TURN_GAIN * bearing)) } else { None }
}

//! Following a way with a base that cannot step sideways.

use clutch_bus::messages::{Twist, Vector3};
use glam::{DAffine2, DVec2};

use super::Errand;

/// It heads for the point of its way that is so many metres off, and has arrived within so many.
const LOOK_AHEAD: f64 = 0.18;
const ARRIVED: f64 = 0.06;
/// It faces a point within so many radians, and beyond so many it turns on the spot.
const FACING: f64 = 0.12;
const WIDEST_WALKING_BEARING: f64 = 0.6;
/// Turn rate for each radian of bearing, and speed for each metre still to go; both each second.
pub(super) const TURN_GAIN: f64 = 2.0;
pub(super) const SPEED_GAIN: f64 = 1.5;

pub(super) fn twist(speed: f64, turn_rate: f64, errand: &Errand) -> Twist {
    Twist {
        linear: Vector3 { x: speed.clamp(-errand.speed, errand.speed), ..Vector3::default() },
        angular: Vector3 { z: turn_rate.clamp(-errand.turn_rate, errand.turn_rate), ..Vector3::default() },
    }
}

/// The velocity along a way, of which what is behind is dropped; `None` at its end.
pub(super) fn along(way: &mut Vec<DVec2>, pen_from_robot: DAffine2, errand: &Errand) -> Option<Twist> {
    let is_near = |point: &DVec2| point.distance(pen_from_robot.translation) < LOOK_AHEAD;
    way.drain(..way.iter().take_while(|point| is_near(point)).count().min(way.len().checked_sub(1)?));
    let next = pen_from_robot.inverse().transform_point2(way[0]);
    let facing = (1.0 - (next.to_angle() / WIDEST_WALKING_BEARING).powi(2)).max(0.0);
    let speed = if way.len() == 1 { SPEED_GAIN * next.length() } else { errand.speed };
    (next.length() > ARRIVED).then(|| twist(speed.min(errand.speed) * facing, TURN_GAIN * next.to_angle(), errand))
}

/// The turn towards a point; `None` once it is faced.
pub(super) fn towards(point: DVec2, pen_from_robot: DAffine2, errand: &Errand) -> Option<Twist> {
    let bearing = pen_from_robot.inverse().transform_point2(point).to_angle();
    (bearing.abs() > FACING).then(|| twist(0.0, TURN_GAIN * bearing, errand))
}

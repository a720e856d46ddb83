//! Where the robot has been during a mission.

use clutch_bus::messages::{Overview, Vector3};
use glam::DVec2;

/// A path gets a point after this many metres. With more points than this, every second one is dropped.
const STEP: f64 = 0.05;
const MAX_POINTS: usize = 2000;

/// Adds the robot's place, while it is away on a mission.
pub(crate) fn extend(path: &mut Vec<[f64; 2]>, overview: &Overview) {
    let point = to_point(overview.status.pose.position);
    let has_moved = path.last().is_none_or(|&last| DVec2::from(last).distance(point.into()) > STEP);
    if overview.mission.is_under_way() && has_moved {
        path.push(point);
    }
    if path.len() > MAX_POINTS {
        *path = path.iter().step_by(2).copied().collect();
    }
}

/// In metres, rounded to millimetres. It is finite, as SQLite and JSON need.
pub(crate) fn to_point(Vector3 { x, y, .. }: Vector3) -> [f64; 2] {
    [x, y].map(|metres| f64::from((metres * 1e3).round() as i32) / 1e3)
}

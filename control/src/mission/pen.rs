//! What the mission is told of the pen, and of the robot.

use clutch_geometry::polygon;
use glam::DVec2;

/// A pen. Its frame is its owner's choice, with z up; lengths are in metres.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pen {
    /// The corners of its walls, in order.
    pub outline: Vec<[f64; 2]>,
    /// Those of feeders, drinkers and whatever else the robot must not enter.
    pub keep_out: Vec<Vec<[f64; 2]>>,
    /// Where the robot starts and ends: x, y, and its heading in radians.
    pub home: [f64; 3],
    /// The number and the place of each printed marker.
    pub markers: Vec<(u32, [f64; 2])>,
    /// The side of their black squares.
    pub marker_side: f64,
}

impl Pen {
    /// With nothing in it, and no markers.
    pub fn new(outline: Vec<[f64; 2]>, home: [f64; 3]) -> Self {
        Self { outline, keep_out: Vec::new(), home, markers: Vec::new(), marker_side: 0.16 }
    }

    /// How far a point is from the nearest wall or zone. Where the robot may not be, it is negative.
    pub fn room_at(&self, point: [f64; 2]) -> f64 {
        self.keep_out
            .iter()
            .map(|zone| -polygon::depth(zone, point))
            .fold(polygon::depth(&self.outline, point), f64::min)
    }

    pub(super) fn home_place(&self) -> DVec2 {
        DVec2::new(self.home[0], self.home[1])
    }
}

/// The robot, as far as the mission knows it. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Errand {
    /// In metres, and in radians, a second.
    pub speed: f64,
    /// See `speed`.
    pub turn_rate: f64,
    /// Of the circle that holds it as it turns.
    pub radius: f64,
    /// How far ahead of its middle an egg is picked up.
    pub reach: f64,
    /// How far from its middle the camera can be trusted to find an egg.
    pub sight: f64,
    /// It holds still while a hen is nearer to that circle.
    pub hen_distance: f64,
    /// The eggs that its basket holds.
    pub pockets: u8,
    /// The standard deviation of its odometry, as a share of the distance.
    pub odometry_error: f64,
}

impl Default for Errand {
    fn default() -> Self {
        Self {
            speed: 0.2,
            turn_rate: 0.8,
            radius: 0.21,
            reach: 0.3,
            sight: 1.0,
            hen_distance: 0.3,
            pockets: 6,
            odometry_error: 0.15,
        }
    }
}

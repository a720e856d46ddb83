//! A finished map.

use super::occupancy::{Occupancy, OccupancyMap};
use super::{MappingError, outline};
use crate::grid::{DistanceField, RESOLUTION};
use crate::{HomePose, Pen, PenMarker};

/// The largest pen may be mapped this many metres too large.
const MAX_SIDE_ERROR: f64 = 1.0;
/// A point of the outline is at a wall that was seen if an obstacle is within this many metres.
const WALL_DISTANCE: f64 = 0.25;

/// A pen as the robot has mapped it. Lengths are in metres, in the pen's frame.
#[derive(Clone, Debug, PartialEq)]
pub struct PenMap {
    pub(super) floor: OccupancyMap,
    /// Where the walk began.
    pub home: HomePose,
    /// The markers that were seen.
    pub markers: Vec<PenMarker>,
    /// The side of a marker's black square.
    pub marker_side: f64,
    /// The true length of one metre of the walk's odometry.
    pub odometry_scale: f64,
    /// How much further down the camera looked than its calibration says, in radians.
    pub tilt_error: f64,
}

impl PenMap {
    /// The floor that was seen to be clear, in square metres.
    pub fn floor_area(&self) -> f64 {
        self.floor.centres(Occupancy::Free).count() as f64 * RESOLUTION * RESOLUTION
    }

    /// The length of the outline along which no wall was seen. The pen may go on there.
    pub fn open_length(&self) -> f64 {
        let grid = self.floor.grid;
        let to_obstacles = DistanceField::new(grid, |cell| self.floor.cells[cell] == Occupancy::Occupied);
        let corners = outline::trace(&self.floor, self.home.position.into()).unwrap_or_default();
        let sides = corners.iter().zip(corners.iter().cycle().skip(1));
        let cells = sides.flat_map(|(&from, &to)| grid.cells_between(from.into(), to.into()));
        cells.filter(|&cell| to_obstacles.at_cell(cell) > WALL_DISTANCE).count() as f64 * RESOLUTION
    }

    /// The pen, as a mission is told of it.
    pub fn to_pen(&self) -> Result<Pen, MappingError> {
        let outline = outline::trace(&self.floor, self.home.position.into()).ok_or(MappingError::NoFloor)?;
        let mut pen = Pen::new(outline, self.home);
        if pen.longest_side() > Pen::MAX_SIDE + MAX_SIDE_ERROR {
            return Err(MappingError::TooLarge { side: pen.longest_side() });
        }
        // The outline is that of the cells which were seen clear.
        pen.outline_tolerance = RESOLUTION;
        pen.obstacles = self.floor.centres(Occupancy::Occupied).map(Into::into).collect();
        pen.markers.clone_from(&self.markers);
        pen.marker_side = self.marker_side;
        if pen.obstacles.is_empty() { Err(MappingError::NoWalls) } else { Ok(pen) }
    }
}

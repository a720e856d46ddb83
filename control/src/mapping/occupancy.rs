//! The floor of the whole pen, from the votes of all frames at their solved poses.

use glam::{DAffine2, DQuat, DVec2, DVec3};

use super::MappingError;
use super::floor_view::FloorView;
use super::pose_graph::Solution;
use crate::Pen;
use crate::grid::{CellIndex, Grid};

/// No frame shows floor further than this from the robot, in metres.
const MAX_RANGE: f64 = 2.5;
/// The map has this many metres around all that was seen.
const MARGIN: f64 = 0.25;
/// A vote for an obstacle counts this many times, since a post is thinner than a cell and shows in only some frames.
const OBSTACLE_WEIGHT: f32 = 2.0;
/// A cell needs this much of a vote to be known. One from this many metres counts 1, and a further one less.
const MIN_VOTES: f32 = 0.5;
const FULL_VOTE_RANGE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occupancy {
    Free,
    Occupied,
    Unknown,
}

/// What is known of each cell of the pen.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct OccupancyMap {
    pub(super) grid: Grid,
    pub(super) cells: Vec<Occupancy>,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    clear: f32,
    occupied: f32,
}

impl Votes {
    fn result(self) -> Occupancy {
        if self.occupied >= MIN_VOTES && OBSTACLE_WEIGHT * self.occupied > self.clear {
            Occupancy::Occupied
        } else if self.clear >= MIN_VOTES {
            Occupancy::Free
        } else {
            Occupancy::Unknown
        }
    }
}

impl OccupancyMap {
    /// The centres of the cells of one kind.
    pub(super) fn centres(&self, kind: Occupancy) -> impl Iterator<Item = DVec2> {
        self.grid.cells().filter(move |&cell| self.cells[cell] == kind).map(|cell| self.grid.centre(cell))
    }

    /// The same map on another grid.
    pub(super) fn resampled(&self, grid: Grid) -> Self {
        Self { grid, cells: grid.extend_layer(self.grid, &self.cells, |_| Occupancy::Unknown) }
    }
}

/// Draws the views in the pen's frame. The floor within `clear_at_home` metres of home is too near for the camera to see.
pub(super) fn draw(
    views: &[FloorView],
    solution: &Solution,
    lens: DVec3,
    pen_from_home: DAffine2,
    clear_at_home: f64,
) -> Result<OccupancyMap, MappingError> {
    let pen_from_robot = |view: &FloorView| pen_from_home * solution.home_from_robot(view.anchor);
    let grid = Grid::covering(views.iter().map(|view| pen_from_robot(view).translation), MAX_RANGE + MARGIN);
    let side = grid.extent().max_element() - 2.0 * (MAX_RANGE + MARGIN);
    if side > Pen::MAX_DIAGONAL {
        return Err(MappingError::TooLarge { side });
    }

    let tilt = DQuat::from_rotation_y(solution.tilt_error);
    let mut votes = vec![Votes::default(); grid.cell_count()];
    for view in views {
        let pen_from_robot = pen_from_robot(view);
        let ballot = |point: DVec2| -> Option<(CellIndex, f32)> {
            let point = on_floor(lens, tilt * (point.extend(0.0) - lens))?;
            // The error of a point grows with the square of its distance.
            let weight = (FULL_VOTE_RANGE / point.length()).powi(2).min(1.0);
            Some((grid.find(pen_from_robot.transform_point2(point))?, weight as f32))
        };
        view.clear().filter_map(ballot).for_each(|(cell, weight)| votes[cell].clear += weight);
        view.occupied().filter_map(ballot).for_each(|(cell, weight)| votes[cell].occupied += weight);
    }
    for cell in grid.cells_within(pen_from_home.translation, clear_at_home) {
        votes[cell].clear += MIN_VOTES;
    }

    let map = OccupancyMap { grid, cells: votes.into_iter().map(Votes::result).collect() };
    let known = map.centres(Occupancy::Free).chain(map.centres(Occupancy::Occupied));
    // Half a cell more keeps the two grids' cells on each other.
    Ok(map.resampled(Grid::covering(known, MARGIN + crate::grid::RESOLUTION / 2.0)))
}

/// Where a ray from the lens meets the floor, if it does so within range.
fn on_floor(lens: DVec3, ray: DVec3) -> Option<DVec2> {
    let point = (lens - ray * lens.z / ray.z).truncate();
    (ray.z < 0.0 && point.length() < MAX_RANGE).then_some(point)
}

//! The pen as a grid of cells, and which of them have been seen to be clear floor.

use clutch_bus::messages::OccupancyGrid;
use glam::{DAffine2, DVec2, IVec2, dvec2, ivec2};

use super::Pen;

/// The side of a cell, in metres.
pub(super) const RESOLUTION: f64 = 0.05;
/// A cell is seen once this many frames have shown it clear. That gives an egg on it the time to be confirmed.
pub(super) const FRAMES_TO_CLEAR: u8 = 3;
/// The steps to a cell's eight neighbours. The first four lead to later cells of the grid, and the rest to earlier
/// ones.
pub(super) const NEIGHBOUR_STEPS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 1), ivec2(1, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, -1), ivec2(-1, -1)];

/// An index into [`FloorMap::cells`].
pub(super) type CellIndex = usize;

#[derive(Clone)]
pub(super) struct Cell {
    pub(super) centre: DVec2,
    /// The distance to the nearest wall or keep-out zone, and in the planner's copy of the map also to the nearest
    /// obstacle. It is negative where the robot may not be.
    pub(super) clearance: f64,
    frames_clear: u8,
    /// Whether it is inside an obstacle, or shut off by one. Only the planner's copy of the map knows that.
    pub(super) is_enclosed: bool,
    /// How often the robot came to look at the cell in vain.
    pub(super) failed_visits: u8,
    /// The time from which the robot may come again, on the mission's clock.
    pub(super) retry_at: f64,
}

impl Cell {
    /// Whether the cell is floor of the pen that has not yet been seen clear.
    pub(super) fn is_unseen(&self) -> bool {
        self.clearance > 0.0 && self.frames_clear < FRAMES_TO_CLEAR
    }
}

pub(super) struct Neighbour {
    pub(super) cell: CellIndex,
    /// The distance between the two centres, in metres.
    pub(super) distance: f64,
}

#[derive(Clone)]
pub(super) struct FloorMap {
    /// The outer corner of the first cell.
    origin: DVec2,
    /// The number of cells along x and y.
    size: IVec2,
    /// Row by row, with x running fastest.
    pub(super) cells: Vec<Cell>,
}

impl FloorMap {
    /// A map on which nothing has been seen.
    pub(super) fn new(pen: &Pen) -> Self {
        let corners = || pen.outline.iter().copied().map(DVec2::from);
        let origin = corners().fold(DVec2::MAX, DVec2::min);
        let far_corner = corners().fold(DVec2::MIN, DVec2::max);
        let size = ((far_corner - origin) / RESOLUTION).ceil().as_ivec2();
        let new_cell = |index: i32| {
            let centre = origin + (ivec2(index % size.x, index / size.x).as_dvec2() + 0.5) * RESOLUTION;
            Cell {
                centre,
                clearance: pen.clearance_at(centre.into()),
                frames_clear: 0,
                is_enclosed: false,
                failed_visits: 0,
                retry_at: 0.0,
            }
        };
        Self { origin, size, cells: (0..size.element_product()).map(new_cell).collect() }
    }

    /// Forgets what was seen. The floor within `radius` of the robot is taken to be clear: the robot stands on it, and the
    /// camera cannot see it.
    pub(super) fn reset(&mut self, robot: DVec2, radius: f64) {
        for cell in &mut self.cells {
            cell.frames_clear = if cell.centre.distance(robot) <= radius { FRAMES_TO_CLEAR } else { 0 };
            cell.failed_visits = 0;
            cell.retry_at = 0.0;
        }
    }

    /// The cell must be seen to be clear again before the robot goes near it.
    pub(super) fn forget(&mut self, cell: CellIndex) {
        self.cells[cell].frames_clear = 0;
    }

    /// The distance between two opposite corners of the grid, in metres.
    pub(super) fn diagonal(&self) -> f64 {
        RESOLUTION * self.size.as_dvec2().length()
    }

    fn index(&self, coordinates: IVec2) -> Option<CellIndex> {
        let is_inside = (coordinates.cmpge(IVec2::ZERO) & coordinates.cmplt(self.size)).all();
        if is_inside { Some((coordinates.y * self.size.x + coordinates.x) as usize) } else { None }
    }

    /// The cell that a point is on, or else the nearest cell.
    pub(super) fn cell_at(&self, point: DVec2) -> CellIndex {
        let coordinates = ((point - self.origin) / RESOLUTION).as_ivec2();
        self.index(coordinates.clamp(IVec2::ZERO, self.size - 1)).unwrap_or(0)
    }

    /// The cells that these steps lead to, as far as they are on the grid.
    pub(super) fn neighbours(&self, cell: CellIndex, steps: &[IVec2]) -> impl Iterator<Item = Neighbour> {
        let coordinates = ivec2(cell as i32 % self.size.x, cell as i32 / self.size.x);
        steps.iter().filter_map(move |&step| {
            Some(Neighbour { cell: self.index(coordinates + step)?, distance: RESOLUTION * step.as_dvec2().length() })
        })
    }

    /// Whether no wall or keep-out zone stands between two points.
    pub(super) fn has_line_of_sight(&self, from: DVec2, to: DVec2) -> bool {
        self.cells_between(from, to).all(|cell| self.cells[cell].clearance > 0.0)
    }

    /// The cells along a line, without those at its ends.
    pub(super) fn cells_between(&self, from: DVec2, to: DVec2) -> impl Iterator<Item = CellIndex> {
        let steps = (from.distance(to) / RESOLUTION) as u32;
        (1..steps).map(move |step| self.cell_at(from.lerp(to, f64::from(step) / f64::from(steps))))
    }

    /// The cells whose centres are within `radius` of a point.
    pub(super) fn cells_within(&self, point: DVec2, radius: f64) -> impl Iterator<Item = CellIndex> + use<> {
        let Self { origin, size, .. } = *self;
        let [first, last] = [point - radius, point + radius]
            .map(|corner| ((corner - origin) / RESOLUTION).as_ivec2().clamp(IVec2::ZERO, size - 1));
        let square = (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| ivec2(x, y)));
        square
            .filter(move |cell| (origin + (cell.as_dvec2() + 0.5) * RESOLUTION).distance(point) <= radius)
            .map(move |cell| (cell.y * size.x + cell.x) as usize)
    }

    /// Takes in one frame's clear floor, up to `range` from the robot, and says whether any of it was unseen.
    /// Perception may take a wall for more floor, so cells behind a wall are left unseen.
    pub(super) fn update(&mut self, floor: &OccupancyGrid, pen_from_robot: DAffine2, range: f64) -> bool {
        let robot = pen_from_robot.translation;
        let robot_from_pen = pen_from_robot.inverse();
        let mut has_changed = false;
        for index in self.cells_within(robot, range) {
            let cell = &self.cells[index];
            if cell.is_unseen()
                && is_free(floor, robot_from_pen.transform_point2(cell.centre))
                && self.has_line_of_sight(robot, cell.centre)
            {
                self.cells[index].frames_clear += 1;
                has_changed = true;
            }
        }
        has_changed
    }

    /// Each cell's distance from the nearest cell of some kind, by a chamfer distance transform.
    pub(super) fn distances_to(&self, is_of_kind: impl Fn(CellIndex) -> bool) -> Vec<f64> {
        let mut distances: Vec<f64> =
            (0..self.cells.len()).map(|cell| if is_of_kind(cell) { 0.0 } else { f64::MAX }).collect();
        let mut relax = |cell: CellIndex, steps: &[IVec2]| {
            for neighbour in self.neighbours(cell, steps) {
                distances[cell] = distances[cell].min(distances[neighbour.cell] + neighbour.distance);
            }
        };
        let (to_later_cells, to_earlier_cells) = NEIGHBOUR_STEPS.split_at(4);
        for cell in 0..self.cells.len() {
            relax(cell, to_earlier_cells);
        }
        for cell in (0..self.cells.len()).rev() {
            relax(cell, to_later_cells);
        }
        distances
    }
}

/// Whether one frame shows clear floor at a point of the robot's ground frame.
pub(super) fn is_free(floor: &OccupancyGrid, point: DVec2) -> bool {
    occupancy_at(floor, point) == OccupancyGrid::FREE
}

/// What one frame shows at a point of the robot's ground frame.
pub(super) fn occupancy_at(floor: &OccupancyGrid, point: DVec2) -> i8 {
    let cell = (point - dvec2(floor.origin.position.x, floor.origin.position.y)) / f64::from(floor.resolution);
    let is_inside = cell.min_element() >= 0.0 && cell.x < floor.width.into() && cell.y < floor.height.into();
    let value = is_inside.then(|| floor.data.get(cell.y as usize * floor.width as usize + cell.x as usize));
    value.flatten().copied().unwrap_or(OccupancyGrid::UNKNOWN)
}

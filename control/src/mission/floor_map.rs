//! The pen as a grid of cells, and which of them have been seen to be floor.

use std::sync::Arc;

use glam::{DAffine2, DVec2};

use super::Pen;
use crate::floor_frame::{FloorFrame, Shown};
use crate::grid::{CellIndex, Grid};

/// A cell is seen once this many frames have shown it clear. That gives an egg on it the time to be confirmed.
pub(super) const FRAMES_TO_CLEAR: u8 = 3;
/// The grid reaches this many metres beyond the walls, since their feet are seen a little way inside them.
const WALL_MARGIN: f64 = 0.1;

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    frames_clear: u8,
    /// How often the robot came to look at the cell in vain.
    pub(super) failed_visits: u8,
    /// The time from which the robot may come again, on the mission's clock.
    pub(super) retry_at: f32,
}

#[derive(Clone)]
pub(super) struct FloorMap {
    pub(super) grid: Grid,
    pub(super) cells: Vec<Cell>,
    wall_clearances: Arc<[f32]>,
    rooms: Arc<[f32]>,
}

impl FloorMap {
    /// A map of the whole pen, on which nothing has been seen.
    pub(super) fn new(pen: &Pen) -> Self {
        Self::on(Grid::covering(pen.outline.iter().copied().map(DVec2::from), WALL_MARGIN), pen)
    }

    /// The same for a part of the pen.
    pub(super) fn on(grid: Grid, pen: &Pen) -> Self {
        let wall_clearances = grid.cells().map(|cell| pen.clearance_at(grid.centre(cell).into()) as f32).collect();
        let rooms = grid.cells().map(|cell| pen.room_at(grid.centre(cell).into()) as f32).collect();
        Self { grid, cells: vec![Cell::default(); grid.cell_count()], wall_clearances, rooms }
    }

    /// Moves the map onto a grid that holds its own.
    pub(super) fn extend(&mut self, grid: Grid, pen: &Pen) {
        let clearance_at = |point: DVec2| pen.clearance_at(point.into()) as f32;
        self.wall_clearances = grid.extend_layer(self.grid, &self.wall_clearances, clearance_at).into();
        self.rooms = grid.extend_layer(self.grid, &self.rooms, |point| pen.room_at(point.into()) as f32).into();
        self.cells = grid.extend_layer(self.grid, &self.cells, |_| Cell::default());
        self.grid = grid;
    }

    /// The distance from a cell to the nearest wall or keep-out zone. It is negative where the robot may not be.
    pub(super) fn wall_clearance(&self, cell: CellIndex) -> f64 {
        self.wall_clearances[cell].into()
    }

    /// The cell's [`Pen::room_at`].
    pub(super) fn room(&self, cell: CellIndex) -> f64 {
        self.rooms[cell].into()
    }

    pub(super) fn is_seen(&self, cell: CellIndex) -> bool {
        self.cells[cell].frames_clear >= FRAMES_TO_CLEAR
    }

    /// Whether a cell is in the pen, and has not yet been seen clear.
    pub(super) fn is_unseen(&self, cell: CellIndex) -> bool {
        self.wall_clearance(cell) > 0.0 && !self.is_seen(cell)
    }

    /// Forgets what was seen. The floor within `radius` of the robot is taken to be clear: the robot stands on it, and the
    /// camera cannot see it.
    pub(super) fn reset(&mut self, robot: DVec2, radius: f64) {
        self.cells.fill(Cell::default());
        for cell in self.grid.cells_within(robot, radius) {
            self.cells[cell].frames_clear = FRAMES_TO_CLEAR;
        }
    }

    pub(super) fn forget_visits(&mut self) {
        for cell in &mut self.cells {
            *cell = Cell { frames_clear: cell.frames_clear, ..Cell::default() };
        }
    }

    /// The cell must be seen to be clear again before the robot goes near it.
    pub(super) fn forget(&mut self, cell: CellIndex) {
        self.cells[cell].frames_clear = 0;
    }

    /// Takes in one frame, up to `range` from the robot, and says whether it showed floor that was unseen.
    /// Perception may take a wall for more floor, so cells behind a wall are left unseen.
    pub(super) fn update(&mut self, frame: FloorFrame, pen_from_robot: DAffine2, range: f64) -> bool {
        let robot = pen_from_robot.translation;
        let robot_from_pen = pen_from_robot.inverse();
        let mut has_changed = false;
        for cell in self.grid.cells_within(robot, range) {
            let centre = self.grid.centre(cell);
            // The robot keeps further from an egg than its margin reaches.
            if self.is_unseen(cell)
                && !matches!(frame.at(robot_from_pen.transform_point2(centre)), Shown::Obstacle | Shown::Nothing)
                && self.grid.cells_between(robot, centre).all(|between| self.wall_clearance(between) > 0.0)
            {
                self.cells[cell].frames_clear += 1;
                has_changed = true;
            }
        }
        has_changed
    }
}

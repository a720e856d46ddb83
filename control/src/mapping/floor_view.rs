//! The floor of one frame, as it is kept until the poses are solved.

use glam::{DVec2, I8Vec2};

use super::pose_graph::Anchor;
use crate::floor_frame::{FloorFrame, Shown};
use crate::grid::{Grid, RESOLUTION};

pub(super) struct FloorView {
    pub(super) anchor: Anchor,
    /// The columns and rows of cells, counted from the robot.
    clear: Box<[I8Vec2]>,
    occupied: Box<[I8Vec2]>,
}

impl FloorView {
    /// Keeps what a frame shows within `range` metres of the robot.
    pub(super) fn new(frame: FloorFrame, anchor: Anchor, range: f64) -> Self {
        let grid = Grid::covering([DVec2::ZERO], (range / RESOLUTION).ceil() * RESOLUTION);
        let [mut clear, mut occupied] = [Vec::new(), Vec::new()];
        for point in grid.cells_within(DVec2::ZERO, range).map(|cell| grid.centre(cell)) {
            let cell = (point / RESOLUTION).floor().as_i8vec2();
            match frame.at(point) {
                Shown::ClearFloor | Shown::Egg => clear.push(cell),
                Shown::Obstacle => occupied.push(cell),
                Shown::BesideEgg | Shown::Nothing => {}
            }
        }
        Self { anchor, clear: clear.into(), occupied: occupied.into() }
    }

    /// The points of the ground frame that showed floor.
    pub(super) fn clear(&self) -> impl Iterator<Item = DVec2> {
        self.clear.iter().map(centre)
    }

    /// Those that showed the foot of a wall or of furniture.
    pub(super) fn occupied(&self) -> impl Iterator<Item = DVec2> {
        self.occupied.iter().map(centre)
    }
}

fn centre(cell: &I8Vec2) -> DVec2 {
    (cell.as_dvec2() + 0.5) * RESOLUTION
}

//! Where the robot may stand, and what it costs to walk there.

use super::floor_map::{Cell, CellIndex, FloorMap};

/// Within this many metres of where the robot may not be, the cost of walking rises, to double at the edge.
const INFLATION_DISTANCE: f64 = 0.15;

struct CellCost {
    /// How far the cell is from where the robot's centre may not be, in metres. It is negative inside there.
    margin: f64,
    cost_per_metre: f64,
}

/// One entry for each cell of a [`FloorMap`].
pub(super) struct CostMap {
    cells: Vec<CellCost>,
}

impl CostMap {
    /// The robot keeps `unseen_gap` metres from unseen floor. `obstacle_margin` says how much nearer to anything else
    /// a robot on a cell could come.
    pub(super) fn new(floor: &FloorMap, unseen_gap: f64, obstacle_margin: impl Fn(&Cell) -> f64) -> Self {
        let mut cells = Vec::with_capacity(floor.cells.len());
        for (cell, distance_to_unseen) in
            floor.cells.iter().zip(floor.distances_to(|cell| floor.cells[cell].is_unseen()))
        {
            let margin = obstacle_margin(cell);
            cells.push(CellCost {
                margin: margin.min(distance_to_unseen - unseen_gap),
                // Unseen floor adds no cost, since the robot must go near it to see it.
                cost_per_metre: 1.0 + (1.0 - margin / INFLATION_DISTANCE).max(0.0),
            });
        }
        Self { cells }
    }

    /// Whether the robot may stand on a cell.
    pub(super) fn is_free(&self, cell: CellIndex) -> bool {
        self.cells[cell].margin >= 0.0
    }

    /// Whether the robot may step between two neighbours. From where it should not be, it may only move outwards.
    pub(super) fn allows_step(&self, from: CellIndex, to: CellIndex) -> bool {
        self.is_free(to) || self.cells[to].margin > self.cells[from].margin
    }

    pub(super) fn cost_per_metre(&self, cell: CellIndex) -> f64 {
        self.cells[cell].cost_per_metre
    }
}

//! Where the robot may stand, and what it costs to walk there. Costs are in metres of walking.

use crate::grid::{CellIndex, Grid, Neighbour};

/// The cost of coming one metre too near to a hen. The robot stops before it does, and most hens soon move on. So it takes
/// a short detour, and otherwise waits for her.
pub(super) const HEN_COST: f64 = 5.0;
/// Within this many metres of where the robot may not be, the cost of walking rises. At the edge it is this many times as high.
const INFLATION_DISTANCE: f64 = 0.15;
const MAX_INFLATION: f64 = 4.0;

/// How much nearer to each kind of thing a robot on one cell could come, in metres. Where it is too near, that is negative.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    /// To a wall, an obstacle or an egg.
    pub(super) obstacle: f32,
    pub(super) unseen_floor: f32,
    pub(super) hen: f32,
    /// It is infinite in a plan that may wait for such a hen.
    pub(super) resting_hen: f32,
}

impl Margins {
    fn least_fixed(self) -> f32 {
        self.obstacle.min(self.unseen_floor).min(self.resting_hen)
    }
}

pub(super) struct CostMap {
    pub(super) grid: Grid,
    pub(super) cells: Vec<Margins>,
}

impl CostMap {
    /// Whether the robot may stand on a cell, once no hen is there.
    pub(super) fn is_free(&self, cell: CellIndex) -> bool {
        self.cells[cell].least_fixed() >= 0.0
    }

    /// The cost of a step, if it is allowed. From where it should not be, the robot may only move outwards.
    pub(super) fn step_cost(&self, from: CellIndex, to: &Neighbour) -> Option<f64> {
        let [here, there] = [self.cells[from], self.cells[to.cell]];
        if there.least_fixed() < 0.0 && there.least_fixed() <= here.least_fixed() {
            return None;
        }
        // Unseen floor adds no cost, since the robot must go near it to see it.
        let nearness = (1.0 - f64::from(there.obstacle) / INFLATION_DISTANCE).max(0.0);
        let towards_hen = f64::from(here.hen.min(0.0) - there.hen.min(0.0)).max(0.0);
        Some(to.distance * (1.0 + (MAX_INFLATION - 1.0) * nearness.powi(2)) + HEN_COST * towards_hen)
    }
}

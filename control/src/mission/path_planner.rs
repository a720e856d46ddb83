//! The cheapest path from the robot to every cell at once, by Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::DVec2;

use super::cost_map::CostMap;
use crate::grid::CellIndex;

/// An entry of the priority queue. Entries are ordered by cost, and then by cell.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OpenCell {
    /// Floats that are not negative have the same order as their bits.
    cost_bits: u64,
    cell: CellIndex,
}

/// The tree of cheapest paths from one start.
pub(super) struct ShortestPaths {
    pub(super) start: CellIndex,
    /// The cost of getting to each cell. It is infinite where no path leads.
    costs: Vec<f64>,
    /// The cell before each cell on its path.
    parents: Vec<CellIndex>,
    pub(super) cost_map: CostMap,
}

impl ShortestPaths {
    pub(super) fn new(cost_map: CostMap, start: DVec2) -> Self {
        let grid = cost_map.grid;
        let start = grid.cell_at(start);
        let mut costs = vec![f64::INFINITY; grid.cell_count()];
        let mut parents = vec![start; grid.cell_count()];
        costs[start] = 0.0;
        let mut open = BinaryHeap::from([Reverse(OpenCell { cost_bits: 0f64.to_bits(), cell: start })]);
        while let Some(Reverse(OpenCell { cost_bits, cell })) = open.pop() {
            if f64::from_bits(cost_bits) > costs[cell] {
                continue;
            }
            for next in grid.neighbours(cell) {
                let Some(step_cost) = cost_map.step_cost(cell, &next) else { continue };
                let cost = costs[cell] + step_cost;
                if cost < costs[next.cell] {
                    costs[next.cell] = cost;
                    parents[next.cell] = cell;
                    open.push(Reverse(OpenCell { cost_bits: cost.to_bits(), cell: next.cell }));
                }
            }
        }
        Self { start, costs, parents, cost_map }
    }

    /// The cost of getting to a cell, if a path leads there and the robot may stand there. It may always stay put.
    pub(super) fn cost(&self, cell: CellIndex) -> Option<f64> {
        let cost = self.costs[cell];
        let may_stand = self.cost_map.is_free(cell) || cell == self.start;
        if cost.is_finite() && may_stand { Some(cost) } else { None }
    }

    /// The centres of the cells from the start to a goal.
    pub(super) fn path_to(&self, goal: CellIndex) -> Vec<DVec2> {
        let cells = std::iter::successors(Some(goal), |&cell| (cell != self.start).then(|| self.parents[cell]));
        let mut path: Vec<DVec2> = cells.map(|cell| self.cost_map.grid.centre(cell)).collect();
        path.reverse();
        path
    }
}

//! The floor from which the robot can take an egg, as the mission's own planner finds it in an empty pen.

use super::cost_map::{CostMap, Margins};
use super::floor_map::FloorMap;
use super::path_planner::ShortestPaths;
use super::planning_map::OBSTACLE_GAP;
use super::{MissionConfig, Pen};
use crate::grid::{CellIndex, RESOLUTION};

/// How much of a pen's floor is within the arm's reach of a place that the robot can walk to from home.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ReachableFloor {
    /// The area inside the walls and outside the keep-out zones, in square metres.
    pub total_area: f64,
    /// The part of it that is within reach.
    pub reachable_area: f64,
    /// The robot passes every door of this many metres. Whether it passes one a little narrower depends on the grid.
    pub door_width: f64,
    /// The largest part that the robot could stand in, but cannot get to.
    pub(super) largest_cut_off: Option<Region>,
}

/// A connected part of the floor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Region {
    /// A point of it where the robot could stand.
    pub(super) position: [f64; 2],
    /// In square metres.
    pub(super) area: f64,
}

impl ReachableFloor {
    /// For a pen whose outline encloses some floor.
    pub fn new(pen: &Pen, config: &MissionConfig) -> Self {
        let floor = FloorMap::new(pen);
        let grid = floor.grid;
        let cells = || grid.cells();
        let margin = |cell: CellIndex| floor.wall_clearance(cell) - config.radius - OBSTACLE_GAP;
        let margins = |cell| Margins {
            obstacle: margin(cell) as f32,
            unseen_floor: f32::MAX,
            hen: f32::MAX,
            resting_hen: f32::MAX,
        };
        let paths = ShortestPaths::new(CostMap { grid, cells: cells().map(margins).collect() }, pen.home_position());

        let is_floor = |cell: CellIndex| floor.wall_clearance(cell) > 0.0;
        let walked_to = cells().filter(|&cell| paths.cost(cell).is_some());
        // The robot leaves the grid for its last steps towards an egg, which gains it up to a cell.
        let is_reachable = grid.spread(walked_to, config.reach + RESOLUTION, is_floor);

        let mut is_counted = is_reachable.clone();
        let mut cut_off = Vec::new();
        for start in cells().filter(|&cell| margin(cell) >= 0.0) {
            if !is_counted[start] {
                let is_in_region = grid.spread([start], f64::INFINITY, |cell| is_floor(cell) && !is_counted[cell]);
                let members: Vec<CellIndex> = cells().filter(|&cell| is_in_region[cell]).collect();
                cut_off.push(Region { position: grid.centre(start).into(), area: area(members.len()) });
                for cell in members {
                    is_counted[cell] = true;
                }
            }
        }
        Self {
            total_area: area(cells().filter(|&cell| is_floor(cell)).count()),
            reachable_area: area(cells().filter(|&cell| is_reachable[cell]).count()),
            door_width: 2.0 * (config.radius + OBSTACLE_GAP) + RESOLUTION,
            largest_cut_off: cut_off.into_iter().max_by(|a, b| a.area.total_cmp(&b.area)),
        }
    }
}

fn area(cell_count: usize) -> f64 {
    cell_count as f64 * RESOLUTION * RESOLUTION
}

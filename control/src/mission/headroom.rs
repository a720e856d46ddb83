//! Where something low may be above the floor.
//!
//! One camera cannot tell how high a shelf, a ramp or the roof of a nest box is, and sees clear floor under it. But such
//! a thing has legs or sides. So the floor between two obstacles that stand side by side at a wall is taken to be covered.

use glam::DVec2;

use super::obstacle_map::ObstacleMap;
use crate::grid::{CellIndex, Grid, RESOLUTION};

/// An obstacle may carry something if it stands this many metres out from a wall. Nearer ones are the wall itself.
const LEG_DEPTHS: std::ops::Range<f64> = 0.14..0.5;
/// What reaches further out than that is a feeder or a bucket, for this many metres across.
const MAX_FEEDER_WIDTH: f64 = 0.25;
/// Two legs of one thing are at most this many metres apart, and about equally far out.
const MAX_SPAN: f64 = 0.9;
const DEPTH_TOLERANCE: f64 = 1.5 * RESOLUTION;
/// A gap of this many metres is taken for a nest box. That admits a hen, and so has room for the arm.
const NEST_WIDTHS: std::ops::Range<f64> = 0.15..0.42;

/// What may pass over a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Headroom {
    Open,
    ArmOnly,
    None,
}

impl Headroom {
    /// Between two legs that are this many metres apart.
    fn over_gap(width: f64) -> Self {
        if NEST_WIDTHS.contains(&width) {
            Self::ArmOnly
        } else if width <= MAX_SPAN + RESOLUTION {
            Self::None
        } else {
            Self::Open
        }
    }
}

/// The headroom of each cell. `wall_distance` says how far a cell is from the nearest wall. A gap is not covered if the
/// robot has walked through it, or if it holds a point that `must_stay_open`.
pub(super) fn estimate(
    grid: Grid,
    obstacles: &ObstacleMap,
    wall_distance: impl Fn(CellIndex) -> f64,
    must_stay_open: impl Fn(DVec2) -> bool,
) -> Vec<Headroom> {
    let is_solid = |cell: CellIndex| obstacles.contains_or_mapped(cell);
    let far_out = grid.cells().filter(|&cell| obstacles.contains(cell) && wall_distance(cell) >= LEG_DEPTHS.end);
    let stands_free = grid.spread(far_out, MAX_FEEDER_WIDTH, is_solid);
    let is_leg = |&cell: &CellIndex| is_solid(cell) && !stands_free[cell] && LEG_DEPTHS.contains(&wall_distance(cell));
    let is_open = |cell: CellIndex| obstacles.is_walked(cell) || must_stay_open(grid.centre(cell));
    // A leg is mapped several cells thick, so only the narrowest gap across a cell is the true one.
    let mut gaps = vec![f64::INFINITY; grid.cell_count()];
    for leg in grid.cells().filter(is_leg) {
        let depth = wall_distance(leg);
        let is_as_deep = |cell: CellIndex| (wall_distance(cell) - depth).abs() < DEPTH_TOLERANCE;
        let from = grid.centre(leg);
        for other in grid.cells_within(from, MAX_SPAN).filter(|&other| other < leg && is_leg(&other)) {
            let to = grid.centre(other);
            let span = from.distance(to);
            let front = grid.cells_between(from, to);
            let middle = from.midpoint(to);
            if span < NEST_WIDTHS.start
                || !is_as_deep(other)
                || !front.clone().all(|cell| is_as_deep(cell) && !is_open(cell))
            {
                continue;
            }
            let across = (to - from).normalize().perp() * depth;
            let depth_at = |point: DVec2| wall_distance(grid.cell_at(point));
            let to_wall =
                if depth_at(middle + across / 2.0) < depth_at(middle - across / 2.0) { across } else { -across };
            // A partition is mapped best a little way in from its edge.
            let inwards = to_wall.normalize() * 2.0 * RESOLUTION;
            if [DVec2::ZERO, inwards].iter().any(|shift| has_leg_between(grid, is_leg, from + shift, to + shift)) {
                continue;
            }
            for start in front {
                let centre = grid.centre(start);
                for cell in grid.cells_between(centre, centre + to_wall).chain([start]) {
                    gaps[cell] = gaps[cell].min(span);
                }
            }
        }
    }
    gaps.into_iter().map(Headroom::over_gap).collect()
}

/// Whether a third leg divides the gap between two, as the partition between two nest boxes does.
fn has_leg_between(grid: Grid, is_leg: impl Fn(&CellIndex) -> bool, from: DVec2, to: DVec2) -> bool {
    let is_inner = |&cell: &CellIndex| [from, to].iter().all(|end| end.distance(grid.centre(cell)) > NEST_WIDTHS.start);
    let is_beside_leg = |cell| grid.neighbours(cell).any(|neighbour| is_leg(&neighbour.cell));
    grid.cells_between(from, to).filter(is_inner).any(is_beside_leg)
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;
    use crate::Pen;
    use crate::fixtures::square_pen;
    use crate::mission::floor_map::FloorMap;

    /// The headroom at a point of a pen of 2 x 2 m that has these legs.
    fn headroom_at(point: [f64; 2], legs: &[[f64; 2]]) -> Headroom {
        let pen = Pen { obstacles: legs.into(), ..square_pen() };
        let floor = FloorMap::new(&pen);
        let mut obstacles = ObstacleMap::new(floor.grid, &pen);
        obstacles.mark_walked(dvec2(0.3, 1.0), 0.15);
        let is_home = |point: DVec2| point.distance(dvec2(1.7, 1.0)) < 0.25;
        estimate(floor.grid, &obstacles, |cell| floor.wall_clearance(cell), is_home)[floor.grid.cell_at(point.into())]
    }

    #[test]
    fn the_floor_between_two_legs_at_a_wall_is_covered_and_a_corner_stays_open() {
        let shelf = [[0.675, 1.675], [1.375, 1.675]];
        assert_eq!(headroom_at([1.0, 1.675], &shelf), Headroom::None);
        assert_eq!(headroom_at([1.0, 1.9], &shelf), Headroom::None);
        assert_eq!(headroom_at([1.0, 1.55], &shelf), Headroom::Open);
        for (legs, reason) in [
            ([[0.675, 1.275], [1.375, 1.275]], "these stand free"),
            ([[1.225, 1.725], [1.725, 1.225]], "these are at different walls"),
            ([[0.325, 0.675], [0.325, 1.375]], "the robot has been between these"),
            ([[1.675, 0.675], [1.675, 1.375]], "its home is between these"),
        ] {
            let middle = DVec2::from(legs[0]).midpoint(legs[1].into());
            assert_eq!(headroom_at(middle.into(), &legs), Headroom::Open, "{reason}");
        }
    }

    #[test]
    fn a_feeder_near_a_wall_is_not_taken_for_a_leg() {
        let mut obstacles = vec![[0.675, 1.675]];
        obstacles.extend([1.675, 1.625, 1.575, 1.525, 1.475].map(|y| [1.225, y]));
        assert_eq!(headroom_at([0.95, 1.675], &obstacles[..2]), Headroom::None);
        assert_eq!(headroom_at([0.95, 1.675], &obstacles), Headroom::Open);
    }

    #[test]
    fn the_arm_may_reach_into_each_of_two_nest_boxes() {
        let sides = [[0.675, 1.675], [1.025, 1.725], [1.375, 1.675]];
        assert_eq!([0.85, 1.2].map(|x| headroom_at([x, 1.8], &sides)), [Headroom::ArmOnly; 2]);
        let thick_sides = [0.625, 0.675, 1.025, 1.075].map(|x| [x, 1.675]);
        assert_eq!(headroom_at([0.85, 1.8], &thick_sides), Headroom::ArmOnly);
    }
}

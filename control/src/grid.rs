//! The geometry that all maps share: square cells on the floor. A map keeps each of its layers as one value for each cell.

use std::collections::VecDeque;

use glam::{DVec2, IVec2, ivec2};

/// The side of a cell, in metres.
pub(crate) const RESOLUTION: f64 = 0.05;
/// The steps to a cell's eight neighbours. The first four lead to later cells, and the rest to earlier ones.
const NEIGHBOUR_STEPS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 1), ivec2(1, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, -1), ivec2(-1, -1)];
/// The coordinates of a cell that is a kilometre off every grid.
const NOWHERE: IVec2 = IVec2::splat(-20_000);

/// An index into a layer. Cells are counted row by row, with x running fastest.
pub(crate) type CellIndex = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grid {
    /// The outer corner of the first cell.
    pub(crate) origin: DVec2,
    /// The number of cells along x and y.
    pub(crate) size: IVec2,
}

pub(crate) struct Neighbour {
    pub(crate) cell: CellIndex,
    /// The distance between the two centres, in metres.
    pub(crate) distance: f64,
}

impl Grid {
    /// The smallest grid that holds these points, and at least `margin` metres around them.
    pub(crate) fn covering(points: impl IntoIterator<Item = DVec2>, margin: f64) -> Self {
        let (min, max) = points.into_iter().fold((DVec2::MAX, DVec2::MIN), |(min, max), at| (min.min(at), max.max(at)));
        Self { origin: min - margin, size: ((max - min + 2.0 * margin) / RESOLUTION).ceil().as_ivec2() }
    }

    /// This grid with whole cells added, so that it also holds `margin` metres around a point.
    pub(crate) fn extended_to(self, point: DVec2, margin: f64) -> Self {
        let first = self.coordinates_at(point - margin).min(IVec2::ZERO);
        let end = (self.coordinates_at(point + margin) + 1).max(self.size);
        Self { origin: self.origin + first.as_dvec2() * RESOLUTION, size: end - first }
    }

    /// A layer of a smaller grid, on this one. `new_value` gets the centre of each cell that was added.
    pub(crate) fn extend_layer<T: Copy>(self, old: Self, layer: &[T], new_value: impl Fn(DVec2) -> T) -> Vec<T> {
        let value_at = |centre: DVec2| old.find(centre).map_or_else(|| new_value(centre), |cell| layer[cell]);
        self.cells().map(|cell| value_at(self.centre(cell))).collect()
    }

    pub(crate) fn cell_count(self) -> usize {
        self.size.element_product() as usize
    }

    pub(crate) fn cells(self) -> std::ops::Range<CellIndex> {
        0..self.cell_count()
    }

    /// The lengths of its sides, in metres.
    pub(crate) fn extent(self) -> DVec2 {
        self.size.as_dvec2() * RESOLUTION
    }

    pub(crate) fn centre(self, cell: CellIndex) -> DVec2 {
        self.centre_of(self.coordinates(cell))
    }

    /// The cell that a point is on, if it is on the grid.
    pub(crate) fn find(self, point: DVec2) -> Option<CellIndex> {
        self.index(self.coordinates_at(point))
    }

    /// The cell that a point is on, or else the nearest cell.
    pub(crate) fn cell_at(self, point: DVec2) -> CellIndex {
        self.index(self.coordinates_at(point).clamp(IVec2::ZERO, self.size - 1)).unwrap_or(0)
    }

    /// The column and the row of a cell.
    pub(crate) fn coordinates(self, cell: CellIndex) -> IVec2 {
        ivec2(cell as i32 % self.size.x, cell as i32 / self.size.x)
    }

    fn coordinates_at(self, point: DVec2) -> IVec2 {
        ((point - self.origin) / RESOLUTION).floor().as_ivec2()
    }

    fn centre_of(self, coordinates: IVec2) -> DVec2 {
        self.origin + (coordinates.as_dvec2() + 0.5) * RESOLUTION
    }

    fn index(self, coordinates: IVec2) -> Option<CellIndex> {
        let is_inside = (coordinates.cmpge(IVec2::ZERO) & coordinates.cmplt(self.size)).all();
        is_inside.then(|| (coordinates.y * self.size.x + coordinates.x) as usize)
    }

    pub(crate) fn neighbours(self, cell: CellIndex) -> impl Iterator<Item = Neighbour> {
        let coordinates = self.coordinates(cell);
        NEIGHBOUR_STEPS.into_iter().filter_map(move |step| {
            Some(Neighbour { cell: self.index(coordinates + step)?, distance: RESOLUTION * step.as_dvec2().length() })
        })
    }

    /// The cells along a line, without those at its ends.
    pub(crate) fn cells_between(self, from: DVec2, to: DVec2) -> impl Iterator<Item = CellIndex> + Clone {
        let steps = (from.distance(to) / RESOLUTION).ceil() as u32;
        (1..steps).map(move |step| self.cell_at(from.lerp(to, f64::from(step) / f64::from(steps))))
    }

    /// The cells whose centres are within `radius` of a point.
    pub(crate) fn cells_within(self, point: DVec2, radius: f64) -> impl Iterator<Item = CellIndex> {
        let [first, last] = [point - radius, point + radius]
            .map(|corner| self.coordinates_at(corner).clamp(IVec2::ZERO, self.size - 1));
        let square = (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| ivec2(x, y)));
        square
            .filter(move |&cell| self.centre_of(cell).distance(point) <= radius)
            .filter_map(move |cell| self.index(cell))
    }

    /// For each cell, whether a way of at most `range` metres leads to it from one of `starts`, over passable cells.
    pub(crate) fn spread(
        self,
        starts: impl IntoIterator<Item = CellIndex>,
        range: f64,
        is_passable: impl Fn(CellIndex) -> bool,
    ) -> Vec<bool> {
        let mut open = VecDeque::from_iter(starts);
        let mut distances = vec![f64::INFINITY; self.cell_count()];
        for &start in &open {
            distances[start] = 0.0;
        }
        while let Some(cell) = open.pop_front() {
            for next in self.neighbours(cell) {
                let distance = distances[cell] + next.distance;
                if distance <= range && distance < distances[next.cell] && is_passable(next.cell) {
                    distances[next.cell] = distance;
                    open.push_back(next.cell);
                }
            }
        }
        distances.into_iter().map(f64::is_finite).collect()
    }

    /// The morphological closing of a region by a disc: the region, with every gap and notch filled that the disc does
    /// not fit into. The grid must reach `radius` beyond the region.
    pub(crate) fn close(self, is_in_region: impl Fn(CellIndex) -> bool, radius: f64) -> Vec<bool> {
        let to_region = DistanceField::new(self, is_in_region);
        let to_outside = DistanceField::new(self, |cell| to_region.at_cell(cell) > radius);
        self.cells().map(|cell| to_outside.at_cell(cell) > radius).collect()
    }
}

/// The distance to the centre of the nearest cell of some kind. With no such cell it is over a kilometre.
pub(crate) struct DistanceField {
    grid: Grid,
    /// The coordinates of that cell, for each cell.
    nearest: Vec<IVec2>,
}

impl DistanceField {
    /// Danielsson's vector distance transform: in a few sweeps, each cell takes over the best of its neighbours' answers.
    pub(crate) fn new(grid: Grid, is_of_kind: impl Fn(CellIndex) -> bool) -> Self {
        let mut nearest: Vec<IVec2> =
            grid.cells().map(|cell| if is_of_kind(cell) { grid.coordinates(cell) } else { NOWHERE }).collect();
        let mut relax = |cell: CellIndex, steps: &[IVec2]| {
            let here = grid.coordinates(cell);
            for neighbour in steps.iter().filter_map(|&step| grid.index(here + step)) {
                if nearest[neighbour].distance_squared(here) < nearest[cell].distance_squared(here) {
                    nearest[cell] = nearest[neighbour];
                }
            }
        };
        let (to_later_cells, to_earlier_cells) = NEIGHBOUR_STEPS.split_at(4);
        let rows = grid.cells().step_by(grid.size.x as usize).map(|first| first..first + grid.size.x as usize);
        for row in rows.clone() {
            row.clone().for_each(|cell| relax(cell, to_earlier_cells));
            row.rev().for_each(|cell| relax(cell, &[IVec2::X]));
        }
        for row in rows.rev() {
            row.clone().rev().for_each(|cell| relax(cell, to_later_cells));
            row.for_each(|cell| relax(cell, &[IVec2::NEG_X]));
        }
        Self { grid, nearest }
    }

    /// In metres, from a cell's centre.
    pub(crate) fn at_cell(&self, cell: CellIndex) -> f64 {
        (self.nearest[cell] - self.grid.coordinates(cell)).as_dvec2().length() * RESOLUTION
    }

    /// In metres, from any point.
    pub(crate) fn at(&self, point: DVec2) -> f64 {
        let distance_by = |cell: CellIndex| self.grid.centre_of(self.nearest[cell]).distance(point);
        let cell = self.grid.cell_at(point);
        self.grid.neighbours(cell).map(|neighbour| distance_by(neighbour.cell)).fold(distance_by(cell), f64::min)
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec2;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn two_metres() -> Grid {
        Grid::covering([DVec2::ZERO, dvec2(2.0, 2.0)], 0.0)
    }

    #[test]
    fn the_distance_field_is_within_a_centimetre_of_a_search_of_all_cells() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let grid = two_metres();
        for count in 1..30 {
            let sites: Vec<CellIndex> = (0..count).map(|_| rng.random_range(grid.cells())).collect();
            let field = DistanceField::new(grid, |cell| sites.contains(&cell));
            for _ in 0..200 {
                let point = dvec2(rng.random_range(0.0..2.0), rng.random_range(0.0..2.0));
                let exact = sites.iter().map(|&site| grid.centre(site).distance(point)).fold(f64::MAX, f64::min);
                assert!((field.at(point) - exact).abs() < 0.01, "{point} among {count}");
            }
        }
        assert!(DistanceField::new(grid, |_| false).at(DVec2::ONE) > 1000.0);
    }

    #[test]
    fn an_extended_grid_keeps_each_value_at_its_place() {
        let old = two_metres();
        let layer: Vec<Option<DVec2>> = old.cells().map(|cell| Some(old.centre(cell))).collect();
        let new = old.extended_to(dvec2(-0.33, 1.9), 0.5);
        let extended = new.extend_layer(old, &layer, |_| None);
        assert!(new.find(dvec2(-0.8, 2.35)).is_some());
        assert_eq!(extended.iter().flatten().count(), old.cell_count());
        assert!(new.cells().all(|cell| extended[cell].is_none_or(|centre| centre.abs_diff_eq(new.centre(cell), 1e-9))));
    }

    #[test]
    fn closing_fills_a_narrow_notch_and_keeps_a_wide_one_and_the_corners() {
        let grid = Grid::covering([DVec2::ZERO, dvec2(3.0, 2.0)], 0.5);
        let is_floor = |cell| {
            let DVec2 { x, y } = grid.centre(cell);
            let is_notch = y < 1.0 && ((0.5..0.7).contains(&x) || (1.5..2.5).contains(&x));
            (0.0..3.0).contains(&x) && (0.0..2.0).contains(&y) && !is_notch
        };
        let closed = grid.close(is_floor, 0.3);
        let points = [[0.6, 0.2], [2.0, 0.5], [0.02, 0.02], [-0.02, 1.0]];
        assert_eq!(points.map(|point| closed[grid.cell_at(point.into())]), [true, false, true, false]);
    }
}

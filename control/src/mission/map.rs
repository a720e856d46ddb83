//! The pen in squares: which have been seen clear, and the cheapest ways over those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use clutch_bus::messages::OccupancyGrid;
use glam::{DAffine2, DVec2, IVec2, dvec2, ivec2};

use super::Pen;

/// A square's side, in metres.
const SIDE: f64 = 0.05;
/// So many frames must show a square clear. That gives an egg on it the time to be confirmed.
const LOOKS: u8 = 3;
/// A way costs more within so many metres of where the robot may not go.
const COMFORT: f64 = 0.15;
const NEIGHBOURS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 1), ivec2(1, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, -1), ivec2(-1, -1)];

#[derive(Clone, Copy, Debug)]
pub(super) struct Square {
    pub(super) middle: DVec2,
    /// The distance to the nearest wall or zone.
    pub(super) room: f64,
    looks: u8,
    /// How often the robot came to look at it in vain, and the mission's second from which it may come again.
    pub(super) visits: u8,
    pub(super) due: f64,
}

impl Square {
    pub(super) fn is_unseen(&self) -> bool {
        self.room > 0.0 && self.looks < LOOKS
    }
}

#[derive(Debug)]
pub(super) struct Map {
    corner: DVec2,
    size: IVec2,
    pub(super) squares: Vec<Square>,
}

impl Map {
    /// The floor within `radius` of `start` is taken to be clear: the camera cannot see it, and the robot lies there.
    pub(super) fn new(pen: &Pen, start: DVec2, radius: f64) -> Self {
        let corners = || pen.outline.iter().copied().map(DVec2::from);
        let (corner, far) = (corners().fold(DVec2::MAX, DVec2::min), corners().fold(DVec2::MIN, DVec2::max));
        let size = ((far - corner) / SIDE).ceil().as_ivec2();
        let square = |at: i32| {
            let middle = corner + (ivec2(at % size.x, at / size.x).as_dvec2() + 0.5) * SIDE;
            let looks = if middle.distance(start) <= radius { LOOKS } else { 0 };
            Square { middle, room: pen.room_at(middle.into()), looks, visits: 0, due: 0.0 }
        };
        Self { corner, size, squares: (0..size.element_product()).map(square).collect() }
    }

    fn index(&self, at: IVec2) -> Option<usize> {
        (at.cmpge(IVec2::ZERO) & at.cmplt(self.size)).all().then(|| (at.y * self.size.x + at.x) as usize)
    }

    /// The square that a point is on, or else the nearest.
    pub(super) fn square_at(&self, point: DVec2) -> usize {
        self.index(((point - self.corner) / SIDE).as_ivec2().clamp(IVec2::ZERO, self.size - 1)).unwrap_or(0)
    }

    fn neighbours(&self, square: usize, steps: &[IVec2]) -> impl Iterator<Item = (usize, f64)> {
        let at = ivec2(square as i32 % self.size.x, square as i32 / self.size.x);
        steps.iter().filter_map(move |&step| Some((self.index(at + step)?, SIDE * step.as_dvec2().length())))
    }

    /// Whether no wall or zone stands between two points. Perception takes a wall for more floor.
    pub(super) fn is_in_sight(&self, from: DVec2, to: DVec2) -> bool {
        let steps = (from.distance(to) / SIDE) as u32;
        (1..steps)
            .all(|step| self.squares[self.square_at(from.lerp(to, f64::from(step) / f64::from(steps)))].room > 0.0)
    }

    /// Takes one frame's floor, as far as `sight` from the robot.
    pub(super) fn look(&mut self, floor: &OccupancyGrid, pen_from_robot: DAffine2, sight: f64) {
        let (robot, robot_from_pen) = (pen_from_robot.translation, pen_from_robot.inverse());
        for at in 0..self.squares.len() {
            let square = self.squares[at];
            let is_news = square.is_unseen() && square.middle.distance(robot) <= sight;
            if is_news
                && is_free(floor, robot_from_pen.transform_point2(square.middle))
                && self.is_in_sight(robot, square.middle)
            {
                self.squares[at].looks += 1;
            }
        }
    }

    /// Each square's distance from the nearest unseen one, in two sweeps.
    fn distances_to_unseen(&self) -> Vec<f64> {
        let mut distances: Vec<f64> =
            self.squares.iter().map(|square| if square.is_unseen() { 0.0 } else { f64::MAX }).collect();
        let (later, earlier) = NEIGHBOURS.split_at(4);
        let sweeps =
            (0..distances.len()).map(|at| (at, earlier)).chain((0..distances.len()).rev().map(|at| (at, later)));
        for (at, steps) in sweeps {
            distances[at] =
                self.neighbours(at, steps).map(|(next, step)| distances[next] + step).fold(distances[at], f64::min);
        }
        distances
    }

    /// The cheapest ways from a point, by Dijkstra's method. They keep `from_unseen` away from unseen floor.
    /// `margin` says how far within its other limits the robot would be on a square.
    pub(super) fn ways(&self, from: DVec2, from_unseen: f64, margin: impl Fn(&Square) -> f64) -> Ways {
        let unseen = self.distances_to_unseen();
        let judged = self.squares.iter().zip(unseen).map(|(square, unseen)| (margin(square), unseen - from_unseen));
        let (margins, prices): (Vec<f64>, Vec<f64>) =
            judged.map(|(margin, unseen)| (margin.min(unseen), 1.0 + (1.0 - margin / COMFORT).max(0.0))).unzip();
        let (start, count) = (self.square_at(from), self.squares.len());
        let mut ways = Ways { costs: vec![f64::INFINITY; count], previous: vec![start; count], margins };
        ways.costs[start] = 0.0;
        // The bits of floats that are not negative are in the floats' own order.
        let mut open = BinaryHeap::from([Reverse((0, start))]);
        while let Some(Reverse((cost, at))) = open.pop() {
            for (next, step) in self.neighbours(at, &NEIGHBOURS) {
                // From where it should not be, the robot may only get out.
                let is_open = ways.margins[next] >= 0.0 || ways.margins[next] > ways.margins[at];
                let cost = f64::from_bits(cost) + step * prices[next];
                if is_open && cost < ways.costs[next] {
                    (ways.costs[next], ways.previous[next]) = (cost, at);
                    open.push(Reverse((cost.to_bits(), next)));
                }
            }
        }
        ways
    }
}

/// Whether a point of the robot's ground frame was seen clear.
pub(super) fn is_free(floor: &OccupancyGrid, point: DVec2) -> bool {
    let cell = (point - dvec2(floor.origin.position.x, floor.origin.position.y)) / f64::from(floor.resolution);
    let is_within = cell.min_element() >= 0.0 && cell.x < floor.width.into() && cell.y < floor.height.into();
    is_within && floor.data.get(cell.y as usize * floor.width as usize + cell.x as usize) == Some(&OccupancyGrid::FREE)
}

pub(super) struct Ways {
    costs: Vec<f64>,
    previous: Vec<usize>,
    margins: Vec<f64>,
}

impl Ways {
    /// What it costs to get to a square, if the robot can and may stand there.
    pub(super) fn cost(&self, square: usize) -> Option<f64> {
        Some(self.costs[square]).filter(|&cost| cost.is_finite() && (self.margins[square] >= 0.0 || cost == 0.0))
    }

    /// The way there, from its start.
    pub(super) fn to(&self, square: usize, map: &Map) -> Vec<DVec2> {
        let back = std::iter::successors(Some(square), |&at| Some(self.previous[at]).filter(|&before| before != at));
        let mut way: Vec<DVec2> = back.map(|at| map.squares[at].middle).collect();
        way.reverse();
        way
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_goes_round_a_zone_and_never_near_floor_that_was_not_seen() {
        let mut pen = Pen::new(vec![[0.0, 0.0], [3.0, 0.0], [3.0, 2.0], [0.0, 2.0]], [0.5, 0.5, 0.0]);
        pen.keep_out.push(vec![[1.0, 0.0], [1.2, 0.0], [1.2, 1.2], [1.0, 1.2]]);
        let (start, end) = (pen.home_place(), dvec2(2.5, 0.5));
        let (mut map, everywhere) = (
            Map::new(&pen, start, 0.3),
            OccupancyGrid { resolution: 20.0, width: 1, height: 1, data: vec![0], ..Default::default() },
        );
        let everywhere = OccupancyGrid {
            origin: clutch_bus::messages::Pose {
                position: clutch_geometry::Point::<()>::new(-10.0, -10.0, 0.0).into(),
                ..Default::default()
            },
            ..everywhere
        };
        let ways = |map: &Map| map.ways(start, 0.15, |square| square.room - 0.25);
        for from in [start, dvec2(0.7, 1.7), dvec2(1.8, 1.6)] {
            assert!(ways(&map).cost(map.square_at(end)).is_none(), "the zone hides it from all but the last");
            (0..LOOKS).for_each(|_| {
                map.look(&everywhere, DAffine2::from_translation(from), if from.x < 1.0 { 1.9 } else { 3.0 })
            });
        }
        let way = ways(&map).to(map.square_at(end), &map);
        assert!(
            way[0].distance(start) < SIDE
                && way.len() > 40
                && way.iter().all(|point| pen.room_at((*point).into()) >= 0.25)
        );
    }
}

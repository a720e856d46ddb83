//! What stands on the floor that the owner did not describe: feeders, posts, a boot.
//!
//! Each frame shows where things meet the floor. A cell becomes an obstacle once several frames have shown a foot on
//! it, and stops being one once more frames have shown it clear. So the map forgets what has been moved.
//!
//! One camera cannot tell how high a shelf, a ramp or the roof of a nest box is, and sees clear floor under it. But such
//! a thing has legs or sides. So the robot keeps out of the gap between two obstacles that stand side by side at a wall.

use clutch_bus::messages::OccupancyGrid;
use glam::{DAffine2, DVec2};

use super::floor_map::{Cell, CellIndex, FloorMap, NEIGHBOUR_STEPS, RESOLUTION, occupancy_at};

/// What a frame adds to a cell's evidence, or takes from it. A post is thinner than a cell, and shows in only some frames.
const HIT: u8 = 3;
const MISS: u8 = 1;
const OBSTACLE_FROM: u8 = 9;
const MAX_EVIDENCE: u8 = 24;
/// A foot within this many metres of a wall or a zone that the robot knows is taken to be that.
const KNOWN_WALL_TOLERANCE: f64 = 0.14;
/// The floor within this many metres of an obstacle may be inside it.
const OBSTACLE_THICKNESS: f64 = 0.08;

/// Obstacles within this many metres of a wall, and of each other, may be the legs or the sides of one thing.
const MAX_SHELF_DEPTH: f64 = 0.5;
const MAX_SHELF_SPAN: f64 = 0.9;

/// One entry for each cell of a [`FloorMap`].
#[derive(Clone)]
pub(super) struct ObstacleMap {
    evidence: Vec<u8>,
    /// Whether the robot's body has been over the cell. Nothing low can be above it then.
    is_walked: Vec<bool>,
}

/// What a frame's occupied cell is taken to show.
pub(super) enum Occupant {
    Obstacle,
    /// An egg, which lies on the floor.
    Egg,
    /// A hen, or the margin around an egg. Neither says anything of the floor.
    Other,
}

impl ObstacleMap {
    pub(super) fn new(floor: &FloorMap) -> Self {
        Self { evidence: vec![0; floor.cells.len()], is_walked: vec![false; floor.cells.len()] }
    }

    pub(super) fn contains(&self, cell: CellIndex) -> bool {
        self.evidence[cell] >= OBSTACLE_FROM
    }

    /// The robot's body is over these cells, so nothing stands there.
    pub(super) fn mark_walked(&mut self, cells: impl Iterator<Item = CellIndex>) {
        for cell in cells {
            self.evidence[cell] = 0;
            self.is_walked[cell] = true;
        }
    }

    /// Turns every obstacle back into floor that has not been seen.
    pub(super) fn forget(&mut self, floor: &mut FloorMap) {
        for cell in (0..self.evidence.len()).filter(|&cell| self.contains(cell)) {
            floor.forget(cell);
        }
        self.evidence.fill(0);
    }

    /// Takes in one frame, up to `range` from the robot. `occupant_at` gets a point of the robot's frame.
    pub(super) fn update(
        &mut self,
        floor: &FloorMap,
        frame: &OccupancyGrid,
        pen_from_robot: DAffine2,
        range: f64,
        occupant_at: impl Fn(DVec2) -> Occupant,
    ) {
        let robot_from_pen = pen_from_robot.inverse();
        for cell in floor.cells_within(pen_from_robot.translation, range) {
            let point = robot_from_pen.transform_point2(floor.cells[cell].centre);
            let evidence = &mut self.evidence[cell];
            let is_at_known_wall = floor.cells[cell].clearance <= KNOWN_WALL_TOLERANCE;
            *evidence = match occupancy_at(frame, point) {
                OccupancyGrid::FREE => evidence.saturating_sub(MISS),
                OccupancyGrid::OCCUPIED => match occupant_at(point) {
                    Occupant::Obstacle if !is_at_known_wall => (*evidence + HIT).min(MAX_EVIDENCE),
                    Occupant::Egg => evidence.saturating_sub(MISS),
                    Occupant::Obstacle | Occupant::Other => *evidence,
                },
                _ => *evidence,
            };
        }
    }

    /// Adds the line between each two obstacles that may carry a shelf. No line is drawn across floor that the robot has
    /// walked on, or across a point that `must_stay_open`.
    pub(super) fn bridge_gaps(&mut self, floor: &FloorMap, must_stay_open: impl Fn(DVec2) -> bool) {
        let is_leg = |&cell: &CellIndex| self.contains(cell) && floor.cells[cell].clearance < MAX_SHELF_DEPTH;
        let legs: Vec<&Cell> = (0..floor.cells.len()).filter(is_leg).map(|cell| &floor.cells[cell]).collect();
        for (index, from) in legs.iter().enumerate() {
            for to in legs[..index].iter().filter(|to| to.centre.distance(from.centre) < MAX_SHELF_SPAN) {
                let middle = &floor.cells[floor.cell_at(from.centre.midpoint(to.centre))];
                let is_as_deep = |cell: &Cell| (cell.clearance - from.clearance).abs() < 1.5 * RESOLUTION;
                let line = || floor.cells_between(from.centre, to.centre);
                let is_open = |cell: CellIndex| self.is_walked[cell] || must_stay_open(floor.cells[cell].centre);
                if is_as_deep(to) && is_as_deep(middle) && !line().any(is_open) {
                    for cell in line() {
                        self.evidence[cell] = MAX_EVIDENCE;
                    }
                }
            }
        }
    }

    /// The distance from a point to the nearest obstacle, or `limit` if that is less.
    pub(super) fn distance_at(&self, floor: &FloorMap, point: DVec2, limit: f64) -> f64 {
        let obstacles = floor.cells_within(point, limit + RESOLUTION).filter(|&cell| self.contains(cell));
        obstacles.map(|cell| floor.cells[cell].centre.distance(point) - RESOLUTION / 2.0).fold(limit, f64::min)
    }

    /// The same for the centre of every cell, with no limit.
    pub(super) fn distances(&self, floor: &FloorMap) -> Vec<f64> {
        floor.distances_to(|cell| self.contains(cell)).iter().map(|distance| distance - RESOLUTION / 2.0).collect()
    }
}

/// For each cell, whether it is open floor that joins the robot's. The rest is inside obstacles, or shut off by them.
/// `distances` are those of [`ObstacleMap::distances`].
pub(super) fn open_floor(floor: &FloorMap, distances: &[f64], robot: DVec2) -> Vec<bool> {
    let mut is_open = vec![false; floor.cells.len()];
    let mut frontier: Vec<CellIndex> = floor.cells_within(robot, 2.0 * OBSTACLE_THICKNESS).collect();
    while let Some(cell) = frontier.pop() {
        if !is_open[cell] && distances[cell] > OBSTACLE_THICKNESS {
            is_open[cell] = true;
            frontier.extend(floor.neighbours(cell, &NEIGHBOUR_STEPS).map(|neighbour| neighbour.cell));
        }
    }
    is_open
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;
    use crate::fixtures::{clear_floor, square_pen};

    const ROBOT: DVec2 = dvec2(1.0, 1.0);
    const HEN: DVec2 = dvec2(0.625, 0.625);
    const EGG: DVec2 = dvec2(1.025, 0.425);

    /// Shows the map one view of a 2 x 2 m pen for a number of frames. The robot stands in its middle, and faces along x.
    fn show(map: &mut ObstacleMap, floor: &FloorMap, frames: usize, is_foot: impl Fn(DVec2) -> bool) {
        let value = |cell: &Cell| if is_foot(cell.centre) { OccupancyGrid::OCCUPIED } else { OccupancyGrid::FREE };
        let data = floor.cells.iter().map(value).collect();
        let mut frame = OccupancyGrid { resolution: RESOLUTION as f32, width: 40, height: 40, data, ..clear_floor() };
        frame.origin.position.x = -ROBOT.x;
        frame.origin.position.y = -ROBOT.y;
        let occupant_at = |point: DVec2| match ROBOT + point {
            point if point.distance(HEN) < 0.1 => Occupant::Other,
            point if point.distance(EGG) < 0.04 => Occupant::Egg,
            _ => Occupant::Obstacle,
        };
        for _ in 0..frames {
            map.update(floor, &frame, DAffine2::from_translation(ROBOT), 1.0, occupant_at);
        }
    }

    fn posts_at(places: &[DVec2]) -> impl Fn(DVec2) -> bool {
        |point| places.iter().any(|place| place.distance(point) < 0.04)
    }

    #[test]
    fn a_boot_is_mapped_after_a_few_frames_and_forgotten_once_its_place_is_seen_clear() {
        let floor = FloorMap::new(&square_pen());
        let mut map = ObstacleMap::new(&floor);
        let boot = [dvec2(1.425, 1.025)];
        show(&mut map, &floor, 2, posts_at(&boot));
        assert_eq!(map.distance_at(&floor, ROBOT, 0.9), 0.9);
        show(&mut map, &floor, 100, posts_at(&boot));
        assert!((map.distance_at(&floor, ROBOT, 0.9) - 0.4).abs() < 0.01);
        show(&mut map, &floor, 10, posts_at(&[]));
        assert!(map.contains(floor.cell_at(boot[0])), "a few frames may miss it");
        show(&mut map, &floor, 10, posts_at(&[]));
        assert_eq!(map.distance_at(&floor, ROBOT, 0.9), 0.9);
    }

    #[test]
    fn a_false_obstacle_goes_when_an_egg_is_seen_there_or_the_robot_is_there_or_must_look_again() {
        let mut floor = FloorMap::new(&square_pen());
        floor.reset(ROBOT, 2.0);
        let mut map = ObstacleMap::new(&floor);
        let [under_egg, under_robot, elsewhere] = [EGG, ROBOT, dvec2(1.5, 1.5)].map(|point| floor.cell_at(point));
        map.evidence[under_egg] = MAX_EVIDENCE;
        show(&mut map, &floor, 20, posts_at(&[under_egg, under_robot, elsewhere].map(|cell| floor.cells[cell].centre)));
        map.mark_walked(floor.cells_within(ROBOT, 0.15));
        assert_eq!([under_egg, under_robot, elsewhere].map(|cell| map.contains(cell)), [false, false, true]);
        map.forget(&mut floor);
        assert!(!map.contains(elsewhere) && floor.cells[elsewhere].is_unseen());
    }

    #[test]
    fn a_hen_and_a_known_wall_are_no_obstacles() {
        let floor = FloorMap::new(&square_pen());
        let mut map = ObstacleMap::new(&floor);
        show(&mut map, &floor, 100, posts_at(&[HEN, dvec2(1.925, 1.025)]));
        assert_eq!(map.distance_at(&floor, ROBOT, 1.0), 1.0);
    }

    #[test]
    fn the_gap_between_two_legs_at_a_wall_is_closed_and_a_corner_stays_open() {
        let floor = FloorMap::new(&square_pen());
        let is_bridged = |legs: [DVec2; 2]| {
            let mut map = ObstacleMap::new(&floor);
            show(&mut map, &floor, 10, posts_at(&legs));
            map.mark_walked(floor.cells_within(dvec2(0.3, 1.0), 0.15));
            map.bridge_gaps(&floor, |point| point.distance(dvec2(1.7, 1.0)) < 0.25);
            map.distance_at(&floor, legs[0].midpoint(legs[1]), 1.0) < RESOLUTION
        };
        assert!(is_bridged([dvec2(0.675, 1.675), dvec2(1.375, 1.675)]));
        assert!(!is_bridged([dvec2(0.675, 1.275), dvec2(1.375, 1.275)]), "these stand free");
        assert!(!is_bridged([dvec2(1.225, 1.725), dvec2(1.725, 1.225)]), "these are at different walls");
        assert!(!is_bridged([dvec2(0.325, 0.675), dvec2(0.325, 1.375)]), "the robot has been between these");
        assert!(!is_bridged([dvec2(1.675, 0.675), dvec2(1.675, 1.375)]), "its home is between these");
    }

    #[test]
    fn the_inside_of_a_feeder_is_not_open_floor() {
        let floor = FloorMap::new(&square_pen());
        let mut map = ObstacleMap::new(&floor);
        let feeder = dvec2(1.5, 1.0);
        show(&mut map, &floor, 10, |point| (0.17..0.24).contains(&point.distance(feeder)));
        let is_open = open_floor(&floor, &map.distances(&floor), ROBOT);
        assert!(!is_open[floor.cell_at(feeder)]);
        assert!(is_open[floor.cell_at(dvec2(1.9, 1.0))]);
    }
}

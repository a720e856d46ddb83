//! What the camera has shown to stand on the floor: walls, feeders, posts, a boot.
//!
//! Each frame shows where things meet the floor. A cell becomes an obstacle once several frames have shown a foot on
//! it, and stops being one once more frames have shown it clear. So the map forgets what has been moved.
//!
//! A hen that the network missed, or a patch of litter that it mistook, shows only for a moment. If the robot then turns
//! away, no frame clears it. So an obstacle on floor that was mostly seen clear lasts only while frames keep showing it.

use glam::{DAffine2, DVec2};

use super::Pen;
use super::floor_map::FloorMap;
use crate::floor_frame::{FloorFrame, Shown};
use crate::grid::{CellIndex, Grid, RESOLUTION};

/// What a frame adds to a cell's evidence, or takes from it. A post is thinner than a cell, and shows in only some frames.
const HIT: i8 = 3;
const MISS: i8 = 1;
const OBSTACLE_FROM: i8 = 9;
const MAX_EVIDENCE: i8 = 24;
/// The limit of a cell's long-term evidence, to either side.
const MAX_HISTORY: i8 = 60;
/// An obstacle that the long-term evidence is against lasts for this many frames.
const TRANSIENT_FRAMES: u32 = 30;
/// An obstacle that no frame has shown for this many may have gone, if it is as small as a hen that the network
/// missed: within this many metres of it, at most this many cells are obstacles.
const STALE_FRAMES: u32 = 100;
const SMALL_OBSTACLE_RADIUS: f64 = 0.2;
const SMALL_OBSTACLE_CELLS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Cell {
    evidence: i8,
    /// The same over a longer time. It is negative where the frames have mostly shown floor.
    history: i8,
    /// The number of the last frame that showed an obstacle there.
    last_hit: u32,
    /// Whether the saved map has an obstacle there. That is the vote of many views, and a few frames can miss a post.
    was_mapped: bool,
    /// Whether the robot's body has been over the cell. Nothing low can be above it then.
    is_walked: bool,
    /// Whether the robot's centre has.
    is_on_track: bool,
}

impl Cell {
    fn evidence_at(&self, frame: u32) -> i8 {
        if self.history < 0 && frame - self.last_hit > TRANSIENT_FRAMES { 0 } else { self.evidence }
    }

    fn add(&mut self, evidence: i8, frame: u32) {
        self.evidence = (self.evidence_at(frame) + evidence).clamp(0, MAX_EVIDENCE);
        self.history = (self.history + evidence).clamp(-MAX_HISTORY, MAX_HISTORY);
        if evidence > 0 {
            self.last_hit = frame;
        }
    }
}

#[derive(Clone)]
pub(super) struct ObstacleMap {
    grid: Grid,
    cells: Vec<Cell>,
    /// How many it has taken in.
    frames: u32,
}

impl ObstacleMap {
    /// It begins with what stood in the pen when that was mapped.
    pub(super) fn new(grid: Grid, pen: &Pen) -> Self {
        let mut cells = vec![Cell::default(); grid.cell_count()];
        for cell in pen.obstacles.iter().filter_map(|&point| grid.find(point.into())) {
            cells[cell] = Cell { evidence: MAX_EVIDENCE, history: MAX_HISTORY, was_mapped: true, ..Cell::default() };
        }
        Self { grid, cells, frames: 0 }
    }

    /// Moves the map onto a grid that holds its own.
    pub(super) fn extend(&mut self, grid: Grid) {
        self.cells = grid.extend_layer(self.grid, &self.cells, |_| Cell::default());
        self.grid = grid;
    }

    pub(super) fn contains(&self, cell: CellIndex) -> bool {
        self.cells[cell].evidence_at(self.frames) >= OBSTACLE_FROM
    }

    /// Whether something stands on a cell now, or did when the pen was mapped.
    pub(super) fn contains_or_mapped(&self, cell: CellIndex) -> bool {
        self.contains(cell) || self.cells[cell].was_mapped
    }

    /// Whether a small obstacle that the saved map lacks stands alone on a cell, and has not been seen lately.
    pub(super) fn may_have_gone(&self, cell: CellIndex) -> bool {
        let around = || self.grid.cells_within(self.grid.centre(cell), SMALL_OBSTACLE_RADIUS);
        self.contains(cell)
            && self.frames - self.cells[cell].last_hit > STALE_FRAMES
            && around().all(|other| !self.cells[other].was_mapped)
            && around().filter(|&other| self.contains(other)).count() <= SMALL_OBSTACLE_CELLS
    }

    pub(super) fn is_walked(&self, cell: CellIndex) -> bool {
        self.cells[cell].is_walked
    }

    pub(super) fn is_on_track(&self, cell: CellIndex) -> bool {
        self.cells[cell].is_on_track
    }

    /// The robot's body covers this circle, so nothing stands there.
    pub(super) fn mark_walked(&mut self, centre: DVec2, radius: f64) {
        for cell in self.grid.cells_within(centre, radius) {
            let is_on_track = self.is_on_track(cell) || self.grid.centre(cell).distance(centre) < RESOLUTION;
            self.cells[cell] = Cell { is_walked: true, is_on_track, history: -MAX_HISTORY, ..Cell::default() };
        }
    }

    /// Turns the obstacles on these cells back into floor that has not been seen.
    pub(super) fn forget(&mut self, cells: impl Iterator<Item = CellIndex>, floor: &mut FloorMap) {
        for cell in cells {
            if self.contains(cell) {
                floor.forget(cell);
            }
            self.cells[cell].evidence = 0;
        }
    }

    /// Takes in one frame, up to `range` from the robot.
    pub(super) fn update(&mut self, frame: FloorFrame, pen_from_robot: DAffine2, range: f64) {
        let robot_from_pen = pen_from_robot.inverse();
        self.frames += 1;
        for cell in self.grid.cells_within(pen_from_robot.translation, range) {
            match frame.at(robot_from_pen.transform_point2(self.grid.centre(cell))) {
                Shown::ClearFloor | Shown::Egg => self.cells[cell].add(-MISS, self.frames),
                Shown::Obstacle => self.cells[cell].add(HIT, self.frames),
                Shown::BesideEgg | Shown::Nothing => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::{HenTrack, Tracks, Vector3};
    use glam::{DVec2, dvec2};

    use super::*;
    use crate::fixtures::{egg_track, floor_with, square_pen};

    const ROBOT: DVec2 = dvec2(1.0, 1.0);
    const HEN: DVec2 = dvec2(0.625, 0.625);
    const EGG: DVec2 = dvec2(1.025, 0.425);
    const BOOT: DVec2 = dvec2(1.425, 1.025);

    /// Shows the map a hen, an egg and some posts for a number of frames. The robot faces along x.
    fn show(map: &mut ObstacleMap, frames: usize, posts: &[DVec2]) {
        let floor = floor_with(|point| posts.iter().any(|post| post.distance(ROBOT + point) < 0.04));
        let [hen, egg] = [HEN - ROBOT, EGG - ROBOT];
        let hen = HenTrack { position: Vector3 { x: hen.x, y: hen.y, z: 0.0 }, radius: 0.1, ..HenTrack::default() };
        let tracks = Tracks { eggs: vec![egg_track(1, egg.x, egg.y)], hens: vec![hen], ..Tracks::default() };
        for _ in 0..frames {
            map.update(FloorFrame { floor: &floor, tracks: &tracks }, DAffine2::from_translation(ROBOT), 1.0);
        }
    }

    fn map_with(obstacles: &[DVec2]) -> ObstacleMap {
        let pen = Pen { obstacles: obstacles.iter().map(DVec2::to_array).collect(), ..square_pen() };
        ObstacleMap::new(FloorMap::new(&pen).grid, &pen)
    }

    fn has(map: &ObstacleMap, point: DVec2) -> bool {
        map.contains(map.grid.cell_at(point))
    }

    #[test]
    fn a_boot_is_mapped_after_a_few_frames_and_forgotten_once_its_place_is_seen_clear() {
        let mut map = map_with(&[]);
        show(&mut map, 2, &[BOOT]);
        assert!(!has(&map, BOOT));
        show(&mut map, 100, &[BOOT, HEN]);
        assert!(has(&map, BOOT));
        assert!(!has(&map, HEN), "a hen is no obstacle");
        show(&mut map, 10, &[]);
        assert!(has(&map, BOOT), "a few frames may miss it");
        show(&mut map, 10, &[]);
        assert!(!has(&map, BOOT));
    }

    #[test]
    fn what_shows_briefly_on_floor_that_was_long_clear_is_gone_soon_after_the_robot_turns_away() {
        for (frames_clear, frames_shown, stays) in [(100, 5, false), (100, 25, true), (0, 5, true)] {
            let mut map = map_with(&[]);
            show(&mut map, frames_clear, &[]);
            show(&mut map, frames_shown, &[BOOT]);
            assert!(has(&map, BOOT));
            let frame = FloorFrame { floor: &Default::default(), tracks: &Tracks::default() };
            (0..=TRANSIENT_FRAMES).for_each(|_| map.update(frame, DAffine2::from_translation(ROBOT), 1.0));
            assert_eq!(has(&map, BOOT), stays, "{frames_clear}, {frames_shown}");
        }
    }

    #[test]
    fn what_was_on_the_saved_map_counts_until_its_place_is_seen_clear() {
        let mut map = map_with(&[BOOT]);
        assert!(has(&map, BOOT));
        show(&mut map, 20, &[]);
        assert!(!has(&map, BOOT));
    }

    #[test]
    fn a_false_obstacle_goes_when_an_egg_is_seen_there_or_the_robot_is_there_or_must_look_again() {
        let mut floor = FloorMap::new(&square_pen());
        floor.reset(ROBOT, 2.0);
        let mut map = map_with(&[EGG, ROBOT, BOOT]);
        show(&mut map, 20, &[EGG, ROBOT, BOOT]);
        map.mark_walked(ROBOT, 0.15);
        assert_eq!([EGG, ROBOT, BOOT].map(|point| has(&map, point)), [false, false, true]);
        map.forget(floor.grid.cells(), &mut floor);
        assert!(!has(&map, BOOT) && floor.is_unseen(floor.grid.cell_at(BOOT)));
    }
}

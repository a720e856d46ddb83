//! Reading the floor that one frame showed. Points are in the robot's ground frame.

use clutch_bus::messages::{HenTrack, OccupancyGrid, Tracks};
use glam::{DVec2, dvec2};

use crate::grid::RESOLUTION;

/// A frame marks the floor as occupied this many metres around an egg or a hen.
const FOOTPRINT_MARGIN: f64 = 0.075;
/// A hen's body hides the floor out to this multiple of her footprint's radius.
const HEN_EXTENT: f64 = 1.5;

/// What a frame shows at one point of the floor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    ClearFloor,
    /// The foot of a wall or of furniture.
    Obstacle,
    Egg,
    /// The margin around an egg. It may be floor, or the wall that the egg lies against.
    BesideEgg,
    /// It is out of view, or behind a hen or an obstacle.
    Nothing,
}

/// The floor and the tracks of one frame.
#[derive(Clone, Copy)]
pub(crate) struct FloorFrame<'a> {
    pub(crate) floor: &'a OccupancyGrid,
    pub(crate) tracks: &'a Tracks,
}

impl FloorFrame<'_> {
    pub(crate) fn at(&self, point: DVec2) -> Shown {
        match occupancy_at(self.floor, point) {
            OccupancyGrid::FREE => Shown::ClearFloor,
            OccupancyGrid::OCCUPIED => self.occupant_at(point),
            _ => Shown::Nothing,
        }
    }

    fn occupant_at(&self, point: DVec2) -> Shown {
        let is_on_hen = |hen: &HenTrack| {
            dvec2(hen.position.x, hen.position.y).distance(point)
                < HEN_EXTENT * f64::from(hen.radius) + FOOTPRINT_MARGIN
        };
        let from_egg = (self.tracks.eggs.iter())
            .map(|egg| dvec2(egg.position.x, egg.position.y).distance(point) - f64::from(egg.width) / 2.0)
            .fold(f64::INFINITY, f64::min);
        if from_egg < RESOLUTION / 2.0 {
            Shown::Egg
        } else if self.tracks.hens.iter().any(is_on_hen) {
            Shown::Nothing
        } else if from_egg < FOOTPRINT_MARGIN {
            Shown::BesideEgg
        } else {
            Shown::Obstacle
        }
    }
}

pub(crate) fn is_free(floor: &OccupancyGrid, point: DVec2) -> bool {
    occupancy_at(floor, point) == OccupancyGrid::FREE
}

fn occupancy_at(floor: &OccupancyGrid, point: DVec2) -> i8 {
    let cell = (point - dvec2(floor.origin.position.x, floor.origin.position.y)) / f64::from(floor.resolution);
    let is_inside = cell.min_element() >= 0.0 && cell.x < floor.width.into() && cell.y < floor.height.into();
    let value = is_inside.then(|| floor.data.get(cell.y as usize * floor.width as usize + cell.x as usize));
    value.flatten().copied().unwrap_or(OccupancyGrid::UNKNOWN)
}

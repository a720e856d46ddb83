//! All that the mission knows of the pen as it is now.

use clutch_bus::messages::{HenTrack, OccupancyGrid, Tracks};
use clutch_geometry::{Stance, polygon};
use glam::{DVec2, dvec2};

use super::eggs::Eggs;
use super::map::{Map, Square, Ways, is_free};
use super::place::Place;
use super::{Errand, Pen};

/// What the robot's circle keeps from walls and eggs, in metres. Its feet are well within that circle.
const GAP: f64 = 0.04;
/// The share of its radius that it keeps from unseen floor: it walks on only what it faces, and sees that first.
const FROM_UNSEEN: f64 = 0.7;
/// A hen that has left the picture is taken to stay where she was for so many seconds.
const HEN_MEMORY: f64 = 10.0;
/// A way keeps so many metres further from a hen than would hold the robot still, since it could then not even turn away.
const HEN_GAP: f64 = 0.08;
/// An egg may seem to lie so many metres beyond a wall, since the robot's place is not exact.
const BEYOND_WALL: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
pub(super) struct Hen {
    id: u32,
    pub(super) place: DVec2,
    radius: f64,
    seen: f64,
}

#[derive(Debug)]
pub(super) struct World {
    pub(super) pen: Pen,
    pub(super) errand: Errand,
    pub(super) place: Place,
    pub(super) map: Map,
    pub(super) eggs: Eggs,
    pub(super) hens: Vec<Hen>,
    /// The mission's seconds. They do not pass while it is held.
    pub(super) now: f64,
}

impl World {
    pub(super) fn new(pen: Pen, errand: Errand, stance: Stance) -> Self {
        let (place, map) = (Place::at_home(&pen, stance), Map::new(&pen, pen.home_place(), errand.reach));
        Self { pen, errand, place, map, eggs: Eggs::default(), hens: Vec::new(), now: 0.0 }
    }

    /// Forgets what was put on the map from a wrong place.
    pub(super) fn start_over(&mut self) {
        (self.map, self.eggs, self.hens) =
            (Map::new(&self.pen, self.place.position(), self.errand.reach), Eggs::default(), Vec::new());
    }

    /// Takes one frame. During a grasp it says nothing of eggs or of the floor.
    pub(super) fn see(&mut self, tracks: &Tracks, hens: &[HenTrack], floor: &OccupancyGrid, is_grasping: bool) {
        let (pen_from_robot, now) = (self.place.pen_from(tracks.pose.into()), self.now);
        let is_clear = |place: DVec2| is_free(floor, pen_from_robot.inverse().transform_point2(place));
        let is_tracked = |hen: &Hen| hens.iter().any(|track| track.id == hen.id);
        self.hens.retain(|hen| now - hen.seen < HEN_MEMORY && !is_tracked(hen) && !is_clear(hen.place));
        self.hens.extend(hens.iter().filter(|hen| hen.confirmed).map(|hen| {
            let place = pen_from_robot.transform_point2(dvec2(hen.position.x, hen.position.y));
            Hen { id: hen.id, place, radius: hen.radius.into(), seen: now }
        }));
        if !is_grasping {
            self.map.look(floor, pen_from_robot, self.errand.sight);
            let is_possible = |place: DVec2| polygon::depth(&self.pen.outline, place.into()) > -BEYOND_WALL;
            let is_in_sight = |place: DVec2| place.distance(pen_from_robot.translation) < self.errand.sight;
            self.eggs.see(&tracks.eggs, pen_from_robot, is_possible, |place| is_in_sight(place) && is_clear(place));
        }
    }

    /// How far the robot would be from being too near to a hen.
    pub(super) fn margin_to_hens(&self, place: DVec2) -> f64 {
        let nearest = self.hens.iter().map(|hen| hen.place.distance(place) - hen.radius).fold(f64::INFINITY, f64::min);
        nearest - self.errand.radius - self.errand.hen_distance - HEN_GAP
    }

    /// How far it would be from being too near to a wall, or to an egg but the one of this name.
    pub(super) fn margin(&self, place: DVec2, room: f64, but: Option<u32>) -> f64 {
        let eggs = self.eggs.lying().filter(|egg| Some(egg.name) != but);
        eggs.map(|egg| egg.place.distance(place)).fold(room, f64::min) - self.errand.radius - GAP
    }

    pub(super) fn ways(&self) -> Ways {
        let margin =
            |square: &Square| self.margin(square.middle, square.room, None).min(self.margin_to_hens(square.middle));
        self.map.ways(self.place.position(), FROM_UNSEEN * self.errand.radius, margin)
    }
}

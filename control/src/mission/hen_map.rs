//! Where the hens are in the pen's frame, including those that have just left the image.

use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::{HenTrack, OccupancyGrid};
use glam::{DAffine2, DVec2, dvec2};

use crate::floor_frame::is_free;

/// A hen that has left the image is taken to stay where she was for this many seconds, or longer if she rests.
const MEMORY_TIME: f64 = 10.0;
const RESTING_MEMORY_TIME: f64 = 20.0;
/// A hen rests once she has stayed within this many metres of one place for this long.
const RESTING_RADIUS: f64 = 0.1;
const RESTING_TIME: Duration = Duration::from_secs(6);
/// Her head, her tail and her legs can hide an egg that is this many metres from her footprint.
const HIDING_DISTANCE: f64 = 0.12;

#[derive(Clone)]
struct Hen {
    track_id: u32,
    position: DVec2,
    radius: f64,
    seen_at: f64,
    stay: Stay,
    is_resting: bool,
}

/// Where a hen has been since a frame. That is not on the mission's clock, which stands still while she holds the robot.
#[derive(Clone, Copy)]
struct Stay {
    place: DVec2,
    since: Time,
}

impl Hen {
    fn distance_to(&self, point: DVec2) -> f64 {
        self.position.distance(point) - self.radius
    }
}

#[derive(Clone, Default)]
pub(super) struct HenMap {
    hens: Vec<Hen>,
}

impl HenMap {
    /// Takes in one frame. A hen is forgotten early if the frame shows clear floor where she stood.
    pub(super) fn update(
        &mut self,
        tracks: &[HenTrack],
        floor: &OccupancyGrid,
        pen_from_robot: DAffine2,
        stamp: Time,
        now: f64,
    ) {
        let robot_from_pen = pen_from_robot.inverse();
        let stays: Vec<Stay> = self.hens.iter().map(|hen| hen.stay).collect();
        self.hens.retain(|hen| {
            let is_recent = now - hen.seen_at < if hen.is_resting { RESTING_MEMORY_TIME } else { MEMORY_TIME };
            let is_tracked = tracks.iter().any(|track| track.id == hen.track_id);
            let has_left = is_free(floor, robot_from_pen.transform_point2(hen.position));
            is_recent && !is_tracked && !has_left
        });
        for track in tracks.iter().filter(|track| track.confirmed) {
            let position = pen_from_robot.transform_point2(dvec2(track.position.x, track.position.y));
            let stay = stays.iter().copied().find(|stay| stay.place.distance(position) < RESTING_RADIUS);
            let stay = stay.unwrap_or(Stay { place: position, since: stamp });
            let is_resting = stamp.since(stay.since) > RESTING_TIME;
            self.hens.push(Hen {
                track_id: track.id,
                position,
                radius: track.radius.into(),
                seen_at: now,
                stay,
                is_resting,
            });
        }
    }

    pub(super) fn may_hide(&self, point: DVec2) -> bool {
        self.distance_to_nearest(point) < HIDING_DISTANCE
    }

    /// The distance from a point to the edge of the nearest hen. With no hens it is infinite.
    pub(super) fn distance_to_nearest(&self, point: DVec2) -> f64 {
        self.hens.iter().map(|hen| hen.distance_to(point)).fold(f64::INFINITY, f64::min)
    }

    /// The same for the hens that rest, and so may stay for a minute.
    pub(super) fn distance_to_resting(&self, point: DVec2) -> f64 {
        self.hens.iter().filter(|hen| hen.is_resting).map(|hen| hen.distance_to(point)).fold(f64::INFINITY, f64::min)
    }

    pub(super) fn is_any_resting(&self) -> bool {
        self.hens.iter().any(|hen| hen.is_resting)
    }
}

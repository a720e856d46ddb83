//! The eggs that have been found, in the pen's frame. A track lasts seconds, and these last the mission.

use clutch_bus::messages::{EggTrack, KnownEgg, Vector3};
use glam::{DAffine2, DVec2, dvec2};

/// A track is taken up once its standard deviation is under so many metres.
const MOST_ERROR: f64 = 0.1;
/// It is a known egg if it is within so many metres of it, and twice its own error: the robot's place drifts too.
const SAME_EGG: f64 = 0.12;
/// From within so many metres the camera is always believed.
const NEAR: f64 = 0.7;
/// An egg is doubted when so many more frames show its place clear than ever showed it, counting at most so many of
/// those. It is then forgotten if it was only glimpsed, or if another is within so many metres: it was that other.
const FRAMES_TO_DOUBT: u32 = 8;
const GLIMPSE: u32 = 15;
const TWIN: f64 = 0.3;

/// What became of an egg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Waiting,
    Collected,
    Unreachable,
    NotGrasped,
    NotSeenAgain,
    BasketFull,
    BatteryLow,
    SentHome,
}

impl Fate {
    fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Collected => "collected",
            Self::Unreachable => "unreachable",
            Self::NotGrasped => "not_grasped",
            Self::NotSeenAgain => "not_seen_again",
            Self::BasketFull => "basket_full",
            Self::BatteryLow => "battery_low",
            Self::SentHome => "sent_home",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Egg {
    /// Its own number, and that of its last track.
    pub(super) name: u32,
    track: u32,
    pub(super) place: DVec2,
    error: f64,
    /// Along its length.
    pub(super) axis: DVec2,
    pub(super) fate: Fate,
    /// The directions from which it was approached in vain, and how many of those ended in a grasp.
    pub(super) tried: Vec<DVec2>,
    pub(super) misses: u8,
    /// How often it was out of reach, and the mission's second from which to try again.
    pub(super) visits: u8,
    pub(super) due: f64,
    /// The frames that showed it, and those since that showed its place clear.
    sightings: u32,
    doubts: u32,
}

impl Egg {
    pub(super) fn is_well_seen(&self) -> bool {
        self.sightings >= GLIMPSE
    }
}

#[derive(Debug, Default)]
pub(super) struct Eggs {
    pub(super) all: Vec<Egg>,
    names: u32,
}

pub(super) fn on_floor(track: &EggTrack) -> DVec2 {
    dvec2(track.position.x, track.position.y)
}

/// The standard deviation of its place.
pub(super) fn error_of(track: &EggTrack) -> f64 {
    (track.covariance[0] + track.covariance[2]).sqrt()
}

impl Eggs {
    pub(super) fn lying(&self) -> impl Iterator<Item = &Egg> {
        self.all.iter().filter(|egg| egg.fate != Fate::Collected)
    }

    pub(super) fn named(&mut self, name: u32) -> Option<&mut Egg> {
        self.all.iter_mut().find(|egg| egg.name == name)
    }

    /// Takes one frame's tracks. `is_possible` says where an egg can be, and `is_clear` where this frame shows none.
    pub(super) fn see(
        &mut self,
        tracks: &[EggTrack],
        pen_from_robot: DAffine2,
        is_possible: impl Fn(DVec2) -> bool,
        is_clear: impl Fn(DVec2) -> bool,
    ) {
        let mut seen: Vec<&EggTrack> = tracks
            .iter()
            .filter(|track| track.confirmed && track.unseen == 0.0 && error_of(track) < MOST_ERROR)
            .collect();
        // Those that are known already claim their eggs first.
        seen.sort_by_key(|track| self.lying().all(|egg| egg.track != track.id));
        let mut claimed = Vec::new();
        for track in seen {
            let (place, error) = (pen_from_robot.transform_point2(on_floor(track)), error_of(track));
            let gap = |egg: &Egg| egg.place.distance(place) - if egg.track == track.id { TWIN } else { 0.0 };
            let free = self.all.iter_mut().filter(|egg| egg.fate != Fate::Collected && !claimed.contains(&egg.name));
            let axis = pen_from_robot.transform_vector2(DVec2::from_angle(track.heading.into()));
            match free.filter(|egg| gap(egg) < SAME_EGG + 2.0 * error).min_by(|a, b| gap(a).total_cmp(&gap(b))) {
                Some(egg) => {
                    if error < egg.error || on_floor(track).length() < NEAR {
                        (egg.place, egg.error, egg.axis) = (place, error, axis);
                    }
                    (egg.track, egg.sightings, egg.doubts) = (track.id, egg.sightings + 1, 0);
                    claimed.push(egg.name);
                }
                None if is_possible(place) => {
                    self.names += 1;
                    let (name, track, fate, tried) = (self.names, track.id, Fate::Waiting, Vec::new());
                    self.all.push(Egg {
                        name,
                        track,
                        place,
                        error,
                        axis,
                        fate,
                        tried,
                        misses: 0,
                        visits: 0,
                        due: 0.0,
                        sightings: 1,
                        doubts: 0,
                    });
                    claimed.push(name);
                }
                None => {}
            }
        }
        for egg in self.all.iter_mut().filter(|egg| egg.fate != Fate::Collected && !claimed.contains(&egg.name)) {
            let is_doubtful = egg.place.distance(pen_from_robot.translation) < NEAR || egg.sightings < GLIMPSE;
            egg.doubts += u32::from(is_doubtful && is_clear(egg.place));
        }
        // An egg that was well seen stays: the network may be wrong now, and a foot must not find out.
        let sure: Vec<DVec2> = self.all.iter().filter(|egg| egg.doubts == 0).map(|egg| egg.place).collect();
        let is_alone = |egg: &Egg| sure.iter().all(|other| other.distance(egg.place) > TWIN);
        self.all.retain(|egg| {
            egg.doubts < FRAMES_TO_DOUBT + egg.sightings.min(GLIMPSE) || egg.sightings >= GLIMPSE && is_alone(egg)
        });
    }

    /// Gives all that still wait the reason why they are left.
    pub(super) fn leave(&mut self, why: Fate) {
        self.all.iter_mut().filter(|egg| egg.fate == Fate::Waiting).for_each(|egg| egg.fate = why);
    }

    /// A glimpse is no find, unless the robot went after it.
    pub(super) fn to_message(&self) -> Vec<KnownEgg> {
        let known = |egg: &Egg| KnownEgg {
            position: Vector3 { x: egg.place.x, y: egg.place.y, z: 0.0 },
            fate: egg.fate.word().into(),
        };
        self.all.iter().filter(|egg| egg.is_well_seen() || egg.fate == Fate::Unreachable).map(known).collect()
    }
}

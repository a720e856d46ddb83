//! Following eggs and hens from frame to frame.
//!
//! Tracks live in the robot's ground frame. For each frame they are carried by the robot's `motion`, paired with
//! the sightings (`matching`), corrected (`egg`, `hen`), and confirmed or given up (`life`). The only inputs are the
//! frame and the `memory`, and the only functions are IEEE 754's and libm's: so a replay gives the same bits anywhere.

mod belief;
mod egg;
mod hen;
mod life;
mod matching;
mod memory;
mod motion;

use belief::{Belief, Surprise, unlikeliness};
use clutch_bus::messages::{Sighting, TrackerState};
use clutch_geometry::{Camera, Pixel, Point};
use clutch_picture::Bounds;
use egg::Egg;
use hen::{Footprint, Hen};
use matching::{GATE, Matcher, Pair};
pub(crate) use memory::Memory;
use motion::Motion;
use nalgebra::Vector3;

use crate::sightline::vector;
use crate::{EggReading, Frame, Localiser, Odometer, Rig};

/// Of eggs, and again of hens. Of a frame with more, those with the best scores are taken.
pub(crate) const MAX_TRACKS: usize = 64;
/// The share of the sway that one shift for all eggs does not explain: roll lifts one side and lowers the other.
const OWN_SWAY: f64 = 0.3;
/// Further off than so many metres, or nearer to the border than so many pixels, an egg may well go unseen.
const PLAIN_RANGE: f64 = 1.5;
const PLAIN_MARGIN: f64 = 16.0;
/// Even a hen that sits or pecks is taller than so many metres.
const LOWEST_HEN: f64 = 0.1;
/// No hen fits under a lens that is lower than so many metres.
const LOW_LENS: f64 = 0.3;

/// How the tracker is to go on at a frame that does not follow from the last.
#[derive(Clone, Debug, Default)]
pub struct Restart {
    /// The rig from now on, if it is another.
    pub rig: Option<Option<Rig>>,
    /// What the tracker knew. The default is nothing.
    pub state: TrackerState,
}

/// Places what each frame shows, and follows it.
#[derive(Debug)]
pub struct Tracker {
    localiser: Localiser,
    odometer: Option<Odometer>,
    memory: Memory,
    matcher: Matcher,
}

impl Tracker {
    /// With an odometer, frames get their stance from it. Otherwise their source may give one.
    pub fn new(localiser: Localiser, odometer: Option<Odometer>) -> Self {
        Self { localiser, odometer, memory: Memory::default(), matcher: Matcher::default() }
    }

    /// Fills in all of a frame's results, from its detections.
    pub fn follow(&mut self, frame: &mut Frame) {
        if let Some(Restart { rig, state }) = frame.restart.as_deref() {
            self.localiser.rig = rig.clone().unwrap_or(self.localiser.rig.take());
            self.memory.copy_from(&Memory::from_message(state).unwrap_or_default());
        }
        let moment = frame.moment();
        let stance = self.odometer.as_mut().map_or(frame.stance, |odometer| odometer.at(moment));
        frame.stance = stance.filter(|stance| stance.is_sound());
        self.localiser.localise(frame);
        self.track(frame);
    }

    /// The same for a frame whose camera, eggs and hens are filled in already.
    pub fn track(&mut self, frame: &mut Frame) {
        let Self { localiser, memory, matcher, .. } = self;
        frame.memory.copy_from(memory);
        let now = (frame.moment().into(), frame.stance.is_some(), frame.stance.map(Into::into).unwrap_or_default());
        let (then, was_posed, pose) = std::mem::replace(&mut memory.last, now);
        memory.frames = memory.frames.wrapping_add(1);
        if let Some(rig) = &localiser.rig {
            let (seconds, before) = (frame.moment().since(then.into()).as_secs_f64(), was_posed.then(|| pose.into()));
            let motion = Motion::between(before.zip(frame.stance), seconds, rig.odometry_error);
            memory.eggs.iter_mut().for_each(|egg| egg.carry(&motion));
            memory.hens.iter_mut().for_each(|hen| hen.carry(&motion));
            if let Some(camera) = &frame.camera {
                let look = Look { frame, camera, rig, lens: vector(camera.ground_from_optical.origin()) };
                look.at_eggs(memory, matcher, seconds);
                look.at_hens(memory, matcher);
            }
            memory.eggs.retain(Egg::is_alive);
            memory.hens.retain(Hen::is_alive);
            merge_twins(&mut memory.eggs);
        }
        frame.tracked = true;
        frame.egg_tracks.clear();
        frame.egg_tracks.extend(memory.eggs.iter().map(|egg| egg.to_message()));
        frame.hen_tracks.clear();
        frame.hen_tracks.extend(memory.hens.iter().map(|hen| hen.to_message()));
    }
}

/// One frame, as evidence for the tracks.
#[derive(Clone, Copy)]
struct Look<'a> {
    frame: &'a Frame,
    camera: &'a Camera,
    rig: &'a Rig,
    lens: Vector3<f64>,
}

impl Look<'_> {
    fn at_eggs(&self, memory: &mut Memory, matcher: &mut Matcher, seconds: f64) {
        let Self { frame, rig, lens, .. } = *self;
        let fixes = || frame.readings.iter().filter_map(EggReading::fix).take(MAX_TRACKS);
        let pairs = memory.eggs.iter().enumerate().flat_map(|(track, egg)| {
            fixes().enumerate().filter_map(move |(sighting, fix)| {
                offset_within_gate(&egg.belief, &egg.surprise(fix, lens, rig.tilt_error)).map(|offset| {
                    let doubt = egg.belief.doubt(&egg.surprise(fix, lens, OWN_SWAY * rig.tilt_error));
                    Pair { track, sighting, offset, doubt, confirmed: egg.life.is_confirmed() }
                })
            })
        });
        for (fix, track) in fixes().zip(matcher.assign(pairs, rig.tilt_error)) {
            match track {
                Some(track) => memory.eggs[track].see(fix, lens, rig),
                None if memory.eggs.len() < MAX_TRACKS => {
                    let id = memory.next_id();
                    memory.eggs.push(Egg::new(id, fix, rig));
                }
                None => {}
            }
        }
        for egg in memory.eggs.iter_mut().filter(|egg| !egg.life.is_seen_now() && self.is_plain(egg.middle())) {
            egg.life.absent += seconds;
        }
    }

    fn at_hens(&self, memory: &mut Memory, matcher: &mut Matcher) {
        let (Self { frame, rig, lens, .. }, height) = (*self, self.camera.intrinsics.resolution()[1] as f32);
        let footprint = |hen: &Sighting| {
            Some(Footprint { place: hen.place()?, cut: Bounds::from(hen.bbox).bottom() > height - 1.0 })
        };
        let seen = || frame.hens.iter().filter(|hen| self.could_be_hen(hen)).filter_map(footprint).take(MAX_TRACKS);
        let pairs = memory.hens.iter().enumerate().flat_map(|(track, hen)| {
            seen().enumerate().filter_map(move |(sighting, footprint)| {
                let surprise = hen.surprise(&footprint, lens, rig.tilt_error);
                let (doubt, confirmed) = (hen.belief.doubt(&surprise), hen.life.is_confirmed());
                offset_within_gate(&hen.belief, &surprise).map(|offset| Pair {
                    track,
                    sighting,
                    offset,
                    doubt,
                    confirmed,
                })
            })
        });
        for (footprint, track) in seen().zip(matcher.assign(pairs, rig.tilt_error)) {
            match track {
                Some(track) => memory.hens[track].see(&footprint, lens, rig.tilt_error),
                None if memory.hens.len() < MAX_TRACKS => {
                    let id = memory.next_id();
                    memory.hens.extend(Hen::new(id, &footprint, lens, rig.tilt_error));
                }
                None => {}
            }
        }
    }

    /// The network takes some eggs and patches of litter for hens, and a robot would wait for ever for those to leave.
    fn could_be_hen(&self, hen: &Sighting) -> bool {
        let (bounds, height) = (Bounds::from(hen.bbox), self.camera.intrinsics.resolution()[1] as f32);
        let may_be_taller = bounds.y < 1.0 || bounds.bottom() > height - 1.0 && self.lens.z > LOW_LENS;
        // Her back is high enough if the line of sight to it comes down to that height only behind her feet.
        let back = self.camera.locate(Pixel { x: bounds.centre()[0].into(), y: bounds.y.into() }, LOWEST_HEN).ok();
        let range = |point| (vector(point) - self.lens).xy().norm();
        let is_low = back.zip(hen.place()).is_some_and(|(back, feet)| range(back) < range(feet.position));
        self.rig.assumed || may_be_taller || self.lens.z <= LOWEST_HEN || !is_low
    }

    /// Whether an egg there would be seen.
    fn is_plain(&self, place: Vector3<f64>) -> bool {
        let Some(Pixel { x, y }) = self.camera.project(Point::new(place.x, place.y, place.z)) else { return false };
        let [width, height] = self.camera.intrinsics.resolution();
        let is_within = |at: f64, side: usize| (PLAIN_MARGIN..side as f64 - PLAIN_MARGIN).contains(&at);
        let [x_at, y_at] = [x as f32, y as f32];
        let covers = |hen: Bounds| (hen.x..hen.right()).contains(&x_at) && (hen.y..hen.bottom()).contains(&y_at);
        (place - self.lens).norm() < PLAIN_RANGE
            && is_within(x, width)
            && is_within(y, height)
            && !self.frame.hens.iter().any(|hen| covers(hen.bbox.into()))
            && !self.rig.is_own_part([x_at, y_at], clutch_picture::Size::new(width, height))
    }
}

fn offset_within_gate<const N: usize>(belief: &Belief<N>, surprise: &Surprise<N>) -> Option<nalgebra::Vector2<f64>> {
    (unlikeliness(surprise.offset, belief.doubt(surprise)) < GATE).then_some(surprise.offset)
}

/// Two eggs cannot overlap. Of two tracks that do, and of which only the younger is seen, the older was astray:
/// it takes the younger's place, and keeps its name.
fn merge_twins(eggs: &mut Vec<Egg>) {
    for young in (0..eggs.len()).rev() {
        let twin = eggs[young];
        let overlaps = |old: &Egg| {
            let are_both_seen = old.life.is_seen_now() && twin.life.is_seen_now();
            !are_both_seen && twin.life.is_confirmed() && (old.middle() - twin.middle()).norm() < old.shape.radius
        };
        if let Some(old) = eggs[..young].iter_mut().find(|old| overlaps(old)) {
            if twin.life.is_seen_now() {
                let id = old.life.id;
                *old = twin;
                old.life.id = id;
            }
            eggs.remove(young);
        }
    }
}

//! The eggs that have been found, in the pen's frame. A track lasts for seconds, and a mapped egg for the mission.

use clutch_bus::messages::{EggTrack, Fate, KnownEgg, Vector3};
use glam::{DAffine2, DVec2, dvec2};

use super::grasp_sequence::GraspOutcome;

/// A track is used once the standard deviation of its position is under this many metres.
const MAX_STD_DEV: f64 = 0.1;
/// A track matches a mapped egg within this many metres plus two standard deviations, since the robot's pose drifts
/// too.
const MATCH_DISTANCE: f64 = 0.12;
/// Within this many metres the camera is always believed.
const TRUSTED_RANGE: f64 = 0.7;
/// An egg is well seen once this many frames have shown it.
const WELL_SEEN_FRAMES: u32 = 15;
/// It is missing once this many frames in a row show its position without it.
const MISSING_FRAMES: u32 = 23;
/// One that is not well seen is worth a look from this many frames. It is dismissed once as many in a row lack it as
/// have shown it, and at least this many.
const GLIMPSE_FRAMES: u32 = 4;
/// Its evidence is the number of frames within the trusted range that show it, less those that lack it. The network
/// misses a real egg for several frames on end, so an egg is doubted only from the first of these values. It is then
/// believed again only from the second. The third is the least that it can have.
const DOUBTFUL_EVIDENCE: i32 = -10;
const CONVINCING_EVIDENCE: i32 = 5;
const MIN_EVIDENCE: i32 = -20;
/// Most eggs gain more evidence than this with each frame, since 70% of the frames show them. Half of the stones gain less.
const MIN_MEAN_EVIDENCE: f64 = 0.4;
/// An egg within this many metres of another may be hidden behind it, or be taken for a part of it.
const CLUTCH_DISTANCE: f64 = 0.09;
/// What is narrower than this share of a typical egg, and shorter than that egg is wide, is a pebble.
const MIN_WIDTH_SHARE: f64 = 0.7;
/// Two entries within this many metres may be the same egg.
const DUPLICATE_DISTANCE: f64 = 0.3;
/// An egg is left after this many grasps, or this many approaches.
const MAX_GRASPS: u8 = 3;
const MAX_APPROACHES: usize = 4;
/// What turns up within this many metres of a picked egg may be that egg, or a stone that the network lost for a moment.
/// It is left once it has turned up this often. A neighbour in a clutch lies further off.
const REAPPEARANCE_DISTANCE: f64 = 0.025;
const MAX_REAPPEARANCES: u8 = 2;

/// An egg's number in the map. Unlike a track's id, it lasts for the mission.
pub(super) type EggId = u32;

#[derive(Clone)]
pub(super) struct Egg {
    pub(super) id: EggId,
    /// The last track that matched it.
    track_id: u32,
    pub(super) position: DVec2,
    /// The standard deviation of the position, in metres.
    std_dev: f64,
    /// A unit vector along the egg's length.
    pub(super) axis: DVec2,
    pub(super) fate: Fate,
    /// The direction in which the robot faced at each attempt to pick it up.
    pub(super) approaches: Vec<DVec2>,
    /// How many of those attempts got as far as a grasp.
    grasps: u8,
    /// How many of them were broken off for a hen.
    interruptions: usize,
    /// How often something was picked at its place before it turned up there.
    reappearances: u8,
    /// How often the robot came for it and could not reach it.
    pub(super) failed_visits: u8,
    /// The time from which the robot may come again, on the mission's clock.
    pub(super) retry_at: f64,
    /// Whether the robot has been near enough to see what is around it.
    was_seen_near: bool,
    /// The robot keeps off such a thing, in case it is an egg after all, but neither fetches nor reports it.
    is_too_small: bool,
    frames_seen: u32,
    /// The frames that have shown its position without it, since it was last seen.
    frames_absent: u32,
    /// The frames that have shown it, less those that have shown its position without it.
    evidence: i32,
    /// How many frames have counted for it or against it.
    frames_judged: u32,
    is_doubted: bool,
}

impl Egg {
    pub(super) fn is_well_seen(&self) -> bool {
        self.frames_seen >= WELL_SEEN_FRAMES
    }

    /// Whether it was seen too briefly to be collected, and too long to be a flicker of the network.
    pub(super) fn is_worth_a_look(&self) -> bool {
        (GLIMPSE_FRAMES..WELL_SEEN_FRAMES).contains(&self.frames_seen)
    }

    /// Whether another look could tell more of it, or of what is around it.
    pub(super) fn is_in_doubt(&self) -> bool {
        !self.is_well_seen() || !self.was_seen_near
    }

    /// Whether it is likely to be a stone: the network often misses it, or the jaws have closed on it in vain.
    pub(super) fn is_unpromising(&self) -> bool {
        self.is_often_missed() || self.grasps > 0
    }

    fn is_often_missed(&self) -> bool {
        self.frames_judged >= WELL_SEEN_FRAMES
            && f64::from(self.evidence) < MIN_MEAN_EVIDENCE * f64::from(self.frames_judged)
    }

    fn is_on_floor(&self) -> bool {
        !matches!(self.fate, Fate::Collected | Fate::Unconfirmed)
    }

    /// Whether it is a stone or a feather, which the network calls an egg only now and then.
    fn is_dismissed(&self) -> bool {
        self.approaches.is_empty() && (self.is_doubted || (!self.is_well_seen() && self.is_missing()))
    }

    /// What is dismissed may still be an egg that is hard to see, unless the network has stopped showing it.
    fn may_be_an_egg(&self) -> bool {
        !self.is_dismissed() || (self.is_well_seen() && !self.is_missing())
    }

    fn is_missing(&self) -> bool {
        self.frames_absent >= if self.is_well_seen() { MISSING_FRAMES } else { self.frames_seen.max(GLIMPSE_FRAMES) }
    }

    /// Records an attempt to pick the egg up, and gives the egg up after too many.
    pub(super) fn record_attempt(&mut self, direction: DVec2, outcome: GraspOutcome) {
        self.approaches.push(direction);
        if outcome != GraspOutcome::NotSeen {
            self.grasps += 1;
        }
        let may_try_again = !self.is_often_missed()
            && self.grasps < MAX_GRASPS
            && self.approaches.len() - self.interruptions < MAX_APPROACHES;
        self.fate = match outcome {
            GraspOutcome::Stowed => Fate::Collected,
            GraspOutcome::Uncertain => Fate::Unconfirmed,
            GraspOutcome::Obstructed => Fate::Unreachable,
            GraspOutcome::NotSeen if self.is_missing() => Fate::NotSeenAgain,
            _ if may_try_again => self.fate,
            GraspOutcome::NotSeen => Fate::NotSeenAgain,
            _ => Fate::NotGrasped,
        };
    }

    /// Records an attempt that says nothing against the egg. The next one still comes from another side.
    pub(super) fn record_interruption(&mut self, direction: DVec2) {
        self.approaches.push(direction);
        self.interruptions += 1;
    }

    /// How badly an observation fits this egg, in metres. The track that matched it last is preferred.
    fn match_cost(&self, observation: &Observation) -> f64 {
        let bonus = if self.track_id == observation.track_id { DUPLICATE_DISTANCE } else { 0.0 };
        self.position.distance(observation.position) - bonus
    }

    fn update(&mut self, observation: &Observation) {
        if observation.std_dev < self.std_dev || observation.range < TRUSTED_RANGE {
            self.position = observation.position;
            self.std_dev = observation.std_dev;
            self.axis = observation.axis;
        }
        self.track_id = observation.track_id;
        self.was_seen_near |= observation.range < TRUSTED_RANGE;
        self.is_too_small = observation.is_too_small;
        self.frames_seen += 1;
        self.frames_absent = 0;
        if observation.range < TRUSTED_RANGE {
            self.add_evidence(1);
        }
    }

    fn add_evidence(&mut self, evidence: i32) {
        self.frames_judged += 1;
        self.evidence = (self.evidence + evidence).max(MIN_EVIDENCE);
        let limit = if self.is_doubted { CONVINCING_EVIDENCE } else { DOUBTFUL_EVIDENCE };
        self.is_doubted = self.evidence < limit;
    }
}

/// One track of one frame, in the pen's frame.
struct Observation {
    track_id: u32,
    position: DVec2,
    std_dev: f64,
    axis: DVec2,
    /// The distance from the robot.
    range: f64,
    is_too_small: bool,
}

impl Observation {
    fn new(track: &EggTrack, pen_from_robot: DAffine2, egg_width: f64) -> Self {
        let is_small = f64::from(track.width) < MIN_WIDTH_SHARE * egg_width && f64::from(track.length) < egg_width;
        Self {
            track_id: track.id,
            position: pen_from_robot.transform_point2(track_position(track)),
            std_dev: track_std_dev(track),
            axis: pen_from_robot.transform_vector2(DVec2::from_angle(track.heading.into())),
            range: track_position(track).length(),
            is_too_small: is_small && !track.hidden && !track.cut,
        }
    }
}

/// Whether the last frame showed a track, and its position is known well enough to use.
pub(super) fn is_measured(track: &EggTrack) -> bool {
    track.confirmed && track.unseen == 0.0 && track_std_dev(track) < MAX_STD_DEV
}

/// A track's position on the floor, in the robot's ground frame.
pub(super) fn track_position(track: &EggTrack) -> DVec2 {
    dvec2(track.position.x, track.position.y)
}

/// The standard deviation of a track's position, in metres.
pub(super) fn track_std_dev(track: &EggTrack) -> f64 {
    let [xx, _, yy] = track.covariance;
    (xx + yy).sqrt()
}

#[derive(Clone)]
pub(super) struct EggMap {
    /// That of a typical egg, in metres.
    egg_width: f64,
    eggs: Vec<Egg>,
    last_id: EggId,
}

impl EggMap {
    pub(super) fn new(egg_width: f64) -> Self {
        Self { egg_width, eggs: Vec::new(), last_id: 0 }
    }

    /// What was dismissed stays in the list, so that it is known when the network mistakes it again.
    fn believed(&self) -> impl Iterator<Item = &Egg> {
        self.eggs.iter().filter(|egg| !egg.is_dismissed())
    }

    /// What the robot must not tread on: the eggs that have not been collected, and all that may be one.
    pub(super) fn on_floor(&self) -> impl Iterator<Item = &Egg> {
        self.eggs.iter().filter(|egg| egg.is_on_floor() && egg.may_be_an_egg())
    }

    /// The eggs that are still to be collected.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Egg> {
        self.believed().filter(|egg| egg.fate == Fate::Waiting && !egg.is_too_small)
    }

    /// The distance from a point to the centre of the nearest egg on the floor, apart from one. With none it is infinite.
    pub(super) fn distance_to_nearest(&self, point: DVec2, ignored: Option<EggId>) -> f64 {
        let eggs = self.on_floor().filter(|egg| Some(egg.id) != ignored);
        eggs.map(|egg| egg.position.distance(point)).fold(f64::INFINITY, f64::min)
    }

    pub(super) fn get(&self, id: EggId) -> Option<&Egg> {
        self.eggs.iter().find(|egg| egg.id == id)
    }

    pub(super) fn get_mut(&mut self, id: EggId) -> Option<&mut Egg> {
        self.eggs.iter_mut().find(|egg| egg.id == id)
    }

    /// Takes in one frame's tracks. `is_in_pen` says where an egg can be, and `is_in_view` where this frame would
    /// show one.
    pub(super) fn update(
        &mut self,
        tracks: &[EggTrack],
        pen_from_robot: DAffine2,
        is_in_pen: impl Fn(DVec2) -> bool,
        is_in_view: impl Fn(DVec2) -> bool,
    ) {
        let mut observations: Vec<Observation> = tracks
            .iter()
            .filter(|track| is_measured(track))
            .map(|track| Observation::new(track, pen_from_robot, self.egg_width))
            .collect();
        // Tracks that already have an egg are matched first, so that a new track cannot take it.
        observations.sort_by_key(|observation| self.eggs.iter().all(|egg| egg.track_id != observation.track_id));

        let mut matched = Vec::new();
        for observation in &observations {
            if let Some(egg) = self.best_match(observation, &matched) {
                egg.update(observation);
                matched.push(egg.id);
            } else if is_in_pen(observation.position) {
                matched.push(self.insert(observation));
            }
        }
        for egg in self.unmatched(&matched).filter(|egg| is_in_view(egg.position)) {
            let is_near = egg.position.distance(pen_from_robot.translation) < TRUSTED_RANGE;
            egg.frames_absent += u32::from(is_near || !egg.is_well_seen());
            if is_near && observations.iter().all(|other| other.position.distance(egg.position) > CLUTCH_DISTANCE) {
                egg.add_evidence(-1);
            }
        }
        self.forget_duplicates();
    }

    fn unmatched(&mut self, matched: &[EggId]) -> impl Iterator<Item = &mut Egg> {
        self.eggs.iter_mut().filter(|egg| egg.is_on_floor() && !matched.contains(&egg.id))
    }

    fn best_match(&mut self, observation: &Observation, matched: &[EggId]) -> Option<&mut Egg> {
        let gate = MATCH_DISTANCE + 2.0 * observation.std_dev;
        self.unmatched(matched)
            .filter(|egg| egg.match_cost(observation) < gate)
            .min_by(|a, b| a.match_cost(observation).total_cmp(&b.match_cost(observation)))
    }

    fn insert(&mut self, observation: &Observation) -> EggId {
        let was_picked_here =
            |egg: &&mut Egg| !egg.is_on_floor() && egg.position.distance(observation.position) < REAPPEARANCE_DISTANCE;
        let mut reappearances = 0;
        for picked in self.eggs.iter_mut().filter(was_picked_here) {
            picked.fate = Fate::Unconfirmed;
            reappearances = reappearances.max(picked.reappearances + 1);
        }
        self.last_id += 1;
        self.eggs.push(Egg {
            id: self.last_id,
            track_id: observation.track_id,
            position: observation.position,
            std_dev: observation.std_dev,
            axis: observation.axis,
            fate: if reappearances < MAX_REAPPEARANCES { Fate::Waiting } else { Fate::NotGrasped },
            reappearances,
            approaches: Vec::new(),
            grasps: 0,
            interruptions: 0,
            failed_visits: 0,
            retry_at: 0.0,
            was_seen_near: false,
            is_too_small: observation.is_too_small,
            frames_seen: 1,
            frames_absent: 0,
            evidence: 1,
            frames_judged: 1,
            is_doubted: false,
        });
        self.last_id
    }

    /// Forgets a missing egg if it was a duplicate of an egg nearby.
    fn forget_duplicates(&mut self) {
        let present: Vec<DVec2> =
            self.eggs.iter().filter(|egg| egg.frames_absent == 0).map(|egg| egg.position).collect();
        let is_alone = |egg: &Egg| present.iter().all(|other| other.distance(egg.position) > DUPLICATE_DISTANCE);
        self.eggs.retain(|egg| !egg.is_missing() || is_alone(egg));
    }

    /// Leaves the eggs within a circle alone until a time on the mission's clock.
    pub(super) fn postpone_within(&mut self, centre: DVec2, radius: f64, until: f64) {
        for egg in self.eggs.iter_mut().filter(|egg| egg.position.distance(centre) < radius) {
            egg.retry_at = egg.retry_at.max(until);
        }
    }

    /// Gives up every egg that still waits, for this reason.
    pub(super) fn leave_waiting(&mut self, fate: Fate) {
        for egg in &mut self.eggs {
            if egg.fate == Fate::Waiting {
                egg.fate = fate;
            }
        }
    }

    /// Takes up again the eggs that were given up for this reason.
    pub(super) fn reinstate(&mut self, fate: Fate) {
        for egg in self.eggs.iter_mut().filter(|egg| egg.fate == fate) {
            egg.fate = Fate::Waiting;
        }
    }

    pub(super) fn set_fate(&mut self, id: EggId, fate: Fate) {
        if let Some(egg) = self.get_mut(id) {
            egg.fate = fate;
        }
    }

    /// A map for the next mission, in which the eggs that were given up for this reason wait again.
    pub(super) fn left_on_floor(&self, reason: Fate) -> Self {
        let eggs = self.on_floor().map(|egg| Egg { failed_visits: 0, retry_at: 0.0, ..egg.clone() });
        let mut map = Self { eggs: eggs.collect(), ..*self };
        map.reinstate(reason);
        map
    }

    /// Forgets the eggs that lie on the floor, and keeps the record of the others.
    pub(super) fn forget_floor(&mut self) {
        self.eggs.retain(|egg| !egg.is_on_floor());
    }

    /// The eggs to report. One that was seen only briefly is left out, unless the robot went after it in vain.
    pub(super) fn to_message(&self) -> Vec<KnownEgg> {
        self.believed()
            .filter(|egg| !egg.is_too_small || !egg.approaches.is_empty())
            .filter(|egg| egg.is_well_seen() || egg.fate == Fate::Unreachable)
            .map(|egg| KnownEgg { position: Vector3 { x: egg.position.x, y: egg.position.y, z: 0.0 }, fate: egg.fate })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::egg_track;

    /// Takes in a frame that shows a place 0.6 m ahead.
    fn show(map: &mut EggMap, has_egg: bool) {
        map.update(has_egg.then(|| egg_track(1, 0.6, 0.0)).as_slice(), DAffine2::IDENTITY, |_| true, |_| true);
    }

    fn map_after(is_detected: impl Fn(u32) -> bool) -> EggMap {
        let mut map = EggMap::new(0.044);
        (0..200).for_each(|frame| show(&mut map, is_detected(frame)));
        map
    }

    #[test]
    fn what_is_detected_only_now_and_then_is_not_fetched_but_is_kept_off() {
        let stone = map_after(|frame| frame % 20 >= 14);
        assert_eq!((stone.on_floor().count(), stone.waiting().count(), stone.to_message().len()), (1, 0, 0));
        assert_eq!(map_after(|frame| frame % 50 < 2).on_floor().count(), 0, "a flicker is no obstacle");
        let egg_under_straw = map_after(|frame| frame % 20 < 14);
        assert_eq!(egg_under_straw.waiting().filter(|egg| egg.is_well_seen()).count(), 1);
    }

    #[test]
    fn what_is_detected_in_half_of_the_frames_does_not_come_and_go() {
        let mut map = map_after(|frame| frame % 10 < 5);
        (0..12).for_each(|_| show(&mut map, false));
        for frame in 0..100 {
            show(&mut map, frame % 24 < 12);
            assert_eq!(map.waiting().count(), 0, "frame {frame}");
        }
    }

    #[test]
    fn misses_from_afar_do_not_count_against_an_egg() {
        let mut map = EggMap::new(0.044);
        for frame in 0..200 {
            let track = (frame % 20 < 6).then(|| egg_track(1, 0.9, 0.0));
            map.update(track.as_slice(), DAffine2::IDENTITY, |_| true, |_| true);
        }
        assert_eq!(map.waiting().count(), 1);
    }

    #[test]
    fn picks_that_hens_interrupt_do_not_use_up_an_eggs_attempts() {
        let mut map = map_after(|_| true);
        let egg = map.get_mut(1).unwrap();
        (0..MAX_APPROACHES).for_each(|_| egg.record_interruption(DVec2::X));
        egg.record_attempt(DVec2::X, GraspOutcome::Missed);
        assert_eq!(egg.fate, Fate::Waiting);
    }

    #[test]
    fn a_stone_that_is_there_again_after_each_pick_is_not_counted_and_is_left_after_two() {
        let mut map = map_after(|_| true);
        for _ in 0..2 {
            let id = map.waiting().next().unwrap().id;
            map.get_mut(id).unwrap().record_attempt(DVec2::X, GraspOutcome::Stowed);
            (0..WELL_SEEN_FRAMES).for_each(|_| show(&mut map, true));
        }
        let fates: Vec<Fate> = map.to_message().iter().map(|egg| egg.fate).collect();
        assert_eq!(fates, [Fate::Unconfirmed, Fate::Unconfirmed, Fate::NotGrasped]);
    }

    #[test]
    fn eggs_of_a_clutch_that_show_only_one_after_another_are_all_fetched() {
        let mut map = EggMap::new(0.044);
        for (id, left) in (1..).zip([0.0, 0.045, 0.09, 0.135]) {
            map.update(&[egg_track(id, 0.6, left)], DAffine2::IDENTITY, |_| true, |_| true);
            assert_eq!(map.waiting().count(), 1, "egg {id}");
            map.get_mut(id).unwrap().record_attempt(DVec2::X, GraspOutcome::Stowed);
        }
        assert!(map.eggs.iter().all(|egg| egg.fate == Fate::Collected));
    }

    #[test]
    fn a_pebble_is_kept_off_but_not_fetched_unless_eggs_are_that_small_or_it_is_partly_hidden() {
        let pebble = EggTrack { width: 0.026, length: 0.034, ..egg_track(1, 0.6, 0.0) };
        for (egg_width, track, wanted) in
            [(0.044, pebble, 0), (0.026, pebble, 1), (0.044, EggTrack { hidden: true, ..pebble }, 1)]
        {
            let mut map = EggMap::new(egg_width);
            (0..WELL_SEEN_FRAMES).for_each(|_| map.update(&[track], DAffine2::IDENTITY, |_| true, |_| true));
            assert_eq!((map.on_floor().count(), map.waiting().count(), map.to_message().len()), (1, wanted, wanted));
        }
    }

    #[test]
    fn an_egg_that_was_long_in_view_is_kept_off_when_the_network_loses_it() {
        assert_eq!(map_after(|frame| frame < 120).on_floor().count(), 1);
    }

    #[test]
    fn an_egg_that_is_missed_just_after_it_was_found_is_still_fetched() {
        let mut map = EggMap::new(0.044);
        (0..26).for_each(|frame| show(&mut map, !(3..10).contains(&frame) && frame < 22));
        assert_eq!(map.waiting().filter(|egg| egg.is_well_seen()).count(), 1);
    }

    #[test]
    fn frames_in_which_a_neighbour_may_hide_an_egg_do_not_count_against_it() {
        for (gap, waiting) in [(0.05, 2), (0.2, 1)] {
            let mut map = EggMap::new(0.044);
            for frame in 0..200 {
                let tracks = [egg_track(1, 0.4, 0.0), egg_track(2, 0.4 + gap, 0.0)];
                let shown = if frame < WELL_SEEN_FRAMES || frame % 20 < 6 { &tracks[..] } else { &tracks[..1] };
                map.update(shown, DAffine2::IDENTITY, |_| true, |_| true);
            }
            assert_eq!(map.waiting().count(), waiting, "{gap}");
        }
    }

    #[test]
    fn what_the_network_often_misses_gets_only_one_grasp() {
        for (shown, fate) in [(12, Fate::NotGrasped), (17, Fate::Waiting)] {
            let mut map = map_after(|frame| frame % 20 < shown);
            let egg = map.get_mut(1).unwrap();
            assert_eq!(egg.is_unpromising(), fate == Fate::NotGrasped);
            egg.record_attempt(DVec2::X, GraspOutcome::Missed);
            assert_eq!(egg.fate, fate);
        }
    }
}

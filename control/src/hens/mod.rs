//! Which hens are so near that the robot must hold still. Anything that the network calls a hen counts, however small,
//! until it has proved to be the `held_egg` or `litter`.

mod held_egg;
mod litter;

use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::{Grasp, HenTrack, Vector3};
use glam::{DAffine2, DVec2, dvec2};
use held_egg::HeldEggTest;
use litter::LitterTest;

use crate::MissionConfig;

/// The radius of a typical hen's footprint, in metres.
pub(crate) const HEN_RADIUS: f64 = 0.13;
/// At this many metres a second, a touch only nudges a hen.
pub(crate) const CREEP_SPEED: f64 = 0.016;

/// A hen still counts as near for this long after the last frame that showed her so.
const HOLD_OVER: Duration = Duration::from_millis(300);
/// For this long after it last saw a hen, the robot expects one to come up to it unseen.
const HEN_MEMORY: Duration = Duration::from_secs(120);
/// A near hen is close if she is within this many metres of the footprint, or will be within this many seconds. She counts
/// as close for this long afterwards, since she may have gone to the robot's side, out of view.
const CLOSE_GAP: f64 = 0.05;
const LOOK_AHEAD: f64 = 1.0;
const CLOSE_HOLD_OVER: Duration = Duration::from_millis(1000);
/// The hens are tame once one of them has stayed within the robot's footprint for this long.
const TAME_TIME: Duration = Duration::from_secs(1);
/// Within this many metres of the grasp point, even what keeps still halts the arm.
const ARM_CLEARANCE: f64 = 0.12;

#[derive(Clone, Copy, Debug)]
pub(crate) struct NearHen {
    /// In the ground frame.
    pub(crate) position: DVec2,
    /// Whether a step of any foot could touch her.
    pub(crate) is_close: bool,
}

pub(crate) struct NearHens {
    config: MissionConfig,
    held_egg: HeldEggTest,
    litter: LitterTest,
    /// Those of the last frame that had any.
    near: Vec<NearHen>,
    last_close: Option<Time>,
    last_near: Option<Time>,
    last_seen: Option<Time>,
    /// Since when a hen has been within the footprint.
    within_since: Option<Time>,
    are_tame: bool,
}

impl NearHens {
    pub(crate) fn new(config: MissionConfig) -> Self {
        Self {
            config,
            held_egg: HeldEggTest::default(),
            litter: LitterTest::default(),
            near: Vec::new(),
            last_close: None,
            last_near: None,
            last_seen: None,
            within_since: None,
            are_tame: false,
        }
    }

    /// Takes in the newest hen tracks, and gives back those that may be alive. `is_gripping` says whether the jaws have
    /// begun to close for the `grasp` that the arm is at.
    pub(crate) fn update(
        &mut self,
        tracks: &[HenTrack],
        odometry_from_robot: DAffine2,
        grasp: Option<Grasp>,
        is_gripping: bool,
        now: Time,
    ) -> Vec<HenTrack> {
        self.held_egg.update(tracks, grasp.is_some(), grasp.filter(|_| is_gripping), now);
        let mut hens = Vec::new();
        let mut doubtful = Vec::new();
        for track in tracks.iter().filter(|track| !self.held_egg.is_egg(track)) {
            let is_at_jaws =
                grasp.is_some_and(|grasp| on_floor(grasp.position).distance(on_floor(track.position)) < ARM_CLEARANCE);
            // At the image's edge, a small part of a sitting hen looks just like litter.
            let is_at_edge = !self.config.blind_spots.is_well_in_view(on_floor(track.position).to_angle());
            let looks_like_litter = self.litter.is_litter(track, odometry_from_robot, now);
            if is_at_jaws || is_at_edge || !looks_like_litter {
                hens.push(*track);
            }
            if looks_like_litter {
                doubtful.push(track.id);
            }
        }
        if hens.iter().any(|hen| hen.confirmed) {
            self.last_seen = Some(now);
        }

        let gap_at = |hen: &HenTrack, seconds: f64| {
            let position = on_floor(hen.position);
            let approach = approach_speed(hen) * seconds;
            let to_jaws = grasp.map_or(f64::INFINITY, |grasp| on_floor(grasp.position).distance(position));
            to_jaws.min(position.length() - self.config.radius) - approach - f64::from(hen.radius)
        };
        let near: Vec<NearHen> = (hens.iter().filter(|hen| gap_at(hen, 0.0) < self.config.hen_distance))
            .map(|hen| NearHen {
                position: on_floor(hen.position),
                // What may be a stone at the image's edge must not keep the robot from turning to look at it.
                is_close: !doubtful.contains(&hen.id) && (hen.cut || gap_at(hen, LOOK_AHEAD) < CLOSE_GAP),
            })
            .collect();
        let is_within = |hen: &HenTrack| on_floor(hen.position).length() - f64::from(hen.radius) < self.config.radius;
        self.within_since = hens.iter().any(is_within).then(|| self.within_since.unwrap_or(now));
        self.are_tame |= self.within_since.is_some_and(|since| now.since(since) > TAME_TIME);
        if near.iter().any(|hen| hen.is_close) {
            self.last_close = Some(now);
        }
        if !near.is_empty() {
            self.near = near;
            tracing::trace!(?grasp, is_gripping, ?hens, "a hen is near");
            self.last_near = Some(now);
        } else if !self.is_any_near(now) {
            self.near.clear();
        }
        hens
    }

    pub(crate) fn is_any_near(&self, now: Time) -> bool {
        self.last_near.is_some_and(|last| now.since(last) <= HOLD_OVER)
    }

    /// Whether there are hens about. The camera does not show one that stands beside or behind the robot.
    pub(crate) fn may_be_at_its_side(&self, now: Time) -> bool {
        self.last_seen.is_some_and(|last| now.since(last) <= HEN_MEMORY)
    }

    /// Whether the hens have shown that they do not keep their distance.
    pub(crate) fn are_tame(&self) -> bool {
        self.are_tame
    }

    pub(crate) fn near(&self) -> &[NearHen] {
        &self.near
    }

    /// Whether a step of any foot could touch a hen.
    pub(crate) fn is_any_close(&self, now: Time) -> bool {
        self.last_close.is_some_and(|last| now.since(last) <= CLOSE_HOLD_OVER)
    }
}

/// Her speed towards the robot, or 0.
pub(crate) fn approach_speed(hen: &HenTrack) -> f64 {
    (-on_floor(hen.velocity).dot(on_floor(hen.position).normalize_or_zero())).max(0.0)
}

pub(crate) fn on_floor(position: Vector3) -> DVec2 {
    dvec2(position.x, position.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAMES: u64 = 100;
    const FRAME_PERIOD: Duration = Duration::from_millis(100);

    /// In how many frames the arm is halted. The jaws close in frame `closes`, and `track` gives each frame's track.
    fn halted_frames(closes: u64, track: impl Fn(u64) -> Option<HenTrack>) -> usize {
        let grasp = Grasp { position: Vector3 { x: 0.3, y: 0.0, z: 0.02 }, ..Grasp::default() };
        let mut hens = NearHens::new(MissionConfig::default());
        let is_halted = |&frame: &u64| {
            let now = Time(FRAME_PERIOD * frame as u32);
            hens.update(track(frame).as_slice(), DAffine2::IDENTITY, Some(grasp), frame >= closes, now);
            hens.is_any_near(now)
        };
        (0..FRAMES).filter(is_halted).count()
    }

    fn small(x: f64, y: f64) -> HenTrack {
        HenTrack { id: 7, position: Vector3 { x, y, z: 0.0 }, radius: 0.03, ..HenTrack::default() }
    }

    #[test]
    fn anything_alive_at_the_jaws_halts_the_arm_for_as_long_as_it_is_there() {
        let from_frame_10 = |track: fn(u64) -> HenTrack| move |frame: u64| (frame >= 10).then(|| track(frame));
        let sitting_chick = from_frame_10(|_| small(0.32, 0.0));
        assert_eq!(halted_frames(FRAMES, sitting_chick), 90, "the jaws are still open");
        assert_eq!(halted_frames(20, sitting_chick), 90, "it was there before they closed");

        let pecking_head = from_frame_10(|frame| small(0.32 + 0.02 * (frame / 8 % 2) as f64, 0.0));
        assert_eq!(halted_frames(0, pecking_head), 90);
        assert_eq!(halted_frames(0, from_frame_10(|_| small(0.3, 0.09))), 90, "it is beside the jaws");
        assert_eq!(halted_frames(0, from_frame_10(|_| HenTrack { radius: 0.12, ..small(0.45, 0.0) })), 90);
    }

    #[test]
    fn away_from_the_jaws_a_small_thing_holds_the_robot_only_while_it_moves() {
        let litter = |_| Some(small(0.4, 0.1));
        assert_eq!(halted_frames(FRAMES, litter), 33);
        let chick_that_wakes = |frame: u64| Some(small(0.4 - 0.004 * frame.saturating_sub(50) as f64, 0.1));
        assert!(halted_frames(FRAMES, chick_that_wakes) > 55);
        let head_that_comes_back = |frame: u64| (frame % 30 < 10).then(|| small(0.4, 0.1));
        assert_eq!(halted_frames(FRAMES, head_that_comes_back), 3 * 13 + 10);
        assert_eq!(halted_frames(FRAMES, |_| Some(small(0.24, 0.26))), 100, "it may be the edge of a hen");
        let sitting_hen = |_| Some(HenTrack { radius: 0.12, ..small(0.36, 0.25) });
        assert_eq!(halted_frames(FRAMES, sitting_hen), 100);
    }

    #[test]
    fn a_hen_is_close_if_she_touches_the_robot_or_walks_at_it_and_a_stone_at_the_edge_is_not() {
        let is_close_after = |frames: u32, track: HenTrack| {
            let mut hens = NearHens::new(MissionConfig::default());
            let times = (0..=frames).map(|frame| Time(FRAME_PERIOD * frame));
            times.for_each(|now| drop(hens.update(&[track], DAffine2::IDENTITY, None, false, now)));
            assert!(hens.is_any_near(Time(FRAME_PERIOD * frames)));
            hens.is_any_close(Time(FRAME_PERIOD * frames))
        };
        let hen = HenTrack { radius: 0.12, ..small(0.45, 0.0) };
        let walking = |x: f64| HenTrack { velocity: Vector3 { x, y: 0.0, z: 0.0 }, ..hen };
        assert!(!is_close_after(1, hen) && !is_close_after(1, walking(0.2)));
        assert!(is_close_after(1, walking(-0.2)) && is_close_after(100, HenTrack { cut: true, ..hen }));
        let stone = HenTrack { cut: true, ..small(0.2, 0.25) };
        assert!(is_close_after(1, stone) && !is_close_after(100, stone));
    }

    #[test]
    fn the_lifted_egg_halts_the_arm_only_until_it_has_kept_still() {
        // The egg moves again with the arm.
        let egg = |frame: u64| (frame >= 10).then(|| small(0.4 + 0.002 * frame.saturating_sub(45) as f64, 0.0));
        assert_eq!(halted_frames(0, egg), 33);
    }

    #[test]
    fn hens_are_tame_once_one_has_stayed_within_the_footprint() {
        for (ahead, frames, are_tame) in [(0.4, 100, false), (0.3, 8, false), (0.3, 12, true)] {
            let mut hens = NearHens::new(MissionConfig::default());
            for frame in 0..200 {
                let track = (frame < frames).then(|| HenTrack { radius: 0.12, ..small(ahead, 0.0) });
                hens.update(track.as_slice(), DAffine2::IDENTITY, None, false, Time(FRAME_PERIOD * frame));
            }
            assert_eq!(hens.are_tame(), are_tame, "{ahead}, {frames}");
        }
    }
}

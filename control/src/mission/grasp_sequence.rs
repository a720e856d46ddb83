//! One attempt at one egg: align by sight, pick, check that the egg has left the floor, stow it, and check again.
//!
//! An arm with feedback feels whether it has the egg. For any other, the camera must tell, and it sees neither the jaws
//! nor the basket. An egg then counts as stowed only if its place was seen to be bare floor, the body stayed level, and no
//! egg turned up nearby afterwards.

use std::ops::RangeInclusive;

use clutch_bus::messages::{EggTrack, Grasp, OccupancyGrid, Twist};
use glam::{DVec2, dvec2};

use super::egg_map::{track_position, track_std_dev};
use super::path_follower::{SPEED_GAIN, TURN_GAIN};
use super::{MissionConfig, jaw_heading};
use crate::body::GraspResult;
use crate::floor_frame::is_free;

/// The robot walks until the egg is within this many metres of the grasp point, ahead and to the side.
/// Once it stands, twice this is allowed, since the arm makes up that much.
const ALIGNMENT_TOLERANCE: DVec2 = dvec2(0.012, 0.03);
/// It aims this many metres past the grasp point, so that its last steps are not too short to count.
const OVERSHOOT: f64 = 0.008;
/// The share of its speed that the robot gives up for each radian of the egg's bearing.
const SLOWDOWN_PER_RADIAN: f64 = 3.0;
/// A base that can do so moves sideways by up to this many metres, to take the egg from the direction that was planned.
const MAX_SIDESTEP: f64 = 0.1;
/// At a wall it must face that way within this many radians, unless that takes longer than this many seconds.
const HEADING_TOLERANCE: f64 = 0.07;
const HEADING_TIMEOUT: f64 = 10.0;
/// The robot stands for this many seconds before it picks.
const SETTLING_TIME: f64 = 0.9;
/// It has stood only while the egg has stayed within this many metres of one place in its frame. A slow gait goes on
/// stepping and swaying for seconds after it is told to stop.
const SETTLING_TOLERANCE: f64 = 0.004;
/// The egg's position must be known to this many metres, which is a third of the jaws' play.
const MAX_STD_DEV: f64 = 0.007;
/// The robot aligns only with a track that was seen within this many seconds.
const MAX_TRACK_AGE: f32 = 0.5;
/// The attempt ends after this many seconds without such a track.
const LOST_TIMEOUT: f64 = 2.0;
/// After this many seconds of aligning, the egg counts as not seen. The slow walk needs most of them.
const ALIGNMENT_TIMEOUT: f64 = 40.0;
/// A track is the egg if it is within this many metres of where the egg is expected.
const SEARCH_RADIUS: f64 = 0.15;
/// After the pick, and again after the stow, the robot looks at the floor for this many frames.
const VERIFICATION_FRAMES: u32 = 6;
/// An egg within this many metres of the grasp point has not moved.
const UNMOVED_RADIUS: f64 = 0.025;
/// The pick has missed if this many of those frames show the egg unmoved.
const FRAMES_FOR_MISS: u32 = 2;
/// The egg is gone if this many of them show bare floor in its place, and fewer eggs than before.
const FRAMES_FOR_GONE: u32 = 4;
/// On a body that tilts by more radians than this, an egg can be struck, or roll out of its pocket.
const MAX_TILT: f64 = 0.1;
/// If the body tilts by this many radians more during a pick, the arm is pushing against something, and would tip it over.
const OBSTRUCTED_TILT: f64 = 0.06;
/// A gripper that takes longer than this many seconds over one request has failed.
const GRIPPER_TIMEOUT: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GraspOutcome {
    Stowed,
    /// The egg is where it was.
    Missed,
    /// The egg has left its place, but it may have been knocked away or dropped.
    Uncertain,
    /// The egg was not seen well enough to pick.
    NotSeen,
    /// The arm has met something above the egg.
    Obstructed,
}

/// What the sequence asks for in one step.
pub(super) enum GraspStep {
    Drive(Twist),
    Request(Grasp),
    Finished(GraspOutcome),
    GripperTimeout,
}

/// What the sequence is given in one step. Positions are in the robot's present ground frame.
pub(super) struct GraspInput<'a> {
    pub(super) now: f64,
    /// Where the map has the egg, unless it has forgotten it.
    pub(super) expected_position: Option<DVec2>,
    pub(super) egg_tracks: &'a [EggTrack],
    /// The floor of a frame that no step has used yet, if there is one.
    pub(super) new_floor: Option<&'a OccupancyGrid>,
    /// The body's angle from level, in radians.
    pub(super) tilt: f64,
    /// The last request that the gripper has finished.
    pub(super) finished_grasp: u32,
    /// What the arm has felt of that request.
    pub(super) result: Option<GraspResult>,
    /// Whether the egg lies at a wall or at furniture.
    pub(super) is_hemmed_in: bool,
    /// The direction of the approach that was planned, as a unit vector.
    pub(super) direction: DVec2,
    /// How fast the base may move to the left, in metres a second. It ends at 0 on a side where the base cannot go.
    pub(super) sideways_speeds: RangeInclusive<f64>,
}

/// Since when the egg has been at one place in the robot's frame.
#[derive(Clone, Copy)]
struct Standstill {
    since: f64,
    egg_position: DVec2,
}

#[derive(Clone, Copy)]
enum Stage {
    /// The robot walks until the egg is at the grasp point, and then settles.
    Aligning { last_seen_at: f64, standstill: Option<Standstill> },
    /// The gripper takes the egg, and holds it out of view.
    Picking { tilt_before: f64 },
    /// The robot looks whether the egg is gone.
    Verifying(Evidence),
    /// The gripper stows the egg, or goes to rest after a miss.
    Finishing { outcome: GraspOutcome },
    /// The robot looks whether the egg has fallen out of the jaws on its way.
    Confirming(Evidence),
}

/// Counts of frames since the pick.
#[derive(Clone, Copy, Default)]
struct Evidence {
    frames: u32,
    egg_unmoved: u32,
    egg_gone: u32,
}

impl Evidence {
    fn outcome(&self) -> GraspOutcome {
        if self.egg_unmoved >= FRAMES_FOR_MISS {
            GraspOutcome::Missed
        } else if self.egg_gone >= FRAMES_FOR_GONE {
            GraspOutcome::Stowed
        } else {
            GraspOutcome::Uncertain
        }
    }
}

pub(super) struct GraspSequence {
    /// How far ahead of its centre the robot is to have the egg, in metres.
    pub(super) reach: f64,
    stage: Stage,
    /// When the last request was made, or else when the sequence began. Timeouts count from here.
    waiting_since: f64,
    /// The last request. It is repeated in every step until the next is made.
    request: Grasp,
    /// How many eggs lay near the grasp point before the pick.
    eggs_before: usize,
    /// The body's greatest tilt since the pick began.
    max_tilt: f64,
}

impl GraspSequence {
    /// The sequence numbers its requests on from `finished_grasp`.
    pub(super) fn new(reach: f64, pocket: u8, finished_grasp: u32, now: f64) -> Self {
        Self {
            reach,
            stage: Stage::Aligning { last_seen_at: now, standstill: None },
            waiting_since: now,
            request: Grasp { id: finished_grasp, pocket, ..Grasp::default() },
            eggs_before: 0,
            max_tilt: 0.0,
        }
    }

    pub(super) fn is_aligning(&self) -> bool {
        matches!(self.stage, Stage::Aligning { .. })
    }

    /// Whether the gripper has been told to put the egg in its pocket.
    pub(super) fn is_stowing(&self) -> bool {
        self.request.action == Grasp::STOW
    }

    pub(super) fn step(&mut self, input: &GraspInput, config: &MissionConfig) -> GraspStep {
        let is_request_finished = input.finished_grasp == self.request.id;
        if !self.is_aligning() {
            self.max_tilt = self.max_tilt.max(input.tilt);
        }
        match self.stage {
            Stage::Aligning { last_seen_at, standstill } => {
                return self.align(last_seen_at, standstill, input, config);
            }
            _ if input.now - self.waiting_since > GRIPPER_TIMEOUT => {
                return GraspStep::GripperTimeout;
            }
            Stage::Picking { tilt_before } if input.tilt > tilt_before + OBSTRUCTED_TILT => {
                return GraspStep::Finished(GraspOutcome::Obstructed);
            }
            Stage::Picking { .. } if is_request_finished => match input.result {
                None => self.stage = Stage::Verifying(Evidence::default()),
                Some(GraspResult::Held) => self.begin_finishing(GraspOutcome::Stowed, input.now),
                Some(GraspResult::Empty) => return GraspStep::Finished(GraspOutcome::Missed),
                Some(GraspResult::Obstructed) => return GraspStep::Finished(GraspOutcome::Obstructed),
            },
            Stage::Verifying(evidence) if evidence.frames < VERIFICATION_FRAMES => {
                self.stage = Stage::Verifying(self.add_frame(evidence, input));
            }
            Stage::Verifying(evidence) => self.begin_finishing(evidence.outcome(), input.now),
            Stage::Finishing { outcome: GraspOutcome::Stowed } if is_request_finished => match input.result {
                None => self.stage = Stage::Confirming(Evidence::default()),
                Some(GraspResult::Held) if self.max_tilt <= MAX_TILT => {
                    return GraspStep::Finished(GraspOutcome::Stowed);
                }
                Some(_) => return GraspStep::Finished(GraspOutcome::Uncertain),
            },
            Stage::Finishing { outcome } if is_request_finished => return GraspStep::Finished(outcome),
            Stage::Confirming(evidence) if evidence.frames < VERIFICATION_FRAMES => {
                self.stage = Stage::Confirming(self.add_frame(evidence, input));
            }
            Stage::Confirming(evidence) => {
                let is_confirmed = evidence.outcome() == GraspOutcome::Stowed && self.max_tilt <= MAX_TILT;
                return GraspStep::Finished(if is_confirmed { GraspOutcome::Stowed } else { GraspOutcome::Uncertain });
            }
            Stage::Picking { .. } | Stage::Finishing { .. } => {}
        }
        GraspStep::Request(self.request)
    }

    fn align(
        &mut self,
        last_seen_at: f64,
        standstill: Option<Standstill>,
        input: &GraspInput,
        config: &MissionConfig,
    ) -> GraspStep {
        let now = input.now;
        let is_in_time = now - self.waiting_since < ALIGNMENT_TIMEOUT;
        let egg = match find_egg(input) {
            Some(egg) if is_in_time => egg,
            _ if now - last_seen_at > LOST_TIMEOUT => return GraspStep::Finished(GraspOutcome::NotSeen),
            _ => return GraspStep::Drive(Twist::default()),
        };

        // An egg that is nearer than planned is taken from here if the arm can, since the robot does not see behind it.
        let DVec2 { x: ahead, y: left } = track_position(egg);
        // An arm that is stretched beyond its limit holds an egg by the edge, and may drop it.
        let farthest = self.reach.min(config.max_reach() - ALIGNMENT_TOLERANCE.x).max(config.reach);
        let error = dvec2(ahead - ahead.clamp(config.reach, farthest), left);
        let sideways_speed = sidestep(track_position(egg), input);
        let slack = if standstill.is_some() { 2.0 } else { 1.0 };
        let is_askew = sideways_speed != 0.0
            && input.is_hemmed_in
            && now - self.waiting_since < HEADING_TIMEOUT
            && track_position(egg).angle_to(input.direction).abs() > slack * HEADING_TOLERANCE;
        if is_askew || !error.abs().cmplt(ALIGNMENT_TOLERANCE * slack).all() {
            self.stage = Stage::Aligning { last_seen_at: now, standstill: None };
            let bearing = track_position(egg).to_angle();
            let alignment = (1.0 - SLOWDOWN_PER_RADIAN * bearing.abs()).max(0.0);
            let speed = if error.x == 0.0 { 0.0 } else { SPEED_GAIN * (error.x + OVERSHOOT.copysign(error.x)) };
            let mut twist = config.limited_twist(speed * alignment, TURN_GAIN * bearing);
            twist.linear.y = sideways_speed;
            return GraspStep::Drive(twist);
        }

        let egg_position = track_position(egg);
        let standstill = standstill
            .filter(|standstill| standstill.egg_position.distance(egg_position) < SETTLING_TOLERANCE)
            .unwrap_or(Standstill { since: now, egg_position });
        let has_settled = now - standstill.since > SETTLING_TIME;
        if has_settled && egg.unseen == 0.0 && track_std_dev(egg) < MAX_STD_DEV {
            self.begin_pick(egg, input, config);
            return GraspStep::Request(self.request);
        }
        self.stage = Stage::Aligning { last_seen_at: now, standstill: Some(standstill) };
        GraspStep::Drive(Twist::default())
    }

    fn begin_pick(&mut self, egg: &EggTrack, input: &GraspInput, config: &MissionConfig) {
        self.request = Grasp { position: egg.position, width: egg.width, heading: egg.heading, ..self.request };
        if config.arm.turns_jaws {
            let heading = jaw_heading::choose(egg, input.egg_tracks, input.is_hemmed_in);
            self.request.heading = heading as f32;
            self.request.width = jaw_heading::width_across(egg, heading) as f32;
        }
        self.eggs_before = self.count_eggs_within(SEARCH_RADIUS, input.egg_tracks);
        self.make_request(Grasp::PICK, input.now);
        self.stage = Stage::Picking { tilt_before: input.tilt };
    }

    fn add_frame(&self, mut evidence: Evidence, input: &GraspInput) -> Evidence {
        let Some(floor) = input.new_floor else { return evidence };
        evidence.frames += 1;
        if self.count_eggs_within(UNMOVED_RADIUS, input.egg_tracks) > 0 {
            evidence.egg_unmoved += 1;
        }
        let has_fewer_eggs = self.count_eggs_within(SEARCH_RADIUS, input.egg_tracks) < self.eggs_before;
        if has_fewer_eggs && is_free(floor, self.grasp_point()) {
            evidence.egg_gone += 1;
        }
        evidence
    }

    /// An egg that may be in the jaws is stowed, since opening them would drop it.
    fn begin_finishing(&mut self, outcome: GraspOutcome, now: f64) {
        self.make_request(if outcome == GraspOutcome::Missed { Grasp::REST } else { Grasp::STOW }, now);
        self.stage = Stage::Finishing { outcome };
    }

    fn grasp_point(&self) -> DVec2 {
        dvec2(self.request.position.x, self.request.position.y)
    }

    fn make_request(&mut self, action: u8, now: f64) {
        self.request.id = self.request.id.wrapping_add(1);
        self.request.action = action;
        self.waiting_since = now;
    }

    /// How many eggs the last frame showed within `radius` of the grasp point.
    fn count_eggs_within(&self, radius: f64, tracks: &[EggTrack]) -> usize {
        let grasp_point = self.grasp_point();
        let is_counted = |track: &EggTrack| track.unseen == 0.0 && track_position(track).distance(grasp_point) < radius;
        tracks.iter().filter(|track| is_counted(track)).count()
    }
}

/// The speed to the left that brings the robot onto the planned line through an egg.
fn sidestep(egg: DVec2, input: &GraspInput) -> f64 {
    let to_line = input.direction.perp_dot(egg);
    let speed = if to_line.abs() < MAX_SIDESTEP { SPEED_GAIN * to_line } else { 0.0 };
    speed.clamp(*input.sideways_speeds.start(), *input.sideways_speeds.end())
}

/// The track that is nearest to where the egg is expected.
fn find_egg<'a>(input: &GraspInput<'a>) -> Option<&'a EggTrack> {
    let expected = input.expected_position?;
    let distance = |track: &EggTrack| track_position(track).distance(expected);
    input
        .egg_tracks
        .iter()
        .filter(|track| track.confirmed && track.unseen < MAX_TRACK_AGE && distance(track) < SEARCH_RADIUS)
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

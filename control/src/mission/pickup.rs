//! One try at one egg: align by sight, grasp, look whether it is gone, and stow it.

use clutch_bus::messages::{EggTrack, Grasp, Twist};
use glam::{DVec2, dvec2};

use super::Errand;
use super::eggs::{error_of, on_floor};
use super::travel::{SPEED_GAIN, TURN_GAIN, twist};

/// It walks until the egg is within so many metres of the jaws' place, ahead and aside. The arm makes up twice that.
const TOLERANCE: DVec2 = dvec2(0.02, 0.03);
/// It grasps when it has stood for so many seconds, and the egg is known to so many metres: a third of the jaws' play.
const SETTLING: f64 = 0.9;
const MOST_ERROR: f64 = 0.007;
/// It gives up after so many seconds without a sight of the egg, or in all.
const MOST_UNSEEN: f64 = 2.0;
const MOST_TIME: f64 = 20.0;
/// A track is the egg if it is within so many metres of where the egg is expected.
const EXPECTED: f64 = 0.15;
/// Afterwards it looks at the floor for so many frames. An egg within so many metres of the place has not moved.
const FRAMES_TO_CHECK: u32 = 6;
const UNMOVED: f64 = 0.025;
/// A gripper that takes longer than so many seconds over a request has failed.
const GRIPPER_TIME: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Stowed,
    /// It is where it was.
    Missed,
    /// One lies nearby that was not seen before: it was knocked there, or hid behind the one that is now in the pocket.
    Unsure,
    /// It was not seen, or not well enough to grasp.
    Lost,
    GripperSilent,
}

pub(super) enum Step {
    Move(Twist),
    Grasp(Grasp),
    Over(Outcome),
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// With the seconds at which the egg was last seen, and since which the robot has stood.
    Aligning {
        seen: f64,
        standing: Option<f64>,
    },
    Picking,
    /// With the frames so far, those that show it unmoved, and those that show as many eggs as before.
    Checking([u32; 3]),
    Ending(Outcome),
}

#[derive(Debug)]
pub(super) struct Pickup {
    pub(super) egg: u32,
    stage: Stage,
    /// The second at which the stage began.
    began: f64,
    /// The request, and the eggs that lay near its place when it was made.
    grasp: Grasp,
    crowd: usize,
}

/// What a pickup goes by, at one tick.
pub(super) struct Senses<'a> {
    pub(super) now: f64,
    /// In the robot's ground frame as it is now.
    pub(super) expected: DVec2,
    pub(super) tracks: &'a [EggTrack],
    pub(super) is_new_frame: bool,
    pub(super) grasped: u32,
}

impl Pickup {
    /// Its requests are numbered on from `last_request`.
    pub(super) fn new(egg: u32, pocket: u8, last_request: u32, now: f64) -> Self {
        let grasp = Grasp { id: last_request, pocket, ..Grasp::default() };
        Self { egg, stage: Stage::Aligning { seen: now, standing: None }, began: now, grasp, crowd: 0 }
    }

    pub(super) fn is_aligning(&self) -> bool {
        matches!(self.stage, Stage::Aligning { .. })
    }

    fn request(&mut self, action: u8, stage: Stage, now: f64) -> Step {
        (self.grasp.id, self.grasp.action, self.stage, self.began) =
            (self.grasp.id.wrapping_add(1), action, stage, now);
        Step::Grasp(self.grasp)
    }

    /// The eggs that are seen within a distance of the place of the grasp.
    fn count_within(&self, distance: f64, tracks: &[EggTrack]) -> usize {
        let place = dvec2(self.grasp.position.x, self.grasp.position.y);
        tracks.iter().filter(|track| track.unseen == 0.0 && on_floor(track).distance(place) < distance).count()
    }

    pub(super) fn step(&mut self, senses: &Senses, errand: &Errand) -> Step {
        let is_done = senses.grasped == self.grasp.id;
        match self.stage {
            Stage::Aligning { seen, standing } => return self.align(seen, standing, senses, errand),
            _ if senses.now - self.began > GRIPPER_TIME => return Step::Over(Outcome::GripperSilent),
            Stage::Picking if is_done => self.stage = Stage::Checking([0; 3]),
            Stage::Checking([frames, unmoved, as_many]) if frames >= FRAMES_TO_CHECK => {
                let (action, outcome) = match (unmoved, as_many) {
                    (2.., _) => (Grasp::REST, Outcome::Missed),
                    (_, 3..) => (Grasp::STOW, Outcome::Unsure),
                    _ => (Grasp::STOW, Outcome::Stowed),
                };
                return self.request(action, Stage::Ending(outcome), senses.now);
            }
            Stage::Checking([frames, unmoved, as_many]) if senses.is_new_frame => {
                let [is_unmoved, are_as_many] = [(UNMOVED, 1), (EXPECTED, self.crowd)]
                    .map(|(within, least)| self.count_within(within, senses.tracks) >= least);
                self.stage =
                    Stage::Checking([frames + 1, unmoved + u32::from(is_unmoved), as_many + u32::from(are_as_many)]);
            }
            Stage::Ending(outcome) if is_done => return Step::Over(outcome),
            _ => {}
        }
        Step::Grasp(self.grasp)
    }

    fn align(&mut self, seen: f64, standing: Option<f64>, senses: &Senses, errand: &Errand) -> Step {
        let Senses { now, expected, tracks, .. } = *senses;
        let gap = |track: &EggTrack| on_floor(track).distance(expected);
        let near = tracks.iter().filter(|track| track.confirmed && track.unseen < 0.5 && gap(track) < EXPECTED);
        let Some(egg) = near.min_by(|a, b| gap(a).total_cmp(&gap(b))).filter(|_| now - self.began < MOST_TIME) else {
            return if now - seen > MOST_UNSEEN { Step::Over(Outcome::Lost) } else { Step::Move(Twist::default()) };
        };
        let error = on_floor(egg) - dvec2(errand.reach, 0.0);
        let standing = error
            .abs()
            .cmplt(TOLERANCE * if standing.is_some() { 2.0 } else { 1.0 })
            .all()
            .then(|| standing.unwrap_or(now));
        self.stage = Stage::Aligning { seen: now, standing };
        match standing {
            Some(since) if now - since > SETTLING && egg.unseen == 0.0 && error_of(egg) < MOST_ERROR => {
                self.grasp = Grasp { position: egg.position, width: egg.width, heading: egg.heading, ..self.grasp };
                self.crowd = self.count_within(EXPECTED, tracks);
                self.request(Grasp::PICK, Stage::Picking, now)
            }
            Some(_) => Step::Move(Twist::default()),
            None => {
                let bearing = on_floor(egg).to_angle();
                Step::Move(twist(
                    SPEED_GAIN * error.x * (1.0 - 3.0 * bearing.abs()).max(0.0),
                    TURN_GAIN * bearing,
                    errand,
                ))
            }
        }
    }
}

//! How long a mission waits for each thing, and what it does then. All times are in seconds.

use crate::hold::{Hold, WaitTimer};
use crate::{Ending, Recall};

/// Frames, odometry or the disk may be missing for this long. That is enough for their programs to restart.
const MAX_OUTAGE: f64 = 60.0;
/// The robot watches a near hen for this long, before it may turn away from her.
const HEN_PATIENCE: f64 = 1.0;
/// The arm waits this long before it gives a pick up, since that costs another approach.
const ARM_PATIENCE: f64 = 8.0;
/// After this long near hens the robot turns home, and after this long it lies down where it is.
const HEN_RECALL_TIME: f64 = 90.0;
const MAX_HEN_WAIT: f64 = 120.0;
/// Among tame hens the robot waits often. Each second of work makes up for this many of waiting for them.
const HEN_RECOVERY: f64 = 10.0;
/// A robot that must lie down gives a hen this long to step aside.
const HEN_GRACE: f64 = 8.0;
/// A paused robot stands for this long, and then lies down. It stays paused.
const MAX_STANDING_PAUSE: f64 = 300.0;

#[derive(Default)]
pub(super) struct Waits {
    outage: WaitTimer,
    hen: WaitTimer,
    pause: f64,
    before_lying_down: f64,
}

impl Waits {
    /// Counts a step in which the robot was told to move. It gives the mission's ending if a wait is at its limit.
    pub(super) fn count_work(&mut self, hold: Option<&Hold>, seconds: f64) -> Option<Ending> {
        self.pause = 0.0;
        self.before_lying_down = 0.0;
        match hold {
            None => {
                self.outage.update(false, seconds);
                self.hen.update(false, HEN_RECOVERY * seconds);
            }
            Some(Hold::Hen) => self.hen.update(true, seconds),
            Some(_) => self.outage.update(true, seconds),
        }
        hold.filter(|_| self.outage.exceeds(MAX_OUTAGE) || self.hen.exceeds(MAX_HEN_WAIT)).map(Hold::ending)
    }

    /// Counts a paused step, and says whether the robot has stood for long enough.
    pub(super) fn count_pause(&mut self, seconds: f64) -> bool {
        self.pause += seconds;
        self.pause > MAX_STANDING_PAUSE
    }

    /// Counts a step in which a hen keeps the robot from lying down, and says whether it has waited for long enough.
    pub(super) fn count_hen_before_lying_down(&mut self, seconds: f64) -> bool {
        self.before_lying_down += seconds;
        self.before_lying_down > HEN_GRACE
    }

    /// The next mission has its whole patience again.
    pub(super) fn end_mission(&mut self) {
        self.outage = WaitTimer::default();
        self.hen = WaitTimer::default();
    }

    pub(super) fn should_give_way(&self) -> bool {
        self.hen.exceeds(HEN_PATIENCE)
    }

    pub(super) fn should_give_pick_up(&self) -> bool {
        self.hen.exceeds(ARM_PATIENCE)
    }

    pub(super) fn recall(&self) -> Option<Recall> {
        self.hen.exceeds(HEN_RECALL_TIME).then_some(Recall::Hens)
    }
}

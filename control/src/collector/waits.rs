//! How long a mission waits for each thing, and what it does then. All times are in seconds.

use crate::hold::{Hold, WaitTimer};
use crate::{Ending, Recall};

/// Frames, odometry or the disk may be missing for this long. That is enough for their programs to restart.
const MAX_OUTAGE: f64 = 60.0;
/// The robot watches a near hen for this long, before it may turn away from her.
const HEN_PATIENCE: f64 = 1.0;
/// On its way round her she comes near again and again. It does not watch her anew if that happens within this time.
const DETOUR_TIME: f64 = 4.0;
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
    /// For how long hens have halted the present pick.
    arm: f64,
    /// What is left of the detour time.
    detour: f64,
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
        let is_giving_way = hold == Some(&Hold::Hen) && self.should_give_way();
        self.detour = if is_giving_way { DETOUR_TIME } else { self.detour - seconds };
        hold.filter(|_| self.outage.exceeds(MAX_OUTAGE) || self.hen.exceeds(MAX_HEN_WAIT)).map(Hold::ending)
    }

    /// Counts a step of work, in which a hen may halt the arm, and says whether the arm has waited for long enough.
    pub(super) fn count_arm(&mut self, is_at_pick: bool, is_halted: bool, seconds: f64) -> bool {
        if !is_at_pick {
            self.arm = 0.0;
        } else if is_halted {
            self.arm += seconds;
        }
        is_halted && self.arm > ARM_PATIENCE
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
        self.detour = 0.0;
    }

    pub(super) fn should_give_way(&self) -> bool {
        self.hen.exceeds(HEN_PATIENCE) || self.detour > 0.0
    }

    pub(super) fn recall(&self) -> Option<Recall> {
        self.hen.exceeds(HEN_RECALL_TIME).then_some(Recall::Hens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_robot_watches_a_hen_once_and_not_again_on_its_way_round_her() {
        for (walked, must_watch) in [(2.0, false), (5.0, true)] {
            let mut waits = Waits::default();
            waits.count_work(Some(&Hold::Hen), 0.5);
            assert!(!waits.should_give_way());
            waits.count_work(Some(&Hold::Hen), 1.0);
            waits.count_work(None, walked);
            waits.count_work(Some(&Hold::Hen), 0.1);
            assert_eq!(!waits.should_give_way(), must_watch, "{walked}");
        }
    }

    #[test]
    fn each_pick_has_the_arms_whole_patience() {
        let mut waits = Waits::default();
        assert!(!waits.count_arm(false, true, 20.0) && !waits.count_arm(true, true, 7.0));
        assert!(waits.count_arm(true, true, 2.0));
        assert!(!waits.count_arm(false, false, 0.1) && !waits.count_arm(true, true, 7.0));
    }
}

//! When a walker that stands among hens nudges them. Times are in seconds.

use clutch_bus::messages::Twist;

use crate::body::{BaseState, BodyCommand};

/// In this time a hen may have settled against the robot. One that only pecks has left by then.
const SETTLING_TIME: f64 = 6.0;
/// A robot that waits for a hen keeps still for this long before it nudges. Most hens leave sooner.
const STILL_TIME: f64 = 4.0;
/// After a whole nudge, the robot has this long to turn away.
const TURNING_TIME: f64 = 4.0;

#[derive(Default)]
pub(super) struct NudgeTimer {
    /// For how long the robot has neither walked nor finished a nudge.
    standing: f64,
    /// What is left of the time to turn away.
    turning_left: f64,
}

impl NudgeTimer {
    /// Takes one step's command, and the base's answer.
    pub(super) fn update(&mut self, command: &BodyCommand, state: &BaseState, seconds: f64) {
        let has_finished = command.nudge && !state.is_nudging;
        self.standing = if has_finished || command.twist != Twist::default() { 0.0 } else { self.standing + seconds };
        self.turning_left = if has_finished { TURNING_TIME } else { self.turning_left - seconds };
    }

    /// Whether the robot must nudge before it takes a step.
    pub(super) fn is_due(&self) -> bool {
        self.standing > SETTLING_TIME
    }

    /// Whether a robot that waits anyway may use the time to nudge.
    pub(super) fn may_begin(&self) -> bool {
        self.standing > STILL_TIME
    }

    pub(super) fn has_just_nudged(&self) -> bool {
        self.turning_left > 0.0
    }
}

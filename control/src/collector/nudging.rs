//! When a robot that has stood still must nudge the hens around it, before it takes a step. Times are in seconds.

use clutch_bus::messages::Twist;

use crate::body::{BaseState, BodyCommand};

/// In this time a hen may have settled against the robot. One that only pecks has left by then.
const SETTLING_TIME: f64 = 6.0;
/// After a nudge, the robot has this long to turn away.
const TURNING_TIME: f64 = 4.0;

#[derive(Default)]
pub(super) struct NudgeTimer {
    /// For how long the robot has neither walked nor nudged.
    standing: f64,
    /// What is left of the time to turn away.
    turning_left: f64,
}

impl NudgeTimer {
    /// Takes one step's command, and the base's answer.
    pub(super) fn update(&mut self, command: &BodyCommand, state: &BaseState, seconds: f64) {
        let is_nudging = !command.hold && (command.nudge || state.is_nudging);
        self.standing = if is_nudging || command.twist != Twist::default() { 0.0 } else { self.standing + seconds };
        self.turning_left = if is_nudging { TURNING_TIME } else { self.turning_left - seconds };
    }

    pub(super) fn is_due(&self) -> bool {
        self.standing > SETTLING_TIME
    }

    pub(super) fn has_just_nudged(&self) -> bool {
        self.turning_left > 0.0
    }
}

//! The arithmetic of calibrating one servo: its zero, its direction and its limits.
//!
//! A person judges each step. Pulses are in microseconds, and angles are in degrees, as that person types them.

use std::ops::RangeInclusive;

use crate::body::spotmicro::JOINT_COUNT;
use crate::drivers::Channel;

/// The largest change of a pulse in one tick. The servo then moves slowly enough to be stopped by hand.
const MAX_PULSE_STEP: f64 = 10.0;
/// The movement that shows which way a servo turns, in degrees.
const TEST_MOVEMENT: f64 = 15.0;
/// The furthest that a limit may be from the zero, in degrees.
const MAX_TRAVEL: f64 = 135.0;
/// A pulse that is this close to its target has reached it.
const PULSE_TOLERANCE: f64 = 1e-6;

/// The calibration of one servo, which is the only one that is switched on.
#[derive(Debug)]
pub struct ServoCalibration {
    joint: usize,
    channel: Channel,
    /// The pulse that is being sent.
    pulse: f64,
}

impl ServoCalibration {
    /// Starts from the joint's present calibration, with the servo at its zero.
    pub fn new(joint: usize, channel: Channel) -> Self {
        Self { joint, channel, pulse: channel.zero_pulse }
    }

    /// The joint's index.
    pub fn joint(&self) -> usize {
        self.joint
    }

    /// The calibration so far.
    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    /// The joint's angle at its zero.
    pub fn zero_degrees(&self) -> f64 {
        self.channel.zero_angle.to_degrees()
    }

    /// Adds to the zero's pulse, within what any servo may be sent.
    pub fn shift_zero(&mut self, microseconds: f64) {
        let shifted = self.channel.zero_pulse + microseconds;
        self.channel.zero_pulse = shifted.clamp(*Channel::PULSE_RANGE.start(), *Channel::PULSE_RANGE.end());
    }

    /// The pulse that turns the joint a little above its zero, if the direction is right.
    pub fn direction_test_pulse(&self) -> f64 {
        self.channel.pulse(self.channel.zero_angle + TEST_MOVEMENT.to_radians())
    }

    /// Records that the servo turns the other way.
    pub fn reverse(&mut self) {
        self.channel.gain = -self.channel.gain;
    }

    /// The angles that the lower limit may have.
    pub fn lower_limit_range(&self) -> RangeInclusive<f64> {
        let zero = self.zero_degrees();
        zero - MAX_TRAVEL..=zero
    }

    /// The angles that the upper limit may have.
    pub fn upper_limit_range(&self) -> RangeInclusive<f64> {
        let zero = self.zero_degrees();
        zero..=zero + MAX_TRAVEL
    }

    /// The pulse for an angle.
    pub fn pulse_for(&self, degrees: f64) -> f64 {
        self.channel.pulse(degrees.to_radians())
    }

    /// Moves one tick's step towards a pulse. Returns what to send to each joint; all the others are off.
    pub fn step_towards(&mut self, target_pulse: f64) -> [Option<f64>; JOINT_COUNT] {
        self.pulse += (target_pulse - self.pulse).clamp(-MAX_PULSE_STEP, MAX_PULSE_STEP);
        std::array::from_fn(|joint| (joint == self.joint).then_some(self.pulse))
    }

    /// Whether this is the pulse that is being sent.
    pub fn has_reached(&self, target_pulse: f64) -> bool {
        (self.pulse - target_pulse).abs() < PULSE_TOLERANCE
    }
}

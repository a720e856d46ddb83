//! What a servo's steps mean, in the terms of LeRobot's calibration.

use std::ops::RangeInclusive;

use super::{JAW, JOINT_COUNT, ROLL};
use crate::drivers::feetech::{STEP_ANGLE, STEPS_PER_TURN};

/// From one mechanical stop to the other, in degrees.
const TRAVEL: [[f64; 2]; JOINT_COUNT] =
    [[-110.0, 110.0], [-100.0, 100.0], [-97.0, 97.0], [-95.0, 95.0], [-157.0, 163.0], [-10.0, 100.0]];
/// No joint is sent nearer than this to a stop.
const STOP_MARGIN: f64 = 1.5f64.to_radians();
/// A range that was measured may differ from the joint's travel by this many degrees. The jaw's need not be whole.
const TRAVEL_TOLERANCE: f64 = 35.0;
const MIN_JAW_TRAVEL: f64 = 70.0;
const WHOLE_TURN: [i32; 2] = [0, STEPS_PER_TURN - 1];

/// That of one joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointCalibration {
    /// The servo has this stored, and subtracts it from its positions by itself. It is kept only to be compared.
    pub homing_offset: i32,
    /// The positions at the two stops, or the whole turn if they were not measured. The joint's angle is 0 in the middle,
    /// except that the jaw is shut at the first.
    pub range: [i32; 2],
    /// What the camera has found must be added to the angle; `None` until it has looked.
    pub correction: Option<f64>,
}

impl JointCalibration {
    /// That of an arm that is exactly as it was drawn.
    pub fn ideal(joint: usize) -> Self {
        let at_stops =
            TRAVEL[joint].map(|degrees| STEPS_PER_TURN / 2 + (degrees.to_radians() / STEP_ANGLE).round() as i32);
        Self { homing_offset: 0, range: if joint == ROLL { WHOLE_TURN } else { at_stops }, correction: None }
    }

    /// The calibration of a joint, or why these numbers cannot be one.
    pub fn new(joint: usize, homing_offset: i32, range: [i32; 2]) -> Result<Self, String> {
        let [min, max] = range;
        if homing_offset.unsigned_abs() >= STEPS_PER_TURN as u32 / 2 {
            return Err(format!("its homing offset of {homing_offset} is more than a servo can store"));
        }
        if !(0..STEPS_PER_TURN).contains(&min) || !(min..STEPS_PER_TURN).contains(&max) {
            return Err(format!("its range from {min} to {max} does not rise within 0 to {}", STEPS_PER_TURN - 1));
        }
        let measured = (f64::from(max - min) * STEP_ANGLE).to_degrees();
        let travel = TRAVEL[joint][1] - TRAVEL[joint][0];
        let least = if joint == JAW { MIN_JAW_TRAVEL } else { travel - TRAVEL_TOLERANCE };
        let is_wrist = (super::WRIST..=ROLL).contains(&joint);
        if (least..=travel + TRAVEL_TOLERANCE).contains(&measured) || (is_wrist && range == WHOLE_TURN) {
            return Ok(Self { homing_offset, range, correction: None });
        }
        Err(format!("its range is {measured:.0}°, and the joint turns by about {travel:.0}°"))
    }

    /// Whether the joint's zero is only wherever it was held, as LeRobot leaves a LeKiwi's wrist.
    pub fn is_zero_a_guess(&self) -> bool {
        self.range == WHOLE_TURN && self.correction.is_none()
    }

    fn zero(&self, joint: usize) -> f64 {
        let [min, max] = self.range.map(f64::from);
        let nominal = if joint == JAW { min - TRAVEL[JAW][0].to_radians() / STEP_ANGLE } else { min.midpoint(max) };
        nominal - self.correction.unwrap_or(0.0) / STEP_ANGLE
    }

    pub(super) fn angle(&self, joint: usize, steps: i32) -> f64 {
        (f64::from(steps) - self.zero(joint)) * STEP_ANGLE
    }

    pub(super) fn steps(&self, joint: usize, angle: f64) -> i32 {
        ((self.zero(joint) + angle / STEP_ANGLE).round() as i32).clamp(self.range[0], self.range[1])
    }

    pub(super) fn limits(&self, joint: usize) -> RangeInclusive<f64> {
        let [min, max] = self.range.map(|steps| self.angle(joint, steps));
        let [least, greatest] = TRAVEL[joint].map(f64::to_radians);
        min.max(least) + STOP_MARGIN..=max.min(greatest) - STOP_MARGIN
    }
}

impl super::So101 {
    /// Whether the camera has measured its joints.
    pub fn is_corrected(&self) -> bool {
        self.calibration[super::CORRECTED_JOINTS].iter().all(|joint| joint.correction.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::so101::LIFT;

    #[test]
    fn angles_are_those_of_lerobot_and_the_homing_offset_is_not_applied_again() {
        let lift = JointCalibration::new(LIFT, -1500, [900, 3100]).unwrap();
        assert_eq!(lift.angle(LIFT, 2000), 0.0);
        assert!((lift.angle(LIFT, 3024).to_degrees() - 90.0).abs() < 1e-9);
        assert_eq!(lift.steps(LIFT, 9.0), 3100);
        assert!((lift.limits(LIFT).end().to_degrees() - 95.2).abs() < 0.1, "{:?}", lift.limits(LIFT));

        let corrected = JointCalibration { correction: Some(0.1), ..lift };
        assert!((corrected.angle(LIFT, 2000) - 0.1).abs() < 1e-9);
        assert_eq!(corrected.steps(LIFT, 0.1), 2000);

        let jaw = JointCalibration::new(JAW, 0, [2030, 3400]).unwrap();
        assert!((jaw.angle(JAW, 2030).to_degrees() + 10.0).abs() < 1e-9);
    }
}

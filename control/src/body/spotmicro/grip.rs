//! How far the jaws close on an egg.
//!
//! The servo has no force control, and would press with about 47 N. So each pad sits on a spring, and the jaws close
//! past the egg's shell by as much as gives the force that is wanted. Lengths are in metres, and forces in newtons.

use super::ArmModel;
use crate::body::arm::EggWidth;

/// The force on an egg that is as it was measured. It is four times the weight of the heaviest hen's egg.
const GRIP_FORCE: f64 = 3.5;
/// The force that is left on an egg that is `WIDTH_ERROR` narrower than measured, and turns to its narrowest.
const MIN_FORCE: f64 = 2.0;
/// The most that the largest hen's egg is pressed with, whatever was measured.
const MAX_FORCE: f64 = 13.0;
/// The error that is allowed for. The median error of a track's width is 0.4 mm.
const WIDTH_ERROR: f64 = 0.003;
/// The shortest eggs are this many times as long as they are wide, and the longest this many.
const MIN_ELONGATION: f64 = 1.25;
const MAX_ELONGATION: f64 = 1.4;
/// The room that each open pad has beside an egg, for the errors of the camera and of the arm.
const PASSING_CLEARANCE: f64 = 0.011;
/// That of the largest hen's egg.
const MAX_EGG_WIDTH: f64 = 0.05;
/// A cupped pad meets the shell off its middle, and so stands further out by this share of the egg's width.
const CUP_CLEARANCE_SHARE: f64 = 0.05;
/// The most that a spring is compressed. It goes solid a little beyond this.
const MAX_COMPRESSION: f64 = 0.028;
/// A spring may be stiffer than its catalogue says by this factor.
const SPRING_TOLERANCE: f64 = 1.1;
/// The torque of the jaws' servo for each radian that it is held from its target, in newton metres.
const SERVO_STIFFNESS: f64 = 19.0;

/// The opening that just passes an egg whose long axis is `angle` radians from the arm's plane.
pub(super) fn passing_opening(EggWidth(width): EggWidth, angle: f64) -> f64 {
    let elongation = if angle.is_finite() { angle.cos().hypot(MAX_ELONGATION * angle.sin()) } else { MAX_ELONGATION };
    width * elongation / 2.0 + PASSING_CLEARANCE
}

/// The opening that holds an egg whose long axis is `angle` radians from the arm's plane.
pub(super) fn holding_opening(arm: &ArmModel, EggWidth(width): EggWidth, angle: f64) -> f64 {
    let stiffness = jaw_stiffness(arm);
    // An egg whose axis is unknown is taken to lie as the pads prefer it.
    let angle = if angle.is_finite() { angle } else { 0.0 };
    let span = width * angle.cos().hypot(MIN_ELONGATION * angle.sin());
    let as_measured = touching_opening(span, width) - GRIP_FORCE / stiffness;

    let min_width = width - WIDTH_ERROR;
    let at_narrowest = touching_opening(min_width, min_width) - MIN_FORCE / stiffness;
    as_measured.min(at_narrowest).max(min_opening(arm))
}

/// The opening at which the pads touch an egg that spans this much between them.
fn touching_opening(span: f64, width: f64) -> f64 {
    span / 2.0 + CUP_CLEARANCE_SHARE * width
}

/// The least opening that neither crushes the largest egg by its ends, nor lets the springs go solid on it.
fn min_opening(arm: &ArmModel) -> f64 {
    let compression = (MAX_FORCE / (SPRING_TOLERANCE * jaw_stiffness(arm))).min(MAX_COMPRESSION);
    touching_opening(MAX_ELONGATION * MAX_EGG_WIDTH, MAX_EGG_WIDTH) - compression
}

/// The force for each metre by which a jaw is sent past the shell: its spring in series with the servo, which bears
/// both jaws.
fn jaw_stiffness(arm: &ArmModel) -> f64 {
    let servo_compliance = 2.0 * arm.pinion * arm.pinion / SERVO_STIFFNESS;
    (arm.spring_stiffness.recip() + servo_compliance).recip()
}

//! The SO-101: an arm with five joints and one moving jaw, whose servos report their angles and limit their torque.
//!
//! ```text
//! a grasp ─▶ motions ─▶ steps ─▶ arm ─▶ segment, kinematics ─▶ angles ─▶ joints ─▶ servos
//!                                 ▲── a touch, a blockage, an egg in the jaws ──┘
//! ```
//!
//! A [`JointCalibration`] says what a servo's steps mean. It comes from [`lerobot`]'s file or from [`teaching`], and
//! [`hand_eye`] refines it with the camera.

mod arm;
mod calibration;
pub mod hand_eye;
mod joints;
mod kinematics;
pub mod lerobot;
mod links;
mod motions;
mod segment;
pub mod teaching;

use std::ops::RangeInclusive;

pub use arm::So101Arm;
pub use calibration::JointCalibration;
pub use motions::Unreachable;

use super::dimensions::DIMENSIONS;

/// The joints, in the order of [`ARM_SERVOS`](crate::drivers::feetech::ARM_SERVOS).
const PAN: usize = 0;
const LIFT: usize = 1;
const ELBOW: usize = 2;
const WRIST: usize = 3;
const ROLL: usize = 4;
const JAW: usize = 5;
/// The number of joints, with the jaw.
pub const JOINT_COUNT: usize = 6;
/// Those whose zero the camera measures. That of the first looks just like the camera's own place.
pub const CORRECTED_JOINTS: RangeInclusive<usize> = LIFT..=ROLL;

/// An angle for each joint, as the arm's makers count them. The first counts to the right, and the next three downwards.
pub type Angles = [f64; JOINT_COUNT];

/// The arm's place, its basket and its calibration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct So101 {
    /// The middle of the deck that it stands on.
    pub deck: [f64; 3],
    /// The middle of the floor of each pocket, in the order of filling. An egg lies across the robot there.
    pub pockets: Vec<[f64; 3]>,
    /// The thickness of the pad on each finger, or 0.
    pub pad_thickness: f64,
    /// What the jaws press an egg with, in newtons.
    pub grip_force: f64,
    /// For each joint.
    pub calibration: [JointCalibration; JOINT_COUNT],
}

impl So101 {
    /// With less, the jaw's own friction would hold it back. More would come near to breaking a thin shell.
    pub const GRIP_FORCES: RangeInclusive<f64> = 4.5..=10.0;

    /// The arm with its printed baskets and pads, and with ideal servos.
    pub fn on_deck(deck: [f64; 3]) -> Self {
        let on_deck = |pocket: &[f64; 3]| std::array::from_fn(|axis| deck[axis] + pocket[axis]);
        Self {
            deck,
            pockets: DIMENSIONS.basket.pockets.iter().map(on_deck).collect(),
            pad_thickness: DIMENSIONS.pads.thickness,
            grip_force: 6.0,
            calibration: std::array::from_fn(JointCalibration::ideal),
        }
    }

    fn limits(&self, joint: usize) -> RangeInclusive<f64> {
        self.calibration[joint].limits(joint)
    }

    /// The nearest angles that the joints may be sent to.
    fn clamp(&self, angles: Angles) -> Angles {
        std::array::from_fn(|joint| {
            let (min, max) = self.limits(joint).into_inner();
            angles[joint].min(max).max(min)
        })
    }
}

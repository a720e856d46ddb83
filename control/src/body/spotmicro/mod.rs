//! The walker: a SpotMicro quadruped, and the small arm with sprung jaws that was designed for it.
//!
//! The `gait` turns a velocity into four foot positions, and each `leg` turns its foot's position into joint angles.
//! A walk's `sway` keeps the trunk over the feet, and a `nudge` moves a hen aside. The `quadruped` joins them into a base.
//!
//! The `arm_trajectory` turns a grasp into poses of the gripper, whose `grip` suits the egg, and the `arm` turns those
//! into joint angles. The `sprung_arm` joins them into an arm. `check` finds dimensions that cannot work.

mod arm;
mod arm_trajectory;
mod check;
mod gait;
mod grip;
mod joints;
mod leg;
mod links;
mod nudge;
mod quadruped;
mod servo_board;
mod sprung_arm;
mod sway;

use std::ops::RangeInclusive;

pub use arm::{ArmLinks, ArmModel};
pub use check::{ArmTarget, BodyProblem, JointExcess, LegMotion};
pub use gait::{FootOffset, Gait, GaitPattern};
pub use joints::{FIRST_ARM_JOINT, JOINT_NAMES, JointAngles};
pub(crate) use joints::{JOINT_COUNT, join_limbs};
pub use leg::{HipSpacing, LegLinks, Legs};
pub(super) use quadruped::Quadruped;
pub(super) use servo_board::ServoBoard;
pub(super) use sprung_arm::SprungArm;

use super::BatteryThresholds;

/// The robot's dimensions and limits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpotMicro {
    /// The legs.
    pub legs: Legs,
    /// The arm and the basket.
    pub arm: ArmModel,
    /// How the robot walks.
    pub gait: Gait,
    /// The angles that each servo may be sent to. The lower limit of the jaws limits the grip.
    pub limits: [RangeInclusive<f64>; JOINT_COUNT],
    /// How fast a servo's angle may change, in radians a second.
    pub joint_speed: f64,
    /// The voltages at which the robot stops working.
    pub battery_thresholds: BatteryThresholds,
}

impl Default for SpotMicro {
    fn default() -> Self {
        let degrees = |min: f64, max: f64| min.to_radians()..=max.to_radians();
        let leg = [degrees(-30.0, 30.0), degrees(-20.0, 110.0), degrees(-158.0, -25.0)];
        let arm = [degrees(-35.0, 215.0), degrees(-40.0, 135.0), degrees(-158.0, -20.0), degrees(28.0, 130.0)];
        Self {
            legs: Legs::default(),
            arm: ArmModel::default(),
            gait: Gait::default(),
            limits: join_limbs(std::array::from_fn(|_| leg.clone()), arm),
            joint_speed: 5.8,
            battery_thresholds: BatteryThresholds { low_volts: 7.0, empty_volts: 6.6 },
        }
    }
}

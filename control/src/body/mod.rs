//! The reference body: a SpotMicro quadruped with a small arm.
//!
//! The `gait` turns a velocity into four foot positions, and each `leg` turns its foot's position into joint angles.
//! A walk's `sway` keeps the trunk over the feet, and a `nudge` moves a hen aside. The `arm_trajectory` turns a grasp into poses of the gripper, whose
//! `grip` suits the egg, and the `arm` turns those into joint angles.
//! The IMU gives the `attitude`. The [`Quadruped`] joins them all. `check` finds dimensions that cannot work.
//!
//! Lengths are in metres and angles in radians, in the ground frame of the standing robot.

mod arm;
mod arm_trajectory;
mod attitude;
mod check;
mod gait;
mod grip;
mod joints;
mod leg;
mod nudge;
mod quadruped;
mod sway;

use std::ops::RangeInclusive;

pub use arm::{Arm, ArmLinks};
pub use check::{ArmTarget, BodyProblem, JointExcess, LegMotion};
pub use gait::{FootOffset, Gait, GaitPattern};
use glam::DVec2;
pub(crate) use joints::{JOINT_COUNT, join_limbs};
pub use joints::{JOINT_NAMES, JointAngles};
pub use leg::{HipSpacing, LegLinks, Legs};
pub use quadruped::Quadruped;

/// The robot's dimensions and limits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// The legs.
    pub legs: Legs,
    /// The arm and the basket.
    pub arm: Arm,
    /// How the robot walks.
    pub gait: Gait,
    /// The angles that each servo may be sent to. The lower limit of the jaws limits the grip.
    pub limits: [RangeInclusive<f64>; JOINT_COUNT],
    /// How fast a servo's angle may change, in radians a second.
    pub joint_speed: f64,
    /// Beyond this tilt the robot has fallen.
    pub max_tilt: f64,
    /// The voltages at which the robot stops working.
    pub battery_thresholds: BatteryThresholds,
}

/// The voltages that divide the levels of the battery.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatteryThresholds {
    /// Below this the robot goes home.
    pub low_volts: f64,
    /// Below this it lies down where it is.
    pub empty_volts: f64,
}

impl Default for Body {
    fn default() -> Self {
        let degrees = |min: f64, max: f64| min.to_radians()..=max.to_radians();
        let leg = [degrees(-30.0, 30.0), degrees(-20.0, 110.0), degrees(-158.0, -25.0)];
        let arm = [degrees(-35.0, 215.0), degrees(-40.0, 135.0), degrees(-158.0, -20.0), degrees(28.0, 130.0)];
        Self {
            legs: Legs::default(),
            arm: Arm::default(),
            gait: Gait::default(),
            limits: join_limbs(std::array::from_fn(|_| leg.clone()), arm),
            joint_speed: 5.8,
            max_tilt: 30f64.to_radians(),
            battery_thresholds: BatteryThresholds { low_volts: 7.0, empty_volts: 6.6 },
        }
    }
}

/// The joint angles of two links in a plane.
struct TwoLinkAngles {
    /// The first link's angle, from the plane's x axis towards its y axis.
    base: f64,
    /// The second link's angle from the first. It is never positive.
    bend: f64,
}

/// The angles that put the end of two links at a target, or as near to it as they reach.
fn two_link_inverse_kinematics(first: f64, second: f64, target: DVec2) -> TwoLinkAngles {
    let DVec2 { x, y } = target;
    let cosine = (x * x + y * y - first * first - second * second) / (2.0 * first * second);
    let bend = -cosine.clamp(-1.0, 1.0).acos();
    let base = y.atan2(x) - (second * bend.sin()).atan2(first + second * bend.cos());
    TwoLinkAngles { base, bend }
}

/// Goes from 0 to 1 as `progress` does, starting and ending at rest.
fn smoothstep(progress: f64) -> f64 {
    let t = progress.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

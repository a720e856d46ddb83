//! The LeKiwi: a base on three omni wheels, whose servos report their angles.
//!
//! The `kinematics` turn a velocity into the wheels' speeds, and their angles back into motion. The `base` drives them.

mod base;
mod kinematics;
mod links;

pub(super) use base::OmniBase;

use super::BatteryThresholds;
use super::dimensions::DIMENSIONS;

/// The base's dimensions and limits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LeKiwi {
    /// From the base's middle to the left, the back and the right wheel.
    pub wheel_distances: [f64; 3],
    /// The voltages at which the robot stops working.
    pub battery_thresholds: BatteryThresholds,
}

impl Default for LeKiwi {
    /// The kit for 12 V, whose battery has three lithium cells.
    fn default() -> Self {
        let battery_thresholds = BatteryThresholds { low_volts: 10.5, empty_volts: 9.9 };
        Self { wheel_distances: DIMENSIONS.base.wheel_distances, battery_thresholds }
    }
}

//! Feetech's STS3215 servos, which the LeKiwi and the SO-101 are made of.
//!
//! A [`ServoGroup`] reads and writes the `Register`s of several servos at once. It repeats a transfer that fails, and
//! names the servo that has a fault. Under it is a [`ServoBus`](crate::ServoBus): a [`SerialLink`]'s, or the simulator's.

mod group;
mod register;
mod serial;
pub mod setup;

pub(crate) use group::Mode;
pub use group::{Feedback, Servo, ServoGroup};
pub(crate) use register::Register;
pub use serial::SerialLink;

/// A servo's position counts this many steps in a turn.
pub const STEPS_PER_TURN: i32 = 4096;
/// In radians.
pub const STEP_ANGLE: f64 = std::f64::consts::TAU / STEPS_PER_TURN as f64;

/// The SO-101's servos, from its base to its jaws, with LeRobot's ids.
pub const ARM_SERVOS: [Servo; 6] = [
    Servo { id: 1, name: "shoulder_pan" },
    Servo { id: 2, name: "shoulder_lift" },
    Servo { id: 3, name: "elbow_flex" },
    Servo { id: 4, name: "wrist_flex" },
    Servo { id: 5, name: "wrist_roll" },
    Servo { id: 6, name: "gripper" },
];
/// The LeKiwi's.
pub const WHEEL_SERVOS: [Servo; 3] =
    [Servo { id: 7, name: "left_wheel" }, Servo { id: 8, name: "back_wheel" }, Servo { id: 9, name: "right_wheel" }];

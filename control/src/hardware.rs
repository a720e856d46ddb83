//! What the controller needs of a robot: one small trait for each part. The drivers and the simulator implement them.

use crate::body::Angles;

/// Why the robot cannot go on, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// Sixteen hobby servos. They report nothing.
pub trait Servos: Send {
    /// Sends each to its angle.
    fn drive(&mut self, angles: &Angles) -> Result<(), Fault>;

    /// Switches them all off, so that they go limp.
    fn release(&mut self) -> Result<(), Fault>;

    /// What they were last sent to, by this controller or by one that died; `None` if they are off.
    fn held(&mut self) -> Result<Option<Angles>, Fault>;
}

/// What an IMU reads, along the body's axes: forward, left and up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Inertia {
    /// In radians a second.
    pub turning: [f64; 3],
    /// In metres a second squared. At rest it points up.
    pub acceleration: [f64; 3],
}

/// A gyroscope and an accelerometer.
pub trait Imu: Send {
    /// The newest reading.
    fn read(&mut self) -> Result<Inertia, Fault>;
}

/// A battery monitor.
pub trait Battery: Send {
    /// The voltage now.
    fn volts(&mut self) -> Result<f64, Fault>;
}

/// An emergency stop.
pub trait Button: Send {
    /// Whether it is pressed. One that cannot be read is.
    fn is_pressed(&mut self) -> bool;
}

/// The parts of a walking robot.
pub struct Hardware {
    /// Its legs and its arm.
    pub servos: Box<dyn Servos>,
    /// Its IMU.
    pub imu: Box<dyn Imu>,
    /// Its battery monitor, if it has one.
    pub battery: Option<Box<dyn Battery>>,
}

impl std::fmt::Debug for Hardware {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hardware").finish_non_exhaustive()
    }
}

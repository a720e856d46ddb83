//! What the controller needs of a robot: one small trait for each part. The drivers and the simulator implement them.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::body::spotmicro::JointAngles;

/// Why the robot cannot go on, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// Sixteen hobby servos. They give no feedback.
pub trait Servos: Send {
    /// Sends each servo to its angle.
    fn drive(&mut self, angles: &JointAngles) -> Result<(), Fault>;

    /// Switches all servos off, so that they go limp.
    fn switch_off(&mut self) -> Result<(), Fault>;

    /// The angles that the servos were last sent to, by this controller or by one that died; `None` if they are off.
    fn commanded_angles(&mut self) -> Result<Option<JointAngles>, Fault>;
}

/// What an IMU reads, along the body's axes: forward, left and up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ImuSample {
    /// In radians a second.
    pub angular_velocity: [f64; 3],
    /// In metres a second squared. At rest it points up.
    pub acceleration: [f64; 3],
}

/// A gyroscope and an accelerometer.
pub trait Imu: Send {
    /// The newest reading.
    fn read(&mut self) -> Result<ImuSample, Fault>;
}

/// A battery monitor.
pub trait Battery: Send {
    /// The present voltage.
    fn volts(&mut self) -> Result<f64, Fault>;
}

/// An emergency stop button.
pub trait Button: Send {
    /// Whether the button is pressed. A button that cannot be read counts as pressed.
    fn is_pressed(&mut self) -> bool;
}

/// Why a transfer on a servo bus failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransferError {
    /// The servo with this id did not answer.
    NoReply(u8),
    /// Its answer was damaged.
    CorruptReply(u8),
    /// The port itself has failed, for this reason.
    Port(String),
}

/// The registers of Feetech's servos. Each call is one synchronised transfer, which is tried once.
pub trait ServoBus: Send {
    /// Reads `length` bytes from each servo.
    fn read(&mut self, ids: &[u8], address: u8, length: u8) -> Result<Vec<Vec<u8>>, TransferError>;

    /// Writes its own bytes to each servo. The servos do not answer.
    fn write(&mut self, ids: &[u8], address: u8, bytes: &[Vec<u8>]) -> Result<(), TransferError>;
}

/// The wheels and the arm are on one bus.
pub type SharedServoBus = Arc<Mutex<dyn ServoBus>>;

/// Something outside the controller that stops the wheels unless it is fed.
pub trait Watchdog: Send {
    /// It fails if the watchdog is no longer there.
    fn feed(&mut self) -> Result<(), Fault>;
}

/// The parts that a robot has.
#[derive(Default)]
pub struct Hardware {
    /// The hobby servos of the walker's legs and of the sprung arm.
    pub servos: Option<Box<dyn Servos>>,
    /// The IMU.
    pub imu: Option<Box<dyn Imu>>,
    /// The walker's battery monitor.
    pub battery: Option<Box<dyn Battery>>,
    /// The servos of the wheels and of the SO-101.
    pub servo_bus: Option<SharedServoBus>,
    /// The guard of the wheels.
    pub watchdog: Option<Box<dyn Watchdog>>,
}

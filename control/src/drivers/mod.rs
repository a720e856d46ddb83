//! The real parts, on Linux: a PCA9685, an MPU-6050 and an INA219 on one I2C bus, and a button on a GPIO line.

mod button;
mod i2c;
mod ina219;
mod mpu6050;
mod pca9685;

use std::path::PathBuf;

pub use button::open_button;
use i2c::Chip;
pub use pca9685::{Channel, Pca9685};

use crate::{Battery, Fault, Hardware};

/// How the parts are connected.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wiring {
    /// The bus's device, such as `/dev/i2c-7`.
    pub bus: PathBuf,
    /// Of the servo board.
    pub servo_address: u8,
    /// That board's oscillator, in hertz. Boards differ by up to a tenth, and so would all pulses.
    pub oscillator: f64,
    /// Each servo's place on it, in the order of the joints.
    pub channels: [Channel; 16],
    /// Of the IMU.
    pub imu_address: u8,
    /// The chip's axes that point forward, left and up, as unit vectors.
    pub imu_axes: [[f64; 3]; 3],
    /// Of the battery monitor, if there is one.
    pub battery_address: Option<u8>,
}

impl Wiring {
    /// The reference robot's, on a bus.
    pub fn on(bus: PathBuf) -> Self {
        Self {
            bus,
            servo_address: 0x40,
            oscillator: 25e6,
            channels: std::array::from_fn(Channel::uncalibrated),
            imu_address: 0x68,
            imu_axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
            battery_address: Some(0x41),
        }
    }

    /// The servo board alone. What it is sending goes on.
    pub fn open_servos(&self) -> Result<Pca9685, Fault> {
        Pca9685::open(Chip::open(&self.bus, self.servo_address, "servo board")?, self.oscillator, self.channels)
    }

    /// All the parts.
    pub fn open(&self) -> Result<Hardware, Fault> {
        let battery = |address| ina219::Ina219::open(Chip::open(&self.bus, address, "battery monitor")?);
        Ok(Hardware {
            servos: Box::new(self.open_servos()?),
            imu: Box::new(mpu6050::Mpu6050::open(Chip::open(&self.bus, self.imu_address, "IMU")?, self.imu_axes)?),
            battery: self
                .battery_address
                .map(battery)
                .transpose()?
                .map(|battery| Box::new(battery) as Box<dyn Battery>),
        })
    }
}

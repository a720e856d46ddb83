//! The real parts, on Linux: a PCA9685, an MPU-6050 and an INA219 on one I2C bus, and a button on a GPIO line.

mod button;
mod claim;
mod i2c;
mod ina219;
mod mpu6050;
mod pca9685;

use std::path::PathBuf;

pub use button::open_button;
use claim::Claim;
use i2c::Chip;
use ina219::Ina219;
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

    fn servo_chip(&self) -> Result<Chip, Fault> {
        Chip::open(&self.bus, self.servo_address, "servo board")
    }

    fn imu_chip(&self) -> Result<Chip, Fault> {
        Chip::open(&self.bus, self.imu_address, "IMU")
    }

    fn open_battery(&self) -> Result<Option<Ina219>, Fault> {
        self.battery_address.map(|address| Ina219::open(Chip::open(&self.bus, address, "battery monitor")?)).transpose()
    }

    /// The servo board alone, which no other program can have meanwhile. What it is sending goes on.
    pub fn open_servos(&self) -> Result<Pca9685, Fault> {
        Pca9685::open(self.servo_chip()?, Claim::on(&self.bus)?, self.oscillator, self.channels)
    }

    /// Whether some program has the servo board open.
    pub fn is_attended(&self) -> Result<bool, Fault> {
        Ok(Claim::try_on(&self.bus)?.is_none())
    }

    /// Switches the servos off, unless some program has them; true if any was on.
    pub fn release_unattended(&self) -> Result<bool, Fault> {
        let Some(_claim) = Claim::try_on(&self.bus)? else { return Ok(false) };
        pca9685::switch_off(&mut self.servo_chip()?)
    }

    /// Asks each part whether it is there. It only reads, so nothing moves, and a controller may be running.
    pub fn probe(&self) -> Probe {
        Probe {
            servos: self.servo_chip().and_then(|mut chip| pca9685::identify(&mut chip)),
            imu: self.imu_chip().and_then(|mut chip| mpu6050::identify(&mut chip)),
            volts: self.open_battery().and_then(|monitor| monitor.map(|mut monitor| monitor.volts()).transpose()),
        }
    }

    /// All the parts.
    pub fn open(&self) -> Result<Hardware, Fault> {
        Ok(Hardware {
            servos: Box::new(self.open_servos()?),
            imu: Box::new(mpu6050::Mpu6050::open(self.imu_chip()?, self.imu_axes)?),
            battery: self.open_battery()?.map(|battery| Box::new(battery) as Box<dyn Battery>),
        })
    }
}

/// What the parts answered.
#[derive(Debug)]
#[non_exhaustive]
pub struct Probe {
    /// The servo board.
    pub servos: Result<(), Fault>,
    /// The IMU.
    pub imu: Result<(), Fault>,
    /// The battery monitor, if the wiring has one.
    pub volts: Result<Option<f64>, Fault>,
}

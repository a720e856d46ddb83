//! The real parts, on Linux: a PCA9685, an MPU-6050 and an INA219 on one I2C bus, Feetech's servos on a serial
//! port, and a button on a GPIO line.

mod bus_lock;
mod button;
pub mod feetech;
mod i2c;
mod ina219;
mod mpu6050;
mod pca9685;

use std::path::PathBuf;

use bus_lock::BusLock;
pub use button::{ButtonLine, ButtonWiring, GpioChip, PressStep, PressTest};
use i2c::Chip;
use ina219::Ina219;
use mpu6050::Mpu6050;
pub use pca9685::{Channel, Pca9685};

use crate::body::spotmicro::JOINT_COUNT;
use crate::{Battery, Fault, Imu};

/// How the parts on the I2C bus are connected.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wiring {
    /// The bus's device, such as `/dev/i2c-7`.
    pub bus: PathBuf,
    /// The servo board's address.
    pub servo_address: u8,
    /// The frequency of that board's oscillator, in hertz. Boards differ by up to a tenth, and their pulses with them.
    pub oscillator: f64,
    /// Each servo's channel on that board, in the order of the joints.
    pub channels: [Channel; JOINT_COUNT],
    /// The IMU's address.
    pub imu_address: u8,
    /// The IMU's axes that point forward, left and up, as unit vectors.
    pub imu_axes: [[f64; 3]; 3],
    /// The battery monitor's address, if there is one.
    pub battery_address: Option<u8>,
}

/// What each part answered to [`Wiring::probe`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Probe {
    /// The servo board.
    pub servos: Result<(), Fault>,
    /// The IMU.
    pub imu: Result<(), Fault>,
    /// The battery's voltage, if the wiring has a monitor.
    pub volts: Result<Option<f64>, Fault>,
}

impl Wiring {
    /// The wiring of the reference robot, on this bus.
    pub fn reference(bus: PathBuf) -> Self {
        Self {
            bus,
            servo_address: 0x40,
            oscillator: 25e6,
            channels: Channel::uncalibrated(),
            imu_address: 0x68,
            imu_axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
            battery_address: Some(0x41),
        }
    }

    /// Opens the IMU.
    pub fn open_imu(&self) -> Result<Box<dyn Imu>, Fault> {
        Ok(Box::new(Mpu6050::open(self.imu_chip()?, self.imu_axes)?))
    }

    /// Opens the servo board, and locks other programs out. The pulses that it is sending go on.
    pub fn open_servos(&self) -> Result<Pca9685, Fault> {
        Pca9685::open(self.servo_chip()?, BusLock::acquire(&self.bus)?, self.oscillator, self.channels)
    }

    /// Whether some program has the servo board open.
    pub fn is_in_use(&self) -> Result<bool, Fault> {
        Ok(BusLock::try_acquire(&self.bus)?.is_none())
    }

    /// Switches the servos off, unless some program has the board open. Returns whether any was on.
    pub fn switch_off_if_unused(&self) -> Result<bool, Fault> {
        let Some(_lock) = BusLock::try_acquire(&self.bus)? else { return Ok(false) };
        pca9685::switch_off(&mut self.servo_chip()?)
    }

    /// Asks each part whether it is there. This only reads, so nothing moves, and a controller may be running.
    pub fn probe(&self) -> Probe {
        Probe {
            servos: self.servo_chip().and_then(|mut chip| pca9685::identify(&mut chip)),
            imu: self.imu_chip().and_then(|mut chip| mpu6050::identify(&mut chip)),
            volts: self.read_volts(),
        }
    }

    fn servo_chip(&self) -> Result<Chip, Fault> {
        Chip::open(&self.bus, self.servo_address, "servo board")
    }

    fn imu_chip(&self) -> Result<Chip, Fault> {
        Chip::open(&self.bus, self.imu_address, "IMU")
    }

    /// Opens the battery monitor, if there is one.
    pub fn open_battery(&self) -> Result<Option<Box<dyn Battery>>, Fault> {
        let Some(address) = self.battery_address else { return Ok(None) };
        let chip = Chip::open(&self.bus, address, "battery monitor")?;
        Ok(Some(Box::new(Ina219::open(chip)?)))
    }

    fn read_volts(&self) -> Result<Option<f64>, Fault> {
        let Some(mut battery) = self.open_battery()? else { return Ok(None) };
        Ok(Some(battery.volts()?))
    }
}

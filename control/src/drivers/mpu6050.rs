//! The MPU-6050 IMU, and the MPU-6500 and MPU-9250 that are often sold as one.

use glam::DVec3;

use super::i2c::Chip;
use crate::{Fault, Imu, Inertia};

/// Followed by the filter, the gyroscope's range and the accelerometer's.
const SAMPLE_RATE: u8 = 0x19;
/// Three accelerations, the temperature and three turn rates, each of two bytes.
const READINGS: u8 = 0x3B;
const POWER: u8 = 0x6B;
const WHO_AM_I: u8 = 0x75;
const KNOWN: [u8; 4] = [0x68, 0x70, 0x71, 0x73];
/// 1,000 samples a second, filtered to 20 Hz for reading at 50; 500° a second; 4 g.
const SETTINGS: [u8; 4] = [0, 4, 0x08, 0x08];
const RADIANS_A_SECOND: f64 = 500f64.to_radians() / 32_768.0;
const METRES_A_SECOND_SQUARED: f64 = 4.0 * 9.80665 / 32_768.0;

pub(super) struct Mpu6050 {
    chip: Chip,
    axes: [[f64; 3]; 3],
}

pub(super) fn identify(chip: &mut Chip) -> Result<(), Fault> {
    match chip.read(WHO_AM_I)? {
        [kind] if KNOWN.contains(&kind) => Ok(()),
        [kind] => Err(Fault(format!("{} is no MPU-6050, but calls itself {kind:#04x}; check the address", chip.name))),
    }
}

impl Mpu6050 {
    pub(super) fn open(mut chip: Chip, axes: [[f64; 3]; 3]) -> Result<Self, Fault> {
        identify(&mut chip)?;
        // Awake, and clocked by the gyroscope, which takes a moment to start.
        chip.write(POWER, &[1])?;
        chip.write(SAMPLE_RATE, &SETTINGS)?;
        std::thread::sleep(std::time::Duration::from_millis(100));
        Ok(Self { chip, axes })
    }
}

impl Imu for Mpu6050 {
    fn read(&mut self) -> Result<Inertia, Fault> {
        let bytes = self.chip.read::<14>(READINGS)?;
        // One whose power dipped is asleep again, and reads as level for ever.
        if bytes == [0; 14] {
            return Err(Fault(format!("{} was reset; check its power, and restart the controller", self.chip.name)));
        }
        let along_body = |first: usize, unit: f64| {
            let read =
                DVec3::from([0, 1, 2].map(|axis| f64::from(i16::from_be_bytes(bytes.as_chunks().0[first + axis]))));
            self.axes.map(|axis| read.dot(axis.into()) * unit)
        };
        Ok(Inertia { turning: along_body(4, RADIANS_A_SECOND), acceleration: along_body(0, METRES_A_SECOND_SQUARED) })
    }
}

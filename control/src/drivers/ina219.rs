//! The INA219 as a voltmeter. It needs no setting up for that.

use super::i2c::Chip;
use crate::{Battery, Fault};

const BUS_VOLTAGE: u8 = 0x02;
/// In each count of that register's upper 13 bits.
const VOLTS: f64 = 0.004;

pub(super) struct Ina219(Chip);

impl Ina219 {
    pub(super) fn open(chip: Chip) -> Result<Self, Fault> {
        let mut monitor = Self(chip);
        monitor.volts().map(|_| monitor)
    }
}

impl Battery for Ina219 {
    fn volts(&mut self) -> Result<f64, Fault> {
        Ok(f64::from(u16::from_be_bytes(self.0.read(BUS_VOLTAGE)?) >> 3) * VOLTS)
    }
}

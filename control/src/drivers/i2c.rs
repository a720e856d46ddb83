//! One chip's registers. A servo's current upsets the bus now and then, so each transfer is tried a few times.

use std::io;
use std::path::Path;

use crate::Fault;

const TRIES: usize = 3;
/// The most that one SMBus transfer holds. Every adapter has those.
const BLOCK: usize = 32;

pub(super) trait Registers: Send {
    fn read(&mut self, first: u8, bytes: &mut [u8]) -> io::Result<()>;

    fn write(&mut self, first: u8, bytes: &[u8]) -> io::Result<()>;
}

#[cfg(target_os = "linux")]
impl Registers for i2cdev::linux::LinuxI2CDevice {
    fn read(&mut self, first: u8, bytes: &mut [u8]) -> io::Result<()> {
        let given = i2cdev::core::I2CDevice::smbus_read_i2c_block_data(self, first, bytes.len() as u8)?;
        io::Read::read_exact(&mut &given[..], bytes)
    }

    fn write(&mut self, first: u8, bytes: &[u8]) -> io::Result<()> {
        Ok(i2cdev::core::I2CDevice::smbus_write_i2c_block_data(self, first, bytes)?)
    }
}

pub(super) struct Chip {
    registers: Box<dyn Registers>,
    /// Such as `the IMU at 0x68 on /dev/i2c-7`.
    pub(super) name: String,
}

impl Chip {
    pub(super) fn open(bus: &Path, address: u8, part: &str) -> Result<Self, Fault> {
        let name = format!("the {part} at {address:#04x} on {}", bus.display());
        #[cfg(target_os = "linux")]
        let registers = i2cdev::linux::LinuxI2CDevice::new(bus, address.into())
            .map(|chip| Box::new(chip) as _)
            .map_err(io::Error::from);
        #[cfg(not(target_os = "linux"))]
        let registers: io::Result<Box<dyn Registers>> = Err(io::ErrorKind::Unsupported.into());
        let remedy = |cause: &io::Error| match cause.kind() {
            io::ErrorKind::PermissionDenied => "add the user to the group `i2c`",
            io::ErrorKind::ResourceBusy => {
                "a driver of the kernel has that address, so use the other bus or another address"
            }
            _ => "`i2cdetect -l` lists the buses",
        };
        match registers {
            Ok(registers) => Ok(Self { registers, name }),
            Err(cause) => Err(Fault(format!("{name} cannot be opened ({cause}); {}", remedy(&cause)))),
        }
    }

    fn retry(&mut self, mut transfer: impl FnMut(&mut dyn Registers) -> io::Result<()>) -> Result<(), Fault> {
        let first = transfer(&mut *self.registers);
        let last = (1..TRIES).fold(first, |outcome, _| outcome.or_else(|_| transfer(&mut *self.registers)));
        last.map_err(|cause| {
            Fault(format!("{} does not answer ({cause}); check its wires, its power and its address", self.name))
        })
    }

    pub(super) fn read<const N: usize>(&mut self, first: u8) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        for (offset, block) in (0..).step_by(BLOCK).zip(bytes.chunks_mut(BLOCK)) {
            self.retry(|registers| registers.read(first + offset, block))?;
        }
        Ok(bytes)
    }

    pub(super) fn write(&mut self, first: u8, bytes: &[u8]) -> Result<(), Fault> {
        let mut blocks = (0..).step_by(BLOCK).zip(bytes.chunks(BLOCK));
        blocks.try_for_each(|(offset, block)| self.retry(|registers| registers.write(first + offset, block)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel's test bus, on which the rest is tested, cannot be made to fail a few times.
    struct Flaky(usize);

    impl Registers for Flaky {
        fn read(&mut self, first: u8, bytes: &mut [u8]) -> io::Result<()> {
            self.write(first, bytes).map(|()| bytes.fill(first))
        }

        fn write(&mut self, _: u8, _: &[u8]) -> io::Result<()> {
            self.0.checked_sub(1).map_or(Ok(()), |left| {
                self.0 = left;
                Err(io::ErrorKind::TimedOut.into())
            })
        }
    }

    #[test]
    fn two_errors_in_a_row_are_ridden_out_and_a_third_is_a_fault() {
        let chip = |failures| Chip { registers: Box::new(Flaky(failures)), name: "the chip".into() };
        assert_eq!(chip(2).read::<33>(6).unwrap()[31..], [6, 38]);
        assert!(
            chip(2).write(0, &[1]).is_ok()
                && chip(3).write(0, &[1]).unwrap_err().0.starts_with("the chip does not answer")
        );
    }
}

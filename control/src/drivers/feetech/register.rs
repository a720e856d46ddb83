//! The STS3215's registers. They are little-endian, and a sign is one bit beside the magnitude.

/// One value in a servo's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    pub(super) address: u8,
    pub(super) length: u8,
    /// The bit that makes it negative, or 0.
    sign: u16,
    pub(super) name: &'static str,
}

impl Register {
    // These outlast a power cut if they are written while the lock is 0.
    pub(crate) const MODEL: Self = Self::word(3, "model");
    pub(crate) const ID: Self = Self::byte(5, "id");
    pub(crate) const MIN_POSITION: Self = Self::word(9, "least position");
    pub(crate) const MAX_POSITION: Self = Self::word(11, "greatest position");
    pub(crate) const PHASE: Self = Self::byte(18, "phase");
    pub(crate) const P_GAIN: Self = Self::byte(21, "gain");
    /// The servo subtracts it from every position that it reports.
    pub(crate) const HOMING_OFFSET: Self = Self::word(31, "homing offset").signed(11);
    pub(crate) const MODE: Self = Self::byte(33, "mode");

    pub(crate) const TORQUE_ENABLE: Self = Self::byte(40, "torque switch");
    /// In hundreds of steps a second squared.
    pub(crate) const ACCELERATION: Self = Self::byte(41, "acceleration");
    pub(crate) const GOAL_POSITION: Self = Self::word(42, "goal").signed(15);
    /// In steps a second. For a servo that goes to positions, it is a limit.
    pub(crate) const GOAL_SPEED: Self = Self::word(46, "speed").signed(15);
    /// In thousandths of the stall torque.
    pub(crate) const TORQUE_LIMIT: Self = Self::word(48, "torque limit");
    pub(crate) const LOCK: Self = Self::byte(55, "lock");
    pub(crate) const POSITION: Self = Self::word(56, "position").signed(15);
    /// In tenths of a volt.
    pub(crate) const VOLTAGE: Self = Self::byte(62, "voltage");
    pub(crate) const TEMPERATURE: Self = Self::byte(63, "temperature");
    pub(crate) const STATUS: Self = Self::byte(65, "status");

    const fn byte(address: u8, name: &'static str) -> Self {
        Self { address, length: 1, sign: 0, name }
    }

    const fn word(address: u8, name: &'static str) -> Self {
        Self { address, length: 2, sign: 0, name }
    }

    const fn signed(self, bit: u8) -> Self {
        Self { sign: 1 << bit, ..self }
    }

    /// A value that does not fit becomes the nearest that does.
    pub(super) fn encode(self, value: i32) -> Vec<u8> {
        let max = if self.sign == 0 { (1 << (8 * self.length)) - 1 } else { i32::from(self.sign) - 1 };
        let value = value.clamp(if self.sign == 0 { 0 } else { -max }, max);
        let bits = value.unsigned_abs() as u16 | if value < 0 { self.sign } else { 0 };
        bits.to_le_bytes()[..self.length.into()].into()
    }

    /// Its value in a block of memory that begins with the register `first`.
    pub(super) fn decode(self, block: &[u8], first: Self) -> i32 {
        let bytes = &block[usize::from(self.address - first.address)..][..self.length.into()];
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u16::from(byte));
        let magnitude = i32::from(bits & !self.sign);
        if bits & self.sign == 0 { magnitude } else { -magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_is_a_bit_and_every_value_comes_back() {
        assert_eq!(Register::GOAL_SPEED.encode(-1000), [0xE8, 0x83]);
        assert_eq!(Register::HOMING_OFFSET.encode(-5), [0x05, 0x08]);
        for (register, range) in [
            (Register::HOMING_OFFSET, -2047..=2047),
            (Register::POSITION, -32767..=32767),
            (Register::MODEL, 0..=65535),
            (Register::ID, 0..=255),
        ] {
            for value in (-70_000..70_000).step_by(37) {
                assert_eq!(
                    register.decode(&register.encode(value), register),
                    value.clamp(*range.start(), *range.end())
                );
            }
        }
    }
}

//! The PCA9685 servo board. It has no watchdog: its pulses go on when the controller dies, and the next finds them.

use std::time::Duration;

use super::claim::Claim;
use super::i2c::Chip;
use crate::body::Angles;
use crate::{Fault, Servos};

const MODE: u8 = 0x00;
const FIRST_CHANNEL: u8 = 0x06;
const ALL_OFF: u8 = 0xFD;
const PRESCALE: u8 = 0xFE;
const RESTART: u8 = 0x80;
const AUTO_INCREMENT: u8 = 0x20;
const SLEEP: u8 = 0x10;
/// In a channel's last byte, it overrides the counts.
const FULLY_OFF: u8 = 0x10;
const COUNTS: f64 = 4096.0;
const HERTZ: f64 = 50.0;

/// Where one servo is plugged in, and which pulse gives which angle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Channel {
    /// From 0 to 15.
    pub number: u8,
    /// The joint's angle in the pose that its horn is fitted in, and the microseconds of the pulse that give it.
    pub zero: (f64, f64),
    /// Microseconds for each radian. It is negative for a servo that turns the other way.
    pub gain: f64,
}

impl Channel {
    /// The microseconds that any servo is sent at least and at most.
    pub const PULSES: std::ops::RangeInclusive<f64> = 500.0..=2500.0;

    /// A servo of 180°, or of 270° for the arm's turret, with its middle at the joint's.
    pub(super) fn uncalibrated(joint: usize) -> Self {
        let degrees: f64 =
            if joint < 12 { [0.0, 45.0, -90.0][joint % 3] } else { [90.0, 45.0, -90.0, 90.0][joint - 12] };
        let travel: f64 = if joint == 12 { 270.0 } else { 180.0 };
        Self { number: joint as u8, zero: (degrees.to_radians(), 1500.0), gain: 2000.0 / travel.to_radians() }
    }

    /// The microseconds for an angle.
    pub fn pulse(&self, angle: f64) -> f64 {
        (self.zero.1 + (angle - self.zero.0) * self.gain).clamp(*Self::PULSES.start(), *Self::PULSES.end())
    }

    /// The angle for so many.
    pub fn angle(&self, pulse: f64) -> f64 {
        self.zero.0 + (pulse - self.zero.1) / self.gain
    }
}

/// An open servo board.
pub struct Pca9685 {
    chip: Chip,
    channels: [Channel; 16],
    /// In one count.
    microseconds: f64,
    _claim: Claim,
}

/// It has no number that tells it from another chip, so any answer will do.
pub(super) fn identify(chip: &mut Chip) -> Result<(), Fault> {
    chip.read::<1>(MODE).map(drop)
}

/// Ends all pulses, whatever they are; true if there were any. Byte by byte, since the board may not count on by itself.
pub(super) fn switch_off(chip: &mut Chip) -> Result<bool, Fault> {
    let mut was_on = false;
    for register in (0..16).map(|channel| FIRST_CHANNEL + 4 * channel + 3) {
        if chip.read::<1>(register)?[0] & FULLY_OFF == 0 {
            chip.write(register, &[FULLY_OFF])?;
            was_on = true;
        }
    }
    Ok(was_on)
}

impl Pca9685 {
    pub(super) fn open(mut chip: Chip, claim: Claim, oscillator: f64, channels: [Channel; 16]) -> Result<Self, Fault> {
        let divisor = (oscillator / (COUNTS * HERTZ)).round();
        let is_running =
            chip.read::<1>(MODE)?[0] & !RESTART == AUTO_INCREMENT && chip.read(PRESCALE)? == [divisor as u8 - 1];
        let mut board = Self { chip, channels, microseconds: divisor / oscillator * 1e6, _claim: claim };
        if !is_running {
            // The prescaler is written only in sleep. Whatever pulses another program left must not wake with it.
            board.chip.write(MODE, &[SLEEP | AUTO_INCREMENT])?;
            board.chip.write(PRESCALE, &[divisor as u8 - 1])?;
            board.send([None; 16])?;
            board.chip.write(MODE, &[AUTO_INCREMENT])?;
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(board)
    }

    /// Sends each joint's servo pulses of so many microseconds, or none. They begin one after another, which
    /// spreads the current.
    pub fn send(&mut self, pulses: [Option<f64>; 16]) -> Result<(), Fault> {
        let mut registers = [[0, 0, 0, FULLY_OFF]; 16];
        for (channel, pulse) in self.channels.iter().zip(pulses).filter_map(|(channel, pulse)| Some((channel, pulse?)))
        {
            let rise = 200 * u16::from(channel.number);
            let fall = rise
                + (pulse.clamp(*Channel::PULSES.start(), *Channel::PULSES.end()) / self.microseconds).round() as u16;
            registers[usize::from(channel.number)] = (u32::from(fall) << 16 | u32::from(rise)).to_le_bytes();
        }
        self.chip.write(FIRST_CHANNEL, registers.as_flattened())
    }
}

impl Servos for Pca9685 {
    fn drive(&mut self, angles: &Angles) -> Result<(), Fault> {
        // A board whose power dipped is asleep again, and takes every write without a word.
        if self.chip.read::<1>(MODE)?[0] & SLEEP != 0 {
            return Err(Fault(format!("{} was reset; check its power, and restart the controller", self.chip.name)));
        }
        self.send(std::array::from_fn(|joint| Some(self.channels[joint].pulse(angles[joint]))))
    }

    /// One byte does it, which a failing bus is likeliest to carry.
    fn release(&mut self) -> Result<(), Fault> {
        self.chip.write(ALL_OFF, &[FULLY_OFF])?;
        self.send([None; 16])
    }

    fn held(&mut self) -> Result<Option<Angles>, Fault> {
        let registers = self.chip.read::<64>(FIRST_CHANNEL)?;
        let pulses = self.channels.map(|channel| {
            let [rise, fall] =
                [0, 1].map(|at| u16::from_le_bytes(registers.as_chunks().0[2 * usize::from(channel.number) + at]));
            (fall < COUNTS as u16 && fall > rise).then(|| channel.angle(f64::from(fall - rise) * self.microseconds))
        });
        Ok(pulses.iter().all(Option::is_some).then(|| pulses.map(Option::unwrap_or_default)))
    }
}

impl std::fmt::Debug for Pca9685 {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.chip.name)
    }
}

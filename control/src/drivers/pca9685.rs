//! The PCA9685 servo board. It has no watchdog: its pulses go on when the controller dies, and the next controller
//! reads them back.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::bus_lock::BusLock;
use super::i2c::Chip;
use crate::body::spotmicro::{JOINT_COUNT, JointAngles, join_limbs};
use crate::{Fault, Servos};

const MODE_REGISTER: u8 = 0x00;
/// Each channel has four registers: the counts at which its pulse rises and falls, as little-endian words.
const FIRST_CHANNEL_REGISTER: u8 = 0x06;
const REGISTERS_PER_CHANNEL: usize = 4;
const CHANNEL_COUNT: usize = 16;
const ALL_OFF_REGISTER: u8 = 0xFD;
const PRESCALE_REGISTER: u8 = 0xFE;

/// The bits of the mode register.
const RESTART: u8 = 0x80;
const AUTO_INCREMENT: u8 = 0x20;
const SLEEP: u8 = 0x10;
/// In a channel's last register, this bit overrides the counts.
const FULLY_OFF: u8 = 0x10;

const COUNTS_PER_PERIOD: u16 = 4096;
const PULSES_PER_SECOND: f64 = 50.0;
/// Each channel's pulse begins this many counts after that of the channel before, which spreads the current.
const STAGGER_COUNTS: u16 = 200;
const OSCILLATOR_START_TIME: Duration = Duration::from_millis(1);

/// A standard servo is in its middle at this pulse, and covers its travel in this span; both in microseconds.
const CENTRE_PULSE: f64 = 1500.0;
const PULSE_SPAN: f64 = 2000.0;

/// Where one servo is plugged in, and which pulse gives which angle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Channel {
    /// From 0 to 15.
    pub number: u8,
    /// The joint's angle in the pose that its horn is fitted in, in radians.
    pub zero_angle: f64,
    /// The pulse that gives that angle, in microseconds.
    pub zero_pulse: f64,
    /// Microseconds for each radian. It is negative for a servo that turns the other way.
    pub gain: f64,
}

/// A joint's servo as it is bought and fitted.
#[derive(Clone, Copy)]
struct NominalServo {
    /// The joint's angle with the servo in its middle.
    centre_degrees: f64,
    travel_degrees: f64,
}

impl Channel {
    /// The shortest and the longest pulse that any servo is sent, in microseconds.
    pub const PULSE_RANGE: RangeInclusive<f64> = 500.0..=2500.0;

    /// The channels of the reference robot before calibration, in the order of the joints.
    pub(super) fn uncalibrated() -> [Self; JOINT_COUNT] {
        let standard = |centre_degrees| NominalServo { centre_degrees, travel_degrees: 180.0 };
        let turret = NominalServo { centre_degrees: 90.0, travel_degrees: 270.0 };
        let leg = [standard(0.0), standard(45.0), standard(-90.0)];
        let servos = join_limbs([leg; _], [turret, standard(45.0), standard(-90.0), standard(90.0)]);
        std::array::from_fn(|joint| Self {
            number: joint as u8,
            zero_angle: servos[joint].centre_degrees.to_radians(),
            zero_pulse: CENTRE_PULSE,
            gain: PULSE_SPAN / servos[joint].travel_degrees.to_radians(),
        })
    }

    /// The pulse for an angle, in microseconds.
    pub fn pulse(&self, angle: f64) -> f64 {
        clamp_pulse(self.zero_pulse + (angle - self.zero_angle) * self.gain)
    }

    /// The angle for a pulse, which is in microseconds.
    pub fn angle(&self, pulse: f64) -> f64 {
        self.zero_angle + (pulse - self.zero_pulse) / self.gain
    }

    /// The gain in the unit of the configuration file.
    pub fn microseconds_per_degree(&self) -> f64 {
        // The gain is per radian. An angle in the denominator converts the other way round.
        self.gain.to_radians()
    }
}

fn clamp_pulse(pulse: f64) -> f64 {
    pulse.clamp(*Channel::PULSE_RANGE.start(), *Channel::PULSE_RANGE.end())
}

/// The chip has no id that tells it from another, so any answer will do.
pub(super) fn identify(chip: &mut Chip) -> Result<(), Fault> {
    chip.read_byte(MODE_REGISTER)?;
    Ok(())
}

/// Ends all pulses, and returns whether there were any. It goes byte by byte, since auto-increment may be off.
pub(super) fn switch_off(chip: &mut Chip) -> Result<bool, Fault> {
    let mut was_on = false;
    for channel in 0..CHANNEL_COUNT {
        let last_register = FIRST_CHANNEL_REGISTER + (REGISTERS_PER_CHANNEL * (channel + 1) - 1) as u8;
        if chip.read_byte(last_register)? & FULLY_OFF == 0 {
            chip.write(last_register, &[FULLY_OFF])?;
            was_on = true;
        }
    }
    Ok(was_on)
}

/// An open servo board.
pub struct Pca9685 {
    chip: Chip,
    channels: [Channel; JOINT_COUNT],
    microseconds_per_count: f64,
    _lock: BusLock,
}

impl Pca9685 {
    /// Sets the board up, unless it already runs at the right rate. `oscillator` is in hertz.
    pub(super) fn open(
        chip: Chip,
        lock: BusLock,
        oscillator: f64,
        channels: [Channel; JOINT_COUNT],
    ) -> Result<Self, Fault> {
        let divisor = (oscillator / (f64::from(COUNTS_PER_PERIOD) * PULSES_PER_SECOND)).round();
        let prescale = divisor as u8 - 1;
        let mut board = Self { chip, channels, microseconds_per_count: divisor / oscillator * 1e6, _lock: lock };
        if !board.is_running(prescale)? {
            board.start(prescale)?;
        }
        Ok(board)
    }

    fn is_running(&mut self, prescale: u8) -> Result<bool, Fault> {
        let mode = self.chip.read_byte(MODE_REGISTER)? & !RESTART;
        Ok(mode == AUTO_INCREMENT && self.chip.read_byte(PRESCALE_REGISTER)? == prescale)
    }

    fn start(&mut self, prescale: u8) -> Result<(), Fault> {
        // The prescaler can be written only while the chip sleeps.
        self.chip.write(MODE_REGISTER, &[SLEEP | AUTO_INCREMENT])?;
        self.chip.write(PRESCALE_REGISTER, &[prescale])?;
        // Pulses that another program left must not start again when the chip wakes.
        self.send([None; JOINT_COUNT])?;
        self.chip.write(MODE_REGISTER, &[AUTO_INCREMENT])?;
        std::thread::sleep(OSCILLATOR_START_TIME);
        Ok(())
    }

    /// Sends each joint's servo pulses of this many microseconds, or no pulses.
    pub fn send(&mut self, pulses: [Option<f64>; JOINT_COUNT]) -> Result<(), Fault> {
        let mut registers = [[0, 0, 0, FULLY_OFF]; CHANNEL_COUNT];
        for (channel, pulse) in self.channels.iter().zip(pulses) {
            let Some(pulse) = pulse else { continue };
            let rise = STAGGER_COUNTS * u16::from(channel.number);
            let fall = rise + (clamp_pulse(pulse) / self.microseconds_per_count).round() as u16;
            registers[usize::from(channel.number)] = (u32::from(fall) << 16 | u32::from(rise)).to_le_bytes();
        }
        self.chip.write(FIRST_CHANNEL_REGISTER, registers.as_flattened())
    }
}

impl Servos for Pca9685 {
    fn drive(&mut self, angles: &JointAngles) -> Result<(), Fault> {
        // After a dip in its power the chip is asleep again, and accepts every write without sending a pulse.
        if self.chip.read_byte(MODE_REGISTER)? & SLEEP != 0 {
            return Err(self.chip.reset_fault());
        }
        self.send(std::array::from_fn(|joint| Some(self.channels[joint].pulse(angles[joint]))))
    }

    fn switch_off(&mut self) -> Result<(), Fault> {
        // One byte switches all channels off. It goes first, since a failing bus is most likely to carry a short
        // transfer.
        self.chip.write(ALL_OFF_REGISTER, &[FULLY_OFF])?;
        self.send([None; JOINT_COUNT])
    }

    fn commanded_angles(&mut self) -> Result<Option<JointAngles>, Fault> {
        let bytes: [u8; CHANNEL_COUNT * REGISTERS_PER_CHANNEL] = self.chip.read(FIRST_CHANNEL_REGISTER)?;
        let (registers, _) = bytes.as_chunks();
        let mut angles = [0.0; JOINT_COUNT];
        for (angle, channel) in angles.iter_mut().zip(&self.channels) {
            let [rise_low, rise_high, fall_low, fall_high] = registers[usize::from(channel.number)];
            let rise = u16::from_le_bytes([rise_low, rise_high]);
            let fall = u16::from_le_bytes([fall_low, fall_high]);
            let is_pulsing = fall > rise && fall < COUNTS_PER_PERIOD;
            if !is_pulsing {
                return Ok(None);
            }
            *angle = channel.angle(f64::from(fall - rise) * self.microseconds_per_count);
        }
        Ok(Some(angles))
    }
}

//! Feetech's STS3215 servos, as their registers show them. The controller's own driver reads and writes these.

use std::f32::consts::TAU;

use clutch_control::{ServoBus, TransferError};
use clutch_dataset::synthetic::{Rng, Sampling};

use super::STEP_SECONDS;

pub(super) const ARM_IDS: [u8; 6] = [1, 2, 3, 4, 5, 6];
pub(super) const WHEEL_IDS: [u8; 3] = [7, 8, 9];

/// The addresses of the registers that have an effect here.
const MODEL: usize = 3;
const P_GAIN: usize = 21;
const MODE: usize = 33;
const TORQUE_ENABLE: usize = 40;
const GOAL_POSITION: usize = 42;
const GOAL_SPEED: usize = 46;
const TORQUE_LIMIT: usize = 48;
const POSITION: usize = 56;
const VOLTAGE: usize = 62;
const TEMPERATURE: usize = 63;
const STATUS: usize = 65;
const MEMORY_SIZE: usize = 71;

const STEPS_PER_RADIAN: f32 = 4096.0 / TAU;
const MIDDLE_STEP: f32 = 2048.0;
/// In newton metres for each volt.
const STALL_TORQUE_PER_VOLT: f32 = 0.245;
/// In radians a second, at the voltage that the servo is made for.
const NO_LOAD_SPEED: f32 = 4.7;
/// The share of the full voltage that the motor gets for each radian of error, and each unit of the gain. Rhoban's BAM
/// project measured it.
const DUTY_PER_RADIAN: f32 = 0.166;
/// The play in the gears, from end to end, in radians. The servo does not measure it.
const BACKLASH: f32 = 1f32.to_radians();
/// Their friction in newton metres, which fades below this many radians a second.
const FRICTION: f32 = 0.05;
const STICKING_SPEED: f32 = 0.04;
/// A wheel follows its speed with this time constant, in seconds.
const SPEED_LAG: f32 = 0.04;
/// Above this duty for this many seconds, a servo reports an overload, and falls to this duty until its power is cut.
const OVERLOAD_DUTY: f32 = 0.8;
const OVERLOAD_SECONDS: f32 = 2.0;
const PROTECTED_DUTY: f32 = 0.2;
const OVERLOAD_BIT: u8 = 32;
/// This share of all reads gets a damaged reply.
const CORRUPT_SHARE: f32 = 0.005;

pub(super) struct BusServo {
    memory: [u8; MEMORY_SIZE],
    rated_volts: f32,
    volts: f32,
    overloaded_for: f32,
    /// Of a wheel, in radians and in radians a second.
    angle: f32,
    speed: f32,
}

impl BusServo {
    /// As it is when its power comes on, with the gain that LeRobot stores.
    fn new(rated_volts: f32) -> Self {
        let mut servo = Self {
            memory: [0; MEMORY_SIZE],
            rated_volts,
            volts: rated_volts,
            overloaded_for: 0.0,
            angle: 0.0,
            speed: 0.0,
        };
        servo.set_word(MODEL, 777);
        servo.set_word(TORQUE_LIMIT, 1000);
        servo.memory[P_GAIN] = 16;
        servo.memory[TEMPERATURE] = 30;
        servo.set_volts(rated_volts);
        servo.report_angle(0.0);
        servo
    }

    fn word(&self, address: usize) -> f32 {
        let bits = u16::from_le_bytes([self.memory[address], self.memory[address + 1]]);
        f32::from(bits & 0x7FFF) * if bits & 0x8000 == 0 { 1.0 } else { -1.0 }
    }

    fn set_word(&mut self, address: usize, value: u16) {
        self.memory[address..address + 2].copy_from_slice(&value.to_le_bytes());
    }

    fn set_volts(&mut self, volts: f32) {
        self.volts = volts;
        self.memory[VOLTAGE] = (10.0 * volts).round() as u8;
    }

    fn report_angle(&mut self, angle: f32) {
        self.set_word(POSITION, (MIDDLE_STEP + angle * STEPS_PER_RADIAN).round().rem_euclid(4096.0) as u16);
    }

    /// In newton metres.
    pub(super) fn stall_torque(&self) -> f32 {
        STALL_TORQUE_PER_VOLT * self.volts
    }

    /// A motor's torque falls with its speed. In newton metre seconds a radian.
    pub(super) fn damping(&self) -> f32 {
        STALL_TORQUE_PER_VOLT * self.rated_volts / NO_LOAD_SPEED
    }

    /// The duty that the motor gets for one step, of that which its loop wants in a mode.
    fn limit(&mut self, mode: u8, duty: f32) -> f32 {
        let is_on = self.memory[TORQUE_ENABLE] != 0 && self.memory[MODE] == mode;
        let most = if self.memory[STATUS] & OVERLOAD_BIT == 0 { 1.0 } else { PROTECTED_DUTY };
        let most = if is_on { (self.word(TORQUE_LIMIT) / 1000.0).min(most) } else { 0.0 };
        let duty = duty.clamp(-most, most);
        self.overloaded_for = if duty.abs() > OVERLOAD_DUTY { self.overloaded_for + STEP_SECONDS } else { 0.0 };
        if self.overloaded_for > OVERLOAD_SECONDS {
            self.memory[STATUS] |= OVERLOAD_BIT;
        }
        duty
    }

    /// Takes a joint's angle and speed, and gives the torque on it for one step, apart from the damping.
    pub(super) fn turn_joint(&mut self, angle: f32, speed: f32) -> f32 {
        let error = (self.word(GOAL_POSITION) - MIDDLE_STEP) / STEPS_PER_RADIAN - angle;
        let play = if self.memory[TORQUE_ENABLE] == 0 { 0.0 } else { error.clamp(-BACKLASH / 2.0, BACKLASH / 2.0) };
        self.report_angle(angle + play);
        let duty = self.limit(0, f32::from(self.memory[P_GAIN]) * DUTY_PER_RADIAN * (error - play));
        duty * self.stall_torque() - FRICTION * (speed / STICKING_SPEED).clamp(-1.0, 1.0)
    }

    /// Takes the torque that holds a wheel back, and gives its speed after one step.
    pub(super) fn turn_wheel(&mut self, torque: f32, is_jammed: bool) -> f32 {
        let wanted = self.word(GOAL_SPEED) / STEPS_PER_RADIAN;
        let needed = (wanted * self.damping() + torque) / self.stall_torque();
        let duty = self.limit(1, if is_jammed && wanted != 0.0 { wanted.signum() } else { needed });
        // Its gears hold a wheel that is off.
        let is_held = is_jammed || self.memory[TORQUE_ENABLE] == 0;
        let steady = if is_held { 0.0 } else { (duty * self.stall_torque() - torque) / self.damping() };
        self.speed += (steady - self.speed) * STEP_SECONDS / SPEED_LAG;
        self.angle = (self.angle + self.speed * STEP_SECONDS).rem_euclid(TAU);
        self.report_angle(self.angle);
        self.speed
    }
}

/// The nine servos of a LeKiwi, of which a body may use only some.
pub(super) struct ServoChain {
    servos: [BusServo; 9],
    rng: Rng,
}

impl ServoChain {
    pub(super) fn new(rated_volts: f32, rng: Rng) -> Self {
        Self { servos: std::array::from_fn(|_| BusServo::new(rated_volts)), rng }
    }

    pub(super) fn servo(&mut self, id: u8) -> &mut BusServo {
        &mut self.servos[usize::from(id) - 1]
    }

    pub(super) fn set_volts(&mut self, volts: f32) {
        self.servos.iter_mut().for_each(|servo| servo.set_volts(volts));
    }
}

impl ServoBus for ServoChain {
    fn read(&mut self, ids: &[u8], address: u8, length: u8) -> Result<Vec<Vec<u8>>, TransferError> {
        if self.rng.chance(CORRUPT_SHARE) {
            return Err(TransferError::CorruptReply(ids[0]));
        }
        Ok(ids.iter().map(|&id| self.servo(id).memory[address.into()..][..length.into()].into()).collect())
    }

    fn write(&mut self, ids: &[u8], address: u8, bytes: &[Vec<u8>]) -> Result<(), TransferError> {
        for (&id, bytes) in ids.iter().zip(bytes) {
            let memory = &mut self.servo(id).memory;
            memory[address.into()..][..bytes.len()].copy_from_slice(bytes);
            // A goal switches a servo on.
            memory[TORQUE_ENABLE] |= u8::from(usize::from(address) == GOAL_POSITION);
        }
        Ok(())
    }
}

//! Several servos that are read and written together.

use std::fmt;

use super::Register;
use crate::{Fault, SharedServoBus, TransferError};

/// Damaged replies are common on this bus, so each transfer is tried this often.
const MAX_ATTEMPTS: usize = 4;
/// With this bit of the phase set, positions count beyond one turn.
const MULTI_TURN_BIT: i32 = 0x10;
/// The bits of the status.
const WRONG_VOLTAGE: i32 = 1;
const SENSOR_FAULT: i32 = 2;
const OVERHEATED: i32 = 4;
const OVERCURRENT: i32 = 8;
const OVERLOADED: i32 = 32;
/// A servo that objects to more than this many volts has too many.
const MIN_HIGH_VOLTS: f64 = 8.0;

/// What a servo is told.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Position = 0,
    Speed = 1,
}

/// One servo on the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Servo {
    /// Its address.
    pub id: u8,
    /// Its joint.
    pub name: &'static str,
}

impl fmt::Display for Servo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the servo {} (id {})", self.name, self.id)
    }
}

/// What a servo says of itself. Positions are in steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Feedback {
    pub(crate) is_on: bool,
    pub(crate) goal: i32,
    pub(crate) torque_limit: i32,
    pub(crate) position: i32,
    /// Of its supply.
    pub volts: f64,
    /// Of its motor.
    pub celsius: i32,
    status: i32,
}

impl Feedback {
    const FIRST: Register = Register::TORQUE_ENABLE;
    const LENGTH: u8 = Register::STATUS.address + 1 - Self::FIRST.address;

    fn decode(block: &[u8]) -> Self {
        let value = |register: Register| register.decode(block, Self::FIRST);
        Self {
            is_on: value(Register::TORQUE_ENABLE) != 0,
            goal: value(Register::GOAL_POSITION),
            torque_limit: value(Register::TORQUE_LIMIT),
            position: value(Register::POSITION),
            volts: f64::from(value(Register::VOLTAGE)) / 10.0,
            celsius: value(Register::TEMPERATURE),
            status: value(Register::STATUS),
        }
    }

    fn check(&self, servo: Servo) -> Result<(), Fault> {
        let Self { volts, celsius, status, .. } = *self;
        let problem = if status & OVERHEATED != 0 {
            format!("is overheated, at {celsius} °C; let it cool")
        } else if status & (OVERLOADED | OVERCURRENT) != 0 {
            "is overloaded; free it, and switch its power off and on".into()
        } else if status & WRONG_VOLTAGE != 0 && volts > MIN_HIGH_VOLTS {
            format!("has too high a voltage, {volts:.1} V; check that it is the kind for 12 V")
        } else if status & WRONG_VOLTAGE != 0 {
            format!("has too low a voltage, {volts:.1} V; charge the battery, and check its cable")
        } else if status & SENSOR_FAULT != 0 {
            "cannot read its angle; replace it".into()
        } else {
            return Ok(());
        };
        Err(Fault(format!("{servo} {problem}")))
    }
}

/// Servos on one bus. Each call gives or takes a value for each of them.
pub struct ServoGroup<const N: usize> {
    bus: SharedServoBus,
    servos: [Servo; N],
    /// The torque limits that were set, while the servos are on.
    torque_limits: Option<[i32; N]>,
}

impl<const N: usize> ServoGroup<N> {
    /// This sends nothing.
    pub fn new(bus: SharedServoBus, servos: [Servo; N]) -> Self {
        Self { bus, servos, torque_limits: None }
    }

    pub(crate) fn read(&self, register: Register) -> Result<[i32; N], Fault> {
        Ok(self.read_block(register.address, register.length)?.map(|block| register.decode(&block, register)))
    }

    /// Nothing confirms this. It is for goals, which are sent again in the next control period.
    pub(crate) fn write(&self, register: Register, values: [i32; N]) -> Result<(), Fault> {
        let bytes = values.map(|value| register.encode(value));
        self.bus.lock().write(&self.ids(), register.address, &bytes).map_err(|error| self.describe(&error))
    }

    /// Writes values, and reads them back.
    pub(crate) fn set(&self, register: Register, values: [i32; N]) -> Result<(), Fault> {
        let mut attempts = 1..MAX_ATTEMPTS;
        loop {
            self.write(register, values)?;
            let found = self.read(register)?;
            let Some(wrong) = (0..N).find(|&index| found[index] != values[index]) else { return Ok(()) };
            if attempts.next().is_none() {
                return Err(Fault(format!(
                    "{} has a {} of {}, and was told {}; check that no other program uses the bus, or replace it",
                    self.servos[wrong], register.name, found[wrong], values[wrong]
                )));
            }
        }
    }

    /// It fails if a servo reports a fault, or has lost its torque limit.
    pub fn feedback(&self) -> Result<[Feedback; N], Fault> {
        let all = self.read_block(Feedback::FIRST.address, Feedback::LENGTH)?.map(|block| Feedback::decode(&block));
        for (index, (feedback, servo)) in all.iter().zip(self.servos).enumerate() {
            feedback.check(servo)?;
            // After a dip in its power, a servo would follow the next goal with all of its torque.
            if self.torque_limits.is_some_and(|limits| feedback.torque_limit != limits[index]) {
                return Err(Fault(format!("{servo} was reset; charge the battery, and check its cable")));
            }
        }
        Ok(all)
    }

    /// Neither this nor any later setting outlasts a power cut, so what other programs have stored in the servos stays.
    pub(crate) fn set_mode(&self, mode: Mode) -> Result<(), Fault> {
        self.set(Register::LOCK, [1; N])?;
        self.set(Register::PHASE, self.read(Register::PHASE)?.map(|phase| phase & !MULTI_TURN_BIT))?;
        self.set(Register::MODE, [mode as i32; N])
    }

    /// Readies the servos to move, with torque limits in thousandths of the stall torque. All is read back.
    pub(crate) fn configure(&mut self, mode: Mode, torque_limits: [i32; N]) -> Result<(), Fault> {
        self.set(Register::TORQUE_LIMIT, torque_limits)?;
        self.set_mode(mode)?;
        // The controller shapes each motion itself.
        self.set(Register::ACCELERATION, [254; N])?;
        self.torque_limits = Some(torque_limits);
        Ok(())
    }

    /// Switches off whatever can still be reached, and waits for no answer. It is for after a fault, which is the one to report.
    pub(crate) fn cut_torque(&mut self) {
        self.torque_limits = None;
        for _ in 0..MAX_ATTEMPTS {
            self.write(Register::TORQUE_ENABLE, [0; N]).ok();
        }
    }

    pub(crate) fn switch_off(&mut self) -> Result<(), Fault> {
        self.torque_limits = None;
        self.set(Register::TORQUE_ENABLE, [0; N])
    }

    fn read_block(&self, address: u8, length: u8) -> Result<[Vec<u8>; N], Fault> {
        let mut attempts = 1..MAX_ATTEMPTS;
        loop {
            let result = self.bus.lock().read(&self.ids(), address, length);
            match result {
                Ok(blocks) => return Ok(blocks.try_into().expect("a bus gives a block for each id")),
                Err(error) if attempts.next().is_none() => return Err(self.describe(&error)),
                Err(_) => {}
            }
        }
    }

    fn ids(&self) -> [u8; N] {
        self.servos.map(|servo| servo.id)
    }

    fn describe(&self, error: &TransferError) -> Fault {
        let servo = |id: u8| self.servos.into_iter().find(|servo| servo.id == id).unwrap_or(Servo { id, name: "?" });
        Fault(match *error {
            TransferError::NoReply(id) => {
                format!(
                    "{} does not answer; check its cable and its power, or run `clutch calibrate servos`",
                    servo(id)
                )
            }
            TransferError::CorruptReply(id) => {
                format!("the replies of {} are damaged; check its cable, and that no other servo has its id", servo(id))
            }
            TransferError::Port(ref cause) => format!("{cause}; check its USB cable, and restart the controller"),
        })
    }
}

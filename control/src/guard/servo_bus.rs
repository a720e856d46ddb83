//! Stops the wheels when no controller has Feetech's bus, and later switches all of its servos off.

use std::time::Duration;

use super::HoldTimer;
use crate::Fault;
use crate::drivers::feetech::{ARM_SERVOS, Register, SerialLink, ServoGroup, WHEEL_SERVOS};

/// A watchdog for the serial port. It acts once for each controller that has gone, so LeRobot can use the port otherwise.
pub struct ServoBusGuard {
    link: SerialLink,
    timer: HoldTimer,
    may_be_driving: bool,
    may_be_on: bool,
}

impl ServoBusGuard {
    /// A guard that gives a controller `timeout` to take the servos over.
    pub fn new(link: SerialLink, timeout: Duration) -> Self {
        Self { link, timer: HoldTimer::new(timeout), may_be_driving: true, may_be_on: true }
    }

    /// Checks for a controller once. It must be called every few tens of milliseconds.
    pub fn poll(&mut self) -> Result<(), Fault> {
        let is_in_use = self.link.is_in_use()?;
        self.may_be_driving |= is_in_use;
        self.may_be_on |= is_in_use;
        let must_switch_off = self.timer.has_run_out(is_in_use) && self.may_be_on;
        if !self.may_be_driving && !must_switch_off {
            return Ok(());
        }
        let Some(bus) = self.link.open_if_unused()? else { return Ok(()) };
        // Nothing is read, so a servo that is missing delays nothing. Each order goes twice, in case one is damaged.
        let wheels = ServoGroup::new(bus.clone(), WHEEL_SERVOS);
        let arm = ServoGroup::new(bus, ARM_SERVOS);
        for _ in 0..2 {
            wheels.write(Register::GOAL_SPEED, [0; 3])?;
            if must_switch_off {
                wheels.write(Register::TORQUE_ENABLE, [0; 3])?;
                arm.write(Register::TORQUE_ENABLE, [0; 6])?;
            }
        }
        self.may_be_driving = false;
        if must_switch_off {
            self.may_be_on = false;
            tracing::info!("no controller has the servos, so they are switched off");
        }
        Ok(())
    }
}

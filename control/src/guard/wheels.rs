//! Stops the wheels when the controller's heartbeat stops. They would keep their last speed for ever.

use std::time::Duration;

use clutch_bus::Time;

use crate::drivers::feetech::{Register, ServoGroup, WHEEL_SERVOS};
use crate::{Fault, SharedServoBus};

/// The wheels are stopped after this long without a heartbeat, which leaves them the time to stand within 250 ms.
const MAX_SILENCE: Duration = Duration::from_millis(120);
/// The order is sent this often, since the controller may have left half a packet on the wire.
const STOP_REPEATS: u8 = 5;

/// The decision alone, on a clock that is passed in.
pub struct WheelGuard {
    wheels: ServoGroup<3>,
    /// `None` until the first, and once the wheels have been stopped.
    last_heartbeat: Option<Time>,
    stops_left: u8,
}

impl WheelGuard {
    /// How often [`Self::poll`] must be called.
    pub const POLL_PERIOD: Duration = Duration::from_millis(20);

    /// It only ever writes to the bus.
    pub fn new(bus: SharedServoBus) -> Self {
        Self { wheels: ServoGroup::new(bus, WHEEL_SERVOS), last_heartbeat: None, stops_left: 0 }
    }

    /// Takes a heartbeat.
    pub fn feed(&mut self, now: Time) {
        self.last_heartbeat = Some(now);
        self.stops_left = 0;
    }

    /// Takes the news that the controller has gone.
    pub fn trip(&mut self) {
        if self.last_heartbeat.take().is_some() {
            self.stops_left = STOP_REPEATS;
        }
    }

    /// Stops the wheels if that is due, and says whether it has done so.
    pub fn poll(&mut self, now: Time) -> Result<bool, Fault> {
        if self.last_heartbeat.is_some_and(|last| now.since(last) >= MAX_SILENCE) {
            self.trip();
        }
        if self.stops_left == 0 {
            return Ok(false);
        }
        self.stops_left -= 1;
        self.wheels.write(Register::GOAL_SPEED, [0; 3])?;
        Ok(true)
    }
}

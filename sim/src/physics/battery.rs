//! A lithium polymer battery of two cells, which drains with the work that the servos do.

/// In ampere hours.
const CAPACITY: f32 = 5.2;
/// The voltage without load falls along a straight line, from full to empty.
const FULL_VOLTS: f32 = 8.3;
const EMPTY_VOLTS: f32 = 6.8;
/// In ohms, with the wires.
const RESISTANCE: f32 = 0.03;
/// What the computer, the camera and the servos' electronics draw, in amperes.
const IDLE_CURRENT: f32 = 1.6;
/// What one servo draws at its stall torque.
const STALL_CURRENT: f32 = 2.5;

#[derive(Default)]
pub(super) struct Battery {
    /// In ampere hours.
    pub(super) used: f32,
    /// In amperes.
    current: f32,
}

impl Battery {
    /// `load` is the sum of all servos' torques, in stall torques.
    pub(super) fn drain(&mut self, load: f32, seconds: f32) {
        self.current = IDLE_CURRENT + STALL_CURRENT * load;
        self.used += self.current * seconds / 3600.0;
    }

    pub(super) fn volts(&self) -> f64 {
        (FULL_VOLTS - (FULL_VOLTS - EMPTY_VOLTS) * self.used / CAPACITY - RESISTANCE * self.current).into()
    }
}

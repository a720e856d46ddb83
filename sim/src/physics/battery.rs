//! A lithium polymer battery, which drains with the work that the servos do.

/// In ampere hours.
const CAPACITY: f32 = 5.2;
/// A cell's voltage without load falls along a straight line, from full to empty.
const FULL_VOLTS: f32 = 4.15;
const EMPTY_VOLTS: f32 = 3.4;
/// In ohms, with the wires.
const RESISTANCE: f32 = 0.03;
/// What the computer, the camera and the servos' electronics would draw from one cell, in amperes.
const IDLE_CURRENT: f32 = 3.2;
/// What one servo draws at its stall torque.
const STALL_CURRENT: f32 = 2.5;

pub(super) struct Battery {
    cells: f32,
    /// In ampere hours.
    pub(super) used: f32,
    /// In amperes.
    current: f32,
}

impl Battery {
    /// A full one.
    pub(super) fn new(cells: u8) -> Self {
        Self { cells: cells.into(), used: 0.0, current: 0.0 }
    }

    /// `load` is the sum of all servos' torques, in stall torques.
    pub(super) fn drain(&mut self, load: f32, seconds: f32) {
        self.current = IDLE_CURRENT / self.cells + STALL_CURRENT * load;
        self.used += self.current * seconds / 3600.0;
    }

    pub(super) fn volts(&self) -> f64 {
        (self.cells * (FULL_VOLTS - (FULL_VOLTS - EMPTY_VOLTS) * self.used / CAPACITY) - RESISTANCE * self.current)
            .into()
    }
}

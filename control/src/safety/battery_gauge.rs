//! The battery's level, from a voltage that dips with every step.

use crate::Fault;
use crate::body::{BatteryLevel, BatteryState, BatteryThresholds};

/// The voltage is read once in this many seconds.
const READ_INTERVAL: f64 = 0.2;
/// The time constant of its average, in seconds.
const SMOOTHING_TIME: f64 = 2.0;
/// A resting battery recovers a little. Only one that is this many volts above the low threshold counts as replaced.
const HYSTERESIS: f64 = 0.6;
/// A battery that stays below the empty threshold for this many seconds is flat.
const FLAT_TIME: f64 = 30.0;
/// The typical voltage of a resting lithium cell, at each tenth of its charge from empty to full.
const CELL_VOLTS: [f64; 11] = [3.3, 3.6, 3.69, 3.74, 3.77, 3.8, 3.85, 3.92, 4.0, 4.09, 4.2];

pub(crate) struct BatteryGauge {
    thresholds: BatteryThresholds,
    /// `None` before the first reading.
    mean_volts: Option<f64>,
    seconds_since_reading: f64,
    seconds_empty: f64,
    level: BatteryLevel,
}

impl BatteryGauge {
    /// Until the first reading, the level is [`BatteryLevel::Enough`].
    pub(crate) fn new(thresholds: BatteryThresholds) -> Self {
        Self {
            thresholds,
            mean_volts: None,
            seconds_since_reading: READ_INTERVAL,
            seconds_empty: 0.0,
            level: BatteryLevel::Enough,
        }
    }

    /// Lets `seconds` pass, and reads the battery if that is due.
    pub(crate) fn update(
        &mut self,
        seconds: f64,
        read_volts: impl FnOnce() -> Result<f64, Fault>,
    ) -> Result<(), Fault> {
        self.seconds_since_reading += seconds;
        if self.seconds_since_reading < READ_INTERVAL {
            return Ok(());
        }
        let reading = read_volts()?;
        let volts = match self.mean_volts {
            Some(mean) => mean + (reading - mean) * READ_INTERVAL / SMOOTHING_TIME,
            None => reading,
        };
        self.mean_volts = Some(volts);
        self.seconds_since_reading = 0.0;
        let is_empty = volts < self.thresholds.empty_volts;
        self.seconds_empty =
            if is_empty && self.is_connected(volts) { self.seconds_empty + READ_INTERVAL } else { 0.0 };
        if is_empty {
            self.level = BatteryLevel::Empty;
        } else if volts < self.thresholds.low_volts {
            self.level = self.level.max(BatteryLevel::Low);
        } else if volts > self.thresholds.low_volts + HYSTERESIS {
            self.level = BatteryLevel::Enough;
        }
        Ok(())
    }

    pub(crate) fn state(&self) -> BatteryState {
        BatteryState {
            volts: self.mean_volts.unwrap_or(0.0),
            level: self.level,
            charge: self.mean_volts.filter(|&volts| self.is_connected(volts)).map(|volts| self.charge_at(volts)),
            is_flat: self.seconds_empty > FLAT_TIME,
        }
    }

    /// With the servos' switch off, the monitor reads about nothing, however full the battery is.
    fn is_connected(&self, volts: f64) -> bool {
        volts > self.thresholds.empty_volts / 2.0
    }

    fn charge_at(&self, volts: f64) -> f64 {
        let cells = (self.thresholds.empty_volts / CELL_VOLTS[0]).round().max(1.0);
        let shares =
            CELL_VOLTS.windows(2).map(|step| ((volts / cells - step[0]) / (step[1] - step[0])).clamp(0.0, 1.0));
        shares.sum::<f64>() / (CELL_VOLTS.len() - 1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(readings: &[(f64, f64)]) -> BatteryState {
        let mut gauge = BatteryGauge::new(BatteryThresholds { low_volts: 7.0, empty_volts: 6.6 });
        for &(volts, seconds) in readings {
            (0..(seconds / READ_INTERVAL) as u32).for_each(|_| gauge.update(READ_INTERVAL, || Ok(volts)).unwrap());
        }
        gauge.state()
    }

    #[test]
    fn a_battery_is_flat_only_if_it_stays_empty_and_is_connected() {
        assert!(after(&[(6.5, 35.0)]).is_flat);
        assert!(!after(&[(6.5, 25.0), (6.9, 60.0)]).is_flat, "it has recovered from a load");
        assert!(!after(&[(8.0, 5.0), (0.1, 600.0)]).is_flat, "the servos' switch is off");
        assert!(!after(&[(0.1, 600.0), (7.4, 600.0)]).is_flat, "the switch is on again");
    }

    #[test]
    fn the_charge_follows_the_curve_of_two_lithium_cells() {
        let percent = |volts| after(&[(volts, 1.0)]).charge.map(|charge| (100.0 * charge).round());
        assert_eq!([8.5, 7.6, 6.6, 0.0].map(percent), [Some(100.0), Some(50.0), Some(0.0), None]);
    }
}

//! The battery's level, from a voltage that dips with every step.

use crate::Fault;
use crate::body::{BatteryLevel, BatteryThresholds};

/// The voltage is read once in this many seconds.
const READ_INTERVAL: f64 = 0.2;
/// The time constant of its average, in seconds.
const SMOOTHING_TIME: f64 = 2.0;
/// A resting battery recovers a little. Only one that is this many volts above the low threshold counts as replaced.
const HYSTERESIS: f64 = 0.6;

pub(crate) struct BatteryGauge {
    thresholds: BatteryThresholds,
    /// `None` before the first reading.
    mean_volts: Option<f64>,
    seconds_since_reading: f64,
    level: BatteryLevel,
}

impl BatteryGauge {
    /// Until the first reading, the level is [`BatteryLevel::Enough`].
    pub(crate) fn new(thresholds: BatteryThresholds) -> Self {
        Self { thresholds, mean_volts: None, seconds_since_reading: READ_INTERVAL, level: BatteryLevel::Enough }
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
        if volts < self.thresholds.empty_volts {
            self.level = BatteryLevel::Empty;
        } else if volts < self.thresholds.low_volts {
            self.level = self.level.max(BatteryLevel::Low);
        } else if volts > self.thresholds.low_volts + HYSTERESIS {
            self.level = BatteryLevel::Enough;
        }
        Ok(())
    }

    /// The average voltage, or 0 if it is not known.
    pub(crate) fn volts(&self) -> f64 {
        self.mean_volts.unwrap_or(0.0)
    }

    pub(crate) fn level(&self) -> BatteryLevel {
        self.level
    }
}

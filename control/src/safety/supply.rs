//! The battery's charge, from a voltage that dips with every step.

use crate::{Battery, Charge, Fault};

/// The voltage is averaged over about so many seconds, and read once in so many.
const SMOOTHING: f64 = 2.0;
const INTERVAL: f64 = 0.2;
/// A battery that rests recovers. One that is so many volts above `low` is another battery.
const FRESH: f64 = 0.6;

pub(crate) struct Supply {
    battery: Option<Box<dyn Battery>>,
    /// Low, and empty.
    thresholds: [f64; 2],
    volts: Option<f64>,
    since: f64,
    charge: Charge,
}

impl Supply {
    pub(crate) fn new(battery: Option<Box<dyn Battery>>, thresholds: [f64; 2]) -> Self {
        Self { battery, thresholds, volts: None, since: INTERVAL, charge: Charge::Enough }
    }

    pub(crate) fn read(&mut self, seconds: f64) -> Result<(f64, Charge), Fault> {
        self.since += seconds;
        if let Some(battery) = self.battery.as_mut().filter(|_| self.since >= INTERVAL) {
            let (now, [low, empty]) = (battery.volts()?, self.thresholds);
            let volts = *self.volts.insert(self.volts.map_or(now, |mean| mean + (now - mean) * INTERVAL / SMOOTHING));
            self.since = 0.0;
            self.charge = match volts {
                _ if volts < empty => Charge::Empty,
                _ if volts < low => self.charge.max(Charge::Low),
                _ if volts > low + FRESH => Charge::Enough,
                _ => self.charge,
            };
        }
        Ok((self.volts.unwrap_or(0.0), self.charge))
    }
}

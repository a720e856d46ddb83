//! The date, once it can be trusted. A Jetson boots in the past, and may never find a network.

use std::time::Duration;

use clutch_bus::{Clock, MonotonicClock, Time};
use clutch_platform::Platform;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::Error;
use crate::error::require;

/// How often a clock that is not set is asked about again.
const CHECK_PERIOD: Duration = Duration::from_secs(20);
/// A clock that is set shows a year from 2026 to 2199.
const EARLIEST: Timestamp = Timestamp::constant(1_767_225_600, 0);
const LATEST: Timestamp = Timestamp::constant(7_258_118_400, 0);

/// A source of the date. It is passed in, so that a test can skip nights.
pub trait WallClock: Send + Sync {
    /// `None` while the date cannot be trusted.
    fn now(&self) -> Option<Timestamp>;
}

/// The machine's clock once a network has set it, and until then the time that the owner has given.
#[derive(Debug, Default)]
pub struct SystemClock(Mutex<Trust>);

#[derive(Debug, Default)]
struct Trust {
    is_set: bool,
    next_check: Time,
    given: Option<(Timestamp, Time)>,
}

impl SystemClock {
    /// Takes the owner's word for the time. It counts until this program ends, or a network sets the clock.
    pub fn set(&self, now: Timestamp) -> Result<(), Error> {
        require((EARLIEST..LATEST).contains(&now), format!("{now} cannot be the time now; check this device's clock"))?;
        self.0.lock().given = Some((now, MonotonicClock.now()));
        Ok(())
    }
}

impl WallClock for SystemClock {
    fn now(&self) -> Option<Timestamp> {
        let mut trust = self.0.lock();
        let uptime = MonotonicClock.now();
        if !trust.is_set && uptime >= trust.next_check {
            trust.next_check = uptime + CHECK_PERIOD;
            trust.is_set = Platform::current().is_clock_set();
        }
        let system = trust.is_set.then(Timestamp::now).filter(|now| (EARLIEST..LATEST).contains(now));
        system.or_else(|| trust.given.and_then(|(given, at)| given.checked_add(uptime.since(at)).ok()))
    }
}

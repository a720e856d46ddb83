//! ROS 2 stamps its messages with the date, and Clutch with a clock that never jumps.

use std::time::{Duration, SystemTime};

use crate::messages::Stamp;
use crate::{Clock, MonotonicClock, Time};

/// A message from ROS counts only if its stamp is at most this old, and at most this far ahead of our own date.
const MAX_AGE: Duration = Duration::from_millis(500);
const MAX_LEAD: Duration = Duration::from_millis(100);
/// A stamp of ours may lag this far behind the date, or lead it by this much, before the two clocks are compared anew.
const MAX_OWN_LAG: Duration = Duration::from_secs(1);
const MAX_OWN_LEAD: Duration = Duration::from_millis(10);

/// The time since 1970.
pub fn date() -> Time {
    Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// The stamp of a message from ROS is not of the present.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error(
    "its stamps are {:.1} s {}, so it is ignored; a played bag or a simulated clock cannot steer the robot, and two \
     machines need the same time, as from chrony",
    .0.abs(),
    if *.0 < 0.0 { "in the future" } else { "old" }
)]
pub struct StaleStamp(f64);

/// The time on our own clock at which a message from ROS was stamped, if it is fresh.
pub fn fresh_time(stamp: Stamp) -> Result<Time, StaleStamp> {
    let age = fresh_age(stamp, date())?;
    Ok(Time(MonotonicClock.now().0.saturating_sub(age)))
}

fn fresh_age(stamp: Stamp, date: Time) -> Result<Duration, StaleStamp> {
    let stamp = Time::from(stamp);
    let is_fresh = date.since(stamp) <= MAX_AGE && stamp.since(date) <= MAX_LEAD;
    if is_fresh { Ok(date.since(stamp)) } else { Err(StaleStamp(date.as_secs_f64() - stamp.as_secs_f64())) }
}

/// Turns our stamps into dates. Equal stamps give equal dates, so that ROS can pair a picture with its detections.
///
/// It follows a date that is set, and the clock of a simulation, which starts at 0 and may run slow.
#[derive(Clone, Copy, Debug)]
pub struct DateConverter {
    /// One moment on our clock, and its date.
    anchor: Time,
    anchor_date: Time,
}

impl DateConverter {
    /// From one moment on both clocks.
    pub fn new(now: Time, date: Time) -> Self {
        Self { anchor: now, anchor_date: date }
    }

    /// The date of a stamp that has just been made, on the `date`.
    pub fn convert(&mut self, stamp: Stamp, date: Time) -> Stamp {
        let stamp = Time::from(stamp);
        let converted = Time((self.anchor_date + stamp.0).since(self.anchor));
        if date.since(converted) <= MAX_OWN_LAG && converted.since(date) <= MAX_OWN_LEAD {
            return converted.into();
        }
        *self = Self::new(stamp, date);
        date.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(milliseconds: u64) -> Time {
        Time(Duration::from_millis(milliseconds))
    }

    #[test]
    fn only_a_stamp_of_the_present_is_fresh() {
        let age = |stamp| fresh_age(at(stamp).into(), at(90_000)).map_err(|stale| stale.to_string());
        assert_eq!([age(89_500), age(90_100)], [Ok(MAX_AGE), Ok(Duration::ZERO)]);
        assert!(age(0).unwrap_err().contains("90.0 s old") && age(89_499).is_err());
        assert!(age(90_200).unwrap_err().contains("0.2 s in the future"));
    }

    #[test]
    fn a_late_stamp_keeps_its_date_and_a_jump_of_either_clock_is_followed() {
        let mut converter = DateConverter::new(at(5_000), at(90_000));
        let mut convert = |stamp, date| Time::from(converter.convert(at(stamp).into(), at(date)));
        assert_eq!([convert(6_000, 91_020), convert(6_000, 91_300)], [at(91_000); 2]);
        assert_eq!([convert(7_000, 500_000), convert(7_100, 500_150)], [at(500_000), at(500_100)]);
        assert_eq!([convert(0, 501_000), convert(3_000, 502_000)], [at(501_000), at(502_000)]);
    }
}

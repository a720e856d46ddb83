//! When missions are due: by local time and weekday.

use jiff::civil::{self, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use serde::{Deserialize, Serialize};

/// A day of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Day {
    /// From Monday to Sunday.
    pub const ALL: [Self; 7] = [Self::Mon, Self::Tue, Self::Wed, Self::Thu, Self::Fri, Self::Sat, Self::Sun];

    fn is(self, weekday: Weekday) -> bool {
        self as i8 == weekday.to_monday_zero_offset()
    }
}

/// A mission that is repeated each week.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// The owner's name for it.
    pub name: String,
    /// The time on the owner's clocks.
    pub time: civil::Time,
    /// The days on which it is due.
    pub days: Vec<Day>,
    /// Whether it counts.
    pub enabled: bool,
}

impl Schedule {
    /// The first time after `after` at which it is due. When the clocks are put forward over its time, it comes as much
    /// later on them. When they are put back, it comes once, at the first of the two times.
    fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        // A time late in the evening can be put forward into the next day.
        let yesterday = Zoned::new(after, zone.clone()).date().yesterday().ok()?;
        let dates = yesterday.series(jiff::Span::new().days(1)).take(10);
        let dates = dates.filter(|date| self.enabled && self.days.iter().any(|day| day.is(date.weekday())));
        dates.filter_map(|date| zone.to_timestamp(date.to_datetime(self.time)).ok()).find(|&time| time > after)
    }
}

/// The schedule that is due first after `after`, with its time.
pub(crate) fn next_due<'a>(
    schedules: &'a [Schedule],
    after: Timestamp,
    zone: &TimeZone,
) -> Option<(&'a Schedule, Timestamp)> {
    schedules.iter().filter_map(|schedule| Some((schedule, schedule.next(after, zone)?))).min_by_key(|&(_, time)| time)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn daily(time: civil::Time) -> Schedule {
        Schedule { name: String::new(), time, days: Day::ALL.into(), enabled: true }
    }

    fn times(schedule: &Schedule, from: &str, zone: &TimeZone) -> impl Iterator<Item = Zoned> {
        let first = schedule.next(from.parse().unwrap(), zone);
        std::iter::successors(first, |&last| schedule.next(last, zone)).map(|time| time.to_zoned(zone.clone()))
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_comes_once() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let three_from = |from| {
            let times = times(&daily(civil::time(2, 30, 0, 0)), from, &zone).take(3).collect::<Vec<_>>();
            times.iter().map(|time| time.strftime("%d %H:%M%z").to_string()).collect::<Vec<_>>()
        };
        assert_eq!(three_from("2027-03-27T00:00Z"), ["27 02:30+0100", "28 03:30+0200", "29 02:30+0200"]);
        assert_eq!(three_from("2027-10-30T00:00Z"), ["30 02:30+0200", "31 02:30+0200", "01 02:30+0100"]);
    }

    #[test]
    fn a_year_has_one_run_for_each_chosen_day_in_any_zone() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for name in ["America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Nuuk", "Asia/Kathmandu"] {
            let zone = TimeZone::get(name).unwrap();
            for _ in 0..12 {
                let hour = [0, 1, 2, 23, rng.random_range(0..24)][rng.random_range(0..5)];
                let days: Vec<Day> = Day::ALL.into_iter().filter(|_| rng.random_bool(0.6)).collect();
                let schedule = Schedule { days, ..daily(civil::time(hour, rng.random_range(0..60), 0, 0)) };
                let end: Timestamp = "2028-01-03T00:00Z".parse().unwrap();
                let year: Vec<Zoned> =
                    times(&schedule, "2027-01-04T00:00Z", &zone).take_while(|time| time.timestamp() <= end).collect();
                assert_eq!(year.len(), 52 * schedule.days.len(), "{name}: {schedule:?}");
                let is_as_chosen = |time: &&Zoned| {
                    time.time() == schedule.time && schedule.days.iter().any(|day| day.is(time.weekday()))
                };
                assert!(year.iter().filter(is_as_chosen).count() + 1 >= year.len(), "{name}: {schedule:?}");
            }
        }
    }
}

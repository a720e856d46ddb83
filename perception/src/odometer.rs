//! The body's pose at the moment of capture, from the odometry around that moment.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::Odometry;
use clutch_bus::{Bus, BusError, Clock, ODOMETRY, Subscriber, Time};
use clutch_geometry::Stance;
use crossbeam_queue::ArrayQueue;

/// Over two seconds of them, at 200 a second.
const KEPT: usize = 512;
/// A stance this long before or after a moment says nothing of it.
const REACH: Duration = Duration::from_millis(250);
/// A stamp this far from our own clock is on another, such as the date. The time of arrival stands in for it.
const OTHER_CLOCK: Duration = Duration::from_secs(2);

/// The last stances, in the order of time.
#[derive(Debug)]
pub struct Stances(VecDeque<(Time, Stance)>);

impl Default for Stances {
    fn default() -> Self {
        Self(VecDeque::with_capacity(KEPT))
    }
}

impl Stances {
    /// Adds one, unless it is nonsense. One from the past takes the place of all since.
    pub fn add(&mut self, time: Time, stance: Stance) {
        if stance.is_sound() {
            self.0.truncate(self.0.partition_point(|&(kept, _)| kept < time));
            self.0.drain(..(self.0.len() + 1).saturating_sub(KEPT));
            self.0.push_back((time, stance));
        }
    }

    /// Between the two around a moment. After the last, its motion is carried on for at most one more interval.
    pub fn at(&self, moment: Time) -> Option<Stance> {
        let next = self.0.partition_point(|&(time, _)| time < moment).min(self.0.len().checked_sub(1)?);
        let ((from, before), (to, after)) = (self.0[next.saturating_sub(1)], self.0[next]);
        if to.0.abs_diff(moment.0) > REACH {
            return None;
        }
        if from == to || to.since(from) > 2 * REACH {
            return Some(after);
        }
        Some(before.towards(&after, moment.since(from).div_duration_f64(to.since(from)).min(2.0)))
    }
}

/// Follows `clutch/odom`, without a lock.
#[derive(Debug)]
pub struct Odometer {
    arrivals: Arc<ArrayQueue<(Time, Stance)>>,
    stances: Stances,
    _subscriber: Subscriber,
}

impl Odometer {
    /// Joins the bus. `clock` is the one that frames are stamped by.
    pub fn new(bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let arrivals = Arc::new(ArrayQueue::new(KEPT));
        let queue = arrivals.clone();
        let subscriber = bus.subscribe(&ODOMETRY, move |Odometry { header, pose, .. }| {
            let (now, stamp) = (clock.now(), Time::from(header.stamp));
            queue.force_push((if stamp.0.abs_diff(now.0) < OTHER_CLOCK { stamp } else { now }, pose.into()));
        })?;
        Ok(Self { arrivals, stances: Stances::default(), _subscriber: subscriber })
    }

    /// The stance at a moment; `None` if there is no odometry near it.
    pub fn at(&mut self, moment: Time) -> Option<Stance> {
        std::iter::from_fn(|| self.arrivals.pop()).take(KEPT).for_each(|(time, stance)| self.stances.add(time, stance));
        self.stances.at(moment)
    }
}

#[cfg(test)]
mod tests {
    use clutch_geometry::Point;

    use super::*;

    #[test]
    fn a_moment_gets_the_stance_between_its_neighbours_and_none_when_they_are_stale() {
        let (mut stances, at) = (Stances::default(), |milliseconds| Time(Duration::from_millis(milliseconds)));
        assert_eq!(stances.at(at(0)), None);
        for step in 0..1000 {
            stances.add(at(20 * step), Stance::from_angles(Point::new(step as f64, 0.0, 0.0), 0.0, 0.0, 0.0));
        }
        stances.add(at(20_000), Stance { position: Point::new(f64::NAN, 0.0, 0.0), ..Stance::ORIGIN });
        let places =
            [19_005, 19_990, 20_100, 20_300, 100].map(|time| stances.at(at(time)).map(|stance| stance.position.x));
        assert_eq!(places, [Some(950.25), Some(999.5), Some(1000.0), None, None]);
        assert_eq!(stances.0.len(), KEPT);
    }
}

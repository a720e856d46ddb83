//! Driving by touch, over a link that may stall.
//!
//! Each answer carries a *stamp*, which is this program's time, and the next request gives it back. A velocity lasts until
//! 250 ms after its stamp. So the robot halts that soon after the link has failed, and requests that were held up on
//! their way move nothing when they arrive.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{Teleop, Twist};
use clutch_bus::{Bus, BusError, Clock, Publisher, TELEOP, Time};
use parking_lot::Mutex;

/// At full deflection, in metres and radians a second. The controller has its own limits too.
const TOP_SPEED: f64 = 0.15;
const TOP_TURN_RATE: f64 = 0.6;

pub(crate) struct Teleoperation {
    publisher: Publisher<Teleop>,
    clock: Arc<dyn Clock>,
    /// When the finger was last lifted. A request from before may still be on its way.
    released: Mutex<Time>,
}

impl Teleoperation {
    pub(crate) fn new(bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        Ok(Self { publisher: bus.publisher(&TELEOP)?, clock, released: Mutex::default() })
    }

    /// In microseconds.
    pub(crate) fn stamp(&self) -> u64 {
        self.clock.now().0.as_micros() as u64
    }

    /// How old a stamp is. `None` for one from the future, as from before a reboot.
    pub(crate) fn age(&self, stamp: u64) -> Option<Duration> {
        self.stamp().checked_sub(stamp).map(Duration::from_micros)
    }

    /// `forward` and `turn` run from -1 to 1. It is false if the request came too late to count.
    pub(crate) fn steer(&self, forward: f64, turn: f64, stamp: u64) -> Result<bool, BusError> {
        let twist = Twist::planar(TOP_SPEED * forward.clamp(-1.0, 1.0), TOP_TURN_RATE * turn.clamp(-1.0, 1.0));
        let mut released = self.released.lock();
        if twist == Twist::default() {
            *released = self.clock.now();
            return self.publisher.send(&Teleop::default()).map(|()| true);
        }
        let lifetime = self.age(stamp).and_then(|age| Teleop::MAX_LIFETIME.checked_sub(age));
        let Some(lifetime) = lifetime.filter(|_| u128::from(stamp) >= released.0.as_micros()) else { return Ok(false) };
        self.publisher.send(&Teleop { twist, lifetime: lifetime.as_secs_f32() }).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[derive(Default)]
    struct SteppedClock(Mutex<Time>);

    impl Clock for SteppedClock {
        fn now(&self) -> Time {
            *self.0.lock()
        }
    }

    #[test]
    fn a_velocity_ends_250_ms_after_its_stamp_and_none_follows_a_lifted_finger() {
        let bus = Bus::open(None, None).unwrap();
        let (sender, sent) = mpsc::channel();
        let _subscriber = bus.subscribe(&TELEOP, move |message| sender.send(message).unwrap()).unwrap();
        let clock = Arc::<SteppedClock>::default();
        let teleoperation = Teleoperation::new(&bus, clock.clone()).unwrap();
        let lifetime_at = |now_ms, forward, stamp_ms: u64| {
            *clock.0.lock() = Time(Duration::from_millis(now_ms));
            teleoperation.steer(forward, 0.0, 1000 * stamp_ms).unwrap();
            sent.try_recv().ok().map(|message| (1e3 * message.lifetime).round() as u32)
        };
        assert_eq!(lifetime_at(1040, 1.0, 1000), Some(210));
        assert_eq!(lifetime_at(1251, 1.0, 1000), None, "it was held up");
        assert_eq!(lifetime_at(1260, 1.0, 9000), None, "it is from the future");
        assert_eq!(lifetime_at(1300, 0.0, 0), Some(0));
        assert_eq!(lifetime_at(1310, 1.0, 1290), None, "the release has overtaken it");
        assert_eq!(lifetime_at(1320, 1.0, 1300), Some(230));
    }
}

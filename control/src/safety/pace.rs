//! Going no faster than it sees. A hot board looks at fewer frames, and perception says by what share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clutch_bus::messages::{Health, Twist};
use clutch_bus::{Bus, BusError, HEALTH, Subscriber};

/// No message makes it slower than this share.
const SLOWEST: f32 = 0.25;

pub(crate) struct Pace {
    /// The bits of the last share that was heard.
    share: Arc<AtomicU32>,
    _subscriber: Subscriber,
}

impl Pace {
    pub(crate) fn follow(bus: &Bus) -> Result<Self, BusError> {
        let share = Arc::new(AtomicU32::new(1f32.to_bits()));
        let heard = share.clone();
        let subscriber = bus.subscribe(&HEALTH, move |Health { part, pace, .. }| {
            if part == Health::PERCEPTION && pace.is_finite() {
                heard.store(pace.clamp(SLOWEST, 1.0).to_bits(), Relaxed);
            }
        })?;
        Ok(Self { share, _subscriber: subscriber })
    }

    /// Slows a velocity down to that share of the top speed and turn rate. It keeps to the same curve.
    pub(crate) fn limit(&self, twist: &mut Twist, [speed, turn_rate]: [f64; 2]) {
        let share = f64::from(f32::from_bits(self.share.load(Relaxed)));
        let excess = (twist.linear.x.abs() / speed).max(twist.angular.z.abs() / turn_rate) / share;
        if share < 1.0 && excess > 1.0 {
            twist.linear.x /= excess;
            twist.angular.z /= excess;
        }
    }
}

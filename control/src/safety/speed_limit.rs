//! Walking no faster than the robot sees. A hot board processes fewer frames, and perception reports by what share.

use std::sync::Arc;

use clutch_bus::messages::{FrameSource, Health, Twist};
use clutch_bus::{Bus, BusError, HEALTH, Subscriber};
use parking_lot::Mutex;

/// No message slows the robot to less than this share of its speed.
const MIN_PACE: f32 = 0.25;

pub(crate) struct SpeedLimit {
    /// The share of its top speed that the robot may use.
    pace: Arc<Mutex<f32>>,
    _subscriber: Subscriber,
}

impl SpeedLimit {
    pub(crate) fn subscribe(bus: &Bus) -> Result<Self, BusError> {
        let pace = Arc::new(Mutex::new(1.0));
        let subscriber = bus.subscribe_with_source(&HEALTH, {
            let pace = pace.clone();
            move |health: Health, source| {
                if health.part == Health::PERCEPTION && health.pace.is_finite() && !FrameSource::is_replay(source) {
                    *pace.lock() = health.pace.clamp(MIN_PACE, 1.0);
                }
            }
        })?;
        Ok(Self { pace, _subscriber: subscriber })
    }

    /// Slows a velocity down to the allowed share of both limits. The robot stays on the same curve.
    pub(crate) fn apply(&self, twist: &mut Twist, max_speed: f64, max_turn_rate: f64) {
        let pace = f64::from(*self.pace.lock());
        let excess =
            (twist.linear.x.hypot(twist.linear.y) / max_speed).max(twist.angular.z.abs() / max_turn_rate) / pace;
        if pace < 1.0 && excess > 1.0 {
            twist.linear.x /= excess;
            twist.linear.y /= excess;
            twist.angular.z /= excess;
        }
    }
}

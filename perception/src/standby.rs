//! Switching the camera off while nothing needs its frames. The network then has nothing to do either.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::Time;

/// A subscriber that restarts, or a viewer that looks away for a moment, finds the camera still running.
const DELAY: Duration = Duration::from_secs(20);

/// Decides when a [`LiveCamera`](crate::LiveCamera) rests.
#[derive(Debug)]
pub struct Standby {
    pub(crate) is_resting: Arc<AtomicBool>,
    last_needed: Time,
}

impl Standby {
    /// The camera runs at first.
    pub fn new(now: Time) -> Self {
        Self { is_resting: Arc::default(), last_needed: now }
    }

    /// The camera follows from its next frame on.
    pub fn update(&mut self, is_needed: bool, now: Time) {
        if is_needed {
            self.last_needed = now;
        }
        self.is_resting.store(now.since(self.last_needed) > DELAY, Relaxed);
    }
}

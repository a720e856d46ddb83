//! Looking at fewer frames, to let a hot board cool.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::Sight;
use clutch_picture::Picture;

use crate::{Capture, Frame, Source};

/// No frame is passed over if the next would then come later than this: the controller would take itself for blind.
const LONGEST_GAP: Duration = Duration::from_millis(140);

/// The mean time between the frames that pass. Zero lets all pass.
#[derive(Clone, Debug, Default)]
pub struct Throttle(Arc<AtomicU64>);

impl Throttle {
    /// From the next frame on.
    pub fn set(&self, interval: Duration) {
        self.0.store(interval.min(LONGEST_GAP).as_micros() as u64, Relaxed);
    }

    /// A live source under this throttle. It is still drained, so the frames that pass are as fresh as ever.
    pub fn on(&self, source: Box<dyn Source>) -> Box<dyn Source> {
        Box::new(Throttled { source, throttle: self.clone(), sieve: Sieve::default() })
    }
}

#[derive(Default)]
struct Sieve {
    /// The last frame, and the last that passed.
    last: Time,
    passed: Time,
    /// The time that has gone by and that no frame has paid for.
    credit: Duration,
}

impl Sieve {
    fn passes(&mut self, now: Time, interval: Duration) -> bool {
        let period = now.since(std::mem::replace(&mut self.last, now));
        self.credit += period;
        let passes = self.credit >= interval || now.since(self.passed) + period > LONGEST_GAP;
        if passes {
            (self.passed, self.credit) = (now, self.credit.saturating_sub(interval).min(interval));
        }
        passes
    }
}

struct Throttled {
    source: Box<dyn Source>,
    throttle: Throttle,
    sieve: Sieve,
}

impl Source for Throttled {
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture {
        self.source.wait();
        self.source.capture(picture, name)
    }

    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        loop {
            self.source.wait();
            let (outcome, interval) = (self.source.capture_frame(frame), self.throttle.0.load(Relaxed));
            let is_clear = matches!(outcome, Capture::Done) && frame.sight == Sight::Clear;
            if !is_clear || self.sieve.passes(frame.received, Duration::from_micros(interval)) {
                return outcome;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_falls_as_asked_unless_that_would_blind_the_controller() {
        for (camera, wanted, expected) in
            [(30, 30, 30), (30, 20, 20), (30, 15, 15), (25, 17, 17), (15, 3, 7), (10, 5, 10)]
        {
            let (mut sieve, interval) = (Sieve::default(), Duration::from_secs(1) / wanted);
            let times = (0..10 * camera).map(|frame| Time(Duration::from_secs(frame.into()) / camera));
            let passed = times.filter(|&time| sieve.passes(time, interval)).count();
            assert!(passed.abs_diff(10 * expected) <= 5, "{camera} to {wanted}: {passed}");
        }
    }
}

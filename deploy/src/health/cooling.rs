//! How much a hot robot slows down, before the kernel does it unevenly.

use std::time::Duration;

/// Each pace, and within how many degrees of throttling it is taken. Fine-tuning has paused by then.
const PACES: [(f32, f32); 3] = [(1.0, f32::INFINITY), (0.7, 5.0), (0.5, 2.0)];
/// A pace is left when it is so many degrees cooler than that.
const MARGIN: f32 = 4.0;

pub struct Cooling {
    /// Among [`PACES`].
    level: usize,
    /// The frames a second that it reaches at full pace, which a slow network may keep below the camera's.
    usual_rate: f32,
}

impl Cooling {
    pub fn new(camera_rate: f32) -> Self {
        Self { level: 0, usual_rate: camera_rate }
    }

    pub fn pace(&self) -> f32 {
        PACES[self.level].0
    }

    pub fn note_rate(&mut self, rate: f32) {
        if self.level == 0 {
            self.usual_rate = self.usual_rate.midpoint(rate);
        }
    }

    /// The new pace, if it changes.
    pub fn adjust(&mut self, headroom: f32) -> Option<f32> {
        let level_at = |headroom| PACES.iter().rposition(|&(_, within)| headroom < within).unwrap_or(0);
        let level = self.level.clamp(level_at(headroom), level_at(headroom - MARGIN));
        (std::mem::replace(&mut self.level, level) != level).then(|| self.pace())
    }

    /// Between frames; zero at full pace.
    pub fn interval(&self) -> Duration {
        Duration::from_secs_f32(if self.level == 0 { 0.0 } else { (self.usual_rate * self.pace()).max(1.0).recip() })
    }
}

#[test]
fn it_slows_at_once_and_speeds_up_only_when_it_is_clearly_cooler() {
    let mut cooling = Cooling::new(30.0);
    let paces = [20.0, 4.9, 5.1, 8.0, 1.0, 5.0, 6.5, 9.5].map(|headroom| (cooling.adjust(headroom), cooling.pace()).1);
    assert_eq!(paces, [1.0, 0.7, 0.7, 0.7, 0.5, 0.5, 0.7, 1.0]);
}

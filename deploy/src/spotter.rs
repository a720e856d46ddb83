//! Looking for markers on a thread of its own, since that takes as long as the network.

use anyhow::Result;
use clutch_bus::{Bus, MARKERS};
use clutch_control::Pen;
use clutch_perception::handoff::{Flow, Sender, channel};
use clutch_perception::{Frame, MarkerFinder};

/// One frame in so many is copied for it. The finder itself takes no more than a few each second.
const ONE_IN: u64 = 3;

pub struct Spotter(Sender<Box<Frame>>);

impl Spotter {
    /// `None` for a pen without markers.
    pub fn start(bus: &Bus, pen: Option<&Pen>) -> Result<Option<Self>> {
        let Some(side) = pen.filter(|pen| !pen.markers.is_empty()).map(|pen| pen.marker_side) else { return Ok(None) };
        let (publisher, (sender, frames)) = (bus.publisher(&MARKERS)?, channel::<Box<Frame>>(Flow::NewestWins));
        std::thread::spawn(move || {
            let mut finder = MarkerFinder::new(side);
            let sent = frames.filter_map(|frame| finder.look(&frame)).try_for_each(|markers| publisher.send(&markers));
            sent.unwrap_or_else(|error| tracing::error!("markers are no longer sent: {error}"));
        });
        Ok(Some(Self(sender)))
    }

    pub fn offer(&self, frame: &Frame, count: u64) {
        if count.is_multiple_of(ONE_IN) && frame.stance.is_some() {
            let mut copy = Box::<Frame>::default();
            copy.copy_from(frame);
            self.0.send(copy).ok();
        }
    }
}

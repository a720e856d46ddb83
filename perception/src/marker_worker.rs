//! Looking for markers in a few frames each second. On the robot that has a thread of its own, since a search takes
//! as long as the network.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{FrameSource, Markers};
use clutch_bus::{Bus, BusError, MARKERS, Publisher, Time};

use crate::handoff::{QueuePolicy, Sender, channel};
use crate::markers::MarkerDetector;
use crate::{Frame, Scheduling};

/// The time between searches. Odometry drifts slowly.
const INTERVAL: Duration = Duration::from_millis(280);

pub(crate) struct MarkerWorker {
    executor: Executor,
    publisher: Arc<Publisher<Markers>>,
    /// The timestamp of the last frame that was taken.
    last_search: Option<Time>,
}

enum Executor {
    Thread(Sender<Box<Frame>>),
    Lockstep(MarkerSearch),
}

struct MarkerSearch {
    detector: MarkerDetector,
    publisher: Arc<Publisher<Markers>>,
}

impl MarkerSearch {
    fn run(&mut self, frame: &Frame) -> Result<(), BusError> {
        match self.detector.detect(frame) {
            Some(markers) => self.publisher.send(&markers),
            None => Ok(()),
        }
    }
}

impl MarkerWorker {
    /// For markers whose black square is `side` metres across.
    pub(crate) fn new(bus: &Bus, source: FrameSource, side: f64, scheduling: Scheduling) -> Result<Self, BusError> {
        let publisher = Arc::new(bus.publisher(&MARKERS)?.with_source(source));
        let shared = publisher.clone();
        // A detector must stay on the thread that made it.
        let new_search = move || MarkerSearch { detector: MarkerDetector::new(side), publisher: shared };
        let executor = match scheduling {
            Scheduling::Lockstep => Executor::Lockstep(new_search()),
            Scheduling::Threads(_) => {
                let (sender, mut frames) = channel::<Box<Frame>>(QueuePolicy::NewestWins);
                std::thread::spawn(move || {
                    let mut search = new_search();
                    if let Err(error) = frames.try_for_each(|frame| search.run(&frame)) {
                        tracing::error!("markers are no longer sent: {error}");
                    }
                });
                Executor::Thread(sender)
            }
        };
        Ok(Self { executor, publisher, last_search: None })
    }

    pub(crate) fn has_subscribers(&self) -> Result<bool, BusError> {
        self.publisher.has_subscribers()
    }

    /// Has the frame searched, if a search is due and its markers could be placed.
    pub(crate) fn offer(&mut self, frame: &Frame) -> Result<(), BusError> {
        let is_due = self.last_search.is_none_or(|last| frame.timestamp().abs_diff(last) >= INTERVAL);
        if !is_due || frame.camera.is_none() || frame.body_pose.is_none() {
            return Ok(());
        }
        self.last_search = Some(frame.timestamp());
        match &mut self.executor {
            Executor::Lockstep(search) => search.run(frame)?,
            Executor::Thread(sender) => {
                let mut copy = Box::<Frame>::default();
                copy.copy_from(frame);
                // A thread that has ended has logged why.
                sender.send(copy).ok();
            }
        }
        Ok(())
    }
}

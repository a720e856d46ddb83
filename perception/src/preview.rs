//! Frames for viewers. A copy of each frame is encoded on a thread of its own, after the network has seen the original.
//! So watching changes no result and holds up no frame.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use clutch_bus::messages::Snapshot;
use clutch_bus::{Bus, BusError, Publisher, SNAPSHOT, STILL, Time};

use crate::Frame;
use crate::handoff::{QueuePolicy, Receiver, Sender, channel};
use crate::jpeg::JpegEncoder;

const STILL_PERIOD: Duration = Duration::from_millis(500);

/// Sends every frame on `clutch/snapshot`, and two a second on `clutch/still`, while those have subscribers.
pub struct PreviewPublisher {
    publishers: Arc<Publishers>,
    next_still: Time,
    /// `None` until someone watches.
    worker: Option<Worker>,
}

struct Publishers {
    snapshots: Publisher<Snapshot>,
    stills: Publisher<Snapshot>,
}

struct Worker {
    previews: Sender<Box<Preview>>,
    thread: JoinHandle<()>,
}

struct Preview {
    frame: Frame,
    setup_json: String,
    published: Time,
    is_watched: bool,
    is_still: bool,
}

impl PreviewPublisher {
    /// Joins the bus.
    pub fn new(bus: &Bus) -> Result<Self, BusError> {
        let publishers = Publishers { snapshots: bus.bulk_publisher(&SNAPSHOT)?, stills: bus.bulk_publisher(&STILL)? };
        Ok(Self { publishers: Arc::new(publishers), next_still: Time::default(), worker: None })
    }

    pub(crate) fn has_subscribers(&self) -> Result<bool, BusError> {
        Ok(self.publishers.snapshots.has_subscribers()? || self.publishers.stills.has_subscribers()?)
    }

    /// Has the frame sent, if anyone watches. A frame that still waits to be encoded gives way to it.
    pub fn offer(&mut self, frame: &Frame, setup_json: &str, now: Time) -> Result<(), BusError> {
        let is_watched = self.publishers.snapshots.has_subscribers()?;
        let is_still = now >= self.next_still && self.publishers.stills.has_subscribers()?;
        if is_still {
            self.next_still = now + STILL_PERIOD;
        } else if !is_watched {
            return Ok(());
        }
        let setup_json = setup_json.into();
        let mut preview =
            Box::new(Preview { frame: Frame::default(), setup_json, published: now, is_watched, is_still });
        preview.frame.copy_from(frame);
        let worker = self.worker.get_or_insert_with(|| Worker::start(self.publishers.clone()));
        // A thread that has ended has logged why.
        worker.previews.send(preview).ok();
        Ok(())
    }
}

impl Drop for PreviewPublisher {
    /// Lets the last frame go out, since a replay may have no other.
    fn drop(&mut self) {
        if let Some(Worker { previews, thread }) = self.worker.take() {
            drop(previews);
            thread.join().ok();
        }
    }
}

impl Worker {
    fn start(publishers: Arc<Publishers>) -> Self {
        let (previews, receiver) = channel(QueuePolicy::NewestWins);
        let thread = std::thread::spawn(move || {
            if let Err(error) = encode_and_send(receiver, &publishers) {
                tracing::error!("viewers get no more frames: {error}");
            }
        });
        Self { previews, thread }
    }
}

fn encode_and_send(previews: Receiver<Box<Preview>>, publishers: &Publishers) -> Result<(), BusError> {
    let mut encoder = JpegEncoder::default();
    for mut preview in previews {
        if let Some(jpeg) = encoder.encode(&mut preview.frame) {
            preview.frame.jpeg = jpeg;
        }
        let Some(snapshot) = preview.frame.snapshot(&preview.setup_json, preview.published) else { continue };
        if preview.is_watched {
            publishers.snapshots.send(&snapshot)?;
        }
        if preview.is_still {
            publishers.stills.send(&snapshot)?;
        }
    }
    Ok(())
}

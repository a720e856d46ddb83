//! Whole frames for recorders and viewers.
//!
//! A recorder, in this process or on the bus, gets frames that replay exactly, because the network then sees the stored
//! image. A viewer gets a `preview`, which changes nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clutch_bus::messages::Snapshot;
use clutch_bus::{Bus, BusError, EXACT_SNAPSHOT, Publisher, Time};

use crate::jpeg::JpegSource;
use crate::preview::PreviewPublisher;
use crate::{Frame, Setup, Source};

/// A recorder in the same process as the node.
pub trait SnapshotSink {
    /// Takes a frame with all its results. `now` is by the node's clock, and `timestamp` is [`Frame::timestamp`].
    fn record(&self, snapshot: Snapshot, now: Time, timestamp: Time);
}

pub(crate) struct FrameLogger {
    setup: Setup,
    /// The setup as each snapshot carries it.
    setup_json: String,
    recorder: Option<Box<dyn SnapshotSink>>,
    /// For recorders in other processes.
    publisher: Publisher<Snapshot>,
    previews: PreviewPublisher,
    /// Tells the capture stage whether anyone records.
    is_recording: Arc<AtomicBool>,
}

impl FrameLogger {
    pub(crate) fn new(bus: &Bus, setup: Setup, recorder: Option<Box<dyn SnapshotSink>>) -> Result<Self, BusError> {
        let publisher = bus.bulk_publisher(&EXACT_SNAPSHOT)?;
        let previews = PreviewPublisher::new(bus)?;
        let is_recording = Arc::new(AtomicBool::new(recorder.is_some() || publisher.has_subscribers()?));
        Ok(Self { setup_json: setup.to_json(), setup, recorder, publisher, previews, is_recording })
    }

    /// The source, with its images stored as JPEG for as long as anyone records.
    pub(crate) fn with_jpeg(&self, source: Box<dyn Source>) -> Box<dyn Source> {
        Box::new(JpegSource::new(source, self.is_recording.clone()))
    }

    /// Names another model, from the next logged frame on.
    pub(crate) fn set_model(&mut self, sha256: String) {
        self.setup.model_sha256 = sha256;
        self.setup_json = self.setup.to_json();
    }

    /// Whether anyone records or watches.
    pub(crate) fn has_subscribers(&self) -> Result<bool, BusError> {
        Ok(self.is_recording.load(Relaxed) || self.previews.has_subscribers()?)
    }

    pub(crate) fn log(&mut self, frame: &Frame, now: Time) -> Result<(), BusError> {
        self.record(frame, now)?;
        self.previews.offer(frame, &self.setup_json, now)
    }

    fn record(&self, frame: &Frame, now: Time) -> Result<(), BusError> {
        let has_subscriber = self.publisher.has_subscribers()?;
        let is_recording = has_subscriber || self.recorder.is_some();
        match (self.is_recording.swap(is_recording, Relaxed), is_recording) {
            (false, true) => tracing::info!("a recorder has joined, so the network sees each picture as it is stored"),
            (true, false) => tracing::info!("the recorder has left, so the network sees the original pictures again"),
            _ => {}
        }
        if !is_recording {
            return Ok(());
        }
        // A frame that was captured before the recorder joined has no JPEG file, and so gives no snapshot.
        let Some(snapshot) = frame.snapshot(&self.setup_json, now) else { return Ok(()) };
        if has_subscriber {
            self.publisher.send(&snapshot)?;
        }
        if let Some(recorder) = &self.recorder {
            recorder.record(snapshot, now, frame.timestamp());
        }
        Ok(())
    }
}

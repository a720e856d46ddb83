//! Frames as JPEG files, for recorders and viewers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clutch_bus::Time;
use clutch_image::Image;

use crate::{Capture, Frame, Source};

/// The images' part of the 2 MB that a recording may take each second.
const TARGET_BYTES_PER_SECOND: f64 = 1.45e6;
/// An image must fit into one message, however slow the camera is.
const MAX_BYTES_PER_FRAME: f64 = 0.6e6;
/// Below this quality the network would suffer, so a recorder leaves frames out instead.
const MIN_QUALITY: f64 = 40.0;
const MAX_QUALITY: f64 = 88.0;
const INITIAL_QUALITY: f64 = 75.0;
/// The largest change of the quality from one frame to the next.
const MAX_QUALITY_STEP: f64 = 8.0;

/// Encodes frames at the best quality that a recording has room for.
#[derive(Debug)]
pub(crate) struct JpegEncoder {
    quality: f64,
    last_timestamp: Option<Time>,
}

impl Default for JpegEncoder {
    fn default() -> Self {
        Self { quality: INITIAL_QUALITY, last_timestamp: None }
    }
}

impl JpegEncoder {
    /// The frame's image as a JPEG file. `None` if the frame has one already, has no image, or is too large for JPEG.
    pub(crate) fn encode(&mut self, frame: &mut Frame) -> Option<Vec<u8>> {
        if !frame.jpeg.is_empty() || !frame.sight.has_image() {
            return None;
        }
        frame.convert_to_rgb();
        let jpeg = frame.image.to_jpeg(self.quality as u8)?;
        self.adjust_quality(jpeg.len(), frame.timestamp());
        Some(jpeg)
    }

    /// Rate control: moves the quality so that the next file comes nearer to its budget.
    fn adjust_quality(&mut self, bytes: usize, timestamp: Time) {
        if let Some(last_timestamp) = self.last_timestamp {
            let seconds = timestamp.since(last_timestamp).as_secs_f64();
            let budget = (TARGET_BYTES_PER_SECOND * seconds).clamp(1.0, MAX_BYTES_PER_FRAME);
            let unused_fraction = (1.0 - bytes as f64 / budget).max(-1.0);
            self.quality = (self.quality + MAX_QUALITY_STEP * unused_fraction).clamp(MIN_QUALITY, MAX_QUALITY);
        }
        self.last_timestamp = Some(timestamp);
    }
}

/// While it is being recorded, this source gives each frame a JPEG file, and replaces its pixels with what that file
/// decodes to. The network then sees the image that is stored, so a replay finds exactly what the robot found.
pub(crate) struct JpegSource {
    source: Box<dyn Source>,
    is_recording: Arc<AtomicBool>,
    encoder: JpegEncoder,
}

impl JpegSource {
    /// Encodes the frames of `source` whenever `is_recording` is set.
    pub(crate) fn new(source: Box<dyn Source>, is_recording: Arc<AtomicBool>) -> Self {
        Self { source, is_recording, encoder: JpegEncoder::default() }
    }
}

impl Source for JpegSource {
    fn wait(&mut self) {
        self.source.wait();
    }

    fn capture(&mut self, frame: &mut Frame) -> Capture {
        let outcome = self.source.capture(frame);
        if matches!(outcome, Capture::Done)
            && self.is_recording.load(Relaxed)
            && let Some(jpeg) = self.encoder.encode(frame)
            && let Ok(decoded) = Image::decode(&jpeg, "")
        {
            frame.image = decoded;
            frame.jpeg = jpeg;
        }
        outcome
    }
}

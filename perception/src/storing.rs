//! Frames as JPEG files, for recorders and viewers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clutch_bus::Time;
use clutch_bus::messages::Sight;
use clutch_picture::Picture;

use crate::{Capture, Frame, Source};

/// The pictures' part of the 2 MB that a recording may take each second.
const BYTES_A_SECOND: f64 = 1.45e6;
/// A picture must fit into one message, however slow the camera.
const MOST_BYTES: f64 = 0.6e6;
/// Below this quality the network would suffer, so a recorder leaves frames out instead.
const QUALITIES: std::ops::RangeInclusive<f64> = 40.0..=88.0;

/// Makes frames what their own JPEG files decode to, at the best quality that a recording has room for.
/// The network then sees the picture that is stored, so a replay finds exactly what the robot found.
#[derive(Debug)]
pub struct Darkroom {
    quality: f64,
    last: Option<Time>,
}

impl Default for Darkroom {
    fn default() -> Self {
        Self { quality: 75.0, last: None }
    }
}

impl Darkroom {
    /// Fills in the frame's file, unless it has one, has no picture, or is too large for JPEG.
    pub fn develop(&mut self, frame: &mut Frame) {
        if frame.jpeg.is_empty() && !matches!(frame.sight, Sight::Lost | Sight::Damaged) {
            self.store(frame);
        }
    }

    fn store(&mut self, frame: &mut Frame) -> Option<()> {
        if frame.raw.0.is_some() {
            let mut picture = std::mem::take(&mut frame.picture);
            frame.pixels().convert(&mut picture);
            (frame.picture, frame.raw.0) = (picture, None);
        }
        let jpeg = frame.picture.to_jpeg(self.quality as u8)?;
        frame.picture = Picture::decode(&jpeg, "").ok()?;
        if let Some(last) = self.last.replace(frame.moment()) {
            let allowed = (BYTES_A_SECOND * frame.moment().since(last).as_secs_f64()).clamp(1.0, MOST_BYTES);
            let spare = (1.0 - jpeg.len() as f64 / allowed).max(-1.0);
            self.quality = (self.quality + 8.0 * spare).clamp(*QUALITIES.start(), *QUALITIES.end());
        }
        frame.jpeg = jpeg;
        Some(())
    }
}

/// A source whose frames go through a [`Darkroom`] while that is wanted.
pub struct Storing {
    source: Box<dyn Source>,
    wanted: Arc<AtomicBool>,
    darkroom: Darkroom,
}

impl Storing {
    /// `source`, stored whenever `wanted` is set.
    pub fn new(source: Box<dyn Source>, wanted: Arc<AtomicBool>) -> Self {
        Self { source, wanted, darkroom: Darkroom::default() }
    }
}

impl Source for Storing {
    fn wait(&mut self) {
        self.source.wait();
    }

    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture {
        self.source.capture(picture, name)
    }

    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        let outcome = self.source.capture_frame(frame);
        if matches!(outcome, Capture::Done) && self.wanted.load(Relaxed) {
            self.darkroom.develop(frame);
        }
        outcome
    }
}

impl std::fmt::Debug for Storing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Storing").field("darkroom", &self.darkroom).finish_non_exhaustive()
    }
}

//! A frame, and where frames come from.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clutch_bus::Time;
use clutch_bus::messages::{EggTrack, HenTrack, Sight, Sighting, Snapshot};
use clutch_geometry::{Camera, Stance};
use clutch_network::{Detections, Detector, EngineError};
use clutch_picture::{Layout, Picture, RawFrame, Size};

use crate::track::{MAX_TRACKS, Memory};
use crate::{EggReading, Floor, Restart};

/// A camera, or something that stands in for one.
pub trait Source: Send {
    /// Blocks until the next picture exists. The moment that this returns is its capture time.
    fn wait(&mut self) {}

    /// Writes that picture and its name over the old ones.
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture;

    /// The same into a whole frame, for a source that also knows its time, its sight or its raw bytes.
    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        self.capture(&mut frame.picture, &mut frame.name)
    }
}

/// How a capture went.
#[derive(Debug)]
#[non_exhaustive]
pub enum Capture {
    /// The picture is there.
    Done,
    /// This one is lost, but more may follow.
    Failed(Box<dyn std::error::Error + Send + Sync>),
    /// There are no more.
    Ended,
}

/// How long each stage took over one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delays {
    /// Reading or decoding the picture.
    pub capture: Duration,
    /// From pixels to instances.
    pub network: Duration,
    /// From instances to places on the ground.
    pub localise: Duration,
    /// From capture to the end of the last stage, with the waits between them.
    pub total: Duration,
}

impl Delays {
    /// Each delay with its name, in milliseconds.
    pub fn in_milliseconds(&self) -> [(&'static str, f64); 4] {
        let named =
            [("capture", self.capture), ("network", self.network), ("localise", self.localise), ("total", self.total)];
        named.map(|(name, delay)| (name, delay.as_secs_f64() * 1e3))
    }
}

/// One picture, and all that the stages have learnt of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame {
    /// Counts captured frames from 0.
    pub sequence: u64,
    /// When the picture was taken.
    pub captured: Time,
    /// When it reached this process.
    pub received: Time,
    /// When it was taken by its source's own clock, if that is another: a video's, or a recording's.
    pub filmed: Option<Time>,
    /// Its date, if a recording gives one.
    pub date: Option<SystemTime>,
    /// The body's pose at that moment, if it is known.
    pub stance: Option<Stance>,
    /// Set by a source where this frame does not follow from the last.
    pub restart: Option<Box<Restart>>,
    /// What the robot made of it, if it comes from one of its recordings.
    pub original: Option<Arc<Snapshot>>,
    /// Unless it is clear, the frame has no results.
    pub sight: Sight,
    /// The file or the camera that it came from.
    pub name: String,
    /// The pixels, unless the source left them in a camera's own format. [`Frame::pixels`] gives either.
    pub picture: Picture,
    /// That format, and its bytes.
    pub(crate) raw: (Option<Layout>, Vec<u8>),
    /// The JPEG file that the picture was decoded from, while frames are being stored. Otherwise it is empty.
    pub jpeg: Vec<u8>,
    /// What the network found.
    pub detections: Detections,
    /// Which one found it: 0, until [`crate::Pipeline::exchange_detector`] brings another.
    pub detector: u64,
    /// The geometry that placed them, if it is known.
    pub camera: Option<Camera>,
    /// The eggs, best score first.
    pub eggs: Vec<Sighting>,
    /// For each of them, all that was measured.
    pub readings: Vec<EggReading>,
    /// The hens, best score first.
    pub hens: Vec<Sighting>,
    /// The floor that it shows clear.
    pub floor: Floor,
    /// Whether it went through a [`crate::Tracker`].
    pub tracked: bool,
    /// The eggs that are being followed, in view or not.
    pub egg_tracks: Vec<EggTrack>,
    /// The hens that are.
    pub hen_tracks: Vec<HenTrack>,
    /// What the tracker knew before it.
    pub(crate) memory: Memory,
    /// What each stage took.
    pub delays: Delays,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            sequence: 0,
            captured: Time::default(),
            received: Time::default(),
            filmed: None,
            date: None,
            stance: None,
            restart: None,
            original: None,
            sight: Sight::Clear,
            jpeg: Vec::new(),
            raw: (None, Vec::new()),
            name: String::with_capacity(256),
            picture: Picture::default(),
            detections: Detections::default(),
            detector: 0,
            camera: None,
            eggs: Vec::with_capacity(Detections::MAX_INSTANCES),
            hens: Vec::with_capacity(Detections::MAX_INSTANCES),
            readings: Vec::with_capacity(Detections::MAX_INSTANCES),
            floor: Floor::default(),
            tracked: false,
            egg_tracks: Vec::with_capacity(MAX_TRACKS),
            hen_tracks: Vec::with_capacity(MAX_TRACKS),
            memory: Memory::default(),
            delays: Delays::default(),
        }
    }
}

impl Frame {
    /// Its pixels, in whatever format they came.
    pub fn pixels(&self) -> RawFrame<'_> {
        raw_frame(&self.raw).unwrap_or((&self.picture).into())
    }

    /// Its width and height.
    pub fn size(&self) -> Size {
        self.pixels().layout().size
    }

    /// When it was taken, on the clock that its tracks and its stance go by.
    pub fn moment(&self) -> Time {
        self.filmed.unwrap_or(self.captured)
    }

    /// Takes out what the last source said of it, before the next fills it.
    pub(crate) fn begin(&mut self, now: Time) {
        (self.captured, self.received, self.sight) = (now, now, Sight::Clear);
        (self.filmed, self.date, self.stance, self.restart, self.original) = Default::default();
        self.jpeg.clear();
    }

    pub(crate) fn forget_results(&mut self) {
        (self.camera, self.floor, self.tracked) = (None, Floor::default(), false);
        self.eggs.clear();
        self.readings.clear();
        self.hens.clear();
        self.egg_tracks.clear();
        self.hen_tracks.clear();
    }

    /// Keeps a copy of a camera's bytes, for the engine to convert.
    pub(crate) fn set_raw(&mut self, frame: RawFrame) {
        self.raw.0 = Some(frame.layout());
        frame.bytes().clone_into(&mut self.raw.1);
    }

    /// Runs the network on it, if there is anything to see.
    pub(crate) fn detect(&mut self, detector: &mut Detector) -> Result<(), EngineError> {
        match raw_frame(&self.raw) {
            _ if self.sight != Sight::Clear => Ok(()),
            Some(raw) => detector.detect_raw(raw, &mut self.detections),
            None => detector.detect(&self.picture, &mut self.detections),
        }
    }

    /// Becomes a copy of `other`, in the memory that it already has.
    pub fn copy_from(&mut self, other: &Self) {
        (self.sequence, self.captured, self.camera, self.delays) =
            (other.sequence, other.captured, other.camera, other.delays);
        self.detector = other.detector;
        (self.received, self.sight, self.raw.0) = (other.received, other.sight, other.raw.0);
        self.raw.1.clone_from(&other.raw.1);
        self.name.clone_from(&other.name);
        self.picture.copy_from(&other.picture);
        self.detections.copy_from(&other.detections);
        self.eggs.clone_from(&other.eggs);
        self.hens.clone_from(&other.hens);
        (self.filmed, self.date, self.stance, self.tracked) = (other.filmed, other.date, other.stance, other.tracked);
        (self.restart, self.original, self.floor) =
            (other.restart.clone(), other.original.clone(), other.floor.clone());
        self.jpeg.clone_from(&other.jpeg);
        self.readings.clone_from(&other.readings);
        self.egg_tracks.clone_from(&other.egg_tracks);
        self.hen_tracks.clone_from(&other.hen_tracks);
        self.memory.copy_from(&other.memory);
    }
}

fn raw_frame((layout, bytes): &(Option<Layout>, Vec<u8>)) -> Option<RawFrame<'_>> {
    RawFrame::new((*layout)?, bytes).ok()
}

//! A frame, and where frames come from.

use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::Sighting;
use clutch_geometry::Camera;
use clutch_network::Detections;
use clutch_picture::Picture;

/// A camera, or something that stands in for one.
pub trait Source: Send {
    /// Blocks until the next picture exists. The moment that this returns is its capture time.
    fn wait(&mut self) {}

    /// Writes that picture and its name over the old ones.
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture;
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
    /// The file or the camera that it came from.
    pub name: String,
    /// The pixels.
    pub picture: Picture,
    /// What the network found.
    pub detections: Detections,
    /// The geometry that placed them, if it is known.
    pub camera: Option<Camera>,
    /// The eggs, best score first.
    pub eggs: Vec<Sighting>,
    /// The hens, best score first.
    pub hens: Vec<Sighting>,
    /// What each stage took.
    pub delays: Delays,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            sequence: 0,
            captured: Time::default(),
            name: String::with_capacity(256),
            picture: Picture::default(),
            detections: Detections::default(),
            camera: None,
            eggs: Vec::with_capacity(Detections::MAX_INSTANCES),
            hens: Vec::with_capacity(Detections::MAX_INSTANCES),
            delays: Delays::default(),
        }
    }
}

impl Frame {
    /// Becomes a copy of `other`, in the memory that it already has.
    pub fn copy_from(&mut self, other: &Self) {
        (self.sequence, self.captured, self.camera, self.delays) =
            (other.sequence, other.captured, other.camera, other.delays);
        self.name.clone_from(&other.name);
        self.picture.copy_from(&other.picture);
        self.detections.copy_from(&other.detections);
        self.eggs.clone_from(&other.eggs);
        self.hens.clone_from(&other.hens);
    }
}

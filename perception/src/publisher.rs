//! A frame's results as messages, for the controller and any other subscriber.

use clutch_bus::messages::{
    CompressedImage, FrameSource, Header, OccupancyGrid, Sight, Sighting, Sightings, Snapshot, Text, Tracks,
    UnlocatedEggs, Visibility,
};
use clutch_bus::{Bus, BusError, EGGS, FLOOR, HENS, Publisher, SIGHT, TRACKS, Time, UNLOCATED};

use crate::Frame;

/// Publishes each frame's results. A mission reads `tracks` and `floor`, and pairs them by their stamp. A controller
/// without a pen reads `eggs` and `hens`, and `tracks` if there are any.
#[derive(Debug)]
pub(crate) struct DetectionPublisher {
    eggs: Publisher<Sightings>,
    hens: Publisher<Sightings>,
    unlocated: Publisher<UnlocatedEggs>,
    tracks: Publisher<Tracks>,
    floor: Publisher<OccupancyGrid>,
    sight: Publisher<Visibility>,
}

impl DetectionPublisher {
    /// Joins the bus. Each message names `source`, by which a controller tells its own camera from others.
    pub(crate) fn new(bus: &Bus, source: FrameSource) -> Result<Self, BusError> {
        Ok(Self {
            eggs: bus.publisher(&EGGS)?.with_source(source),
            hens: bus.publisher(&HENS)?.with_source(source),
            tracks: bus.publisher(&TRACKS)?.with_source(source),
            floor: bus.publisher(&FLOOR)?.with_source(source),
            sight: bus.publisher(&SIGHT)?.with_source(source),
            unlocated: bus.publisher(&UNLOCATED)?.with_source(source),
        })
    }

    /// Whether anyone takes its results. Those who only follow the sight do not count.
    pub(crate) fn has_subscribers(&self) -> Result<bool, BusError> {
        Ok(self.tracks.has_subscribers()?
            || self.floor.has_subscribers()?
            || self.eggs.has_subscribers()?
            || self.hens.has_subscribers()?
            || self.unlocated.has_subscribers()?)
    }

    /// Sends the hens before the eggs, so that no controller sets off for an egg before it knows of the hen beside it.
    /// A blind frame sends neither, because an empty list would mean that there are no hens. The controller then stops.
    pub(crate) fn publish(&self, frame: &Frame, now: Time) -> Result<(), BusError> {
        let messages = MessageBuilder::new(frame, frame.captured, now);
        if frame.sight == Sight::Clear {
            if frame.tracked {
                self.floor.send(&frame.floor.to_grid(messages.header.clone()))?;
                self.tracks.send(&messages.tracks())?;
            }
            self.hens.send(&messages.sightings(&frame.hens))?;
            if let Some(unlocated) = frame.unlocated_eggs(&messages.header) {
                self.unlocated.send(&unlocated)?;
            }
            self.eggs.send(&messages.sightings(&frame.eggs))?;
        }
        self.sight.send(&messages.visibility())
    }
}

impl Frame {
    /// Its tracks and its floor, as they are published.
    pub fn tracks_and_floor(&self) -> (Tracks, OccupancyGrid) {
        let messages = MessageBuilder::new(self, self.timestamp(), self.captured);
        (messages.tracks(), self.floor.to_grid(messages.header))
    }

    /// The frame with all its results and a setup in JSON. `None` if the frame is clear but was not encoded as JPEG.
    pub fn snapshot(&self, setup: &str, now: Time) -> Option<Snapshot> {
        if self.sight == Sight::Clear && self.jpeg.is_empty() {
            return None;
        }
        let messages = MessageBuilder::new(self, self.timestamp(), now);
        let image = CompressedImage {
            header: Header::new(self.timestamp(), "camera"),
            format: "jpeg".into(),
            data: self.jpeg.clone(),
        };
        Some(Snapshot {
            visibility: messages.visibility(),
            setup: Text { data: setup.into() },
            tracker: self.prior_tracks.to_message(),
            image,
            eggs: messages.sightings(&self.eggs),
            hens: messages.sightings(&self.hens),
            floor: self.floor.to_grid(messages.header.clone()),
            tracks: messages.tracks(),
        })
    }
}

/// Builds the messages of one frame, which share a header and a delay.
struct MessageBuilder<'a> {
    frame: &'a Frame,
    header: Header,
    /// The seconds from capture to publication.
    delay: f32,
}

impl<'a> MessageBuilder<'a> {
    fn new(frame: &'a Frame, stamp: Time, now: Time) -> Self {
        Self { frame, header: Header::new(stamp, "ground"), delay: now.since(frame.captured).as_secs_f32() }
    }

    fn visibility(&self) -> Visibility {
        Visibility { header: self.header.clone(), sequence: self.frame.sequence, sight: self.frame.sight }
    }

    fn sightings(&self, sightings: &[Sighting]) -> Sightings {
        let Self { frame, delay, .. } = *self;
        let size = frame.size();
        Sightings {
            header: self.header.clone(),
            sequence: frame.sequence,
            delay,
            width: size.width as u32,
            height: size.height as u32,
            sightings: sightings.into(),
        }
    }

    fn tracks(&self) -> Tracks {
        let Self { frame, delay, .. } = *self;
        Tracks {
            header: self.header.clone(),
            sequence: frame.sequence,
            delay,
            posed: frame.body_pose.is_some(),
            pose: frame.body_pose.map(Into::into).unwrap_or_default(),
            eggs: frame.egg_tracks.clone(),
            hens: frame.hen_tracks.clone(),
        }
    }
}

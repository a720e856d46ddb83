//! Feeding a mapper from the bus.

use std::sync::Arc;

use clutch_bus::messages::{FrameSource, OccupancyGrid, Tracks};
use clutch_bus::{Bus, BusError, FLOOR, MARKERS, Subscriber, TRACKS};
use parking_lot::Mutex;

use super::{Mapper, MapperConfig, MappingError};

/// Collects a walk from the messages of a live camera, for as long as it is kept. It moves nothing.
pub struct MapListener {
    inbox: Arc<Mutex<Inbox>>,
    _subscribers: [Subscriber; 3],
}

struct Inbox {
    mapper: Mapper,
    tracks: Option<Tracks>,
    floor: OccupancyGrid,
}

impl Inbox {
    /// A frame's two messages may arrive in either order.
    fn add_frame_if_whole(&mut self) {
        if let Some(tracks) = self.tracks.take_if(|tracks| tracks.header.stamp == self.floor.header.stamp) {
            self.mapper.add_frame(&tracks, &self.floor, tracks.header.stamp.into());
        }
    }
}

impl MapListener {
    /// Subscribes to the floor, the tracks and the markers.
    pub fn new(config: MapperConfig, bus: &Bus) -> Result<Self, BusError> {
        let inbox =
            Arc::new(Mutex::new(Inbox { mapper: Mapper::new(config), tracks: None, floor: Default::default() }));
        let floor = bus.subscribe_with_source(&FLOOR, {
            let inbox = inbox.clone();
            move |floor, source| {
                if !FrameSource::is_replay(source) {
                    let mut inbox = inbox.lock();
                    inbox.floor = floor;
                    inbox.add_frame_if_whole();
                }
            }
        })?;
        let tracks = bus.subscribe_with_source(&TRACKS, {
            let inbox = inbox.clone();
            move |tracks, source| {
                if !FrameSource::is_replay(source) {
                    let mut inbox = inbox.lock();
                    inbox.tracks = Some(tracks);
                    inbox.add_frame_if_whole();
                }
            }
        })?;
        let markers = bus.subscribe_with_source(&MARKERS, {
            let inbox = inbox.clone();
            move |markers, source| {
                if !FrameSource::is_replay(source) {
                    inbox.lock().mapper.add_markers(&markers);
                }
            }
        })?;
        Ok(Self { inbox, _subscribers: [floor, tracks, markers] })
    }

    /// See [`Mapper::problem`].
    pub fn problem(&self) -> Option<MappingError> {
        self.inbox.lock().mapper.problem().cloned()
    }

    /// Stops listening, and gives what has been collected.
    pub fn finish(self) -> Mapper {
        drop(self._subscribers);
        let mapper = &mut self.inbox.lock().mapper;
        std::mem::replace(mapper, Mapper::new(mapper.config))
    }
}

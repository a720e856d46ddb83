//! Messages from the bus, on their way to the bridge's thread.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use clutch_bus::messages::{
    Health, JointState, OccupancyGrid, Odometry, Overview, Sightings, Snapshot, Tracks, Visibility,
};
use clutch_bus::{Bus, BusError, Subscriber, Topic};
use serde::de::DeserializeOwned;

/// Any more messages are dropped, so that their senders never wait.
const CAPACITY: usize = 64;

pub(crate) enum Event {
    Sight(Visibility),
    Snapshot(Box<Snapshot>),
    Eggs(Sightings),
    Hens(Sightings),
    Tracks(Tracks),
    Floor(OccupancyGrid),
    Odometry(Box<Odometry>),
    Joints(JointState),
    Overview(Overview),
    Map(OccupancyGrid),
    Health(Health),
}

pub(crate) struct Inbox {
    bus: Bus,
    sender: SyncSender<Event>,
    events: Receiver<Event>,
    subscribers: HashMap<&'static str, Subscriber>,
}

impl Inbox {
    pub(crate) fn new(bus: &Bus) -> Self {
        let (sender, events) = mpsc::sync_channel(CAPACITY);
        Self { bus: bus.clone(), sender, events, subscribers: HashMap::new() }
    }

    /// Subscribes to a topic while it `is_wanted`, and else ends that subscription.
    pub(crate) fn follow<M: DeserializeOwned + 'static>(
        &mut self,
        topic: &Topic<M>,
        to_event: fn(M) -> Event,
        is_wanted: bool,
    ) -> Result<(), BusError> {
        if !is_wanted {
            self.subscribers.remove(topic.key());
        } else if !self.subscribers.contains_key(topic.key()) {
            let sender = self.sender.clone();
            let subscriber =
                self.bus.subscribe(topic, move |message| sender.try_send(to_event(message)).unwrap_or(()))?;
            self.subscribers.insert(topic.key(), subscriber);
        }
        Ok(())
    }

    pub(crate) fn next(&self, timeout: Duration) -> Option<Event> {
        self.events.recv_timeout(timeout).ok()
    }
}

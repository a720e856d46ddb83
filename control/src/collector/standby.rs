//! A robot that has rested for a while stops asking for frames. Perception then has no subscriber, and rests too.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::Command;
use clutch_bus::{Bus, BusError, Clock, Subscriber, Time};
use parking_lot::Mutex;

use super::inbox::Inbox;
use crate::orders::Wakefulness;

/// An owner who empties the basket and starts the robot again does not have to wait for the camera.
const REST_BEFORE_STANDBY: Duration = Duration::from_secs(60);
/// A controller that has just been restarted hears its perception within this time.
const START_TIME: Duration = Duration::from_secs(2);

/// The inbox's subscriptions, which exist only while they may be needed.
pub(super) struct Standby {
    bus: Bus,
    inbox: Arc<Mutex<Inbox>>,
    clock: Arc<dyn Clock>,
    subscribers: Option<[Subscriber; 3]>,
    last_needed: Time,
    /// Until when it waits for the first frames, unless they have come.
    wake_deadline: Option<Time>,
}

impl Standby {
    pub(super) fn new(inbox: Arc<Mutex<Inbox>>, bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let subscribers = Some(Inbox::subscribe(&inbox, bus, clock.clone())?);
        let wake_deadline = Some(clock.now() + START_TIME);
        Ok(Self { bus: bus.clone(), inbox, last_needed: clock.now(), clock, subscribers, wake_deadline })
    }

    pub(super) fn update(&mut self, needs_frames: bool, can_see: bool, now: Time) -> Result<Wakefulness, BusError> {
        if needs_frames {
            self.last_needed = now;
        }
        if now.since(self.last_needed) > REST_BEFORE_STANDBY {
            self.subscribers = None;
            return Ok(Wakefulness::Standby);
        }
        if self.subscribers.is_none() {
            self.subscribers = Some(Inbox::subscribe(&self.inbox, &self.bus, self.clock.clone())?);
            self.wake_deadline = Some(now + Command::MAX_WAKE_TIME);
        }
        self.wake_deadline.take_if(|&mut deadline| can_see || now > deadline);
        Ok(if self.wake_deadline.is_some() { Wakefulness::Waking } else { Wakefulness::Awake })
    }
}

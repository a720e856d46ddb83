//! The behaviour without a pen: steer for the nearest egg in view.

use std::sync::Arc;

use clutch_bus::messages::{GroundPosition, Sighting, Sightings, Tracks};
use clutch_bus::{Bus, BusError, Clock, EGGS, HENS, Subscriber, TRACKS, Time, Topic};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::freshness::{FrameMessage, Latest};
use crate::hold::{Hold, WaitTimer};
use crate::node::{Action, Tick};
use crate::source_filter::{SourceFilter, SourceProblem};
use crate::supervisor::Machine;
use crate::{Activity, Decision, Ending, Event, Intent, Steering};

/// After standing for this many seconds, the robot needs another start. It must not set off long after its order.
const MAX_WAIT: f64 = 120.0;
/// Without odometry, a track that has not been seen for longer is not where it says; in seconds.
const MAX_UNSEEN_WITHOUT_ODOMETRY: f32 = 0.3;

/// What one step without a pen saw and did.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FollowerReport {
    /// The number of the frame that it acted on; `None` when blind.
    pub sequence: Option<u64>,
    /// The eggs in that frame.
    pub eggs: usize,
    /// The hens in it.
    pub hens: usize,
    /// Whether the last frame was passed over for having taken too long.
    pub late: bool,
    /// What was sent.
    pub decision: Decision,
}

impl FollowerReport {
    fn blind(late: bool) -> Self {
        Self { sequence: None, eggs: 0, hens: 0, late, decision: Decision::stop(Intent::Blind) }
    }
}

/// What has arrived from perception.
#[derive(Default)]
struct Inbox {
    sources: SourceFilter,
    eggs: Latest<Sightings>,
    hens: Latest<Sightings>,
    tracks: Latest<Tracks>,
}

pub(crate) struct Follower {
    steering: Steering,
    inbox: Arc<Mutex<Inbox>>,
    report: FollowerReport,
    wait: WaitTimer,
    _subscribers: [Subscriber; 3],
}

impl Follower {
    pub(crate) fn new(steering: Steering, bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let inbox = Arc::new(Mutex::new(Inbox { sources: SourceFilter::accepting_replay(), ..Inbox::default() }));
        // Perception may start as soon as its eggs have a subscriber, so they come last.
        let subscribers = [
            subscribe(bus, &TRACKS, &inbox, &clock, |inbox| &mut inbox.tracks)?,
            subscribe(bus, &HENS, &inbox, &clock, |inbox| &mut inbox.hens)?,
            subscribe(bus, &EGGS, &inbox, &clock, |inbox| &mut inbox.eggs)?,
        ];
        let report = FollowerReport::blind(false);
        Ok(Self { steering, inbox, report, wait: WaitTimer::default(), _subscribers: subscribers })
    }

    pub(crate) fn act(&mut self, machine: &mut Machine, tick: Tick) -> Action {
        let is_working = machine.state().is_working();
        let mut inbox = self.inbox.lock();
        inbox.sources.set_under_way(is_working, tick.now);
        self.report = self.decide(&inbox, tick.now);
        let hold = match (self.report.decision.intent, inbox.sources.problem(tick.now)) {
            (_, Some(problem)) => Some(Hold::Source(problem)),
            (Intent::Blind, _) if inbox.sources.is_refusing_replay(tick.now) => {
                Some(Hold::Source(SourceProblem::Replay))
            }
            (Intent::Blind, _) => Some(Hold::Blind),
            (Intent::HenInTheWay, _) => Some(Hold::Hen),
            _ => None,
        };
        drop(inbox);
        let charger_hold = machine.situation.charger_hold();
        if charger_hold.is_some() {
            self.report.decision = Decision::stop(Intent::Held);
        }
        let hold = charger_hold.or(hold);

        let decision = &mut self.report.decision;
        if is_working {
            self.wait.update(decision.intent != Intent::Approaching, tick.elapsed.as_secs_f64());
        } else {
            self.wait = WaitTimer::default();
            *decision = Decision::stop(Intent::Held);
        }
        tick.speed_limit.apply(&mut decision.twist, self.steering.max_speed, self.steering.max_turn_rate);
        let event = match decision.intent {
            _ if self.wait.exceeds(MAX_WAIT) => Event::AtRest(hold.as_ref().map_or(Ending::NoEgg, Hold::ending)),
            Intent::Approaching | Intent::Arrived | Intent::HenInTheWay => Event::Progress(Activity::Approaching),
            Intent::Blind | Intent::NoEgg | Intent::Held => Event::Progress(Activity::Searching),
        };
        let remark = hold.as_ref().filter(|_| is_working).map(Hold::reason).unwrap_or_default();
        machine.situation.hold = hold;
        Action { velocity: decision.twist, event, remark }
    }

    pub(crate) fn report(&self) -> FollowerReport {
        self.report
    }

    /// It takes fresh messages of both eggs and hens to move: no message about hens does not mean "no hens".
    fn decide(&self, inbox: &Inbox, now: Time) -> FollowerReport {
        if inbox.sources.problem(now).is_some() {
            return FollowerReport::blind(false);
        }
        let (Some(eggs), Some(hens)) = (inbox.eggs.fresh(now), inbox.hens.fresh(now)) else {
            return FollowerReport::blind(inbox.eggs.is_late());
        };
        let decision = match inbox.tracks.fresh(now) {
            Some(tracks) => self.steering.decide(&confirmed_eggs(tracks), &hens.sightings),
            None => self.steering.decide(&eggs.sightings, &hens.sightings),
        };
        FollowerReport {
            sequence: Some(eggs.sequence),
            eggs: eggs.sightings.len(),
            hens: hens.sightings.len(),
            late: false,
            decision,
        }
    }
}

fn subscribe<M: FrameMessage + DeserializeOwned + 'static>(
    bus: &Bus,
    topic: &Topic<M>,
    inbox: &Arc<Mutex<Inbox>>,
    clock: &Arc<dyn Clock>,
    slot: fn(&mut Inbox) -> &mut Latest<M>,
) -> Result<Subscriber, BusError> {
    let inbox = inbox.clone();
    let clock = clock.clone();
    bus.subscribe_with_source(topic, move |message: M, source| {
        let now = clock.now();
        let mut inbox = inbox.lock();
        if inbox.sources.admit(source, message.frame_id().sequence, now) {
            slot(&mut inbox).receive(message, now);
        }
    })
}

/// Where perception tracks, only confirmed eggs are steered for, so that a false egg in one frame has no effect.
fn confirmed_eggs(tracks: &Tracks) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for egg in &tracks.eggs {
        if egg.confirmed && (tracks.posed || egg.unseen <= MAX_UNSEEN_WITHOUT_ODOMETRY) {
            let position = GroundPosition { position: egg.position.into(), radius: f64::from(egg.width) / 2.0 };
            sightings.push(Sighting::new([0.0; 4], 1.0, Some(position)));
        }
    }
    sightings
}

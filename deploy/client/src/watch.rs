//! Listening to the controller's overviews, and following a mission to its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clutch_bus::messages::{Overview, StateName};
use clutch_bus::{Address, Bus, BusError, OVERVIEW, Subscriber};
use parking_lot::Mutex;

use crate::{Limits, POLL_PERIOD, advice};

/// The controller reports five times a second. A network may drop out for a moment.
pub const MAX_SILENCE: Duration = Duration::from_secs(10);
/// An overview is current until the next one is overdue.
const MAX_AGE: Duration = Duration::from_millis(300);
/// The id that a controller reports before its first mission.
const NO_MISSION: u64 = 0;

/// Why a wait has ended without its result.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitError {
    /// No overview has ever come. It holds the [`advice`].
    #[error("{0}")]
    Unreachable(String),
    /// Overviews have stopped coming.
    #[error("the controller has fallen silent; see `clutch status`")]
    Silent,
    /// The user has interrupted it.
    #[error("the wait was interrupted, and the robot goes on")]
    Interrupted,
    /// The user's limit has passed.
    #[error("the time is up, and the robot goes on")]
    TimedOut,
    /// The robot was stopped. Unlike a pause, that is not waited out.
    #[error("the robot was stopped")]
    Stopped,
    /// Another mission has taken the awaited one's place.
    #[error("the controller was restarted, which ends a mission")]
    Restarted,
}

/// Which mission a wait is for. By default it is the one under way, or else the last one, or else the first to come.
#[derive(Clone, Copy, Debug, Default)]
pub struct AwaitedMission {
    /// The id of a mission that had ended before the order.
    earlier: Option<u64>,
    /// When the order was answered. What was heard before then does not count.
    ordered: Option<Instant>,
}

impl AwaitedMission {
    /// The mission of an order that has just been obeyed. `before` is an overview from before the order.
    pub fn ordered_after(before: &Overview) -> Self {
        Self { earlier: (!before.mission.is_under_way()).then_some(before.mission.id), ordered: Some(Instant::now()) }
    }
}

#[derive(Clone, Debug)]
struct Heard {
    at: Instant,
    overview: Overview,
}

/// Keeps the controller's latest overview. Any number of threads may wait on it.
#[derive(Debug)]
pub struct OverviewWatch {
    latest: Arc<Mutex<Option<Heard>>>,
    /// When the robot was last known to have changed.
    outdated: Mutex<Option<Instant>>,
    advice: String,
    _subscriber: Subscriber,
}

impl OverviewWatch {
    /// Listens on a bus that connects to `address`, for as long as that bus is open.
    pub fn start(bus: &Bus, address: &Address) -> Result<Self, BusError> {
        let latest = Arc::new(Mutex::new(None));
        let subscriber = bus.subscribe(&OVERVIEW, {
            let latest = latest.clone();
            move |overview| *latest.lock() = Some(Heard { at: Instant::now(), overview })
        })?;
        Ok(Self { latest, outdated: Mutex::default(), advice: advice(address), _subscriber: subscriber })
    }

    /// For after an order: nothing that was heard until now is current.
    pub fn mark_outdated(&self) {
        *self.outdated.lock() = Some(Instant::now());
    }

    /// The robot as it is now. By default it waits for as long as [`MAX_SILENCE`].
    pub fn current(&self, limits: Limits) -> Result<Overview, WaitError> {
        let started = Instant::now();
        let outdated = *self.outdated.lock();
        loop {
            if let Some(heard) = self.heard_after(outdated).filter(|heard| heard.at + MAX_AGE > started) {
                return Ok(heard.overview);
            }
            if started.elapsed() >= limits.timeout.unwrap_or(MAX_SILENCE) {
                return Err(self.silence());
            }
            sleep_unless_interrupted(limits)?;
        }
    }

    /// The overview with which a mission has ended. By default it waits for as long as the controller reports.
    pub fn wait_for_end(&self, awaited: AwaitedMission, limits: Limits) -> Result<Overview, WaitError> {
        let started = Instant::now();
        let outdated = awaited.ordered.max(*self.outdated.lock());
        let mut last_heard = started;
        let mut id = None;
        loop {
            if let Some(Heard { at, overview }) = self.heard_after(outdated) {
                let mission = &overview.mission;
                if overview.status.state == StateName::Stopped {
                    return Err(WaitError::Stopped);
                }
                if id.is_none() && Some(mission.id) == awaited.earlier {
                    // This counts as silence, so that an order that begins no mission is not waited on for ever.
                } else if id.is_none() && mission.id == NO_MISSION && awaited.ordered.is_none() {
                    last_heard = at.max(started);
                } else if mission.id == NO_MISSION || *id.get_or_insert(mission.id) != mission.id {
                    return Err(WaitError::Restarted);
                } else if mission.is_under_way() {
                    last_heard = at.max(started);
                } else {
                    return Ok(overview);
                }
            }
            if limits.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                return Err(WaitError::TimedOut);
            }
            if last_heard.elapsed() >= MAX_SILENCE {
                return Err(self.silence());
            }
            sleep_unless_interrupted(limits)?;
        }
    }

    fn heard_after(&self, time: Option<Instant>) -> Option<Heard> {
        self.latest.lock().as_ref().filter(|heard| Some(heard.at) > time).cloned()
    }

    fn silence(&self) -> WaitError {
        if self.latest.lock().is_some() { WaitError::Silent } else { WaitError::Unreachable(self.advice.clone()) }
    }
}

fn sleep_unless_interrupted(limits: Limits) -> Result<(), WaitError> {
    std::thread::sleep(POLL_PERIOD);
    if (limits.is_interrupted)() { Err(WaitError::Interrupted) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use clutch_bus::Endpoint;
    use clutch_bus::messages::{MissionSummary, Outcome};

    use super::*;

    fn overview(id: u64, outcome: Outcome) -> Overview {
        Overview { mission: MissionSummary { id, outcome, ..MissionSummary::default() }, ..Overview::default() }
    }

    /// Publishes one overview between any two looks of the watch, and interrupts the wait after the last.
    fn wait(awaited: AwaitedMission, overviews: &[Overview]) -> Result<(u64, Outcome), WaitError> {
        let bus = Bus::open(None, None).unwrap();
        let watch = OverviewWatch::start(&bus, &Address::Loopback(Endpoint::default())).unwrap();
        let publisher = bus.publisher(&OVERVIEW).unwrap();
        let overviews = RefCell::new(overviews.iter());
        let is_interrupted = || overviews.borrow_mut().next().map(|next| publisher.send(next).unwrap()).is_none();
        let end = watch.wait_for_end(awaited, Limits { timeout: None, is_interrupted: &is_interrupted })?;
        Ok((end.mission.id, end.mission.outcome))
    }

    #[test]
    fn the_mission_before_an_order_is_not_taken_for_its_own() {
        let last = overview(1, Outcome::GaveUp);
        let overviews = [last.clone(), overview(2, Outcome::UnderWay), overview(2, Outcome::Searched)];
        assert_eq!(wait(AwaitedMission::ordered_after(&last), &overviews), Ok((2, Outcome::Searched)));
        assert_eq!(wait(AwaitedMission::default(), &overviews), Ok((1, Outcome::GaveUp)));
    }

    #[test]
    fn a_robot_that_has_had_no_mission_is_waited_for() {
        let overviews = [overview(0, Outcome::None), overview(5, Outcome::UnderWay), overview(5, Outcome::BasketFull)];
        assert_eq!(wait(AwaitedMission::default(), &overviews), Ok((5, Outcome::BasketFull)));
        assert_eq!(wait(AwaitedMission::default(), &overviews[..2]), Err(WaitError::Interrupted));
    }

    #[test]
    fn a_stop_or_a_restart_ends_the_wait() {
        let under_way = overview(3, Outcome::UnderWay);
        let awaited = AwaitedMission::ordered_after(&under_way);
        let mut stopped = under_way.clone();
        stopped.status.state = StateName::Stopped;
        assert_eq!(wait(awaited, &[under_way.clone(), stopped]), Err(WaitError::Stopped));
        assert_eq!(wait(awaited, &[under_way, overview(4, Outcome::UnderWay)]), Err(WaitError::Restarted));
        assert_eq!(wait(awaited, &[overview(0, Outcome::None)]), Err(WaitError::Restarted));
    }
}

//! The robot, as another program on the bus knows it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clutch_bus::messages::{Command, FrameSource, Health, Order, Overview, Receipt};
use clutch_bus::{Bus, BusError, COMMAND, Clock, HEALTH, OVERVIEW, Subscriber, Time};
use parking_lot::Mutex;

use crate::path;

/// The controller reports five times a second, and perception once.
const MAX_OVERVIEW_AGE: Duration = Duration::from_millis(1500);
const MAX_HEALTH_AGE: Duration = Duration::from_secs(4);
/// Older overviews than these give way, if the node has not taken them.
const QUEUE_LENGTH: usize = 512;
/// An order that has no answer after this long is sent again.
const ATTEMPT_TIME: Duration = Duration::from_millis(250);
const MAX_RESTART_TIME: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// What the robot last said, and the way to give it orders.
pub struct Robot {
    bus: Bus,
    clock: Arc<dyn Clock>,
    inbox: Arc<Mutex<Inbox>>,
    keep_stop: Box<dyn Fn() -> String + Send + Sync>,
    _subscribers: [Subscriber; 2],
}

#[derive(Default)]
struct Inbox {
    overview: Option<(Overview, Time)>,
    sight: Option<(String, Time)>,
    path: Vec<[f64; 2]>,
    unread: VecDeque<Overview>,
}

impl Robot {
    /// Joins the bus. `keep_stop` leaves an unanswered stop where a controller will find it, and says how that went.
    pub fn new(
        bus: &Bus,
        clock: Arc<dyn Clock>,
        keep_stop: impl Fn() -> String + Send + Sync + 'static,
    ) -> Result<Self, BusError> {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let overviews = bus.subscribe(&OVERVIEW, {
            let (inbox, clock) = (inbox.clone(), clock.clone());
            move |overview: Overview| {
                let mut inbox = inbox.lock();
                if inbox.overview.as_ref().is_some_and(|(last, _)| last.mission.id != overview.mission.id) {
                    inbox.path.clear();
                }
                path::extend(&mut inbox.path, &overview);
                if inbox.unread.len() == QUEUE_LENGTH {
                    inbox.unread.pop_front();
                }
                inbox.unread.push_back(overview.clone());
                inbox.overview = Some((overview, clock.now()));
            }
        })?;
        let health = bus.subscribe_with_source(&HEALTH, {
            let (inbox, clock) = (inbox.clone(), clock.clone());
            move |health: Health, source| {
                if health.part == Health::PERCEPTION && !FrameSource::is_replay(source) {
                    inbox.lock().sight = Some((health.state, clock.now()));
                }
            }
        })?;
        Ok(Self { bus: bus.clone(), clock, inbox, keep_stop: Box::new(keep_stop), _subscribers: [overviews, health] })
    }

    /// The bus that it is on.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// The controller's last report; `None` if that is old.
    pub fn overview(&self) -> Option<Overview> {
        self.fresh(&self.inbox.lock().overview, MAX_OVERVIEW_AGE)
    }

    /// How well perception sees, such as `clear` or `standby`; `None` if it is silent.
    pub fn sight(&self) -> Option<String> {
        self.fresh(&self.inbox.lock().sight, MAX_HEALTH_AGE)
    }

    fn fresh<T: Clone>(&self, last: &Option<(T, Time)>, max_age: Duration) -> Option<T> {
        last.as_ref().filter(|(_, at)| self.clock.now().since(*at) <= max_age).map(|(value, _)| value.clone())
    }

    /// Where it has been in its present or last mission.
    pub fn path(&self) -> Vec<[f64; 2]> {
        self.inbox.lock().path.clone()
    }

    /// Waits a few seconds at most for a controller that has just been restarted, so that the next order finds it ready.
    pub fn await_restart(&self) {
        self.inbox.lock().overview = None;
        let deadline = Instant::now() + MAX_RESTART_TIME;
        while self.overview().is_none() && Instant::now() < deadline {
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    /// Every report since the last call.
    pub(crate) fn take_overviews(&self) -> VecDeque<Overview> {
        std::mem::take(&mut self.inbox.lock().unread)
    }

    /// Sends an order until it is answered, which can take some seconds. A lack of an answer is given as a refusal.
    pub(crate) fn order(&self, order: Order) -> Receipt {
        let command = Command::new(order);
        // A controller that has just come back must not get an order to move that was given while it was away.
        if order.causes_motion() && self.overview().is_none() {
            return Receipt { obeyed: false, words: "the controller does not answer".into() };
        }
        let deadline = Instant::now() + command.timeout();
        let mut kept = None;
        for attempt in 1.. {
            match self.bus.request(&COMMAND, &command, attempt * ATTEMPT_TIME) {
                Ok(Some(receipt)) => return receipt,
                Ok(None) => {}
                Err(error) => tracing::warn!("{error}"),
            }
            if order == Order::Stop {
                kept.get_or_insert_with(&self.keep_stop);
            }
            if Instant::now() > deadline {
                break;
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        let words = match kept {
            Some(kept) => format!("THE ROBOT MAY STILL BE MOVING, since its controller does not answer; {kept}"),
            None => "the controller does not answer".into(),
        };
        Receipt { obeyed: false, words }
    }
}

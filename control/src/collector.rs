//! The egg collector on the bus: orders and perception in, a mission, and its wishes out to a base.

use std::sync::{Arc, Mutex, PoisonError};

use clutch_bus::messages::{Grasp, Header, Markers, OccupancyGrid, Odometry, Status, Tracks, Twist};
use clutch_bus::{
    Bus, BusError, CMD_VEL, Clock, FLOOR, GRASP, MARKERS, ODOMETRY, Publisher, STATUS, Subscriber, TRACKS, Time,
};
use clutch_geometry::Stance;

use crate::mission::{Mission, Recall};
use crate::outlook::{Latest, PATIENCE};
use crate::safety::Pace;
use crate::wariness::{self, Wariness};
use crate::{Base, Bearing, Charge, Controller, Errand, Fault, Mode, Orders, Pen, Wish};

/// The status is sent at least once in so many ticks.
const STATUS_TICKS: u32 = 10;
const HEN: &str = "hen";
const ASTRAY: &str = "it could not get home; carry it there before the next start";

/// What has arrived from perception.
#[derive(Default)]
struct Inbox {
    tracks: Latest<Tracks>,
    floor: OccupancyGrid,
    markers: Option<Markers>,
}

struct Outbox {
    velocity: Publisher<Twist>,
    grasp: Publisher<Grasp>,
    odometry: Publisher<Odometry>,
    status: Publisher<Status>,
}

/// Runs missions in one pen. It never moves until it is told to start. Dropping it publishes a last zero.
pub struct Collector {
    pen: Pen,
    errand: Errand,
    base: Box<dyn Base>,
    orders: Orders,
    pace: Pace,
    wariness: Wariness,
    clock: Arc<dyn Clock>,
    inbox: Arc<Mutex<Inbox>>,
    outbox: Outbox,
    mission: Option<Mission>,
    /// Of the last tick: its time, how the base was, and what the gripper was at.
    last: (Time, Bearing, Option<Grasp>),
    /// The stamp of the last frame that the mission saw.
    frame: Time,
    status: (Status, u32),
    is_leaving: bool,
    _subscribers: [Subscriber; 3],
}

impl Collector {
    /// Joins the bus.
    pub fn new(
        bus: &Bus,
        pen: Pen,
        errand: Errand,
        base: Box<dyn Base>,
        orders: Orders,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, BusError> {
        let inbox = Arc::<Mutex<Inbox>>::default();
        fn filing<M, F: Fn(&mut Inbox, M)>(inbox: &Arc<Mutex<Inbox>>, file: F) -> impl Fn(M) + use<M, F> {
            let inbox = inbox.clone();
            move |message| file(&mut inbox.lock().unwrap_or_else(PoisonError::into_inner), message)
        }
        let arrivals = clock.clone();
        let subscribers = [
            bus.subscribe(&FLOOR, filing(&inbox, |inbox, floor| inbox.floor = floor))?,
            bus.subscribe(&MARKERS, filing(&inbox, |inbox, markers| inbox.markers = Some(markers)))?,
            bus.subscribe(&TRACKS, filing(&inbox, move |inbox, tracks| inbox.tracks.receive(tracks, arrivals.now())))?,
        ];
        let outbox = Outbox {
            velocity: bus.publisher(&CMD_VEL)?,
            grasp: bus.publisher(&GRASP)?,
            odometry: bus.publisher(&ODOMETRY)?,
            status: bus.publisher(&STATUS)?,
        };
        let (last, frame, status) = ((clock.now(), Bearing::default(), None), Time::default(), Default::default());
        Ok(Self {
            pen,
            errand,
            base,
            orders,
            pace: Pace::follow(bus)?,
            wariness: Wariness::default(),
            clock,
            inbox,
            outbox,
            mission: None,
            last,
            frame,
            status,
            is_leaving: false,
            _subscribers: subscribers,
        })
    }

    /// Where its orders go.
    pub fn orders(&self) -> &Orders {
        &self.orders
    }

    /// Makes it lie down, for the program to end; true once it has. A robot that was stopped stays as it is.
    pub fn leave(&mut self) -> bool {
        let was_leaving = std::mem::replace(&mut self.is_leaving, true);
        was_leaving && (self.last.1.is_down || matches!(self.orders.mode(), Mode::Stopped | Mode::Failed(_)))
    }

    /// Decides, acts and publishes. It must be called once in each [`Controller::PERIOD`].
    pub fn tick(&mut self) -> Result<&Status, BusError> {
        let (now, mode) = (self.clock.now(), self.orders.mode());
        let (elapsed, hindrance) = (now.since(self.last.0), self.perceive(now));
        let wish = self.decide(&mode, hindrance, elapsed.min(2 * Controller::PERIOD).as_secs_f64());
        let outcome = wish.and_then(|wish| Ok((wish, self.base.step(&wish, elapsed)?)));
        let (wish, bearing) = outcome.unwrap_or_else(|fault| {
            self.orders.fail(fault);
            self.mission = None;
            (Wish { hold: true, ..Wish::default() }, Bearing::default())
        });
        self.last = (now, bearing, wish.grasp);
        if let Some((mission, stance)) = self.mission.as_mut().zip(bearing.stance) {
            mission.follow(stance);
        }
        self.outbox.velocity.send(&wish.twist)?;
        wish.grasp.map(|grasp| self.outbox.grasp.send(&Grasp { hold: wish.hold, ..grasp })).transpose()?;
        let ours = bearing.stance.filter(|_| self.base.is_ours());
        ours.map(|stance| self.outbox.odometry.send(&Odometry::new(now, stance))).transpose()?;
        self.report(now, &mode, hindrance)?;
        Ok(&self.status.0)
    }

    /// Gives the mission what is new, and says what forbids moving, if anything does.
    fn perceive(&mut self, now: Time) -> Option<&'static str> {
        let Inbox { tracks, floor, markers } = &mut *self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        let (markers, Some(tracks)) = (markers.take(), tracks.fresh(now).filter(|tracks| is_sane(tracks))) else {
            return Some("blind");
        };
        if Time::from(tracks.header.stamp).0.abs_diff(Time::from(floor.header.stamp).0) > 2 * PATIENCE {
            return Some("blind");
        }
        if !tracks.posed || self.last.1.stance.is_none() {
            return Some("no odometry");
        }
        let hens = self.wariness.hens_among(&tracks.hens, self.last.2);
        if let Some(mission) = &mut self.mission {
            markers.iter().for_each(|markers| mission.see_markers(markers));
            if floor.header.stamp == tracks.header.stamp
                && std::mem::replace(&mut self.frame, floor.header.stamp.into()) != self.frame
            {
                mission.see(tracks, &hens, floor);
            }
        }
        hens.iter().any(|hen| wariness::is_near(hen, &self.errand)).then_some(HEN)
    }

    fn decide(&mut self, mode: &Mode, hindrance: Option<&str>, seconds: f64) -> Result<Wish, Fault> {
        let is_hindered = hindrance.is_some();
        let (_, bearing, grasp) = self.last;
        let (lie, hold) = (Wish::default(), Wish { up: true, hold: true, grasp, ..Wish::default() });
        if matches!(mode, Mode::Idle | Mode::Failed(_)) {
            self.mission = None;
            return Ok(lie);
        }
        let is_over = bearing.charge == Charge::Empty || self.mission.as_ref().is_some_and(Mission::is_done);
        if let Some(mission) = &mut self.mission {
            let recall =
                [(bearing.charge >= Charge::Low, Recall::BatteryLow), (*mode == Mode::Returning, Recall::Ordered)];
            recall.into_iter().filter(|&(is_due, _)| is_due).for_each(|(_, why)| mission.recall(why));
        }
        match (mode, bearing.stance) {
            (Mode::Stopped, _) => Ok(Wish { up: false, ..hold }),
            _ if self.is_leaving || is_over => {
                // The mission stays for one more status, which is its report.
                bearing.is_down.then(|| self.orders.change(mode, Mode::Idle));
                Ok(Wish { hold: hindrance == Some(HEN) && !self.is_leaving, ..lie })
            }
            (Mode::Paused, _) => Ok(Wish { up: !bearing.is_down, ..hold }),
            (_, Some(stance)) if !is_hindered && bearing.is_up => {
                let mission = self.mission.get_or_insert_with(|| Mission::new(self.pen.clone(), self.errand, stance));
                let (mut twist, grasp) = mission.step(seconds, stance, bearing.grasped)?;
                self.pace.limit(&mut twist, [self.errand.speed, self.errand.turn_rate]);
                Ok(Wish { up: true, hold: false, twist, grasp })
            }
            _ => Ok(Wish { hold: is_hindered, ..hold }),
        }
    }

    fn report(&mut self, now: Time, mode: &Mode, hindrance: Option<&str>) -> Result<(), BusError> {
        let (Bearing { volts, charge, is_down, .. }, (status, age)) = (self.last.1, &mut self.status);
        let is_empty = charge == Charge::Empty;
        let (state, reason) = match (mode, &self.mission) {
            (Mode::Failed(fault), _) => ("fault", fault.0.as_str()),
            (Mode::Stopped, _) => ("stopped", ""),
            (Mode::Idle, _) if status.state == "done" => {
                ("done", [ASTRAY, "battery"].into_iter().find(|&reason| reason == status.reason).unwrap_or_default())
            }
            (Mode::Idle, _) => ("idle", ""),
            _ if is_empty => (if is_down { "done" } else { "returning" }, "battery"),
            (Mode::Paused, _) => ("paused", ""),
            (_, Some(mission)) if mission.is_done() => {
                (if is_down { "done" } else { "returning" }, if mission.is_home() { "" } else { ASTRAY })
            }
            (_, mission) => (mission.as_ref().map_or("searching", Mission::state), hindrance.unwrap_or_default()),
        };
        *age += 1;
        if *age >= STATUS_TICKS || (state, reason) != (&status.state, &status.reason) {
            (status.header, status.state, status.reason) = (Header::new(now, "pen"), state.into(), reason.into());
            (status.volts, *age) = (volts as f32, 0);
            if let Some((stance, plan, eggs)) = self.mission.as_ref().map(Mission::overview) {
                (status.pose, status.plan, status.eggs) = (stance.into(), plan, eggs);
            }
            self.outbox.status.send(status)?;
        }
        Ok(())
    }
}

/// Nonsense is blindness.
fn is_sane(tracks: &Tracks) -> bool {
    let eggs = tracks.eggs.iter().map(|egg| (egg.position, egg.width));
    let mut all = eggs.chain(tracks.hens.iter().map(|hen| (hen.position, hen.radius)));
    Stance::from(tracks.pose).is_sound()
        && all.all(|(at, size)| (at.x + at.y + at.z + f64::from(size)).is_finite() && size >= 0.0)
}

impl Drop for Collector {
    fn drop(&mut self) {
        if let Err(error) = self.outbox.velocity.send(&Twist::default()) {
            tracing::error!("the last stop was not sent: {error}");
        }
    }
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Collector").field(&self.status.0.state).finish()
    }
}

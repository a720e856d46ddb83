//! A control node with all that surrounds it, each part of which can be made to fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::messages::{FrameSource, Order, Overview, Receipt, Status, Twist};
use clutch_bus::{Bus, CMD_VEL, Clock, Subscriber, Time};
use glam::DVec2;
use parking_lot::Mutex;

use super::perceiver::{FakePerceiver, in_view};
use super::robot::{FakeRobot, POCKETS};
use crate::body::Body;
use crate::{
    CONTROL_PERIOD, Charger, ControlNode, Intent, Job, MemoryStore, MissionConfig, Pen, SavedState, Scheduling, State,
    Steering, Store, SupervisorDevices,
};

pub(super) const OWN_CAMERA: FrameSource = FrameSource { run: 1, camera: 7, live: true, knows_hens: true };
const FRAME_PERIOD: Duration = Duration::from_millis(80);

#[derive(Default)]
struct SteppedClock(Mutex<Time>);

impl Clock for SteppedClock {
    fn now(&self) -> Time {
        *self.0.lock()
    }
}

/// A disk that can be full.
#[derive(Clone, Default)]
pub(super) struct FakeDisk {
    store: MemoryStore,
    pub(super) is_full: Arc<AtomicBool>,
}

impl Store for FakeDisk {
    fn load(&mut self) -> SavedState {
        self.store.load()
    }

    fn save(&mut self, state: &SavedState) -> Result<(), String> {
        if self.is_full.load(Relaxed) { Err("the disk is full".into()) } else { self.store.save(state) }
    }

    fn has_new_stop(&mut self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Hen {
    /// She sits at this point of the pen.
    At(DVec2),
    /// Dirt on the lens, which is always at this point of the ground frame.
    False(DVec2),
}

pub(super) struct Harness {
    /// `None` only during a restart.
    node: Option<ControlNode>,
    pub(super) pen: Option<Pen>,
    pub(super) robot: Arc<Mutex<FakeRobot>>,
    pub(super) disk: FakeDisk,
    pub(super) is_plugged_in: Arc<AtomicBool>,
    /// The robot's own perception, and another that has joined the bus.
    pub(super) camera: Option<FakePerceiver>,
    pub(super) intruder: Option<FakePerceiver>,
    pub(super) hen: Option<Hen>,
    /// The hen of the last frame, in the ground frame.
    pub(super) hen_in_view: Option<DVec2>,
    pub(super) last_frame: Time,
    /// The time from one step to the next.
    pub(super) period: Duration,
    /// What the last step reported.
    pub(super) status: Status,
    pub(super) overview: Overview,
    pub(super) intent: Option<Intent>,
    clock: Arc<SteppedClock>,
    /// The last message on `clutch/cmd_vel`.
    velocity: Arc<Mutex<Twist>>,
    _subscriber: Subscriber,
    pub(super) bus: Arc<Bus>,
}

impl Harness {
    /// A robot at home, which has had its first frames. The bus has no endpoints, and delivers each message to its own
    /// subscribers before `send` returns.
    pub(super) fn new(bus: Arc<Bus>, pen: Option<Pen>, eggs: &[DVec2]) -> Self {
        let velocity = Arc::<Mutex<Twist>>::default();
        let subscriber = bus.subscribe(&CMD_VEL, {
            let velocity = velocity.clone();
            move |twist| *velocity.lock() = twist
        });
        let mut harness = Self {
            node: None,
            robot: Arc::new(Mutex::new(FakeRobot::new(pen.as_ref().map(Pen::pen_from_home).unwrap_or_default(), eggs))),
            pen,
            disk: FakeDisk::default(),
            is_plugged_in: Arc::default(),
            camera: Some(FakePerceiver::new(&bus, OWN_CAMERA)),
            intruder: None,
            hen: None,
            hen_in_view: None,
            last_frame: Time::default(),
            period: CONTROL_PERIOD,
            status: Status::default(),
            overview: Overview::default(),
            intent: None,
            clock: Arc::default(),
            velocity,
            _subscriber: subscriber.unwrap(),
            bus,
        };
        harness.restart();
        harness.run(0.3);
        harness
    }

    /// Ends the controller without warning, and starts another.
    pub(super) fn restart(&mut self) {
        self.end_controller();
        let config = MissionConfig { pockets: POCKETS, ..MissionConfig::default() };
        let job = match self.pen.clone() {
            Some(pen) => Job::Collect {
                pen,
                config,
                body: Body::new(Box::new(self.robot.clone()), Box::new(self.robot.clone())),
            },
            None => Job::Follow(Steering::default()),
        };
        let charger = Charger::Socket(Box::new(self.is_plugged_in.clone()));
        let devices = SupervisorDevices { charger, ..SupervisorDevices::new(self.disk.clone()) };
        self.node = Some(ControlNode::new(job, devices, Scheduling::Lockstep, &self.bus, self.clock.clone()).unwrap());
    }

    pub(super) fn end_controller(&mut self) {
        self.node = None;
    }

    pub(super) fn perceiver(&self, source: FrameSource) -> Option<FakePerceiver> {
        Some(FakePerceiver::new(&self.bus, source))
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) fn step(&mut self) {
        self.clock.0.lock().0 += self.period;
        if self.now().since(self.last_frame) >= FRAME_PERIOD {
            self.send_frames();
        }
        let report = self.node.as_mut().unwrap().step().unwrap();
        self.status.clone_from(report.status);
        self.overview.clone_from(report.overview);
        self.intent = report.following.map(|report| report.decision.intent);
    }

    fn send_frames(&mut self) {
        let now = self.now();
        let robot = self.robot.lock();
        self.last_frame = now;
        if let Some(camera) = &mut self.camera {
            self.hen_in_view = match self.hen {
                Some(Hen::At(position)) => in_view(&robot, position),
                Some(Hen::False(offset)) => Some(offset),
                None => None,
            };
            camera.send(&robot, self.pen.as_ref(), self.hen_in_view, now);
        }
        if let Some(intruder) = &mut self.intruder {
            intruder.send(&robot, self.pen.as_ref(), None, now);
        }
    }

    pub(super) fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds / self.period.as_secs_f64()).round() as u32 {
            self.step();
        }
    }

    /// Steps until the condition holds, which it must within `seconds`.
    #[track_caller]
    pub(super) fn run_until(&mut self, seconds: f64, condition: impl Fn(&Self) -> bool) {
        let started = self.now();
        while !condition(self) {
            assert!(self.now().since(started).as_secs_f64() < seconds, "{:?}: {}", self.state(), self.status.reason);
            self.step();
        }
    }

    pub(super) fn obey(&self, order: Order) -> Receipt {
        self.node.as_ref().unwrap().obey(order)
    }

    /// Gives an order that must be obeyed, and lets it take effect.
    #[track_caller]
    pub(super) fn order(&mut self, order: Order) {
        let receipt = self.obey(order);
        assert!(receipt.obeyed, "{}", receipt.words);
        self.run(0.2);
    }

    #[track_caller]
    pub(super) fn assert_refused(&self, order: Order, reason: &str) {
        let receipt = self.obey(order);
        assert!(!receipt.obeyed && receipt.words.contains(reason), "{}", receipt.words);
    }

    /// After the last step.
    pub(super) fn state(&self) -> &State {
        &self.node.as_ref().unwrap().state
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(self.state(), State::Done(_))
    }

    pub(super) fn velocity(&self) -> Twist {
        *self.velocity.lock()
    }

    pub(super) fn is_moving(&self) -> bool {
        self.velocity() != Twist::default()
    }

    pub(super) fn is_up(&self) -> bool {
        self.robot.lock().is_up
    }

    /// The true distance, in metres.
    pub(super) fn distance_from_home(&self) -> f64 {
        self.robot.lock().pen_from_robot.translation.distance(self.pen.as_ref().unwrap().pen_from_home().translation)
    }

    pub(super) fn carry_home(&self) {
        if let Some(pen) = &self.pen {
            self.robot.lock().pen_from_robot = pen.pen_from_home();
        }
    }
}

//! A whole mission in a simulated coop.
//!
//! The robot's own perception and controller run here unchanged, joined by zenoh. Only the `camera`, the hardware
//! and the clock are the simulator's. All run in lockstep, so a seed gives the same log on any machine of one kind.

mod camera;
mod cart;
mod flock;
mod modelled;
mod scenario;
mod tally;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use camera::Camera;
use cart::Cart;
use clutch_bus::messages::{Markers, Order, Sight, Status};
use clutch_bus::{Bus, BusError, Clock, MARKERS, Publisher, Time};
use clutch_control::body::Quadruped;
use clutch_control::{Base, Collector, Controller, Fault, Mode, Orders, RemoteBase};
use clutch_geometry::Stance;
use clutch_network::{Detector, EngineError};
use clutch_perception::{Announcer, Frame, Localiser, MarkerFinder, Odometer, Tracker};
use clutch_sketch::{Dice, Throw, Vec2, vec2};
use flock::Flock;
use rand::{Rng, SeedableRng};
pub use scenario::{Mishap, Scenario};
pub use tally::Tally;

use crate::physics::{EggState, Physics, Skeleton, Terrain};

/// A frame is taken once in so many ticks, and its results come so many ticks later.
const FRAME_TICKS: u64 = 5;
const DELAY_TICKS: u64 = 3;
const LATE_TICKS: u64 = 35;
/// A controller is told to start so many ticks after it began. Meanwhile it learns its gyroscope's bias.
const WAKING_TICKS: u64 = 75;

/// Why a simulation cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// zenoh failed.
    #[error(transparent)]
    Bus(#[from] BusError),
    /// The network did.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The controller refused its body.
    #[error(transparent)]
    Body(#[from] Fault),
}

/// What really happened so far.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The eggs that were laid.
    pub eggs: usize,
    /// Those that lie whole in the basket.
    pub collected: usize,
    /// How each broken one broke.
    pub broken: Vec<&'static str>,
    /// The times that a part of the robot moved into a hen.
    pub hen_contacts: u32,
    /// When and where each was.
    pub contacts: Vec<String>,
    /// The times that it fell.
    pub falls: u32,
    /// Since it was switched on.
    pub seconds: f64,
    /// How the network did; all zeros where it is modelled.
    pub network: Tally,
}

/// The coop as it is, and as the controller sees it, to be drawn.
#[derive(Clone, Debug)]
pub struct Tableau {
    pub(crate) far: Vec2,
    pub(crate) truth: Truth,
    pub(crate) hens: Vec<flock::Hen>,
    pub(crate) status: Status,
}

#[derive(Clone, Debug)]
pub(crate) struct Truth {
    pub(crate) stance: Stance,
    pub(crate) robot: Skeleton,
    pub(crate) eggs: Vec<EggState>,
}

#[derive(Default)]
struct Ticks(AtomicU64);

impl Clock for Ticks {
    fn now(&self) -> Time {
        Time(Controller::PERIOD * self.0.load(Relaxed) as u32)
    }
}

enum Machine {
    Legs(Box<Physics>),
    Wheels(Box<Cart>),
}

impl Machine {
    fn truth(&self) -> Truth {
        match self {
            Self::Legs(physics) => Truth { stance: physics.stance(), robot: physics.skeleton(), eggs: physics.eggs() },
            Self::Wheels(cart) => Truth { stance: cart.stance(), robot: cart.skeleton(), eggs: cart.eggs.clone() },
        }
    }
}

/// What the perception process holds. Killing it drops this.
struct Perception {
    tracker: Tracker,
    finder: MarkerFinder,
    announcer: Announcer,
    markers: Publisher<Markers>,
    /// Frames on their way, each with the tick at which it arrives.
    underway: VecDeque<(u64, Box<Frame>)>,
    frames: u64,
}

/// A mission that is under way.
pub struct Simulation<'a> {
    scenario: Scenario,
    bus: &'a Bus,
    clock: Arc<Ticks>,
    machine: Machine,
    truth: Truth,
    flock: Flock,
    camera: Camera,
    perception: Option<Perception>,
    /// With the tick at which it began.
    controller: Option<(Collector, u64)>,
    status: Status,
    /// The last frame that was published.
    frame: Option<Box<Frame>>,
    has_published: bool,
}

impl<'a> Simulation<'a> {
    /// Sets a scenario up on a bus. With a detector the robot sees rendered frames through it; without, its
    /// detections are modelled on the bundled network's.
    pub fn new(scenario: Scenario, bus: &'a Bus, detector: Option<Detector>) -> Result<Self, SimulationError> {
        let dice = &mut Dice::seed_from_u64(scenario.seed);
        let (eggs, terrain, [x, y, heading]) =
            (scenario.lay_eggs(dice), Terrain::random(scenario.far(), dice), scenario.pen().home);
        let [for_flock, for_camera] = [(); 2].map(|()| Dice::seed_from_u64(dice.random()));
        // Nobody puts a robot down exactly.
        let place = [(x, 0.03), (y, 0.03), (heading, 0.08)].map(|(at, most)| at + f64::from(dice.between(-most, most)));
        let machine = match &scenario.body {
            Some(body) => Machine::Legs(Physics::new(terrain, body, place, 0.0, &eggs, dice).into()),
            None => Machine::Wheels(Cart::new(bus, place, &eggs)?.into()),
        };
        Ok(Self {
            flock: Flock::new(scenario.hens, scenario.far(), vec2(x as f32, y as f32), for_flock),
            camera: Camera::new(&scenario, detector, for_camera),
            truth: machine.truth(),
            machine,
            scenario,
            bus,
            clock: Arc::default(),
            perception: None,
            controller: None,
            status: Status::default(),
            frame: None,
            has_published: false,
        })
    }

    /// What finds its eggs and hens.
    pub fn detector(&self) -> &Detector {
        &self.camera.detector
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Whether the mission has ended, or its time is up.
    pub fn is_over(&self) -> bool {
        matches!(self.status.state.as_str(), "done" | "fault") || self.now().0.as_secs_f64() >= self.scenario.seconds
    }

    /// Goes on by 20 ms. `develop` gets each new picture before the network does.
    pub fn tick(&mut self, develop: impl FnOnce(&mut Frame)) -> Result<(), SimulationError> {
        let (tick, before) = (self.clock.0.fetch_add(1, Relaxed) + 1, self.truth.stance);
        self.arrange_mishaps(tick)?;
        match &mut self.machine {
            Machine::Legs(physics) => physics.tick(),
            Machine::Wheels(cart) => cart.tick(self.clock.now(), Controller::PERIOD.as_secs_f64())?,
        }
        self.truth = self.machine.truth();
        let lying: Vec<Vec2> =
            self.truth.eggs.iter().filter(|egg| !egg.is_in_basket).map(|egg| egg.middle.truncate()).collect();
        self.flock.tick(
            &self.truth.robot,
            self.scenario.errand.radius as f32,
            &lying,
            Controller::PERIOD.as_secs_f32(),
        );
        if tick.is_multiple_of(FRAME_TICKS) {
            self.capture(tick, before, develop)?;
        }
        if tick.is_multiple_of(50) {
            let [truly, believed] =
                [self.truth.stance, self.status.pose.into()].map(|at| [at.position.x, at.position.y, at.angles()[0]]);
            tracing::debug!(
                "{} s: at {truly:.3?}, and by the controller at {believed:.3?}; {:?}",
                tick / 50,
                self.outcome().broken
            );
        }
        self.has_published = self.publish(tick)?;
        if let Some((controller, _)) = &mut self.controller {
            self.status.clone_from(controller.tick()?);
        }
        Ok(())
    }

    /// The frame that was published in the last tick, if one was.
    pub fn frame(&self) -> Option<&Frame> {
        self.frame.as_deref().filter(|_| self.has_published)
    }

    fn has(&self, mishap: Mishap, tick: u64) -> bool {
        self.scenario.has(mishap, (Controller::PERIOD * tick as u32).as_secs_f64())
    }

    /// Kills and starts the two programs, and does what their owner would.
    fn arrange_mishaps(&mut self, tick: u64) -> Result<(), SimulationError> {
        let [is_stuck, is_low, is_stopped, was_stopped] = [
            (Mishap::StuckServo, tick),
            (Mishap::LowBattery, tick),
            (Mishap::EmergencyStop, tick),
            (Mishap::EmergencyStop, tick - 1),
        ]
        .map(|(mishap, tick)| self.has(mishap, tick));
        if let Machine::Legs(physics) = &mut self.machine {
            physics.jam(is_stuck.then_some(2));
            physics.set_volts(if is_low { 6.8 } else { 8.0 });
        }
        match (self.has(Mishap::PerceptionKilled, tick), &self.perception) {
            (true, _) => self.perception = None,
            (false, None) => self.perception = Some(self.start_perception()?),
            _ => {}
        }
        match (self.has(Mishap::ControllerKilled, tick), &self.controller) {
            (true, _) => self.controller = None,
            (false, None) => self.controller = Some((self.start_controller()?, tick)),
            (false, Some((controller, began))) => {
                let is_released = was_stopped && !is_stopped;
                let orders = [
                    (is_stopped, Order::Stop),
                    (is_released, Order::Release),
                    (is_released || tick == began + WAKING_TICKS, Order::Start),
                ];
                orders
                    .into_iter()
                    .filter(|&(is_due, _)| is_due)
                    .for_each(|(_, order)| drop(controller.orders().obey(order)));
            }
        }
        Ok(())
    }

    fn start_perception(&self) -> Result<Perception, BusError> {
        let (localiser, odometer) =
            (Localiser::on_rig(self.detector(), Some(Scenario::rig())), Odometer::new(self.bus, self.clock.clone())?);
        Ok(Perception {
            tracker: Tracker::new(localiser, Some(odometer)),
            finder: MarkerFinder::new(self.scenario.pen().marker_side),
            announcer: Announcer::new(self.bus)?,
            markers: self.bus.publisher(&MARKERS)?,
            underway: VecDeque::new(),
            frames: 0,
        })
    }

    fn start_controller(&self) -> Result<Collector, SimulationError> {
        let base: Box<dyn Base> = match (&self.machine, &self.scenario.body) {
            (Machine::Legs(physics), Some(body)) => Box::new(Quadruped::new(body.clone(), physics.hardware())?),
            _ => Box::new(RemoteBase::new(self.bus, self.clock.clone())?),
        };
        let orders = Orders::new(self.bus, Mode::Idle, None, None)?;
        Ok(Collector::new(self.bus, self.scenario.pen(), self.scenario.errand, base, orders, self.clock.clone())?)
    }

    fn capture(&mut self, tick: u64, before: Stance, develop: impl FnOnce(&mut Frame)) -> Result<(), EngineError> {
        let (is_lost, is_late, now) =
            (self.has(Mishap::CameraLost, tick), self.has(Mishap::LateMessages, tick), self.now());
        let Some(perception) = &mut self.perception else { return Ok(()) };
        let mut frame = self.frame.take().unwrap_or_default();
        (frame.sequence, frame.captured, frame.name) =
            (perception.frames, now, format!("coop_{:04}", perception.frames));
        frame.sight = if is_lost { Sight::Lost } else { Sight::Clear };
        frame.jpeg.clear();
        if !is_lost {
            self.camera.film(
                &mut frame,
                &self.truth,
                &self.flock.hens,
                now.0.as_secs_f64(),
                (before, Controller::PERIOD.as_secs_f64()),
            );
            develop(&mut frame);
            self.camera.detect(&mut frame)?;
        }
        perception.frames += 1;
        perception.underway.push_back((tick + if is_late { LATE_TICKS } else { DELAY_TICKS }, frame));
        Ok(())
    }

    fn publish(&mut self, tick: u64) -> Result<bool, BusError> {
        let (now, Some(perception)) = (self.clock.now(), &mut self.perception) else { return Ok(false) };
        let Some((_, mut frame)) = perception.underway.pop_front_if(|(due, _)| *due <= tick) else { return Ok(false) };
        perception.tracker.follow(&mut frame);
        frame.delays.total = now.since(frame.captured);
        if frame.sight == Sight::Clear && perception.underway.is_empty() {
            self.camera
                .review(&frame, &mut perception.finder)
                .map(|markers| perception.markers.send(&markers))
                .transpose()?;
        }
        perception.announcer.announce(&frame, now)?;
        self.frame = Some(frame);
        Ok(true)
    }

    /// What the controller last said.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// Where the robot really is.
    pub fn stance(&self) -> Stance {
        self.truth.stance
    }

    /// This moment, for a [`crate::View`].
    pub fn tableau(&self) -> Tableau {
        let hens = self.flock.hens.clone();
        Tableau { far: self.scenario.far(), truth: self.truth.clone(), hens, status: self.status.clone() }
    }

    /// What has really happened.
    pub fn outcome(&self) -> Outcome {
        let eggs = &self.truth.eggs;
        Outcome {
            eggs: eggs.len(),
            collected: eggs.iter().filter(|egg| egg.is_in_basket && egg.broken.is_none()).count(),
            broken: eggs.iter().filter_map(|egg| egg.broken).collect(),
            hen_contacts: self.flock.contacts.len() as u32,
            contacts: self.flock.contacts.clone(),
            falls: if let Machine::Legs(physics) = &self.machine { physics.falls } else { 0 },
            seconds: self.now().0.as_secs_f64(),
            network: self.camera.tally,
        }
    }
}

impl std::fmt::Debug for Simulation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Simulation").field(&self.scenario).finish()
    }
}

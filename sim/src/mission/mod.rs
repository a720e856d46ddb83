//! A whole mission in a simulated coop.
//!
//! The robot's own [`PerceptionNode`] and [`ControlNode`] run here, joined by zenoh. Only their devices and their clock
//! are the simulator's. All run in lockstep, so a seed gives the same log on any machine of one kind.

mod camera;
mod detection_stats;
mod flock;
mod link;
mod network_model;
mod owner;
mod scenario;
mod truth;
mod wheeled_base;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use camera::SimulatedCamera;
use clutch_bus::messages::{Fate, Markers, Sight, StateName, Status};
use clutch_bus::{Bus, BusError, Clock, MARKERS, Publisher, Time};
use clutch_control::body::{Body, Quadruped};
use clutch_control::{Base, CONTROL_PERIOD, ControlNode, Fault, Job, MemoryStore, RemoteBase, SupervisorDevices};
use clutch_dataset::synthetic::{Rng, Sampling, Vec2};
use clutch_geometry::BodyPose;
use clutch_inference::{Class, Detector};
use clutch_perception::{
    Devices, Frame, InputKind, PerceptionConfig, PerceptionError, PerceptionNode, Scheduling, Setup,
};
use clutch_recording::RecorderHandle;
pub use detection_stats::{DetectionStats, Recall};
use flock::Flock;
use link::CameraLink;
use network_model::ModelledEngine;
use owner::Owner;
use rand::{Rng as _, SeedableRng};
pub use scenario::{CoopKind, InjectedFault, Scenario, ScheduledFault};
use scenario::{HOME, Layout};
pub use truth::{GroundTruth, Outcome, Part, SimulationState};
use wheeled_base::WheeledBase;

use crate::coop::Shape;
use crate::physics::{Physics, Terrain};
use crate::planar_pose::PlanarPose;
use crate::render::BACKGROUND;

/// The ticks from one frame to the next.
const FRAME_TICKS: u64 = 5;
/// The ticks from a frame to its results: normally, and under [`InjectedFault::LateMessages`].
const LATENCY_TICKS: u64 = 3;
const LATE_LATENCY_TICKS: u64 = 35;
/// The servo that [`InjectedFault::StuckServo`] jams: the front left knee.
const STUCK_SERVO: usize = 2;
const FULL_VOLTS: f64 = 8.0;
const LOW_VOLTS: f64 = 6.8;
/// Nobody puts a robot down exactly. These are the largest errors, in metres and in radians.
const MAX_START_POSITION_ERROR: f32 = 0.03;
const MAX_START_HEADING_ERROR: f32 = 0.08;
/// The owner empties the basket of a robot that lies within this many metres of its home.
const HOME_RADIUS: f32 = 0.3;
/// The viewer is given only those parts of a hen that have a larger radius than this, in metres.
const MIN_VIEWED_RADIUS: f32 = 0.01;
const LOG_INTERVAL_TICKS: u64 = 50;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Why a simulation cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// zenoh failed.
    #[error(transparent)]
    Bus(#[from] BusError),
    /// The network could not be started.
    #[error(transparent)]
    Detector(AnyError),
    /// The perception node failed.
    #[error(transparent)]
    Perception(#[from] PerceptionError),
    /// The controller refused its body.
    #[error(transparent)]
    Body(#[from] Fault),
}

/// What the perception node is given, each time that it starts.
#[derive(Default)]
pub struct PerceptionOptions {
    /// Makes the detector that sees the rendered frames. Without it nothing is rendered, and detections are modelled
    /// on the bundled network's.
    pub new_detector: Option<Box<dyn Fn() -> Result<Detector, AnyError>>>,
    /// What is stored with each frame.
    pub setup: Setup,
    /// Where frames are recorded.
    pub recorder: Option<RecorderHandle>,
}

/// Counts the control periods since the robot was switched on.
#[derive(Default)]
struct SimulatedClock {
    ticks: AtomicU64,
}

impl Clock for SimulatedClock {
    fn now(&self) -> Time {
        time_of(self.ticks.load(Relaxed))
    }
}

fn time_of(tick: u64) -> Time {
    Time(CONTROL_PERIOD * tick as u32)
}

fn random_start(rng: &mut Rng) -> PlanarPose {
    let mut error = |max: f32| f64::from(rng.uniform(-max, max));
    PlanarPose {
        x: HOME.x + error(MAX_START_POSITION_ERROR),
        y: HOME.y + error(MAX_START_POSITION_ERROR),
        heading: HOME.heading + error(MAX_START_HEADING_ERROR),
    }
}

enum SimulatedRobot {
    Legs(Box<Physics>),
    Wheels(Box<WheeledBase>),
}

impl SimulatedRobot {
    fn truth(&self) -> GroundTruth {
        match self {
            Self::Legs(physics) => {
                GroundTruth { body_pose: physics.body_pose(), robot: physics.skeleton(), eggs: physics.eggs() }
            }
            Self::Wheels(base) => {
                GroundTruth { body_pose: base.body_pose(), robot: base.skeleton(), eggs: base.eggs.clone() }
            }
        }
    }
}

/// The perception process. Killing it drops this, with the frames that are on their way to it.
struct PerceptionProcess {
    node: PerceptionNode,
    link: CameraLink,
}

/// The controller's process, and whoever gives it orders.
struct ControlProcess {
    node: ControlNode,
    owner: Owner,
}

/// A mission that is under way.
pub struct Simulation<'a> {
    scenario: Scenario,
    layout: Layout,
    options: PerceptionOptions,
    bus: &'a Bus,
    clock: Arc<SimulatedClock>,
    robot: SimulatedRobot,
    truth: GroundTruth,
    flock: Flock,
    camera: SimulatedCamera,
    modelled_markers: Publisher<Markers>,
    perception: Option<PerceptionProcess>,
    control: Option<ControlProcess>,
    /// The robot's disk, which outlasts a controller.
    store: MemoryStore,
    classes: Vec<Class>,
    engine: String,
    status: Status,
}

impl<'a> Simulation<'a> {
    /// Sets a scenario up on a bus.
    pub fn new(scenario: Scenario, options: PerceptionOptions, bus: &'a Bus) -> Result<Self, SimulationError> {
        let rng = &mut Rng::seed_from_u64(scenario.seed);
        let layout = scenario.lay_out(rng);
        let Layout { coop, eggs, .. } = &layout;
        let terrain = Terrain::random(scenario.pen_size(), rng);
        let flock_rng = Rng::seed_from_u64(rng.random());
        let camera_rng = Rng::seed_from_u64(rng.random());
        let start = random_start(rng);
        let robot = match &scenario.body {
            Some(body) => {
                let physics = Physics::new(terrain, body, start, 0.0, eggs, rng);
                let physics = if scenario.is_bare() { physics } else { physics.in_coop(coop, scenario.litter_depth) };
                SimulatedRobot::Legs(physics.into())
            }
            None => SimulatedRobot::Wheels(WheeledBase::new(bus, start, eggs)?.into()),
        };
        let new_flock = if scenario.is_bare() { Flock::distant } else { Flock::tame };
        let mut simulation = Self {
            flock: new_flock(scenario.hens, coop, HOME.position(), flock_rng),
            camera: SimulatedCamera::new(&scenario, &layout, options.new_detector.is_none(), camera_rng),
            modelled_markers: bus.publisher(&MARKERS)?,
            truth: robot.truth(),
            robot,
            scenario,
            layout,
            options,
            bus,
            clock: Arc::default(),
            perception: None,
            control: None,
            store: MemoryStore::default(),
            classes: Vec::new(),
            engine: String::new(),
            status: Status::default(),
        };
        simulation.start_perception()?;
        Ok(simulation)
    }

    /// Advances by 20 ms: the world moves, and then each node takes a step.
    pub fn tick(&mut self) -> Result<(), SimulationError> {
        let tick = self.clock.ticks.fetch_add(1, Relaxed) + 1;
        let pose_before = self.truth.body_pose;
        self.inject_faults(tick)?;
        self.move_world()?;
        if tick.is_multiple_of(FRAME_TICKS) {
            self.take_frame(tick, pose_before);
        }
        if tick.is_multiple_of(LOG_INTERVAL_TICKS) {
            self.log_poses();
        }
        self.step_perception()?;
        self.step_control(tick)
    }

    fn step_control(&mut self, tick: u64) -> Result<(), SimulationError> {
        let Some(control) = &mut self.control else { return Ok(()) };
        let was_done = self.status.state == StateName::Done;
        self.status.clone_from(control.node.step()?.status);
        let Status { state, eggs, .. } = &self.status;
        let stowed = eggs.iter().filter(|egg| matches!(egg.fate, Fate::Collected | Fate::Unconfirmed)).count();
        let is_at_home = self.truth.robot.centre().truncate().distance(HOME.position()) < HOME_RADIUS;
        let has_come_home = !was_done && *state == StateName::Done && is_at_home;
        if has_come_home && stowed >= self.scenario.mission.pockets.into() && !self.scenario.is_bare() {
            if let SimulatedRobot::Legs(physics) = &mut self.robot {
                physics.empty_basket();
            }
            control.owner.send_out_again(&control.node, tick);
        }
        Ok(())
    }

    fn move_world(&mut self) -> Result<(), BusError> {
        match &mut self.robot {
            SimulatedRobot::Legs(physics) => physics.tick(),
            SimulatedRobot::Wheels(base) => {
                base.tick(&self.layout.coop, self.clock.now(), CONTROL_PERIOD.as_secs_f64())?
            }
        }
        self.truth = self.robot.truth();
        let on_floor = self.truth.eggs.iter().filter(|egg| !egg.is_in_basket);
        let egg_positions: Vec<Vec2> = on_floor.map(|egg| egg.centre.truncate()).collect();
        let robot_radius = self.scenario.mission.radius as f32;
        self.flock.tick(
            &self.layout.coop,
            &self.truth.robot,
            robot_radius,
            &egg_positions,
            CONTROL_PERIOD.as_secs_f32(),
        );
        Ok(())
    }

    fn take_frame(&mut self, tick: u64, pose_before: BodyPose) {
        let Some(perception) = &self.perception else { return };
        let latency = if self.has(InjectedFault::LateMessages, tick) { LATE_LATENCY_TICKS } else { LATENCY_TICKS };
        let output = if self.has(InjectedFault::CameraLost, tick) {
            None
        } else {
            let seconds = time_of(tick).as_secs_f64();
            let output = self.camera.capture(&self.truth, &self.flock.hens, seconds, pose_before);
            self.flock.note_views(|hen| self.camera.shows(hen, &self.layout.coop));
            Some(output)
        };
        perception.link.send(output, time_of(tick), time_of(tick + latency));
    }

    fn step_perception(&mut self) -> Result<(), SimulationError> {
        let Some(perception) = &mut self.perception else { return Ok(()) };
        let Some(published) = perception.node.step()? else { return Ok(()) };
        // The camera knows the truth only of the last frame that it took.
        if published.frame.sight == Sight::Clear
            && perception.link.is_empty()
            && let Some(markers) = self.camera.review(published.frame, &self.layout.coop)
        {
            self.modelled_markers.send(&markers)?;
        }
        Ok(())
    }

    fn log_poses(&self) {
        let flat = |pose: BodyPose| [pose.position.x, pose.position.y, pose.heading()];
        tracing::debug!(
            "{} s: at {:.3?}, and by the controller at {:.3?}; {:?}",
            self.now().0.as_secs(),
            flat(self.truth.body_pose),
            flat(self.status.pose.into()),
            self.outcome().broken
        );
    }

    fn has(&self, fault: InjectedFault, tick: u64) -> bool {
        self.scenario.has(fault, time_of(tick).as_secs_f64())
    }

    /// Breaks the hardware, and kills and starts the two processes, as the scenario says.
    fn inject_faults(&mut self, tick: u64) -> Result<(), SimulationError> {
        let stuck_servo = self.has(InjectedFault::StuckServo, tick).then_some(STUCK_SERVO);
        let volts = if self.has(InjectedFault::LowBattery, tick) { LOW_VOLTS } else { FULL_VOLTS };
        if let SimulatedRobot::Legs(physics) = &mut self.robot {
            physics.set_stuck_servo(stuck_servo);
            physics.update_volts(volts);
        }
        if self.has(InjectedFault::PerceptionKilled, tick) {
            self.perception = None;
        } else if self.perception.is_none() {
            self.start_perception()?;
        }
        let wants_stop = self.has(InjectedFault::EmergencyStop, tick);
        if self.has(InjectedFault::ControllerKilled, tick) {
            self.control = None;
        } else if let Some(control) = &mut self.control {
            control.owner.give_orders(&control.node, wants_stop, tick);
        } else {
            self.start_control(tick)?;
        }
        Ok(())
    }

    fn start_perception(&mut self) -> Result<(), SimulationError> {
        let modelled_engine = ModelledEngine::default();
        let detector = match &self.options.new_detector {
            Some(new_detector) => new_detector().map_err(SimulationError::Detector)?,
            None => modelled_engine.detector(),
        };
        // A modelled frame has no image in which to search for markers.
        let is_rendered = self.options.new_detector.is_some();
        let marker_side = is_rendered.then_some(self.scenario.pen().marker_side);
        self.classes = detector.classes().to_vec();
        self.engine = detector.engine().description();
        // Each start of perception is another run.
        self.options.setup.run = self.options.setup.run.wrapping_add(1);
        let link = CameraLink::default();
        let devices = Devices {
            source: link.source(modelled_engine, self.clock.clone()),
            detector,
            recorder: self.options.recorder.clone().map(|recorder| Box::new(recorder) as _),
            model_reloader: None,
        };
        let config = PerceptionConfig {
            input: InputKind::Live { camera: 0 },
            scheduling: Scheduling::Lockstep,
            rig: Some(self.scenario.rig()),
            marker_side,
            setup: self.options.setup.clone(),
        };
        let node = PerceptionNode::new(devices, config, self.bus, self.clock.clone())?;
        self.perception = Some(PerceptionProcess { node, link });
        Ok(())
    }

    fn start_control(&mut self, tick: u64) -> Result<(), SimulationError> {
        let base: Box<dyn Base> = match (&self.robot, &self.scenario.body) {
            (SimulatedRobot::Legs(physics), Some(body)) => Box::new(Quadruped::new(body.clone(), physics.hardware())?),
            _ => Box::new(RemoteBase::new(Body::default().max_tilt, self.bus, self.clock.clone())?),
        };
        let job = Job::Collect { pen: self.scenario.pen(), config: self.scenario.mission_config(), base };
        let devices = SupervisorDevices { store: Box::new(self.store.clone()), button: None };
        let scheduling = clutch_control::Scheduling::Lockstep;
        let node = ControlNode::new(job, devices, scheduling, self.bus, self.clock.clone())?;
        self.control = Some(ControlProcess { node, owner: Owner::new(tick) });
        Ok(())
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Whether the mission has ended, cannot be started, or has had its time.
    pub fn is_over(&self) -> bool {
        let goes_out_again = self.control.as_ref().is_some_and(|control| control.owner.will_start_it());
        (self.status.state == StateName::Done && (self.scenario.is_bare() || !goes_out_again))
            || self.status.state == StateName::Fault
            || self.control.as_ref().is_some_and(|control| control.owner.has_given_up())
            || self.now().as_secs_f64() >= self.scenario.max_seconds
    }

    /// The classes of the robot's model.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The description of what runs the network.
    pub fn engine(&self) -> &str {
        &self.engine
    }

    /// Whether a controller is running.
    pub fn has_controller(&self) -> bool {
        self.control.is_some()
    }

    /// The frame that was published in the last tick, if one was.
    pub fn frame(&self) -> Option<&Frame> {
        self.perception.as_ref()?.node.frame()
    }

    /// Where the robot and the eggs really are.
    pub fn truth(&self) -> &GroundTruth {
        &self.truth
    }

    /// What the controller last said.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// This moment, for the viewer.
    pub fn state(&self) -> SimulationState {
        let mut parts = Vec::new();
        for hen in &self.flock.hens {
            hen.appearance.add_to(hen.pose, BACKGROUND, &mut parts);
        }
        let hen_parts = parts.iter().filter(|part| part.radii.max_element() > MIN_VIEWED_RADIUS).map(Part::of_ovoid);
        let coop = &self.layout.coop;
        let solids = |are_boxes: bool| {
            let solids = coop.solids().filter(|solid| matches!(solid.shape, Shape::Cuboid { .. }) == are_boxes);
            solids.map(Part::of_solid).collect()
        };
        SimulationState {
            outline: coop.plan.corners(),
            boxes: solids(true),
            cylinders: solids(false),
            truth: self.truth.clone(),
            hen_parts: hen_parts.collect(),
            status: self.status.clone(),
        }
    }

    /// What has really happened.
    pub fn outcome(&self) -> Outcome {
        let eggs = &self.truth.eggs;
        let contacts = &self.flock.contacts;
        let (falls, obstacle_contacts) = match &self.robot {
            SimulatedRobot::Legs(physics) => (physics.falls, physics.obstacle_contacts()),
            SimulatedRobot::Wheels(base) => (0, base.obstacle_contacts),
        };
        Outcome {
            eggs: eggs.len(),
            reachable: self.layout.reachable,
            collected: eggs.iter().filter(|egg| egg.is_in_basket && egg.broken.is_none()).count(),
            broken: eggs.iter().filter_map(|egg| egg.broken).collect(),
            hen_contacts: contacts.len() as u32,
            seen_hen_contacts: contacts.iter().filter(|contact| contact.was_seen).count() as u32,
            contacts: contacts.iter().map(|contact| contact.description.clone()).collect(),
            obstacle_contacts,
            falls,
            seconds: self.now().as_secs_f64(),
            network: self.camera.stats,
        }
    }
}

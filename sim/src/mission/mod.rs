//! A whole mission in a simulated coop.
//!
//! The robot's own [`PerceptionNode`] and [`ControlNode`] run here, joined by zenoh. Only their devices and their clock
//! are the simulator's. All run in lockstep, so a seed gives the same log on any machine of one kind. In all but a bare
//! pen the robot first maps the coop, and is then given nothing but that map.

mod camera;
mod detection_stats;
mod flock;
mod interactive;
mod link;
mod map_accuracy;
mod network_errors;
mod network_model;
mod owner;
mod scenario;
mod stage;
mod truth;
mod wheeled_base;
mod world;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clutch_bus::messages::{Fate, Markers, Overview, Sight, StateName, Status};
use clutch_bus::{Bus, BusError, Clock, MARKERS, Publisher, Time};
use clutch_control::mapping::{MapListener, MappingError};
use clutch_control::{CONTROL_PERIOD, Charger, ControlNode, Fault, Hardware, Job, MemoryStore, Pen, SupervisorDevices};
use clutch_geometry::BodyPose;
use clutch_inference::{Class, Detector};
use clutch_perception::{
    Devices, Frame, InputKind, ModelReloader, PerceptionConfig, PerceptionError, PerceptionNode, Scheduling, Setup,
};
use clutch_recording::RecorderHandle;
pub use detection_stats::{DetectionStats, Recall};
use glam::{DAffine2, dvec2};
use link::CameraLink;
pub use map_accuracy::MapAccuracy;
use network_model::ModelledEngine;
use owner::Owner;
use scenario::HOME;
pub use scenario::{CoopKind, InjectedFault, Scenario, ScheduledFault};
use stage::Knowledge;
pub use stage::{MappingResult, Stage};
pub use truth::{GroundTruth, Outcome, Part, SimulationState};
use world::{SimulatedRobot, World};

/// The ticks from one frame to the next.
const FRAME_TICKS: u64 = 5;
/// The ticks from a frame to its results: normally, and under [`InjectedFault::LateMessages`].
const LATENCY_TICKS: u64 = 3;
const LATE_LATENCY_TICKS: u64 = 35;
/// The owner empties the basket of a robot that lies within this many metres of its home.
const HOME_RADIUS: f32 = 0.3;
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
    /// An interactive robot has no map to begin with.
    #[error("the robot could not map this coop ({0}); try another seed")]
    Mapping(#[from] MappingError),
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
    /// What follows the model in use, until perception is first killed.
    pub model_reloader: Option<ModelReloader>,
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
    options: PerceptionOptions,
    bus: &'a Bus,
    clock: Arc<SimulatedClock>,
    /// The tick at which the present stage began.
    stage_began: u64,
    /// Whether the orders come from a real owner.
    is_interactive: bool,
    /// Counted from 0. Only an interactive simulation has more than one.
    day: u32,
    knowledge: Knowledge,
    /// What the robot knew before the mapping that is under way.
    earlier: Option<Knowledge>,
    mapping: Option<MappingResult>,
    world: World,
    modelled_markers: Publisher<Markers>,
    perception: Option<PerceptionProcess>,
    control: Option<ControlProcess>,
    /// The robot's disk, which outlasts a controller.
    store: MemoryStore,
    classes: Vec<Class>,
    engine: String,
    status: Status,
    overview: Overview,
}

impl<'a> Simulation<'a> {
    /// Sets a scenario up on a bus.
    pub fn new(scenario: Scenario, options: PerceptionOptions, bus: &'a Bus) -> Result<Self, SimulationError> {
        let (stage, knowledge) = if scenario.is_bare() {
            (Stage::Collecting, Knowledge::Pen { pen: scenario.described_pen(), true_from_pen: DAffine2::IDENTITY })
        } else {
            (Stage::Mapping, Knowledge::Mapping(MapListener::new(scenario.mapper_config(), bus)?))
        };
        let mut simulation = Self {
            world: World::new(&scenario, stage, 0, options.new_detector.is_none(), bus)?,
            stage_began: 0,
            is_interactive: false,
            day: 0,
            knowledge,
            earlier: None,
            mapping: None,
            modelled_markers: bus.publisher(&MARKERS)?,
            scenario,
            options,
            bus,
            clock: Arc::default(),
            perception: None,
            control: None,
            store: MemoryStore::default(),
            classes: Vec::new(),
            engine: String::new(),
            status: Status::default(),
            overview: Overview::default(),
        };
        simulation.start_perception()?;
        Ok(simulation)
    }

    /// Advances by 20 ms: the world moves, and then each node takes a step.
    pub fn tick(&mut self) -> Result<(), SimulationError> {
        if self.stage() == Stage::Mapping && self.is_stage_over() {
            self.finish_mapping()?;
        }
        let tick = self.clock.ticks.fetch_add(1, Relaxed) + 1;
        let pose_before = self.world.truth.body_pose;
        self.inject_faults(tick)?;
        self.world.tick(self.clock.now())?;
        if tick.is_multiple_of(FRAME_TICKS) {
            self.take_frame(tick, pose_before);
        }
        if tick.is_multiple_of(LOG_INTERVAL_TICKS) {
            self.log_poses();
        }
        self.step_perception()?;
        self.step_control(tick)?;
        if self.is_over() {
            self.log_eggs_left();
        }
        Ok(())
    }

    fn step_control(&mut self, tick: u64) -> Result<(), SimulationError> {
        let is_late = self.stage() == Stage::Collecting && self.seconds() >= self.scenario.call_home_seconds();
        let Some(control) = &mut self.control else { return Ok(()) };
        let was_done = self.status.state == StateName::Done;
        let report = control.node.step()?;
        self.status.clone_from(report.status);
        self.overview.clone_from(report.overview);
        if self.is_interactive {
            return Ok(());
        }
        let Status { state, eggs, .. } = &self.status;
        let stowed = eggs.iter().filter(|egg| matches!(egg.fate, Fate::Collected | Fate::Unconfirmed)).count();
        let is_at_home = self.world.truth.robot.centre().truncate().distance(HOME.position()) < HOME_RADIUS;
        let has_come_home = !was_done && *state == StateName::Done && is_at_home;
        if is_late {
            control.owner.call_home(&control.node, *state);
        } else if has_come_home && stowed >= self.scenario.mission.pockets.into() && self.scenario.is_basket_emptied {
            self.world.empty_basket();
            control.owner.send_out_again(&control.node, tick);
        }
        Ok(())
    }

    fn take_frame(&mut self, tick: u64, pose_before: BodyPose) {
        let Some(perception) = &self.perception else { return };
        let latency = if self.has(InjectedFault::LateMessages, tick) { LATE_LATENCY_TICKS } else { LATENCY_TICKS };
        let output = if self.has(InjectedFault::CameraLost, tick) {
            Err(Sight::Lost)
        } else if self.is_interactive && !perception.node.has_subscribers().unwrap_or(true) {
            Err(Sight::Standby)
        } else {
            let seconds = time_of(tick).as_secs_f64();
            let World { camera, truth, flock, layout, .. } = &mut self.world;
            let output = camera.capture(truth, &flock.hens, seconds, pose_before);
            flock.note_views(|hen| camera.shows(hen, &layout.coop));
            Ok(output)
        };
        perception.link.send(output, time_of(tick), time_of(tick + latency));
    }

    fn step_perception(&mut self) -> Result<(), SimulationError> {
        let Some(perception) = &mut self.perception else { return Ok(()) };
        let Some(published) = perception.node.step()? else { return Ok(()) };
        // The camera knows the truth only of the last frame that it took.
        if published.frame.sight == Sight::Clear
            && perception.link.is_empty()
            && let Some(markers) = self.world.camera.review(published.frame, &self.world.layout.coop)
        {
            self.modelled_markers.send(&markers)?;
        }
        Ok(())
    }

    fn log_poses(&self) {
        let flat = |pose: BodyPose| [pose.position.x, pose.position.y, pose.heading()];
        let [x, y, heading] = flat(self.status.pose.into());
        let believed = self.true_from_pen() * DAffine2::from_angle_translation(heading, dvec2(x, y));
        tracing::debug!(
            "{:.0} s: at {:.3?}, and by the controller at {:.3?}",
            self.seconds(),
            flat(self.world.truth.body_pose),
            [believed.translation.x, believed.translation.y, believed.x_axis.to_angle()],
        );
    }

    fn log_eggs_left(&self) {
        let eggs = self.world.truth.eggs.iter().zip(&self.world.layout.is_reachable);
        for (egg, is_reachable) in eggs.filter(|(egg, _)| !egg.is_in_basket) {
            let on_map = self.true_from_pen().inverse().transform_point2(egg.centre.truncate().as_dvec2());
            let clearance = self.world.layout.coop.clearance(egg.centre);
            tracing::debug!(is_reachable, clearance, "an egg is left at {:.3}, on the map at {on_map:.3}", egg.centre);
        }
    }

    /// Faults are timed from the start of the mission, and spare the mapping.
    fn has(&self, fault: InjectedFault, tick: u64) -> bool {
        let seconds = time_of(tick - self.stage_began).as_secs_f64();
        self.stage() == Stage::Collecting && self.scenario.has(fault, seconds)
    }

    /// Breaks the hardware, and kills and starts the two processes, as the scenario says.
    fn inject_faults(&mut self, tick: u64) -> Result<(), SimulationError> {
        let is_jammed = self.has(InjectedFault::StuckServo, tick);
        let is_low = self.has(InjectedFault::LowBattery, tick);
        if let SimulatedRobot::Physical(physics) = &mut self.world.robot {
            physics.set_jammed(is_jammed);
            physics.update_volts(is_low);
        }
        if self.has(InjectedFault::Carried, tick) && !self.has(InjectedFault::Carried, tick - 1) {
            self.world.carry_robot();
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
        let marker_side = is_rendered.then_some(Pen::DEFAULT_MARKER_SIDE);
        self.classes = detector.classes().to_vec();
        self.engine = detector.engine().description();
        // Each start of perception is another run.
        self.options.setup.run = self.options.setup.run.wrapping_add(1);
        let link = CameraLink::default();
        let devices = Devices {
            source: link.source(modelled_engine, self.clock.clone()),
            detector,
            recorder: self.options.recorder.clone().map(|recorder| Box::new(recorder) as _),
            model_reloader: self.options.model_reloader.take(),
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
        let hardware = match &self.world.robot {
            SimulatedRobot::Physical(physics) => physics.hardware(),
            SimulatedRobot::Remote(_) => Hardware::default(),
        };
        let body = self.scenario.body.assemble(hardware, Some((self.bus, self.clock.clone())))?;
        let config = self.scenario.mission_config();
        let job = match &self.knowledge {
            Knowledge::Mapping(_) => Job::Explore { earlier: self.pen().cloned(), config, body },
            Knowledge::Pen { pen, .. } => Job::Collect { pen: pen.clone(), config, body },
            Knowledge::Nothing => return Ok(()),
        };
        let devices = SupervisorDevices { charger: Charger::OffRobot, ..SupervisorDevices::new(self.store.clone()) };
        let scheduling = clutch_control::Scheduling::Lockstep;
        let node = ControlNode::new(job, devices, scheduling, self.bus, self.clock.clone())?;
        let waits_for_orders = self.is_interactive && self.stage() == Stage::Collecting;
        self.control =
            Some(ControlProcess { node, owner: if waits_for_orders { Owner::default() } else { Owner::new(tick) } });
        Ok(())
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    fn tick_count(&self) -> u64 {
        self.clock.ticks.load(Relaxed)
    }

    /// The simulated seconds since the present stage began.
    pub fn seconds(&self) -> f64 {
        time_of(self.tick_count() - self.stage_began).as_secs_f64()
    }

    /// Whether the mission has ended, cannot be started, or has had its time.
    pub fn is_over(&self) -> bool {
        let has_ended = self.stage() == Stage::Collecting && self.is_stage_over();
        matches!(self.knowledge, Knowledge::Nothing) || (has_ended && !self.is_interactive)
    }

    fn is_stage_over(&self) -> bool {
        let goes_out_again = self.control.as_ref().is_some_and(|control| control.owner.will_start_it());
        (self.status.state == StateName::Done && !(self.scenario.is_basket_emptied && goes_out_again))
            || self.status.state == StateName::Fault
            || self.control.as_ref().is_some_and(|control| control.owner.has_given_up())
            || self.seconds() >= self.scenario.max_seconds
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
        &self.world.truth
    }

    /// What the controller last said.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// The overview that came with that.
    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    /// What has really happened in the present stage.
    pub fn outcome(&self) -> Outcome {
        self.world.outcome(self.seconds())
    }
}

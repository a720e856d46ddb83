//! Runs one simulated mission, and shows, prints and records it.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use clutch_bus::Bus;
use clutch_bus::messages::Status;
use clutch_control::CONTROL_PERIOD;
use clutch_recording::{Backpressure, RecordingTarget};
use clutch_sim::{MappingResult, Outcome, PerceptionOptions, Scenario, Simulation, Stage};
use serde_json::json;

use super::interactive::{Page, SimulatedState};
use crate::commands::perceive::start_model_reloader;
use crate::config::MISSION_EGG_SCORE;
use crate::frame_report::{FrameReport, PipelineDetails};
use crate::heartbeat::Heartbeat;
use crate::mission_status::{self, WithReason};
use crate::options::Options;
use crate::output::{self, rounded};
use crate::recording;
use crate::view_output::ViewOutput;

/// The simulated camera's frames a second. A simulation that keeps to this rate runs in real time.
pub const CAMERA_RATE: f64 = 10.0;
/// A simulation that has fallen further behind does not race to make up for it.
const MAX_CATCH_UP: Duration = Duration::from_millis(300);

/// What is printed while a mission runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Silent,
    StatesAsText,
    StatesAsJson,
    /// The changes of state then go to the log.
    FramesAsJson,
}

/// How one mission is run and observed.
pub struct MissionRunner<'a> {
    /// Whether an error model stands in for rendering and the network.
    pub is_modelled: bool,
    pub view: ViewOutput,
    pub recording: Option<&'a RecordingTarget>,
    pub progress: Progress,
    /// In frames a second. With `None`, it runs in real time in a window, and else as fast as possible.
    pub max_rate: Option<f64>,
    /// Whether other programs can connect, and ask for its health.
    pub is_listening: bool,
    /// Where its page is served. The robot then waits for orders, and the simulation goes on until it is interrupted.
    pub page: Option<(SocketAddr, &'a SimulatedState)>,
    pub interrupted: &'a AtomicBool,
}

pub struct MissionResult {
    /// What really happened.
    pub outcome: Outcome,
    /// What the robot last reported.
    pub status: Status,
    /// The walk before, if the robot had to map the pen.
    pub mapping: Option<MappingResult>,
}

/// What `clutch status` hears of the two simulated nodes. Their delays are on the simulated clock.
struct Heartbeats {
    perception: Heartbeat,
    control: Heartbeat,
}

impl Heartbeats {
    fn start(bus: &Bus, simulation: &Simulation) -> Result<Self> {
        let perception = Heartbeat::for_simulated_perception(bus, simulation.engine().into())?;
        Ok(Self { perception, control: Heartbeat::for_control(bus)? })
    }

    fn beat(&self, simulation: &Simulation) {
        if let Some(frame) = simulation.frame() {
            self.perception.beat(frame.sight, simulation.now().since(frame.captured), 0, 0.0);
        }
        if simulation.has_controller() {
            let status = simulation.status();
            self.control.beat(WithReason(status.state, &status.reason), CONTROL_PERIOD, 0, status.volts);
        }
    }
}

impl MissionRunner<'_> {
    pub fn run(self, options: &Options, scenario: Scenario, bus: &Bus) -> Result<MissionResult> {
        let mut config = options.config()?;
        config.egg_score.get_or_insert(MISSION_EGG_SCORE);
        let recorder = recording::start(self.recording, Backpressure::Block, bus)?;
        let mut perception = PerceptionOptions {
            new_detector: None,
            setup: recording::setup(options, &config, Some(&scenario.rig()))?,
            recorder: recorder.as_ref().map(|recorder| recorder.handle().clone()),
            model_reloader: None,
        };
        if !self.is_modelled {
            let model = options.model()?;
            if self.page.is_some() {
                let classes = options.engine.detector(&model)?.classes().to_vec();
                perception.model_reloader =
                    start_model_reloader(options, &config, &perception.setup.model_sha256, &classes)?;
            }
            let engine = options.engine.clone();
            let egg_score = config.egg_score;
            perception.new_detector = Some(Box::new(move || Ok(engine.detector_with_egg_score(&model, egg_score)?)));
        }
        let mission = scenario.mission;
        let (mut simulation, mut page) = match self.page {
            None => (Simulation::new(scenario, perception, bus)?, None),
            Some((address, state)) => {
                tracing::info!("setting the simulated robot up, which takes a few seconds");
                let simulation = Simulation::interactive(scenario, perception, bus)?;
                let prints_json = matches!(self.progress, Progress::StatesAsJson | Progress::FramesAsJson);
                (simulation, Some(Page::start(address, state, mission, bus, prints_json)?))
            }
        };
        let heartbeats = if self.is_listening { Some(Heartbeats::start(bus, &simulation)?) } else { None };

        let started = Instant::now();
        let stepped = self.step_until_over(&mut simulation, heartbeats.as_ref(), page.as_mut());
        drop(page);
        // The files are completed before any error is returned.
        let viewed = self.view.finish();
        let recorded = recording::finish(recorder);
        stepped.and(viewed).and(recorded)?;
        if self.progress != Progress::Silent {
            let speedup = simulation.now().as_secs_f64() / started.elapsed().as_secs_f64();
            tracing::info!("{speedup:.1} times as fast as real time");
        }
        let mapping = simulation.mapping().cloned();
        Ok(MissionResult { outcome: simulation.outcome(), status: simulation.status().clone(), mapping })
    }

    fn step_until_over(
        &self,
        simulation: &mut Simulation,
        heartbeats: Option<&Heartbeats>,
        mut page: Option<&mut Page>,
    ) -> Result<()> {
        let max_rate = self.max_rate.or(self.view.is_window().then_some(CAMERA_RATE));
        let tick_period = max_rate.map(|rate| CONTROL_PERIOD.mul_f64(CAMERA_RATE / rate));
        let mut due = Instant::now();
        let mut last_status = Status::default();
        while !simulation.is_over() && !self.interrupted.load(Relaxed) {
            simulation.tick()?;
            if let Some(heartbeats) = heartbeats {
                heartbeats.beat(simulation);
            }
            if let Some(frame) = simulation.frame() {
                self.view.show_simulated(frame, || simulation.state());
                if self.progress == Progress::FramesAsJson {
                    let details = PipelineDetails::new(frame, false);
                    output::line(FrameReport::new(frame, simulation.classes()).with_details(details).to_json())?;
                }
            }
            if let Some(page) = &mut page {
                page.attend_to(simulation)?;
            }
            let status = simulation.status();
            let has_changed = match simulation.stage() {
                Stage::Mapping => status.state != last_status.state || status.reason != last_status.reason,
                Stage::Collecting => mission_status::has_changed(status, &last_status),
            };
            if has_changed {
                self.print_status(simulation)?;
                last_status.clone_from(status);
            }
            if let Some(period) = tick_period {
                let now = Instant::now();
                due = (due + period).max(now.checked_sub(MAX_CATCH_UP).unwrap_or(now));
                std::thread::sleep(due.saturating_duration_since(now));
            }
        }
        Ok(())
    }

    fn print_status(&self, simulation: &Simulation) -> Result<()> {
        let status = simulation.status();
        let seconds = simulation.seconds();
        let is_mapping = simulation.stage() == Stage::Mapping;
        let text = || match simulation.stage() {
            Stage::Mapping => format!("{seconds:6.2} s  mapping: {}", WithReason(status.state, &status.reason)),
            Stage::Collecting => format!("{seconds:6.2} s  {}", mission_status::to_text(status)),
        };
        match self.progress {
            Progress::Silent => {}
            Progress::FramesAsJson => tracing::info!("{}", text()),
            Progress::StatesAsText => output::line(text())?,
            // Its lines are those of the mission, and the last has the mapping's result.
            Progress::StatesAsJson if is_mapping => {}
            Progress::StatesAsJson => {
                let mut object = mission_status::to_json(status);
                object["seconds"] = json!(rounded(seconds, 2));
                output::line(object)?;
            }
        }
        Ok(())
    }
}

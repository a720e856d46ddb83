//! `clutch sim` and `clutch demo`: missions in a simulated coop.

mod interactive;
mod mission;
mod outcome;

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clutch_bus::{Bus, Endpoint};
use clutch_control::body::{ArmKind, BaseKind, BodyConfig};
use clutch_control::mapping::MapFiles;
use clutch_platform::{OutputKind, OutputPath};
use clutch_sim::{CoopKind, InjectedFault, Scenario, ScheduledFault};
use interactive::SimulatedState;
pub use interactive::state_folder;
use mission::{CAMERA_RATE, MissionRunner, Progress};
use serde_json::json;

use super::replay::{self, PlayFlags};
use super::web::WebFlag;
use crate::config::{self, ArmChoice, BaseChoice, Config, Ros2Flag};
use crate::options::{Options, parse_within};
use crate::recording::RecordFlags;
use crate::view_output::ViewFlags;
use crate::{mission_status, output, ros2};

/// In metres.
const MAX_LITTER_FOR_WHEELS: f32 = 0.012;
const DEMO_SEED: u64 = 11;
/// The demo needs a time limit, because with another model it may never find its eggs.
const DEMO_SECONDS: f64 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum CoopChoice {
    /// An empty pen, whose hens keep their distance
    Bare,
    /// The same size, with furniture, deep litter, clutches and bold hens
    Furnished,
    /// An L-shaped run of 4 x 10 m, with all of those
    Large,
}

impl From<CoopChoice> for CoopKind {
    fn from(choice: CoopChoice) -> Self {
        match choice {
            CoopChoice::Bare => Self::Bare,
            CoopChoice::Furnished => Self::Furnished,
            CoopChoice::Large => Self::Large,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FaultChoice {
    Camera,
    Perception,
    Late,
    Servo,
    Battery,
    Stop,
    Controller,
    Carried,
}

impl From<FaultChoice> for InjectedFault {
    fn from(choice: FaultChoice) -> Self {
        match choice {
            FaultChoice::Camera => Self::CameraLost,
            FaultChoice::Perception => Self::PerceptionKilled,
            FaultChoice::Late => Self::LateMessages,
            FaultChoice::Servo => Self::StuckServo,
            FaultChoice::Battery => Self::LowBattery,
            FaultChoice::Stop => Self::EmergencyStop,
            FaultChoice::Controller => Self::ControllerKilled,
            FaultChoice::Carried => Self::Carried,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where all of the mission's chance comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// So many missions, with the seeds from there on; the last line adds them up
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..), conflicts_with_all = ["view", "rrd", "record", "map", "web"])]
    runs: u16,
    /// What kind of pen
    #[arg(long, value_enum, default_value_t = CoopChoice::Furnished)]
    coop: CoopChoice,
    /// How many eggs [default: 6 in a bare pen, 8 in a furnished one, and 12 in the large run]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=30))]
    eggs: Option<u8>,
    /// How many hens [default: 4, 6 or 12]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=12))]
    hens: Option<u8>,
    /// The simulated time after which a mission is cut off [default: 10, 15 or 40]
    #[arg(long, value_name = "N", value_parser = parse_minutes)]
    minutes: Option<f64>,
    /// The side of a square pen, in metres [default: 3]
    #[arg(long, value_name = "METRES", value_parser = parse_pen_side)]
    pen: Option<f32>,
    /// The depth of the litter in a pen that is not bare [default: 25]
    #[arg(long, value_name = "MM", value_parser = clap::value_parser!(u8).range(..=100))]
    litter: Option<u8>,
    /// Skip rendering and the network, and give perception the errors that were measured for it
    #[arg(long, conflicts_with = "record")]
    modelled: bool,
    /// The robot's base [default: that of --config, or else spotmicro]
    #[arg(long, value_enum)]
    body: Option<BaseChoice>,
    /// Its arm [default: that of --config; or else sprung on the walker, and so101 on the LeKiwi]
    #[arg(long, value_enum)]
    arm: Option<ArmChoice>,
    /// Instead of a robot of ours, a base on wheels that gets only the mission's messages
    #[arg(long, conflicts_with_all = ["body", "arm"])]
    wheels: bool,
    /// Such as camera@20+3, for 3 s from the 20th: camera, perception, late, servo, battery, stop, controller or carried
    #[arg(long, value_name = "KIND@START[+SECONDS]", value_parser = parse_fault)]
    fault: Vec<ScheduledFault>,
    /// Print JSON: an object for each change of state, and then the outcome
    #[arg(long)]
    json: bool,
    /// Watch it in rerun
    #[arg(long)]
    view: bool,
    /// Save that view to this file
    #[arg(long, value_name = "FILE")]
    rrd: Option<OutputPath>,
    /// Save the map that the robot makes to this YAML file, and to a .pgm, a .json and an .svg beside it
    #[arg(long, value_name = "FILE")]
    map: Option<OutputPath>,
    /// Listen here for `clutch echo`, `send` and others, and run in real time
    #[arg(long, value_name = "ENDPOINT")]
    listen: Option<Endpoint>,
    #[command(flatten)]
    recording: RecordFlags,
    #[command(flatten)]
    web: WebFlag,
    #[command(flatten)]
    ros2: Ros2Flag,
}

#[derive(Debug, clap::Args)]
pub struct DemoArguments {
    /// Instead of a mission, a fixed walk past eggs and hens; --connect implies it
    #[arg(long, conflicts_with = "web")]
    walk: bool,
    #[command(flatten)]
    flags: PlayFlags,
    #[command(flatten)]
    web: WebFlag,
}

fn parse_minutes(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.01..=600.0).ok_or("expected 0.01 to 600")
}

fn parse_pen_side(text: &str) -> Result<f32, &'static str> {
    parse_within(text, 1.2..=8.0).ok_or("expected 1.2 to 8")
}

fn parse_fault(text: &str) -> Result<ScheduledFault, &'static str> {
    let usage = "expected camera, perception, late, servo, battery, stop, controller or carried, and a time: camera@20 or camera@20+3";
    let (name, time) = text.split_once('@').ok_or(usage)?;
    let (start, duration) = time.split_once('+').unwrap_or((time, "inf"));
    let ignore_case = true;
    let kind = FaultChoice::from_str(name, ignore_case).map_err(|_| usage)?.into();
    let start = parse_within(start, 0.0..=1e6).ok_or(usage)?;
    let duration = parse_within(duration, 0.0..=f64::INFINITY).ok_or(usage)?;
    Ok(ScheduledFault { kind, seconds: start..start + duration })
}

impl Arguments {
    fn check(&self) -> Result<()> {
        ensure!(self.pen.is_none() || self.coop != CoopChoice::Large, "the large run has one size; leave --pen out");
        ensure!(
            self.litter.is_none() || self.coop != CoopChoice::Bare,
            "a bare pen has no deep litter; leave --litter out"
        );
        ensure!(self.map.is_none() || self.coop != CoopChoice::Bare, "a bare pen is not mapped; leave --map out");
        Ok(())
    }

    fn scenario(&self, seed: u64, config: &Config) -> Scenario {
        let mut scenario = Scenario::in_coop(seed, self.coop.into());
        scenario.eggs = self.eggs.unwrap_or(scenario.eggs);
        scenario.hens = self.hens.unwrap_or(scenario.hens);
        scenario.max_seconds = self.minutes.map_or(scenario.max_seconds, |minutes| 60.0 * minutes);
        scenario.size = self.pen.map_or(scenario.size, |side| [side; 2]);
        scenario.litter_depth =
            self.litter.map_or(scenario.litter_depth, |millimetres| f32::from(millimetres) / 1000.0);
        scenario.mission = config.mission;
        scenario.faults.clone_from(&self.fault);
        if self.wheels {
            scenario.body = BodyConfig::new(BaseKind::Remote, ArmKind::Remote);
            return scenario;
        }
        scenario.body = config.robot.simulated_body(self.body.map(BaseKind::from), self.arm.map(ArmKind::from));
        let configured = config.robot.simulated_body(None, None);
        if (scenario.body.base, scenario.body.arm) != (configured.base, configured.arm) {
            let defaults = scenario.body.mission_defaults();
            scenario.mission.radius = defaults.radius;
            scenario.mission.pockets = defaults.pockets;
        }
        scenario
    }

    fn progress(&self) -> Progress {
        if self.runs > 1 {
            Progress::Silent
        } else if self.json {
            Progress::StatesAsJson
        } else {
            Progress::StatesAsText
        }
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    arguments.check()?;
    let state = arguments.web.web.map(|_| SimulatedState::enter()).transpose()?;
    let config = arguments.ros2.apply_to(options.config()?)?;
    let Scenario { body, mission, coop, litter_depth, .. } = arguments.scenario(arguments.seed, &config);
    if let Some(file) = &options.config {
        config::check_simulated_body(file, &body, &mission)?;
    }
    if body.base == BaseKind::LeKiwi && coop != CoopKind::Bare && litter_depth > MAX_LITTER_FOR_WHEELS {
        tracing::warn!(
            "a LeKiwi is stuck in {:.0} mm of litter; --litter 5 is a floor that it works on",
            1e3 * litter_depth
        );
    }
    let interrupted = super::interrupt_flag()?;
    let view_flags = ViewFlags { rrd: arguments.rrd.clone(), no_view: !arguments.view && arguments.rrd.is_none() };
    let recording_target = arguments.recording.claim(None, &options.outputs)?;
    let map_files = arguments.map.as_ref().map(|path| MapFiles::claim(path, &options.outputs)).transpose()?;
    let is_listening = arguments.listen.is_some() || state.is_some() || config.ros2.is_some();
    let mut outcomes = Vec::new();
    for run in 0..arguments.runs {
        if interrupted.load(Relaxed) {
            break;
        }
        let seed = arguments.seed.wrapping_add(run.into());
        let view_target = view_flags.claim(Some("sim.rrd"), OutputKind::View, &options.outputs)?;
        let runner = MissionRunner {
            is_modelled: arguments.modelled,
            view: view_target.open(super::default_classes(), &options.outputs)?,
            recording: recording_target.as_ref(),
            progress: arguments.progress(),
            is_listening,
            page: arguments.web.web.zip(state.as_ref()),
            max_rate: is_listening.then_some(CAMERA_RATE),
            interrupted: &interrupted,
        };
        let scenario = arguments.scenario(seed, &config);
        let bus = Bus::open(arguments.listen, None)?;
        let _bridge = ros2::join_as_simulation(&config, &scenario, &bus)?;
        let result = runner.run(options, scenario, &bus)?;

        let mut status = mission_status::to_json(&result.status);
        status["seed"] = json!(seed);
        if let Some(mapping) = &result.mapping {
            status["mapping"] = outcome::mapping_json(mapping);
            if !arguments.json {
                output::line(format_args!("seed {seed}: {}", outcome::mapping_text(mapping)))?;
            }
            if let (Some(files), Ok((map, _))) = (&map_files, &mapping.map) {
                files.write(map).map_err(anyhow::Error::from_boxed)?;
            }
        }
        outcome::print(std::slice::from_ref(&result.outcome), &format!("seed {seed}"), status, arguments.json)?;
        outcomes.push(result.outcome);
    }
    if arguments.runs > 1 {
        outcome::print(&outcomes, "in all", json!({"runs": outcomes.len()}), arguments.json)?;
    }
    Ok(())
}

pub fn demo(options: &Options, arguments: &DemoArguments) -> Result<()> {
    let flags = &arguments.flags;
    ensure!(
        arguments.web.web.is_none() || flags.connect.is_none(),
        "--connect plays the fixed walk, which has no page"
    );
    if arguments.walk || flags.connect.is_some() {
        return replay::run_demo_walk(options, flags);
    }
    let state = arguments.web.web.map(|_| SimulatedState::enter()).transpose()?;
    let recording_target = flags.recording.claim(None, &options.outputs)?;
    // The page takes the view's place.
    let view_target = flags.view.claim(state.is_none().then_some("demo.rrd"), OutputKind::View, &options.outputs)?;
    let bus = Bus::open(flags.listen, None)?;
    let interrupted = super::interrupt_flag()?;
    let view = view_target.open(super::default_classes(), &options.outputs)?;
    replay::wait_for_subscriber(&bus, flags.wait, false, &interrupted)?;
    let runner = MissionRunner {
        is_modelled: false,
        view,
        recording: recording_target.as_ref(),
        progress: if flags.json { Progress::FramesAsJson } else { Progress::StatesAsText },
        is_listening: flags.listen.is_some() || state.is_some(),
        page: arguments.web.web.zip(state.as_ref()),
        max_rate: flags.fps.or((flags.live || state.is_some()).then_some(CAMERA_RATE)),
        interrupted: &interrupted,
    };
    let result = runner.run(options, demo_scenario(), &bus)?;
    if let Some(mapping) = &result.mapping {
        tracing::info!("{}", outcome::mapping_text(mapping));
    }
    tracing::info!("in simulation: {}", outcome::to_text(&[result.outcome]));
    Ok(())
}

/// A small furnished coop with two eggs and one hen. The basket is full after two eggs, so the robot then goes home.
fn demo_scenario() -> Scenario {
    let mut scenario = Scenario::in_coop(DEMO_SEED, CoopKind::Furnished);
    scenario.size = [2.3; 2];
    scenario.is_basket_emptied = false;
    scenario.eggs = 2;
    scenario.hens = 1;
    scenario.mission.pockets = 2;
    scenario.max_seconds = DEMO_SECONDS;
    scenario
}

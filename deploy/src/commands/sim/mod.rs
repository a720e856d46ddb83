//! `clutch sim` and `clutch demo`: missions in a simulated coop.

mod outcome;
mod watch;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use clap::ValueEnum;
use clutch_bus::{Bus, Endpoint};
use clutch_perception::Announcer;
use clutch_sim::{Mishap, Scenario};
use outcome::{in_words, print};
use serde_json::json;
use watch::{Audience, Commentary, FRAMES_A_SECOND, watch};

use super::replay::{self, PlayFlags};
use crate::journal::RecordFlags;
use crate::options::{Options, parse_within};
use crate::status;
use crate::viewing::ViewFlags;

const DEMO_SEED: u64 = 2;
/// With another model, the demo may never find its eggs.
const DEMO_SECONDS: f64 = 150.0;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FaultName {
    Camera,
    Perception,
    Late,
    Servo,
    Battery,
    Stop,
    Controller,
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where all of the mission's chance comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// So many missions, with the seeds from there on; the last line adds them up
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..), conflicts_with_all = ["view", "rrd", "record"])]
    runs: u16,
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u8).range(..=30))]
    eggs: u8,
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=12))]
    hens: u8,
    /// The simulated time after which a mission is cut off
    #[arg(long, value_name = "N", default_value_t = 10.0, value_parser = |text: &str| parse_within(text, 0.01..=600.0).ok_or("expected 0.01 to 600"))]
    minutes: f64,
    /// The side of the square pen, in metres
    #[arg(long, value_name = "METRES", default_value_t = 3.0, value_parser = |text: &str| parse_within(text, 1.2f32..=8.0).ok_or("expected 1.2 to 8"))]
    pen: f32,
    /// Skip rendering and the network, and give perception the errors that were measured for it
    #[arg(long, conflicts_with = "record")]
    modelled: bool,
    /// Instead of the walking robot, a base on wheels that gets only the mission's messages
    #[arg(long)]
    wheels: bool,
    /// Such as camera@20+3, for 3 s from the 20th: camera, perception, late, servo, battery, stop or controller
    #[arg(long, value_name = "KIND@START[+SECONDS]", value_parser = parse_fault)]
    fault: Vec<(Mishap, Range<f64>)>,
    /// Print JSON: an object for each change of state, and then the outcome
    #[arg(long)]
    json: bool,
    /// Watch it in rerun
    #[arg(long)]
    view: bool,
    /// Save that view to this file
    #[arg(long, value_name = "FILE")]
    rrd: Option<std::path::PathBuf>,
    /// Listen here for `clutch echo`, `send` and others, and run in real time
    #[arg(long, value_name = "ENDPOINT")]
    listen: Option<Endpoint>,
    #[command(flatten)]
    recording: RecordFlags,
}

#[derive(Debug, clap::Args)]
pub struct DemoArguments {
    /// Instead of a mission, a fixed walk past eggs and hens; --connect implies it
    #[arg(long)]
    walk: bool,
    #[command(flatten)]
    flags: PlayFlags,
}

fn parse_fault(text: &str) -> Result<(Mishap, Range<f64>), &'static str> {
    let read = || {
        let (kind, time) = text.split_once('@')?;
        let (start, length) = time.split_once('+').unwrap_or((time, "inf"));
        let [start, length] = [parse_within(start, 0.0..=1e6)?, parse_within(length, 0.0..=f64::INFINITY)?];
        let mishap = match FaultName::from_str(kind, true).ok()? {
            FaultName::Camera => Mishap::CameraLost,
            FaultName::Perception => Mishap::PerceptionKilled,
            FaultName::Late => Mishap::LateMessages,
            FaultName::Servo => Mishap::StuckServo,
            FaultName::Battery => Mishap::LowBattery,
            FaultName::Stop => Mishap::EmergencyStop,
            FaultName::Controller => Mishap::ControllerKilled,
        };
        Some((mishap, start..start + length))
    };
    read().ok_or(
        "expected camera, perception, late, servo, battery, stop or controller, and a time: camera@20 or camera@20+3",
    )
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let Arguments { runs, json, .. } = *arguments;
    let (config, interrupted, mut outcomes) = (options.config()?, super::interruption()?, Vec::new());
    for seed in (0..runs).map(|run| arguments.seed.wrapping_add(run.into())).take_while(|_| !interrupted.load(Relaxed))
    {
        let mut scenario = Scenario::new(seed);
        (scenario.eggs, scenario.hens, scenario.seconds) = (arguments.eggs, arguments.hens, 60.0 * arguments.minutes);
        (scenario.size, scenario.errand, scenario.mishaps) =
            ([arguments.pen; 2], config.errand, arguments.fault.clone());
        scenario.body = (!arguments.wheels).then(|| config.robot.body.clone());
        let flags = ViewFlags { rrd: arguments.rrd.clone(), no_view: !arguments.view && arguments.rrd.is_none() };
        let audience = Audience {
            viewing: flags.open("sim.rrd", super::usual_classes())?,
            recording: &arguments.recording,
            commentary: if runs == 1 { Commentary::States { json } } else { Commentary::None },
            rate: arguments.listen.map(|_| FRAMES_A_SECOND),
            interrupted: &interrupted,
        };
        let (outcome, status) =
            watch(options, scenario, &Bus::open(arguments.listen, None)?, arguments.modelled, audience)?;
        let mut line = status::to_json(&status);
        line["seed"] = json!(seed);
        print(std::slice::from_ref(&outcome), line, json, &format!("seed {seed}"))?;
        outcomes.push(outcome);
    }
    if runs > 1 { print(&outcomes, json!({"runs": outcomes.len()}), json, "in all") } else { Ok(()) }
}

pub fn demo(options: &Options, DemoArguments { walk, flags }: &DemoArguments) -> Result<()> {
    if *walk || flags.connect.is_some() {
        return replay::walk(options, flags);
    }
    let mut scenario = Scenario::new(DEMO_SEED);
    (scenario.size, scenario.eggs, scenario.hens, scenario.errand.pockets) = ([1.8; 2], 2, 1, 2);
    scenario.seconds = DEMO_SECONDS;
    let (bus, interrupted) = (Bus::open(flags.listen, None)?, super::interruption()?);
    let viewing = flags.view.open("demo.rrd", super::usual_classes())?;
    replay::meet(&Announcer::new(&bus)?, flags.wait, false, &interrupted)?;
    let commentary = if flags.json { Commentary::Frames } else { Commentary::States { json: false } };
    let rate = flags.fps.or(flags.live.then_some(FRAMES_A_SECOND));
    let (outcome, _) = watch(
        options,
        scenario,
        &bus,
        false,
        Audience { viewing, recording: &flags.recording, commentary, rate, interrupted: &interrupted },
    )?;
    tracing::info!("in simulation: {}", in_words(&[outcome]));
    Ok(())
}

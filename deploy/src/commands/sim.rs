//! `clutch sim` and `clutch demo`: missions in a simulated coop.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use clutch_bus::messages::Status;
use clutch_bus::{Bus, Endpoint};
use clutch_perception::Announcer;
use clutch_recording::Pace;
use clutch_sim::{Mishap, Outcome, Scenario, Simulation, Tally};
use serde_json::{Value, json};

use super::replay::{self, PlayFlags};
use crate::config::MISSION_EGG_SCORE;
use crate::journal::{self, Journal, RecordFlags};
use crate::options::{Options, parse_within};
use crate::output::{self, rounded};
use crate::report::{Replayed, Report};
use crate::status;
use crate::viewing::{ViewFlags, Viewing};

/// The simulated camera's.
const FRAMES_A_SECOND: f64 = 10.0;
const DEMO_SEED: u64 = 1;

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

/// What is said while a mission runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Commentary {
    None,
    States {
        json: bool,
    },
    /// Each frame as JSON, with the states in the log.
    Frames,
}

/// How one mission is watched.
struct Audience<'a> {
    viewing: Viewing,
    recording: &'a RecordFlags,
    commentary: Commentary,
    /// Frames a second, at most.
    rate: Option<f64>,
    interrupted: &'a AtomicBool,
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
    (scenario.size, scenario.eggs, scenario.hens, scenario.errand.pockets) = ([2.0, 1.8], 2, 2, 2);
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

fn watch(
    options: &Options,
    scenario: Scenario,
    bus: &Bus,
    is_modelled: bool,
    audience: Audience,
) -> Result<(Outcome, Status)> {
    let Audience { viewing, recording, commentary, rate, interrupted } = audience;
    let mut config = options.config()?;
    config.egg_score.get_or_insert(MISSION_EGG_SCORE);
    let mut simulation =
        Simulation::new(scenario, bus, (!is_modelled).then(|| options.detector_for(&config)).transpose()?)?;
    let setup = journal::setup(options, &config, simulation.detector(), Some(&Scenario::rig()))?;
    let (mut journal, classes) =
        (Journal::open(bus, &setup, recording, Pace::Patient)?, simulation.detector().classes().to_vec());
    let period =
        rate.or(viewing.is_window().then_some(FRAMES_A_SECOND)).map(|rate| Duration::from_secs_f64(rate.recip()));
    let (began, mut last) = (Instant::now(), Status::default());
    let mut relay = || {
        while !simulation.is_over() && !interrupted.load(Relaxed) {
            simulation.tick(|frame| journal.develop(frame))?;
            let (seconds, status) = (simulation.now().0.as_secs_f64(), simulation.status());
            if let Some(frame) = simulation.frame() {
                journal.note(frame, simulation.now())?;
                viewing.show_in(frame, || simulation.tableau());
                if commentary == Commentary::Frames {
                    Report::of(frame, &classes).with(Replayed::of(frame, false)).print(true)?;
                }
            }
            if status::is_news(status, &last) {
                comment(commentary, seconds, status)?;
                last.clone_from(status);
            }
            period.inspect(|period| {
                std::thread::sleep(period.mul_f64(seconds * FRAMES_A_SECOND).saturating_sub(began.elapsed()))
            });
        }
        anyhow::Ok(())
    };
    // Whatever went wrong, the files are completed first.
    relay().and(viewing.finish()).and(journal.finish())?;
    if commentary != Commentary::None {
        tracing::info!("{:.1} times as fast as real time", simulation.now().0.div_duration_f64(began.elapsed()));
    }
    Ok((simulation.outcome(), simulation.status().clone()))
}

fn comment(commentary: Commentary, seconds: f64, status: &Status) -> Result<()> {
    match commentary {
        Commentary::None => {}
        Commentary::Frames => tracing::info!("{seconds:6.2} s  {}", status::in_words(status)),
        Commentary::States { json: false } => {
            output::line(format_args!("{seconds:6.2} s  {}", status::in_words(status)))?
        }
        Commentary::States { json: true } => {
            let mut line = status::to_json(status);
            line["seconds"] = json!(rounded(seconds, 2));
            output::line(line)?;
        }
    }
    Ok(())
}

/// The eggs, those collected and those broken; the contacts with hens, the falls, and the seconds.
fn totals(outcomes: &[Outcome]) -> ([usize; 5], f64) {
    let counts =
        |one: &Outcome| [one.eggs, one.collected, one.broken.len(), one.hen_contacts as usize, one.falls as usize];
    (
        std::array::from_fn(|at| outcomes.iter().map(|one| counts(one)[at]).sum()),
        outcomes.iter().map(|one| one.seconds).sum(),
    )
}

fn in_words(outcomes: &[Outcome]) -> String {
    let ([eggs, collected, broken, contacts, falls], seconds) = totals(outcomes);
    format!(
        "{collected} of {eggs} eggs collected, {broken} broken, {contacts} contacts with hens, {falls} falls, in {seconds:.0} s"
    )
}

fn print(outcomes: &[Outcome], mut line: Value, json: bool, name: &str) -> Result<()> {
    if !json {
        return output::line(format_args!("{name}: {}", in_words(outcomes)));
    }
    let (counts, seconds) = totals(outcomes);
    ["eggs", "collected", "broken", "hen_contacts", "falls"]
        .into_iter()
        .zip(counts)
        .for_each(|(key, count)| line[key] = json!(count));
    (line["seconds"], line["breaks"]) =
        (json!(rounded(seconds, 2)), outcomes.iter().flat_map(|one| one.broken.clone()).collect());
    line["network"] = network(outcomes.iter().map(|one| one.network).collect());
    output::line(line)
}

/// How the real network did; null where it was modelled.
fn network(tallies: Vec<Tally>) -> Value {
    let sum = |count: &dyn Fn(&Tally) -> u32| f64::from(tallies.iter().map(count).sum::<u32>());
    let shares = |kind: fn(&Tally) -> [[u32; 2]; 4]| {
        [0, 1, 2, 3].map(|at| rounded(sum(&|one| kind(one)[at][0]) / sum(&|one| kind(one)[at][1]), 3))
    };
    let (frames, found) = (sum(&|one| one.frames), sum(&|one| one.eggs.iter().map(|range| range[0]).sum()));
    let pixels = (tallies.iter().map(|one| one.squared_pixels).sum::<f64>() / found / 2.0).sqrt();
    json!((frames > 0.0).then(|| json!({
        "frames": frames, "eggs_found": shares(|one| one.eggs), "hens_found": shares(|one| one.hens),
        "false_eggs_a_frame": rounded(sum(&|one| one.false_eggs) / frames, 4), "error_px": rounded(pixels, 2),
    })))
}

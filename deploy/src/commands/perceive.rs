//! `clutch perceive` and `clutch run`: a live camera through the pipeline, alone or with the controller.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail};
use clutch_bus::messages::Sight;
use clutch_bus::{Bus, Clock, Endpoint, MonotonicClock};
use clutch_control::Mode;
use clutch_perception::handoff::Flow;
use clutch_perception::{Announcer, Frame, Lens, LiveCamera, Localiser, Odometer, Pipeline, Rig, Throttle, Tracker};
use clutch_recording::Pace;

use super::control;
use crate::config::{CaptureFlags, Config};
use crate::health::Pulse;
use crate::journal::{self, Journal, RecordFlags};
use crate::options::Options;
use crate::printer::Printer;
use crate::report::{Replayed, Report};
use crate::spotter::Spotter;
use crate::successor::Successor;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each frame
    #[arg(long)]
    json: bool,
    /// Listen here; `perceive` then connects to no controller [default for `run`: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    listen: Option<Endpoint>,
    /// Connect to a listener here [default for `perceive`: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<Endpoint>,
    /// Stop after so many frames, blind ones included
    #[arg(long, value_name = "N")]
    frames: Option<u64>,
    #[command(flatten)]
    recording: RecordFlags,
    #[command(flatten)]
    capture: CaptureFlags,
}

pub fn perceive(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.config()?;
    let bus =
        config.bus(arguments.listen, arguments.connect.or(arguments.listen.is_none().then_some(config.endpoint)))?;
    see(options, arguments, &config, &bus, &*super::interruption()?)
}

/// The controller runs beside perception, and each ends the other.
pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (config, over) = (options.config()?, super::interruption()?);
    let bus = config.bus(arguments.listen.or(Some(config.endpoint)), arguments.connect)?;
    std::thread::scope(|threads| {
        let controller = threads.spawn(|| {
            let _ending = Ending(&over);
            control::steer(&config, &bus, Mode::Working, control::Speech::Log, &over)
        });
        let ending = Ending(&over);
        let seen = see(options, arguments, &config, &bus, &over);
        drop(ending);
        seen.and(controller.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Raises a flag when it is dropped, so also after a panic.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn see(options: &Options, arguments: &Arguments, config: &Config, bus: &Bus, over: &AtomicBool) -> Result<()> {
    let (detector, clock) = (options.detector_for(config)?, Arc::new(MonotonicClock));
    super::warn_of_missing_classes(&detector);
    if config.rig.is_none() {
        tracing::warn!("nothing gets a position, so the robot will not move; describe the camera with --config");
    }
    let (classes, mut setup) =
        (detector.classes().to_vec(), journal::setup(options, config, &detector, config.rig.as_ref())?);
    let tracker =
        Tracker::new(Localiser::on_rig(&detector, config.rig.clone()), Some(Odometer::new(bus, clock.clone())?));
    let (settings, throttle) = (arguments.capture.over(config.capture.clone()), Throttle::default());
    let camera = throttle.on(Box::new(LiveCamera::open(settings.clone(), clock.clone())?));
    let (announcer, printer) = (Announcer::new(bus)?, Printer::start(|line: String| crate::output::line(line)));
    let mut journal = Journal::open(bus, &setup, &arguments.recording.or(config.record.as_ref()), Pace::Live)?;

    let spotter = Spotter::start(bus, config.pen.as_ref())?;
    let mut successor = Successor::watch(options, config, &setup.model_sha256, &classes)?;

    let mut pipeline = Pipeline::tracking(journal.storing(camera), detector, tracker, Flow::NewestWins, clock.clone())?;
    let pulse = Pulse::of_perception(bus, setup.engine.clone(), settings.rate, throttle)?;
    let mut relay = || {
        let mut last = Sight::Clear;
        for count in 0..arguments.frames.unwrap_or(u64::MAX) {
            successor.offer_to(&pipeline);
            let dropped = pipeline.totals().dropped;
            let Some(frame) = pipeline.next_frame().filter(|_| !over.load(Relaxed) && printer.is_listening()) else {
                break;
            };
            check_shape(frame, config)?;
            announcer.announce(frame, clock.now())?;
            let published = clock.now().since(frame.received);
            pulse.beat(frame.sight, clock.now().since(frame.captured), dropped, 0.0);
            match (std::mem::replace(&mut last, frame.sight), frame.sight) {
                (before, now) if before == now => {}
                (_, Sight::Clear) => tracing::info!("seeing again"),
                (_, blind) => tracing::warn!("blind: the picture is {blind}"),
            }
            if let Some(digest) = successor.first_at(frame) {
                setup.model_sha256 = digest;
                journal.change_setup(&setup);
            }
            journal.note(frame, clock.now())?;
            spotter.iter().for_each(|spotter| spotter.offer(frame, count));
            if arguments.json {
                printer.offer(
                    Report::of(frame, &classes).with(Replayed::of(frame, false).published_after(published)).to_json(),
                );
            }
        }
        anyhow::Ok(())
    };
    let (relayed, totals) = (relay(), pipeline.finish());
    if relayed.is_err() || totals.is_err() {
        journal.note_fault(clock.now());
    }
    let totals = relayed.and(journal.finish()).and(totals.map_err(Into::into))?;
    tracing::info!("{} frames, {} dropped", totals.captured, totals.dropped);
    printer.finish()
}

/// A picture of another shape is cropped in an unknown way, so every position would be wrong.
fn check_shape(frame: &Frame, config: &Config) -> Result<()> {
    if let (Sight::Clear, None, Some(Rig { lens: Lens::Calibrated(lens), .. })) =
        (frame.sight, frame.camera, &config.rig)
    {
        let [width, height] = lens.resolution();
        bail!(
            "{} gives {}, and the calibration is for {width}x{height}; run `clutch calibrate camera`",
            frame.name,
            frame.size()
        );
    }
    Ok(())
}

//! A source through the pipeline, and each frame to the bus, the terminal, the view and the recorder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_bus::{Bus, Clock, Endpoint, MonotonicClock};
use clutch_perception::handoff::Flow;
use clutch_perception::{Announcer, Frame, Localiser, Pipeline, Rig, Source, Tracker};
use clutch_recording::{Pace, Playback};
use clutch_sim::Paced;

use crate::commands::{interruption, percentile, warn_if_unplaced, warn_of_missing_classes};
use crate::config::Config;
use crate::journal::{self, Journal, RecordFlags};
use crate::options::{Options, parse_within};
use crate::report::{Replayed, Report};
use crate::viewing::{ViewFlags, Viewing};

/// How long the first frame waits for a controller that is already running to be found.
const MEETING_TIME: Duration = Duration::from_millis(300);
const TIMED_FRAMES: u64 = 100_000;

#[derive(Debug, clap::Args)]
pub struct PlayFlags {
    /// Print one JSON object for each frame
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub view: ViewFlags,
    /// Listen for subscribers here, such as tcp/127.0.0.1:7448, instead of connecting to the controller
    #[arg(long, value_name = "ENDPOINT")]
    pub listen: Option<Endpoint>,
    /// Connect to a controller here [default: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    pub connect: Option<Endpoint>,
    /// Hold the first frame back until someone subscribes to the eggs
    #[arg(long)]
    pub wait: bool,
    /// Frames a second, at most [default: a pace to watch in a window, else as fast as possible]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    pub fps: Option<f64>,
    /// Behave like a live camera: drop the frames that the network has no time for
    #[arg(long)]
    pub live: bool,
    #[command(flatten)]
    pub recording: RecordFlags,
}

fn parse_rate(text: &str) -> Result<f64, String> {
    parse_within(text, 0.01..=10_000.0).ok_or("expected a number from 0.01 to 10000".into())
}

/// Where frames come from.
pub enum Stage {
    /// Photos that need not follow each other, so nothing is tracked; and how many a second suit a window.
    Stills(Box<dyn Source>, f64),
    /// Frames that do, and the same.
    Film(Box<dyn Source>, f64),
    /// With the speed that was asked for.
    Recording(Box<Playback>, Option<f64>),
}

impl Stage {
    /// At the pace that was asked for; or else at its own if that matters, and as fast as possible if not.
    fn paced(self, fps: Option<f64>, pace_matters: bool) -> Box<dyn Source> {
        let (source, fps): (Box<dyn Source>, _) = match self {
            Self::Stills(source, own) | Self::Film(source, own) => (source, fps.or(pace_matters.then_some(own))),
            Self::Recording(playback, speed) => match speed.or((pace_matters && fps.is_none()).then_some(1.0)) {
                Some(speed) => (Box::new(playback.at_speed(speed)), fps),
                None => (playback, fps),
            },
        };
        match fps {
            Some(fps) => Box::new(Paced::new(source, Duration::from_secs_f64(fps.recip()))),
            None => source,
        }
    }
}

/// What is played.
pub struct Programme {
    pub stage: Stage,
    pub config: Config,
    pub rig: Rig,
    /// The file for the view where there is no window; `None` for no view unless a file is asked for.
    pub fallback: Option<&'static str>,
    /// The controller to feed, unless the command line says otherwise.
    pub controller: Option<Endpoint>,
    /// Whether each frame gets a line.
    pub chatty: bool,
}

/// Something that is made of all the frames.
pub trait Watcher {
    fn see(&mut self, frame: &Frame) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

pub fn play(
    options: &Options,
    flags: &PlayFlags,
    programme: Programme,
    mut watchers: Vec<Box<dyn Watcher>>,
) -> Result<()> {
    let Programme { stage, config, rig, fallback, controller, chatty } = programme;
    let (detector, clock, interrupted) = (options.detector_for(&config)?, Arc::new(MonotonicClock), interruption()?);
    let (classes, assumed_camera, is_film) =
        (detector.classes().to_vec(), rig.assumed, !matches!(stage, Stage::Stills(..)));
    warn_of_missing_classes(&detector);
    if assumed_camera {
        warn_of_assumptions(&rig);
    }
    let connect = flags.connect.or(controller.filter(|_| flags.listen.is_none()));
    let bus = Bus::open(flags.listen, connect)?;
    let announcer = Announcer::new(&bus)?;
    let viewing = match fallback.or(flags.view.rrd.as_ref().map(|_| "")) {
        Some(fallback) => flags.view.open(fallback, classes.iter().map(|class| class.name.clone()).collect())?,
        None => Viewing::default(),
    };
    meet(&announcer, flags.wait, connect.is_some(), &interrupted)?;
    let journal = Journal::open(
        &bus,
        &journal::setup(options, &config, &detector, Some(&rig))?,
        &flags.recording,
        Pace::Patient,
    )?;
    let source = journal.storing(stage.paced(flags.fps, viewing.is_window() || flags.live));

    let (flow, localiser) =
        (if flags.live { Flow::NewestWins } else { Flow::KeepAll }, Localiser::on_rig(&detector, Some(rig)));
    let mut pipeline = match is_film || flags.recording.record.is_some() {
        true => Pipeline::tracking(source, detector, Tracker::new(localiser, None), flow, clock.clone())?,
        false => Pipeline::start(source, detector, localiser, flow, clock.clone())?,
    };
    let mut summary = Summary::default();
    let mut relay = || {
        while let Some(frame) = pipeline.next_frame().filter(|_| !interrupted.load(Relaxed)) {
            announcer.announce(frame, clock.now())?;
            journal.note(frame, clock.now())?;
            warn_if_unplaced(frame);
            if chatty {
                Report::of(frame, &classes).with(Replayed::of(frame, assumed_camera)).print(flags.json)?;
            }
            watchers.iter_mut().try_for_each(|watcher| watcher.see(frame))?;
            viewing.show(frame);
            summary.count(frame);
        }
        anyhow::Ok(())
    };
    // Whatever went wrong, the files are completed first.
    let (relayed, totals) = (relay(), pipeline.finish());
    let completed = viewing.finish().and(journal.finish());
    let totals = relayed.and(completed).and(totals.map_err(Into::into))?;
    summary.log(totals.dropped);
    ensure!(
        watchers.is_empty() || !interrupted.load(Relaxed),
        "interrupted, so there is no result; --to ends it sooner"
    );
    watchers.into_iter().try_for_each(Watcher::finish)?;
    ensure!(totals.failed == 0, "{} of the files could not be read", totals.failed);
    Ok(())
}

fn warn_of_assumptions(Rig { lens, mount, .. }: &Rig) {
    let camera = match lens {
        clutch_perception::Lens::FieldOfView(angle) => format!("a {:.0}° camera,", angle.to_degrees()),
        _ => "the recorded lens".into(),
    };
    let (height, tilt) = (mount.position.z, mount.pitch.to_degrees());
    tracing::warn!("positions assume {camera} {height} m up and tilted {tilt:.0}° down; describe yours with --config");
}

/// Waits for a subscriber: for as long as it takes if that was asked for, and a moment if one may be there.
pub fn meet(announcer: &Announcer, wait: bool, connects: bool, interrupted: &AtomicBool) -> Result<()> {
    if wait {
        tracing::info!("waiting for a subscriber to clutch/eggs");
    }
    let opened = Instant::now();
    while (wait || connects && opened.elapsed() < MEETING_TIME) && !announcer.is_heard()? && !interrupted.load(Relaxed)
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

#[derive(Default)]
struct Summary {
    eggs: usize,
    hens: usize,
    frames: u64,
    /// Of the first [`TIMED_FRAMES`].
    delays: Vec<[(&'static str, f64); 4]>,
}

impl Summary {
    fn count(&mut self, frame: &Frame) {
        self.eggs += frame.eggs.len();
        self.hens += frame.hens.len();
        self.frames += 1;
        self.delays.extend((self.frames <= TIMED_FRAMES).then(|| frame.delays.in_milliseconds()));
    }

    fn log(&self, dropped: u64) {
        tracing::info!(
            "{} frames, {dropped} dropped; {} sightings of eggs and {} of hens",
            self.frames,
            self.eggs,
            self.hens
        );
        let median = |(place, (stage, _)): (usize, &(&str, f64))| {
            let mut delays: Vec<f64> = self.delays.iter().map(|frame| frame[place].1).collect();
            delays.sort_by(f64::total_cmp);
            format!("{stage} {:.2} ms", percentile(&delays, 0.5))
        };
        if let Some(stages) = self.delays.first() {
            tracing::info!("median delays: {}", stages.iter().enumerate().map(median).collect::<Vec<_>>().join(", "));
        }
    }
}

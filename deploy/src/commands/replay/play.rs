//! Runs an input through the perception node, and gives each frame to the terminal, the view and the analysis.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_bus::{Bus, EGGS, Endpoint, MonotonicClock};
use clutch_perception::handoff::QueuePolicy;
use clutch_perception::{Devices, Frame, InputKind, Lens, PerceptionConfig, PerceptionNode, Rig, Scheduling};
use clutch_platform::OutputKind;
use clutch_recording::Backpressure;

use super::input::Input;
use super::summary::Summary;
use crate::commands::{interrupt_flag, warn_if_not_localised};
use crate::config::Config;
use crate::frame_report::{FrameReport, PipelineDetails};
use crate::heartbeat::Heartbeat;
use crate::options::{Options, parse_within};
use crate::output;
use crate::recording::{self, RecordFlags};
use crate::view_output::ViewFlags;

/// How long the first frame waits for a controller that is already running to be found.
const DISCOVERY_TIMEOUT: Duration = Duration::from_millis(300);
const DISCOVERY_POLL_PERIOD: Duration = Duration::from_millis(10);

#[derive(Debug, Default, clap::Args)]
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

/// What to play, and where its results go.
pub struct Replay<'a> {
    pub input: Input,
    pub config: Config,
    pub rig: Rig,
    /// Where the view is saved if no window can be opened. With `None`, there is a view only if `--rrd` is given.
    pub fallback_view_file: Option<&'static str>,
    /// The controller to connect to, unless `--connect` or `--listen` is given.
    pub default_controller: Option<Endpoint>,
    /// Whether a line is printed for each frame.
    pub prints_frames: bool,
    pub analysis: Option<&'a mut dyn Analysis>,
}

/// A result that is computed from all the frames of a replay.
pub trait Analysis {
    fn add_frame(&mut self, frame: &Frame) -> Result<()>;

    /// Prints or writes the result. `is_complete` says whether all of the input could be read.
    fn finish(&self, is_complete: bool) -> Result<()>;
}

impl Replay<'_> {
    pub fn run(mut self, options: &Options, flags: &PlayFlags) -> Result<()> {
        let recording_target = flags.recording.claim(None, &options.outputs)?;
        let view_target = flags.view.claim(self.fallback_view_file, OutputKind::View, &options.outputs)?;
        let interrupted = interrupt_flag()?;
        let detector = options.detector_for(&self.config)?;
        let classes = detector.classes().to_vec();
        let engine = detector.engine().description();
        let is_camera_assumed = self.rig.assumed;
        if is_camera_assumed {
            warn_of_assumed_camera(&self.rig);
        }
        let connect = if flags.listen.is_some() { flags.connect } else { flags.connect.or(self.default_controller) };
        let bus = Bus::open(flags.listen, connect)?;
        let view = view_target.open(classes.iter().map(|class| class.name.clone()).collect(), &options.outputs)?;
        let bridge = crate::ros2::join_as_replay(&self.config, self.rig.mount, &bus)?;
        wait_for_subscriber(&bus, flags.wait, connect.is_some(), &interrupted)?;
        let setup = recording::setup(options, &self.config, Some(&self.rig))?;
        let recorder = recording::start(recording_target.as_ref(), Backpressure::Block, &bus)?;

        // A recording always holds tracks, so photos that are recorded are tracked too.
        let is_tracked = self.input.is_sequence() || recorder.is_some();
        let node_config = PerceptionConfig {
            input: if is_tracked { InputKind::Sequence } else { InputKind::Stills },
            scheduling: Scheduling::Threads(if flags.live { QueuePolicy::NewestWins } else { QueuePolicy::KeepAll }),
            rig: Some(self.rig),
            marker_side: None,
            setup,
        };
        let devices = Devices {
            source: self.input.into_source(flags.fps, view.is_window() || flags.live || bridge.is_some()),
            detector,
            recorder: recorder.as_ref().map(|recorder| Box::new(recorder.handle().clone()) as _),
            model_reloader: None,
        };
        let mut node = PerceptionNode::new(devices, node_config, &bus, Arc::new(MonotonicClock))?;

        let heartbeat = Heartbeat::for_replay(&bus, engine)?;

        let mut summary = Summary::default();
        let mut step_until_over = || {
            while !interrupted.load(Relaxed) {
                let Some(published) = node.step()? else { break };
                let frame = published.frame;
                heartbeat.beat(frame.sight, published.latency, published.counts.dropped, 0.0);
                warn_if_not_localised(frame);
                if self.prints_frames {
                    let details = PipelineDetails::new(frame, is_camera_assumed);
                    output::line(FrameReport::new(frame, &classes).with_details(details).line(flags.json))?;
                }
                if let Some(analysis) = &mut self.analysis {
                    analysis.add_frame(frame)?;
                }
                view.show(frame);
                summary.add(frame);
            }
            anyhow::Ok(())
        };
        let stepped = step_until_over();

        // The files are completed before any error is returned.
        let counts = node.finish();
        let viewed = view.finish();
        let recorded = recording::finish(recorder);
        stepped.and(viewed).and(recorded)?;
        let counts = counts?;
        summary.log(counts.dropped);
        if let Some(analysis) = &self.analysis {
            ensure!(!interrupted.load(Relaxed), "interrupted, so there is no result; --to ends it sooner");
            analysis.finish(counts.failed == 0)?;
        }
        ensure!(counts.failed == 0, "{} of the files could not be read", counts.failed);
        Ok(())
    }
}

fn warn_of_assumed_camera(rig: &Rig) {
    let camera = match rig.lens {
        Lens::FieldOfView(angle) => format!("a {:.0}° camera,", angle.to_degrees()),
        _ => "the recorded lens".into(),
    };
    let height = rig.mount.position.z;
    let tilt = rig.mount.pitch.to_degrees();
    tracing::warn!("positions assume {camera} {height} m up and tilted {tilt:.0}° down; describe yours with --config");
}

/// Waits for a subscriber to the eggs: without a limit if one `is_required`, and briefly if one `is_expected`.
pub fn wait_for_subscriber(bus: &Bus, is_required: bool, is_expected: bool, interrupted: &AtomicBool) -> Result<()> {
    if is_required {
        tracing::info!("waiting for a subscriber to clutch/eggs");
    }
    let eggs = bus.publisher(&EGGS)?;
    let started = Instant::now();
    while is_required || (is_expected && started.elapsed() < DISCOVERY_TIMEOUT) {
        if eggs.has_subscribers()? || interrupted.load(Relaxed) {
            break;
        }
        std::thread::sleep(DISCOVERY_POLL_PERIOD);
    }
    Ok(())
}

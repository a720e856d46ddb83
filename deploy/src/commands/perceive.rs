//! `clutch perceive` and `clutch run`: the perception node on a live camera, alone or beside the control node.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use clutch_bus::{Bus, Clock, Endpoint, MonotonicClock};
use clutch_inference::Class;
use clutch_perception::handoff::QueuePolicy;
use clutch_perception::{
    Device, Devices, InputKind, LiveCamera, ModelReloader, PerceptionConfig, PerceptionNode, Published, Rig,
    Scheduling, Standby, Throttle,
};
use clutch_recording::{Backpressure, RecordingTarget};

use super::control::{self, OutputFormat};
use super::web::{self, WebFlag};
use crate::config::{CaptureFlags, Config, Ros2Flag};
use crate::frame_report::{FrameReport, PipelineDetails};
use crate::heartbeat::Heartbeat;
use crate::lending::{self, SetOnDrop, Tenure};
use crate::options::Options;
use crate::printer::Printer;
use crate::recording::{self, RecordFlags};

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

#[derive(Debug, clap::Args)]
pub struct RunArguments {
    #[command(flatten)]
    perception: Arguments,
    #[command(flatten)]
    web: WebFlag,
    #[command(flatten)]
    ros2: Ros2Flag,
}

pub fn perceive(options: &Options, arguments: &Arguments) -> Result<()> {
    lending::serve(options.config.as_deref(), &[lending::Device::Camera], &*super::interrupt_flag()?, |tenure| {
        let config = options.config()?;
        let target = arguments.recording.claim(config.record.as_ref(), &options.outputs)?;
        let connect = arguments.connect.or(arguments.listen.is_none().then_some(config.bus.endpoint));
        run_node(options, arguments, &config, target.as_ref(), &config.bus.open(arguments.listen, connect)?, tenure)
    })
}

pub fn run_with_control(options: &Options, RunArguments { perception, web, ros2 }: &RunArguments) -> Result<()> {
    let interrupted = super::interrupt_flag()?;
    let _page = web.web.map(|address| web::start(options, address, perception.listen, perception.json)).transpose()?;
    let devices = [lending::Device::Servos, lending::Device::Camera];
    lending::serve(options.config.as_deref(), &devices, &interrupted, |tenure| {
        run_nodes(options, perception, &ros2.apply_to(options.checked_config()?)?, tenure)
    })
}

/// The controller runs beside perception, and each ends the other. A node whose devices are lent out does not run.
fn run_nodes(options: &Options, arguments: &Arguments, config: &Config, tenure: &Tenure) -> Result<()> {
    let target = arguments.recording.claim(config.record.as_ref(), &options.outputs)?;
    let perceive = |bus: &Bus| run_node(options, arguments, config, target.as_ref(), bus, tenure);
    if !tenure.has(lending::Device::Servos) {
        return perceive(&Bus::open(None, Some(config.bus.endpoint))?);
    }
    let bus = config.bus.open(arguments.listen.or(Some(config.bus.endpoint)), arguments.connect)?;
    let control = || {
        let _guard = SetOnDrop(&tenure.must_end);
        control::run_node(config, &bus, OutputFormat::Log, tenure)
    };
    if !tenure.has(lending::Device::Camera) {
        return control();
    }
    std::thread::scope(|threads| {
        let controller = threads.spawn(control);
        let guard = SetOnDrop(&tenure.must_end);
        let perceived = perceive(&bus);
        drop(guard);
        perceived.and(controller.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn run_node(
    options: &Options,
    arguments: &Arguments,
    config: &Config,
    recording_target: Option<&RecordingTarget>,
    bus: &Bus,
    tenure: &Tenure,
) -> Result<()> {
    // Starting anew would replace the recording.
    tenure.is_recording.store(arguments.recording.is_given(), Relaxed);
    let clock = Arc::new(MonotonicClock);
    let detector = options.detector_for(config)?;
    let classes = detector.classes().to_vec();
    let engine = detector.engine().description();
    if config.rig.is_none() {
        tracing::warn!("nothing gets a position, so the robot will not move; describe the camera with --config");
    }
    let setup = recording::setup(options, config, config.rig.as_ref())?;
    let settings = arguments.capture.apply_to(config.capture.clone());
    let throttle = Throttle::default();
    let mut standby = Standby::new(clock.now());
    let source = throttle.wrap(Box::new(LiveCamera::open(settings.clone(), clock.clone())?.with_standby(&standby)));
    let recorder = recording::start(recording_target, Backpressure::DropFrames, bus)?;

    let devices = Devices {
        source,
        detector,
        recorder: recorder.as_ref().map(|recorder| Box::new(recorder.handle().clone()) as _),
        model_reloader: start_model_reloader(options, config, &setup.model_sha256, &classes)?,
    };
    let node_config = PerceptionConfig {
        input: InputKind::Live { camera: camera_digest(&settings.device, config.rig.as_ref()) },
        scheduling: Scheduling::Threads(QueuePolicy::NewestWins),
        rig: config.rig.clone(),
        marker_side: Some(config.marker_side),
        setup,
    };
    let mut node = PerceptionNode::new(devices, node_config, bus, clock.clone())?;
    // The heartbeat also watches the board's heat. It throttles the camera, and its `pace` slows the controller down.
    let heartbeat = Heartbeat::for_perception(bus, engine, settings.rate, throttle)?;
    let printer = Printer::start(|line: String| crate::output::line(line));

    let may_rest = config.power.standby && !arguments.json && arguments.frames.is_none();

    let mut step_until_over = || {
        for _ in 0..arguments.frames.unwrap_or(u64::MAX) {
            if tenure.must_end.load(Relaxed) || printer.has_failed() {
                break;
            }
            standby.update(!may_rest || node.has_subscribers()?, clock.now());
            let Some(Published { frame, latency, counts, .. }) = node.step()? else { break };
            heartbeat.beat(frame.sight, clock.now().since(frame.captured), counts.dropped, 0.0);
            if arguments.json {
                let details = PipelineDetails::new(frame, false).with_publish_latency(latency);
                printer.push(FrameReport::new(frame, &classes).with_details(details).to_json());
            }
        }
        Ok(())
    };
    let stepped = step_until_over();
    let counts = stepped.and(node.finish());
    if let Some(recorder) = &recorder
        && counts.is_err()
    {
        // This keeps what led up to the failure.
        recorder.handle().fault(clock.now());
    }
    let recorded = recording::finish(recorder);
    let counts = counts?;
    recorded?;
    tracing::info!("{} frames, {} dropped", counts.captured, counts.dropped);
    printer.finish()
}

/// What tells this camera from another. It is the same after a restart.
fn camera_digest(device: &Device, rig: Option<&Rig>) -> u32 {
    let description = format!("{device:?} {:?}", rig.map(|rig| rig.mount));
    BuildHasherDefault::<DefaultHasher>::default().hash_one(description) as u32
}

/// A model that was given with `--model` is never replaced.
pub fn start_model_reloader(
    options: &Options,
    config: &Config,
    sha256: &str,
    classes: &[Class],
) -> Result<Option<ModelReloader>> {
    if options.model.is_some() {
        return Ok(None);
    }
    let engine = options.engine.or_configured(config.engine);
    let egg_score = config.egg_score;
    let reloader = ModelReloader::start(sha256.into(), classes.into(), move |model| {
        Ok(engine.detector_with_egg_score(model, egg_score)?)
    })?;
    Ok(Some(reloader))
}

//! `clutch map`: a map of the pen, from a walk on which the robot explores, or is driven, or that was recorded.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::messages::{Order, Overview, StateName};
use clutch_bus::{Bus, Endpoint, Rate};
use clutch_control::mapping::{MapFiles, MapListener, Mapper, MapperConfig};
use clutch_control::{CONTROL_PERIOD, ControlNode, Job};
use clutch_perception::{Frame, MarkerDetector, Rig};
use clutch_platform::OutputPath;
use serde_json::json;

use super::control::{self, OutputFormat};
use super::replay::{self, Analysis, TimeRange};
use crate::config::{Config, ConfigEditor};
use crate::options::Options;
use crate::output::{self, rounded};
use crate::prompt::Prompt;

const DEFAULT_NAME: &str = "pen.yaml";
/// Each of a new map's markers helps, and the robot cannot find its place with fewer than this.
const MIN_MARKERS: usize = 2;
/// Less outline than this many metres may lack a wall, as a hen or a feeder can hide that much.
const MAX_OPEN_LENGTH: f64 = 0.5;
/// A camera that is off its calibration by this many degrees misplaces an egg a metre away by 9 cm.
const MAX_TILT_ERROR: f64 = 1.0;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A recording of a walk that began at home. Without one, the robot explores the pen
    #[arg(value_name = "RECORDING")]
    recording: Option<PathBuf>,
    /// Move nothing, and map what the robot sees while you or another program drive it
    #[arg(long, conflicts_with = "recording")]
    driven: bool,
    /// The map's YAML file; a .pgm, a .json and an .svg go beside it [default: pen.yaml, beside the configuration]
    #[arg(long, value_name = "FILE")]
    out: Option<OutputPath>,
    /// With --driven: connect to a running controller here, instead of listening for perception
    #[arg(long, value_name = "ENDPOINT", requires = "driven")]
    connect: Option<Endpoint>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    range: TimeRange,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.recording.is_some() || arguments.range == TimeRange::default(),
        "--from and --to are for a recording"
    );
    let config =
        if arguments.recording.is_some() { options.config_for_recording()? } else { options.checked_config()? };
    let folder = options.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let path = arguments.out.as_deref().map_or(folder.join(DEFAULT_NAME), Path::to_path_buf);
    let files = MapFiles::claim(&path, &options.outputs)?;
    // A pen that its owner has measured is never replaced.
    let config_to_edit = options.config.as_deref().filter(|_| config.pen.is_none() || config.map.is_some());
    if let Some(file) = config_to_edit {
        ConfigEditor::claim(file, &options.outputs)?;
    }

    let mapper = match &arguments.recording {
        Some(recording) => read_recording(options, &config, recording, &arguments.range)?,
        None if arguments.driven => watch(&config, arguments.connect)?,
        None => explore(&config)?,
    };
    let map = mapper.build(config.pen.as_ref()).context("there is no map")?;
    files.write(&map).map_err(anyhow::Error::from_boxed)?;

    let markers: Vec<u32> = map.markers.iter().map(|marker| marker.id).collect();
    let tilt_error = map.tilt_error.to_degrees();
    let open_length = map.open_length();
    if arguments.json {
        output::line(json!({
            "map": files.path(), "picture": files.picture_path(), "floor_m2": rounded(map.floor_area(), 2),
            "open_m": rounded(open_length, 2), "markers": markers, "odometry_scale": rounded(map.odometry_scale, 3), "tilt_error_deg": rounded(tilt_error, 2),
        }))?;
    } else {
        let picture = files.picture_path().display();
        output::line(format_args!("{:.1} m² of floor, and the markers {markers:?}; see {picture}", map.floor_area()))?;
    }
    if open_length > MAX_OPEN_LENGTH {
        tracing::warn!(
            "no wall was seen along {open_length:.1} m of the outline; if the pen goes on there, map it again"
        );
    }
    if markers.len() < MIN_MARKERS {
        tracing::warn!("with so few markers the robot drifts; hang those of `clutch calibrate markers`, and map again");
    } else if tilt_error.abs() > MAX_TILT_ERROR {
        tracing::warn!("the camera's tilt is {tilt_error:+.1}° off its `pitch_deg`; run `clutch calibrate mount`");
    }
    match config_to_edit {
        Some(file) => {
            ConfigEditor::update(file, |editor| editor.set_path("pen", "map", files.path()))?;
            tracing::info!("{} now names this map; restart perception and the controller", file.display());
        }
        None => tracing::info!("to use it, give [pen] `map = {:?}`, and no walls, home or markers", files.path()),
    }
    Ok(())
}

fn mapper_config(config: &Config, rig: &Rig) -> MapperConfig {
    MapperConfig { lens: rig.mount.position, marker_side: config.marker_side, mission: config.mission }
}

fn listen(config: &Config, bus: &Bus) -> Result<MapListener> {
    let rig = config.rig.as_ref().context("the camera is not described; run `clutch calibrate camera` and `mount`")?;
    Ok(MapListener::new(mapper_config(config, rig), bus)?)
}

/// Runs a controller of its own, which walks through the pen and back home.
fn explore(config: &Config) -> Result<Mapper> {
    let bus = config.bus.open(Some(config.bus.endpoint), None)?;
    let body = control::open_body(config, &bus)?;
    let job = Job::Explore { earlier: config.pen.clone(), config: config.mission, body };
    let mut node = control::start_node(job, config, &bus)?;
    let _bridge = crate::ros2::join_as_robot(config, &bus)?;
    let prompt = Prompt::start()?;
    let mut rate = Rate::new(CONTROL_PERIOD);
    let mut instruction = "with perception running, put the robot down at home; Enter makes it explore".to_owned();
    let listener = loop {
        prompt.wait_for_enter(&instruction, || {
            node.keep_awake();
            node.step()?;
            rate.sleep();
            Ok(())
        })?;
        let listener = listen(config, &bus)?;
        match start(&node) {
            Ok(()) => break listener,
            Err(refusal) => instruction = format!("{refusal}; Enter tries again"),
        }
    };

    let mut last = None;
    control::drive(node, &bus, OutputFormat::Log, prompt.interrupted(), |Overview { status, .. }| {
        last = Some(status.clone());
        matches!(status.state, StateName::Done | StateName::Fault) || listener.problem().is_some()
    })?;
    match last {
        _ if listener.problem().is_some() => {}
        Some(status) if status.state == StateName::Done && status.reason.is_empty() => {}
        Some(status) if !status.reason.is_empty() => {
            tracing::warn!("the walk ended early, so the map may lack a part: {}", status.reason);
        }
        _ => bail!("interrupted, so there is no map; `clutch send home` ends the walk and keeps what it has seen"),
    }
    Ok(listener.finish())
}

fn start(node: &ControlNode) -> Result<(), String> {
    [Order::Placed, Order::Start].into_iter().try_for_each(|order| {
        let receipt = node.obey(order);
        if receipt.obeyed { Ok(()) } else { Err(receipt.words) }
    })
}

/// Only listens, from one Enter to the next.
fn watch(config: &Config, connect: Option<Endpoint>) -> Result<Mapper> {
    let bus = config.bus.open(connect.is_none().then_some(config.bus.endpoint), connect)?;
    let prompt = Prompt::start()?;
    let pause = || {
        std::thread::sleep(Duration::from_millis(50));
        Ok(())
    };
    prompt.wait_for_enter("start `clutch perceive`, put the robot down at home, and press Enter", pause)?;
    let listener = listen(config, &bus)?;
    prompt.wait_for_enter("drive it to within a metre of every wall, facing each; Enter ends the walk", || {
        listener.problem().map_or_else(pause, |problem| Err(problem.into()))
    })?;
    Ok(listener.finish())
}

/// Gives a mapper the frames of a replay, and the markers in them.
struct RecordedWalk {
    mapper: Mapper,
    markers: MarkerDetector,
}

impl Analysis for RecordedWalk {
    fn add_frame(&mut self, frame: &Frame) -> Result<()> {
        let (tracks, floor) = frame.tracks_and_floor();
        self.mapper.add_frame(&tracks, &floor, frame.timestamp());
        if let Some(markers) = self.markers.detect(frame) {
            self.mapper.add_markers(&markers);
        }
        self.mapper.problem().map_or(Ok(()), |problem| Err(problem.clone().into()))
    }

    fn finish(&self, _is_complete: bool) -> Result<()> {
        Ok(())
    }
}

fn read_recording(options: &Options, config: &Config, path: &Path, range: &TimeRange) -> Result<Mapper> {
    let new_walk = |rig: &Rig| RecordedWalk {
        mapper: Mapper::new(mapper_config(config, rig)),
        markers: MarkerDetector::new(config.marker_side),
    };
    let walk = replay::analyse_recording(options, config.clone(), path, range, new_walk);
    Ok(walk.with_context(|| format!("{} gives no map", path.display()))?.mapper)
}

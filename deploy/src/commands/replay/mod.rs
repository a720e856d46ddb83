//! `clutch replay`: runs files through the robot's own perception node. `--verify` and `--survey` analyse the results.

mod input;
mod play;
mod summary;
mod survey;
mod verify;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clutch_inference::ModelRegistry;
use clutch_perception::{Lens, PhotoSource, Rig, Setup, VideoSource};
use clutch_platform::OutputPath;
use clutch_recording::{Playback, PlaybackOptions};
use clutch_sim::ScriptedWalk;
use clutch_sim::survey::Survey;
use input::Input;
use play::Replay;
pub use play::{Analysis, PlayFlags, wait_for_subscriber};
use verify::Verification;

use crate::config::{Config, REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT, Ros2Flag};
use crate::options::{Options, parse_seconds, parse_within};

/// Frames a second, in a window. It is slow enough to see each photo, and fast enough to keep a controller moving.
const PHOTO_RATE: f64 = 8.0;
const VIDEO_RATE: f64 = 30.0;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A recording or a folder of them, a video, a folder of photos, or one photo
    #[arg(value_name = "INPUT")]
    input: PathBuf,
    /// Check each frame of a recording against what the robot found; with --model, show what changes
    #[arg(long, conflicts_with_all = ["live", "survey"])]
    verify: bool,
    /// Write eggs.csv and eggs.svg into this folder: where eggs lay, and when [default: survey]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "survey", conflicts_with = "rounds")]
    survey: Option<OutputPath>,
    #[command(flatten)]
    flags: PlayFlags,
    #[command(flatten)]
    ros2: Ros2Flag,
    #[command(flatten)]
    playback: PlaybackFlags,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For recordings")]
struct PlaybackFlags {
    /// So many times as fast as it was recorded [default: 1 in a window, else as fast as possible]
    #[arg(long, value_name = "FACTOR", value_parser = parse_speed)]
    speed: Option<f64>,
    #[command(flatten)]
    range: TimeRange,
    /// Play it again and again, or with --loop=N so many times
    #[arg(long = "loop", value_name = "N", num_args = 0..=1, require_equals = true)]
    rounds: Option<Option<NonZeroU64>>,
    /// The camera, in a ROS 2 recording that has several [default: the first]
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
}

/// A part of a recording.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For recordings")]
pub struct TimeRange {
    /// Start so many seconds after its first frame
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    from: Option<Duration>,
    /// End there
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    to: Option<Duration>,
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.01..=1000.0).ok_or("expected a number from 0.01 to 1000")
}

impl PlaybackFlags {
    fn to_options(&self, rig: Rig) -> PlaybackOptions {
        let start = self.range.from.map_or(0.0, |time| time.as_secs_f64());
        let end = self.range.to.map_or(f64::INFINITY, |time| time.as_secs_f64());
        let rounds = match self.rounds {
            None => 1,
            Some(None) => u64::MAX,
            Some(Some(rounds)) => rounds.get(),
        };
        PlaybackOptions {
            range: start..end,
            loop_count: rounds,
            topic: self.topic.clone(),
            ..PlaybackOptions::new(rig)
        }
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let Arguments { input: path, flags, .. } = arguments;
    let is_recording = Playback::is_recording(path);
    let config = if is_recording { options.config_for_recording()? } else { options.config()? };
    let mut config = arguments.ros2.apply_to(config)?;
    let mut rig = configured_or_assumed_rig(&config);
    let mut recorded_setup = None;
    let input = if is_recording {
        let playback = open_recording(path, &arguments.playback, arguments.verify, &mut config, &mut rig)?;
        recorded_setup = playback.setup()?;
        Input::Recording { playback: Box::new(playback), speed: arguments.playback.speed }
    } else {
        ensure!(
            arguments.playback == PlaybackFlags::default(),
            "{} is no recording, and takes only --fps for its pace",
            path.display()
        );
        open_video_or_photos(path)?
    };

    let mut analysis = start_analysis(options, &config, arguments, &input, recorded_setup.as_ref())?;
    let is_plain = analysis.is_none();
    let replay = Replay {
        input,
        rig,
        fallback_view_file: is_plain.then_some("replay.rrd"),
        // An analysis must not steer a robot that happens to be running.
        default_controller: is_plain.then_some(config.bus.endpoint),
        prints_frames: is_plain || (flags.json && !arguments.verify),
        analysis: analysis.as_mut().map(|analysis| analysis.as_mut() as _),
        config,
    };
    replay.run(options, flags)
}

/// Opens a recording, and takes from it the rig and the settings that the configuration leaves open.
fn open_recording(
    path: &Path,
    flags: &PlaybackFlags,
    must_be_whole: bool,
    config: &mut Config,
    rig: &mut Rig,
) -> Result<Playback> {
    let takes_recorded_lens = config.takes_recorded_lens;
    let playback =
        Playback::open(path, PlaybackOptions { takes_recorded_lens, must_be_whole, ..flags.to_options(rig.clone()) })?;
    if let Some(setup) = playback.setup()? {
        config.egg_score = config.egg_score.or(setup.egg_score);
        config.far_floor = config.far_floor.or(Some(setup.far_floor));
    }
    if let Some(recorded_rig) = playback.rig()? {
        *rig = recorded_rig;
    }
    Ok(playback)
}

/// Gives each frame of a recording to an analysis that is made for its rig. Nothing is shown or published.
pub fn analyse_recording<A: Analysis>(
    options: &Options,
    mut config: Config,
    path: &Path,
    range: &TimeRange,
    new_analysis: impl FnOnce(&Rig) -> A,
) -> Result<A> {
    let mut rig = configured_or_assumed_rig(&config);
    let flags = PlaybackFlags { range: range.clone(), ..PlaybackFlags::default() };
    let playback = Box::new(open_recording(path, &flags, false, &mut config, &mut rig)?);
    let mut analysis = new_analysis(&rig);
    let replay = Replay {
        input: Input::Recording { playback, speed: None },
        config,
        rig,
        fallback_view_file: None,
        default_controller: None,
        prints_frames: false,
        analysis: Some(&mut analysis),
    };
    replay.run(options, &PlayFlags::default())?;
    Ok(analysis)
}

/// `clutch demo --walk`. The fixed walk has its own camera. It feeds a controller only when asked to, because drawn
/// eggs must not move a real robot.
pub fn run_demo_walk(options: &Options, flags: &PlayFlags) -> Result<()> {
    let source = Box::new(ScriptedWalk::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT));
    let replay = Replay {
        input: Input::Video { source, natural_rate: ScriptedWalk::FRAME_RATE },
        config: options.config()?,
        rig: reference_rig(ScriptedWalk::EGG_WIDTH),
        fallback_view_file: Some("demo.rrd"),
        default_controller: None,
        prints_frames: flags.json,
        analysis: None,
    };
    replay.run(options, flags)
}

/// The configured rig, or else the reference rig, marked as assumed.
pub fn configured_or_assumed_rig(config: &Config) -> Rig {
    let mut rig = config.rig.clone().unwrap_or_else(|| reference_rig(config.egg_width));
    rig.assumed = config.rig.is_none();
    rig
}

fn reference_rig(egg_width: f64) -> Rig {
    Rig::new(Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW), REFERENCE_MOUNT, egg_width)
}

fn open_video_or_photos(path: &Path) -> Result<Input> {
    Ok(if VideoSource::is_video_file(path) {
        Input::Video { source: Box::new(VideoSource::open(path)?), natural_rate: VIDEO_RATE }
    } else {
        Input::Photos { source: Box::new(PhotoSource::new(super::photos_at(path)?)), natural_rate: PHOTO_RATE }
    })
}

fn start_analysis(
    options: &Options,
    config: &Config,
    arguments: &Arguments,
    input: &Input,
    recorded_setup: Option<&Setup>,
) -> Result<Option<Box<dyn Analysis>>> {
    let path = &arguments.input;
    if arguments.verify {
        // Without --model, the recording's own model is run, if the registry still has it.
        if options.model.is_none()
            && let Some(setup) = recorded_setup
        {
            options.pin_model(ModelRegistry::open()?.find_by_digest(&setup.model_sha256)?);
        }
        return Ok(Some(Box::new(Verification::new(options, config, path, recorded_setup, arguments.flags.json)?)));
    }
    if let Some(folder) = &arguments.survey {
        ensure!(input.is_sequence(), "{} has no times to survey eggs by; give a recording or a video", path.display());
        return Ok(Some(Box::new(Survey::new(folder, &options.outputs)?)));
    }
    Ok(None)
}

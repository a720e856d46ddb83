//! `clutch replay`: files through the robot's own pipeline. They are `play`ed, or checked (`verify`), or `survey`ed.

mod map;
mod play;
mod survey;
mod verify;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clutch_perception::{Lens, Rig, Source, Video};
use clutch_recording::{Playback, Selection};
use clutch_sim::{DrawnCoop, Photos};
pub use play::{PlayFlags, meet};
use play::{Programme, Stage, Watcher};
use survey::Survey;
use verify::Verification;

use crate::config::{Config, REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
use crate::options::{Options, parse_seconds, parse_within};
use crate::shelf::Shelf;

/// Slow enough to see each photo, and fast enough for the controller not to go blind between them.
const PHOTOS_A_SECOND_IN_A_WINDOW: f64 = 8.0;
const VIDEO_FRAMES_A_SECOND_IN_A_WINDOW: f64 = 30.0;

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
    survey: Option<PathBuf>,
    #[command(flatten)]
    flags: PlayFlags,
    #[command(flatten)]
    recording: RecordingFlags,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For recordings")]
struct RecordingFlags {
    /// So many times as fast as it was recorded [default: 1 in a window, else as fast as possible]
    #[arg(long, value_name = "FACTOR", value_parser = parse_speed)]
    speed: Option<f64>,
    /// Start so many seconds after its first frame
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    from: Option<std::time::Duration>,
    /// End there
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    to: Option<std::time::Duration>,
    /// Play it again and again, or with --loop=N so many times
    #[arg(long = "loop", value_name = "N", num_args = 0..=1, require_equals = true)]
    rounds: Option<Option<std::num::NonZeroU64>>,
    /// The camera, in a ROS 2 recording that has several [default: the first]
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.01..=1000.0).ok_or("expected a number from 0.01 to 1000")
}

fn reference_rig(egg_width: f64) -> Rig {
    Rig::new(Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW), REFERENCE_MOUNT, egg_width)
}

/// The configured rig, or else an assumed one.
pub fn rig_of(config: &Config) -> Rig {
    let mut rig = config.rig.clone().unwrap_or_else(|| reference_rig(config.egg_width));
    rig.assumed = config.rig.is_none();
    rig
}

pub fn run(options: &Options, Arguments { input, verify, survey, flags, recording }: &Arguments) -> Result<()> {
    let mut config = options.config()?;
    let mut rig = rig_of(&config);
    let (mut setup, mut watchers) = (None, Vec::<Box<dyn Watcher>>::new());
    let stage = if Playback::is_at(input) {
        let seconds = |time: Option<std::time::Duration>, default| time.map_or(default, |time| time.as_secs_f64());
        let selection = Selection {
            range: seconds(recording.from, 0.0)..seconds(recording.to, f64::INFINITY),
            rounds: recording.rounds.map_or(1, |rounds| rounds.map_or(u64::MAX, u64::from)),
            topic: recording.topic.clone(),
            rig: rig.clone(),
        };
        let playback = Playback::open(input, selection)?;
        setup = playback.setup()?;
        config.egg_score = config.egg_score.or(setup.as_ref().and_then(|setup| setup.egg_score));
        rig = playback.rig()?.unwrap_or(rig);
        Stage::Recording(playback.into(), recording.speed)
    } else {
        let name = input.display();
        ensure!(*recording == RecordingFlags::default(), "{name} is no recording, and takes only --fps for its pace");
        match Video::is_at(input) {
            true => Stage::Film(Box::new(Video::open(input)?), VIDEO_FRAMES_A_SECOND_IN_A_WINDOW),
            false => Stage::Stills(Box::new(Photos::new(super::photos_at(input)?)), PHOTOS_A_SECOND_IN_A_WINDOW),
        }
    };
    if *verify {
        if let Some(setup) = setup.as_ref().filter(|_| options.model.is_none()) {
            options.assume_in_use(Shelf::open()?.file_of(&setup.model_sha256).filter(|file| file.exists()));
        }
        watchers.push(Box::new(Verification::new(options, input, setup.as_ref(), flags.json)?));
    }
    if let Some(folder) = survey {
        let advice = "give a recording or a video";
        ensure!(!matches!(stage, Stage::Stills(..)), "{} has no times to survey eggs by; {advice}", input.display());
        watchers.push(Box::new(Survey::new(folder)?));
    }
    // A check or a survey must not steer a robot that happens to be running.
    let is_study = !watchers.is_empty();
    let controller = (!is_study).then_some(config.endpoint);
    let (fallback, chatty) = ((!is_study).then_some("replay.rrd"), !is_study || flags.json && !verify);
    play::play(options, flags, Programme { stage, config, rig, fallback, controller, chatty }, watchers)
}

/// The fixed walk has its own camera, and feeds a controller only when asked to: drawn eggs must not move a real robot.
pub fn walk(options: &Options, flags: &PlayFlags) -> Result<()> {
    let source: Box<dyn Source> = Box::new(DrawnCoop::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT));
    let programme = Programme {
        stage: Stage::Film(source, DrawnCoop::FRAME_RATE),
        config: options.config()?,
        rig: reference_rig(DrawnCoop::EGG_WIDTH),
        fallback: Some("demo.rrd"),
        controller: None,
        chatty: flags.json,
    };
    play::play(options, flags, programme, Vec::new())
}

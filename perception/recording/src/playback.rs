//! A recording as a source of frames.

use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clutch_bus::messages::{Sight, Snapshot, TrackerState};
use clutch_geometry::Intrinsics;
use clutch_image::{Image, PhotoError};
use clutch_perception::{Capture, FloorGrid, Frame, Lens, Rig, Setup, Source, TrackerReset};

use crate::RecordingError;
use crate::reader::{self, FrameData, FrameReader, RecordedFrame};

/// A longer pause in a recording is shortened to this.
const MAX_PAUSE: Duration = Duration::from_secs(1);
/// A longer step between two frames means that the clock was set.
const MAX_CLOCK_STEP: Duration = Duration::from_secs(7 * 86_400);

/// The seconds that passed between two frames whose dates are `step` apart. A step of over a week means that the clock
/// was set, and counts as no time.
pub fn seconds_between(step: Duration) -> f64 {
    if step > MAX_CLOCK_STEP { 0.0 } else { step.as_secs_f64() }
}

/// What to play of a recording, and how.
#[derive(Clone, Debug)]
pub struct PlaybackOptions {
    /// The part to play, in seconds from the first frame.
    pub range: Range<f64>,
    /// How many times to play it.
    pub loop_count: u64,
    /// The camera's topic, in a recording that has several.
    pub topic: Option<String>,
    /// Replaces the recorded rig. A rig that is only assumed just fills in what the recording lacks.
    pub rig: Rig,
    /// Whether the lens of `rig` gives way to the recorded one, which must then be there. Its mount stays.
    pub takes_recorded_lens: bool,
    /// Whether a file that is missing or cut off is an error, and not only a warning.
    pub must_be_whole: bool,
}

impl PlaybackOptions {
    /// All of the first camera's frames, once.
    pub fn new(rig: Rig) -> Self {
        let range = 0.0..f64::INFINITY;
        Self { range, loop_count: 1, topic: None, rig, takes_recorded_lens: false, must_be_whole: false }
    }
}

/// Gives each recorded frame with its time, the robot's pose, and the results that the robot got from it.
pub struct Playback {
    path: PathBuf,
    options: PlaybackOptions,
    reader: FrameReader,
    /// The next frame is read ahead, because its log time says how long to wait.
    next: Result<Option<RecordedFrame>, RecordingError>,
    /// Errors in the files before the first frame, which are still to be reported.
    pending_errors: Vec<RecordingError>,
    last_read: Option<Position>,
    last_played: Option<Continuity>,
    /// As a multiple of the speed of recording. Without it, frames are given as fast as they are asked for.
    speed: Option<f64>,
    last_deadline: Option<Deadline>,
}

/// Where a frame is in the recording.
#[derive(Clone, Copy)]
struct Position {
    log_time: u64,
    /// Since the first frame.
    seconds: f64,
}

/// When the frame with this log time was due.
#[derive(Clone, Copy)]
struct Deadline {
    log_time: u64,
    due: Instant,
}

/// What shows that a frame directly follows another. Where it does not, the tracker is reset.
#[derive(PartialEq)]
enum Continuity {
    Clutch { frame_count: u64, setup: String },
    Ros { intrinsics: Option<Intrinsics> },
}

impl Continuity {
    fn of(data: &FrameData) -> Self {
        match data {
            FrameData::Clutch(snapshot) => {
                Self::Clutch { frame_count: snapshot.tracker.frames, setup: snapshot.setup.data.clone() }
            }
            FrameData::Ros(frame) => Self::Ros { intrinsics: frame.intrinsics.clone().unwrap_or_default() },
        }
    }

    fn follows(&self, last: &Self) -> bool {
        match (self, last) {
            (Self::Clutch { frame_count, setup }, Self::Clutch { frame_count: last_count, setup: last_setup }) => {
                *frame_count == last_count.wrapping_add(1) && setup == last_setup
            }
            _ => self == last,
        }
    }
}

impl Playback {
    /// Whether a path is a recording, or a folder that holds recordings.
    pub fn is_recording(path: &Path) -> bool {
        reader::list_files(path).is_ok_and(|files| !files.is_empty())
    }

    /// Opens a file or a folder. It fails if the first frame in the range cannot be read.
    pub fn open(path: &Path, options: PlaybackOptions) -> Result<Self, RecordingError> {
        let mut playback = Self {
            path: path.into(),
            reader: FrameReader::open(path, &options)?,
            options,
            next: Ok(None),
            pending_errors: Vec::new(),
            last_read: None,
            last_played: None,
            speed: None,
            last_deadline: None,
        };
        let first = playback.read_first()?;
        // An image format that is not supported is reported now, and not once for each frame.
        if let FrameData::Ros(frame) = &first.data {
            frame.image.decode(&mut Image::default()).map_err(|problem| RecordingError::new(path, problem))?;
        }
        playback.next = Ok(Some(first));
        Ok(playback)
    }

    /// The robot's setup at the next frame, or `None` if Clutch did not make the recording.
    pub fn setup(&self) -> Result<Option<Setup>, RecordingError> {
        let Ok(Some(RecordedFrame { data: FrameData::Clutch(snapshot), .. })) = &self.next else { return Ok(None) };
        Setup::from_json(&snapshot.setup.data).map(Some).map_err(|problem| RecordingError::new(&self.path, problem))
    }

    /// The rig with which the next frame will be localised.
    pub fn rig(&self) -> Result<Option<Rig>, RecordingError> {
        let Ok(Some(next)) = &self.next else { return Ok(None) };
        rig_for(&next.data, &self.options).map_err(|problem| RecordingError::new(&self.path, problem))
    }

    /// Plays at this multiple of the speed of recording, instead of as fast as frames are asked for.
    pub fn at_speed(self, speed: f64) -> Self {
        Self { speed: Some(speed), ..self }
    }

    /// Skips files that cannot be read, and keeps their errors.
    fn read_first(&mut self) -> Result<RecordedFrame, RecordingError> {
        loop {
            match self.read_in_range() {
                Ok(Some(first)) => return Ok(first),
                Ok(None) => break,
                Err(error) => self.pending_errors.push(error),
            }
        }
        if !self.pending_errors.is_empty() {
            return Err(self.pending_errors.remove(0));
        }
        let problem = match self.last_read {
            None => self.reader.explain_no_frames(),
            Some(Position { seconds, .. }) => format!("has no frame in that range; it lasts {seconds:.1} s"),
        };
        Err(RecordingError::new(&self.path, problem))
    }

    /// The next frame in the range, without looping.
    fn read_in_range(&mut self) -> Result<Option<RecordedFrame>, RecordingError> {
        while let Some(frame) = self.reader.next()? {
            let seconds = match self.last_read {
                Some(last) => last.seconds + seconds_between(time_between(last.log_time, frame.log_time)),
                None => 0.0,
            };
            self.last_read = Some(Position { log_time: frame.log_time, seconds });
            if seconds >= self.options.range.start {
                return Ok((seconds < self.options.range.end).then_some(frame));
            }
        }
        Ok(None)
    }

    /// The next frame in the range. At the end it starts again, if loops remain.
    fn read_next(&mut self) -> Result<Option<RecordedFrame>, RecordingError> {
        let next = self.read_in_range()?;
        if next.is_some() || self.options.loop_count <= 1 {
            return Ok(next);
        }
        self.reader = FrameReader::open(&self.path, &self.options)?;
        self.last_read = None;
        self.last_played = None;
        self.options.loop_count -= 1;
        self.read_in_range()
    }

    fn play(&mut self, recorded: RecordedFrame, frame: &mut Frame) -> Result<(), RecordingError> {
        frame.name.clear();
        write!(frame.name, "{}#{}", self.reader.file().display(), recorded.index).expect("a string takes any text");
        frame.date = Some(SystemTime::UNIX_EPOCH + Duration::from_nanos(recorded.log_time));
        self.load(recorded.data, frame).map_err(|problem| RecordingError::new(frame.name.as_ref(), problem))
    }

    fn load(&mut self, data: FrameData, frame: &mut Frame) -> Result<(), String> {
        let continuity = Continuity::of(&data);
        let is_continuous = self.last_played.as_ref().is_some_and(|last| continuity.follows(last));
        if !is_continuous {
            let state = match &data {
                FrameData::Clutch(snapshot) => snapshot.tracker.clone(),
                FrameData::Ros(_) => TrackerState::default(),
            };
            let rig = rig_for(&data, &self.options)?;
            frame.tracker_reset = Some(Box::new(TrackerReset { rig, state }));
        }
        match data {
            FrameData::Clutch(snapshot) => {
                load_inputs(&snapshot, frame).map_err(|error| error.to_string())?;
                frame.recorded = Some(Arc::from(snapshot));
            }
            FrameData::Ros(ros_frame) => {
                ros_frame.image.decode(&mut frame.image)?;
                frame.source_time = Some(ros_frame.stamp);
                frame.body_pose = ros_frame.body_pose;
            }
        }
        self.last_played = Some(continuity);
        Ok(())
    }
}

impl Source for Playback {
    fn wait(&mut self) {
        let Some(speed) = self.speed else { return };
        let Ok(Some(next)) = &self.next else { return };
        let now = Instant::now();
        let mut due = now;
        if let Some(last) = self.last_deadline {
            let pause = time_between(last.log_time, next.log_time).min(MAX_PAUSE).div_f64(speed);
            due = now.max(last.due + pause);
        }
        std::thread::sleep(due - now);
        self.last_deadline = Some(Deadline { log_time: next.log_time, due });
    }

    fn capture(&mut self, frame: &mut Frame) -> Capture {
        if let Some(error) = self.pending_errors.pop() {
            return Capture::Failed(error.into());
        }
        let next = std::mem::replace(&mut self.next, Ok(None));
        let result = match next {
            Ok(Some(recorded)) => self.play(recorded, frame),
            Ok(None) => return Capture::Ended,
            Err(error) => Err(error),
        };
        self.next = self.read_next();
        match result {
            Ok(()) => Capture::Done,
            Err(error) => Capture::Failed(error.into()),
        }
    }
}

/// The time from one log time to another, or zero if the second is earlier.
fn time_between(earlier: u64, later: u64) -> Duration {
    Duration::from_nanos(later.saturating_sub(earlier))
}

/// A rig that the user described wins over the recording. One that is only assumed gives way to it.
fn rig_for(data: &FrameData, options: &PlaybackOptions) -> Result<Option<Rig>, String> {
    let mut rig = options.rig.clone();
    if !rig.assumed && !options.takes_recorded_lens {
        return Ok(Some(rig));
    }
    let recorded_lens = match data {
        FrameData::Clutch(snapshot) => {
            let recorded = Setup::from_json(&snapshot.setup.data)?.rig();
            if rig.assumed {
                return Ok(recorded);
            }
            // An assumed rig has a calibration only if that came from a recording.
            let is_known = |rig: &Rig| !rig.assumed || matches!(rig.lens, Lens::Calibrated(_));
            recorded.filter(is_known).map(|rig| rig.lens)
        }
        FrameData::Ros(frame) => frame.intrinsics.clone()?.map(Lens::Calibrated),
    };
    match recorded_lens {
        Some(lens) => rig.lens = lens,
        None if rig.assumed => {}
        None => return Err("has no calibration to go with [mount]; add [camera] to the configuration".into()),
    }
    Ok(Some(rig))
}

/// Fills a frame with what perception was given when it made the snapshot.
fn load_inputs(snapshot: &Snapshot, frame: &mut Frame) -> Result<(), PhotoError> {
    let Snapshot { visibility, image, tracks, .. } = snapshot;
    if visibility.sight == Sight::Clear || !image.data.is_empty() {
        frame.image = Image::decode(&image.data, "a picture")?;
    }
    frame.jpeg.clone_from(&image.data);
    frame.sight = visibility.sight;
    frame.source_time = Some(visibility.header.stamp.into());
    frame.body_pose = tracks.posed.then(|| tracks.pose.into());
    Ok(())
}

/// Fills a frame with a snapshot's image and results, for viewing. A snapshot has no masks.
pub fn load_snapshot(snapshot: &Snapshot, frame: &mut Frame) -> Result<(), PhotoError> {
    load_inputs(snapshot, frame)?;
    let rig = Setup::rig_of(snapshot);
    frame.camera = rig.and_then(|rig| rig.camera(frame.size(), frame.body_pose));
    frame.sequence = snapshot.visibility.sequence;
    frame.tracked = true;
    frame.latencies.total = Duration::try_from_secs_f32(snapshot.tracks.delay).unwrap_or_default();
    frame.eggs.clone_from(&snapshot.eggs.sightings);
    frame.hens.clone_from(&snapshot.hens.sightings);
    frame.egg_tracks.clone_from(&snapshot.tracks.eggs);
    frame.hen_tracks.clone_from(&snapshot.tracks.hens);
    frame.floor = FloorGrid::from_grid(&snapshot.floor);
    Ok(())
}

//! Choosing the frames that are worth labelling, and pre-labelling them.
//!
//! [`Labeller::label`] takes each frame of an [`Input`] through the perception pipeline. The frame and the model's
//! labels make a `candidate`. The `selection` keeps the candidates that are most uncertain and most unlike each other,
//! and these are written as `files` that LabelMe and CVAT open. In an empty coop, the `walked_path` labels the floor.
//! A `review` is for a person who only taps on what the model has outlined.

mod candidate;
mod files;
mod review;
mod selection;
mod walked_path;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use candidate::PreLabeller;
use clutch_bus::MonotonicClock;
use clutch_inference::Detector;
use clutch_perception::handoff::QueuePolicy;
use clutch_perception::{
    FrameCounts, LastStage, NetworkStage, ObjectLocaliser, PhotoSource, Pipeline, PipelineError, Rig, Scheduling,
    Source, Tracker, VideoError, VideoSource,
};
use clutch_platform::{OutputError, Outputs};
use clutch_recording::{Playback, PlaybackOptions, RecordingError};
pub use files::is_complete;
pub use review::{Mark, Review, ReviewObject, Reviewer};
use selection::FrameSelector;
use walked_path::{Viewpoint, WalkedPath};

use crate::{CHICKEN, EGG, FLOOR, MODEL_LABELLED};

/// Objects are detected from this score up, so that those which the model nearly found are known too.
const MIN_SCORE: f32 = 0.4;

/// Why no frames were labelled, with the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabellingError {
    /// The input folder cannot be listed.
    #[error("cannot list {}; check its permissions", folder.display())]
    Unlistable {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The input folder holds no photos.
    #[error("{} holds no photos; check the path", .0.display())]
    NoPhotos(PathBuf),
    /// No frame of the input has a clear view.
    #[error("{} has no frame in which anything can be seen; record in better light", .0.display())]
    NoClearFrame(PathBuf),
    /// The recording cannot be read.
    #[error(transparent)]
    Recording(#[from] RecordingError),
    /// The video cannot be read.
    #[error(transparent)]
    Video(#[from] VideoError),
    /// The perception pipeline stopped early.
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    /// The folder may hold corrections, or a file cannot be written.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// Which of the model's results become labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelPolicy {
    /// For a person to correct: every detection, and every faint egg that has a long track.
    Detections,
    /// For training without correction: only eggs that have a long track. Other possible eggs are marked as ignored.
    TrackedEggsOnly,
    /// For a coop without eggs: even the faint detections, and as floor the path that the robot walked after the frame.
    WalkedFloor,
}

/// The frames of a recording, a video or a folder of photos.
pub struct Input {
    path: PathBuf,
    source: Box<dyn Source>,
    /// Whether the frames follow each other in time, so that eggs can be tracked through them.
    is_sequence: bool,
    rig: Rig,
}

impl Input {
    /// Opens the frames at `path`. `rig` is the camera of those frames that do not describe their own.
    pub fn open(path: &Path, rig: Rig) -> Result<Self, LabellingError> {
        let mut is_sequence = true;
        let source: Box<dyn Source> = if Playback::is_recording(path) {
            Box::new(Playback::open(path, PlaybackOptions::new(rig.clone()))?)
        } else if VideoSource::is_video_file(path) {
            Box::new(VideoSource::open(path)?)
        } else {
            is_sequence = false;
            Box::new(PhotoSource::new(photos_at(path)?))
        };
        Ok(Self { path: path.into(), source, is_sequence, rig })
    }
}

/// The photos in a folder, or else the path itself.
fn photos_at(path: &Path) -> Result<Vec<PathBuf>, LabellingError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let photos =
        clutch_image::find_photos(path).map_err(|source| LabellingError::Unlistable { folder: path.into(), source })?;
    if photos.is_empty() {
        return Err(LabellingError::NoPhotos(path.into()));
    }
    Ok(photos)
}

/// A frame that was chosen and written.
#[derive(Debug)]
pub struct LabelledFrame {
    /// The photo that was written. Its labels are beside it.
    pub file: PathBuf,
    /// The frame's name in the input.
    pub source: String,
    /// Why it was chosen, in words.
    pub reason: &'static str,
}

/// What [`Labeller::label`] did.
#[derive(Debug)]
pub struct Labelled {
    /// The chosen frames, in the input's order.
    pub frames: Vec<LabelledFrame>,
    /// How many frames the input had.
    pub counts: FrameCounts,
}

impl Labelled {
    /// Logs how many frames were chosen, and warns if some could not be read.
    pub fn log_summary(&self) {
        let chosen = self.frames.len();
        tracing::info!("chose {chosen} of {} frames; their labels are {MODEL_LABELLED}", self.counts.captured);
        if self.counts.failed > 0 {
            tracing::warn!("{} frames could not be read", self.counts.failed);
        }
    }
}

/// Chooses frames, and writes them into one folder with the model's labels.
#[derive(Debug)]
pub struct Labeller {
    folder: PathBuf,
    outputs: Outputs,
    max_frames: usize,
    policy: LabelPolicy,
}

impl Labeller {
    /// `folder` must be new or empty, so that no corrected label is overwritten.
    pub fn new(
        folder: &Path,
        outputs: &Outputs,
        max_frames: usize,
        policy: LabelPolicy,
    ) -> Result<Self, LabellingError> {
        outputs.check_new_folder(folder)?;
        Ok(Self { folder: folder.into(), outputs: outputs.clone(), max_frames, policy })
    }

    /// Labels by the detector's thresholds. When `stop` is set, it chooses among the frames that it has read so far.
    pub fn label(self, input: Input, mut detector: Detector, stop: &AtomicBool) -> Result<Labelled, LabellingError> {
        let pre_labeller = PreLabeller { classes: detector.classes().to_vec(), policy: self.policy };
        let egg_threshold = detector.class_index(EGG).map_or(1.0, |egg| pre_labeller.classes[egg].threshold);
        detector.set_threshold(EGG, MIN_SCORE.min(egg_threshold));
        if self.policy == LabelPolicy::WalkedFloor {
            detector.set_threshold(CHICKEN, MIN_SCORE);
        }

        let localiser = ObjectLocaliser::new(&detector, Some(input.rig.clone()));
        let network = NetworkStage::with_far_floor(detector, Some(input.rig.clone()));
        let last_stage = if input.is_sequence {
            LastStage::Track(Box::new(Tracker::new(localiser, None)))
        } else {
            LastStage::Localise(Box::new(localiser))
        };
        let scheduling = Scheduling::Threads(QueuePolicy::KeepAll);
        let mut pipeline = Pipeline::start(input.source, network, last_stage, scheduling, Arc::new(MonotonicClock))?;
        let mut selector = FrameSelector::new(self.max_frames);
        let mut rig = Some(input.rig);
        let mut path = WalkedPath::default();
        while let Some(frame) = pipeline.next_frame()? {
            if stop.load(Ordering::Relaxed) {
                break;
            }
            if let Some(reset) = &frame.tracker_reset {
                rig.clone_from(&reset.rig);
            }
            let viewpoint = rig.as_ref().and_then(|rig| Viewpoint::of(frame, rig));
            let Some(candidate) = pre_labeller.candidate(frame, viewpoint) else { continue };
            if let Some(viewpoint) = &candidate.viewpoint {
                path.extend(viewpoint, &candidate.thumbnail);
            }
            selector.add(candidate);
        }
        let counts = pipeline.finish()?;
        let mut chosen = selector.finish();
        if chosen.is_empty() {
            return Err(LabellingError::NoClearFrame(input.path));
        }
        let mut names: Vec<&str> = pre_labeller.classes.iter().map(|class| class.name.as_str()).collect();
        if self.policy == LabelPolicy::WalkedFloor {
            for candidate in &mut chosen {
                candidate.add_floor(&path, names.len());
            }
            names.push(FLOOR);
        }
        let frames = files::write(&self.folder, &self.outputs, &chosen, &names)?;
        Ok(Labelled { frames, counts })
    }
}

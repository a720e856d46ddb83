//! Shows perception's frames and simulated missions in rerun: live in a window, or saved to a file.
//!
//! A [`View`] copies each frame to a thread of its own. That thread logs the `image`, the results on the `ground`, and
//! the simulated `mission` if there is one. The `layout` arranges them in panels.

mod ground;
mod image;
mod layout;
mod mission;
mod palette;
mod window;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clutch_perception::Frame;
use clutch_perception::handoff::{QueuePolicy, Receiver, Sender, channel};
use clutch_platform::{OutputError, OutputFile, StagedFile};
use clutch_sim::SimulationState;
use crossbeam_queue::ArrayQueue;
use re_sdk::{RecordingStream, RecordingStreamBuilder, RecordingStreamResult};
use re_sdk_types::archetypes::Scalars;

/// How long a window gets, at the end, to take the frames that are still on their way.
const FINISH_TIMEOUT: Duration = Duration::from_secs(5);
/// One frame is being filled, one is in the queue, and one is being logged.
const POOL_SIZE: usize = 3;

/// Why there is no view.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewError {
    /// There is no screen to open a window on.
    #[error("there is no display")]
    NoDisplay,
    /// The viewer is missing or broken.
    #[error("the rerun viewer did not start ({0})")]
    NoViewer(String),
    /// The file cannot be created or written.
    #[error("cannot write {} ({cause}); check the folder and its free space", path.display())]
    Unwritable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The file may not be replaced, or cannot be put in place.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// What the view's thread is given for each frame.
#[derive(Debug)]
struct Update {
    frame: Box<Frame>,
    simulation: Option<SimulationState>,
}

/// Copies of frames that can be used again, so that a new copy needs no new buffers.
type FramePool = ArrayQueue<Box<Frame>>;

/// A rerun window or file that shows frames.
#[derive(Debug)]
pub struct View {
    updates: Sender<Update>,
    pool: Arc<FramePool>,
    result: mpsc::Receiver<Result<(), String>>,
    /// `None` for a window.
    file: Option<SavedView>,
}

#[derive(Debug)]
struct SavedView {
    output: OutputFile,
    staged: StagedFile,
}

impl View {
    /// The version of the rerun viewer that works with this library.
    pub const RERUN_VERSION: &str = "0.36.3";

    /// Opens a window, for a model with these classes. A window that is slow or closed misses frames, and never
    /// delays the caller.
    pub fn open(classes: Vec<String>) -> Result<Self, ViewError> {
        let stream =
            builder().connect_grpc_opts(window::open()?).map_err(|cause| ViewError::NoViewer(cause.to_string()))?;
        Ok(Self::start(stream, classes, None))
    }

    /// Writes every frame to an `.rrd` file, which appears when the view is finished.
    pub fn save(output: OutputFile, classes: Vec<String>) -> Result<Self, ViewError> {
        let staged = output.stage()?;
        let stream = builder()
            .save(staged.descriptor_path())
            .map_err(|cause| ViewError::Unwritable { path: output.path().into(), cause: cause.to_string() })?;
        Ok(Self::start(stream, classes, Some(SavedView { output, staged })))
    }

    fn start(stream: RecordingStream, classes: Vec<String>, file: Option<SavedView>) -> Self {
        let policy = if file.is_some() { QueuePolicy::KeepAll } else { QueuePolicy::NewestWins };
        let (updates, mut receiver) = channel(policy);
        let (result_sender, result) = mpsc::channel();
        let pool = Arc::new(FramePool::new(POOL_SIZE));
        let shared_pool = pool.clone();
        std::thread::spawn(move || {
            let logged = log_updates(&stream, &classes, &mut receiver, &shared_pool).map_err(|cause| cause.to_string());
            let flushed = stream.flush_blocking().map_err(|cause| cause.to_string());
            // This completes the file, which must happen before `finish` returns.
            drop(stream);
            result_sender.send(logged.and(flushed)).ok();
        });
        Self { updates, pool, result, file }
    }

    /// Shows a copy of the frame. If the view has failed, [`View::finish`] says why.
    pub fn show(&self, frame: &Frame) {
        self.show_with_simulation(frame, None);
    }

    /// Shows a copy of the frame, with the state of the simulation in which it was taken.
    pub fn show_with_simulation(&self, frame: &Frame, simulation: Option<SimulationState>) {
        let mut copy = self.pool.pop().unwrap_or_default();
        copy.copy_from(frame);
        if let Ok(Some(skipped)) = self.updates.send(Update { frame: copy, simulation }) {
            self.pool.push(skipped.frame).ok();
        }
    }

    /// Completes the file, or leaves the window open with what it has.
    pub fn finish(self) -> Result<(), ViewError> {
        drop(self.updates);
        let Some(SavedView { output, staged }) = self.file else {
            // It is no failure if the user closed the window early.
            self.result.recv_timeout(FINISH_TIMEOUT).ok();
            return Ok(());
        };
        let result = self.result.recv().unwrap_or_else(|_| Err("the view's thread died".into()));
        result.map_err(|cause| ViewError::Unwritable { path: output.path().into(), cause })?;
        Ok(output.commit(staged)?)
    }
}

fn builder() -> RecordingStreamBuilder {
    RecordingStreamBuilder::new("clutch").enabled(true).with_blueprint(layout::for_perception())
}

/// Logs updates until their sender is dropped.
fn log_updates(
    stream: &RecordingStream,
    classes: &[String],
    updates: &mut Receiver<Update>,
    pool: &FramePool,
) -> RecordingStreamResult<()> {
    image::log_legend(stream, classes)?;
    ground::log_grid(stream)?;
    let mut logged_stage = None;
    for Update { frame, simulation } in updates {
        log_frame(stream, &frame, simulation.is_some())?;
        pool.push(frame).ok();
        let Some(simulation) = simulation else { continue };
        if logged_stage.is_none() {
            layout::for_mission().send(stream, Default::default())?;
        }
        if logged_stage.replace(simulation.stage) != Some(simulation.stage) {
            mission::log_pen(stream, &simulation)?;
        }
        mission::log_state(stream, &simulation)?;
    }
    Ok(())
}

fn log_frame(stream: &RecordingStream, frame: &Frame, is_mission: bool) -> RecordingStreamResult<()> {
    stream.set_time_sequence(layout::TIMELINE, frame.sequence.cast_signed());
    image::log(stream, frame, if is_mission { image::MAX_SIZE_IN_MISSION } else { image::MAX_SIZE })?;
    ground::log(stream, frame)?;
    for (stage, milliseconds) in frame.latencies.in_milliseconds() {
        stream.log(format!("{}/{stage}", layout::LATENCIES), &Scalars::single(milliseconds))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use clutch_image::{Image, Size};
    use clutch_inference::{CpuEngine, Detector, InstructionSet, Model};
    use parking_lot::RwLock;
    use re_sdk::log::ChunkBatcherConfig;
    use re_sdk::sink::CallbackSink;

    use super::*;

    #[test]
    fn a_stuck_window_never_blocks_the_caller() {
        let model = Model::bundled();
        let engine = CpuEngine::new(&model, InstructionSet::best(), NonZeroUsize::MIN).unwrap();
        let mut frame = Frame::default();
        frame.image = Image::from_fn(Size::new(32, 32), |_, _| [0; 3]);
        Detector::new(&model, Box::new(engine)).detect(&frame.image, &mut frame.detections).unwrap();

        // With almost no buffer, rerun blocks its caller as soon as the sink blocks.
        let unbuffered = ChunkBatcherConfig { max_bytes_in_flight: 1024, ..ChunkBatcherConfig::ALWAYS_TEST_ONLY };
        let stream = builder().batcher_config(unbuffered).buffered().unwrap();
        let lock = Arc::new(RwLock::new(()));
        let sink_lock = lock.clone();
        stream.set_sink(Box::new(CallbackSink::new(move |_| drop(sink_lock.read()))));
        let _blocks_the_sink = lock.write();

        let view = View::start(stream, Vec::new(), None);
        let (done_sender, done) = mpsc::channel();
        std::thread::spawn(move || {
            for _ in 0..2000 {
                view.show(&frame);
            }
            done_sender.send(())
        });
        done.recv_timeout(Duration::from_secs(60)).expect("showing a frame does not wait for the window");
    }
}

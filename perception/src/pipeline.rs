//! The three stages on their threads, and the frames that go round them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;

use clutch_bus::Clock;
use clutch_network::{Detector, EngineError};
use crossbeam_queue::ArrayQueue;

use crate::handoff::{Closed, Flow, Receiver, Sender, channel};
use crate::{Capture, Frame, Localiser, Source, Tracker};

/// One in each of the three stages, one in the queue after each, and one with the caller: so the pool is never empty.
const FRAMES: usize = 7;

/// Why a pipeline stopped early.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// The network could not go on.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The system has no thread to give.
    #[error("cannot start a thread ({0}); free some memory, or raise the limit on processes")]
    Thread(#[from] std::io::Error),
}

/// What a pipeline has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Frames that the source gave.
    pub captured: u64,
    /// Those of them that a newer frame overtook.
    pub dropped: u64,
    /// Frames that the source could not give.
    pub failed: u64,
}

struct Shared {
    pool: ArrayQueue<Box<Frame>>,
    /// Waits for the network's stage, with its number.
    next_detector: ArrayQueue<(u64, Detector)>,
    clock: Arc<dyn Clock>,
    captured: AtomicU64,
    dropped: AtomicU64,
    failed: AtomicU64,
}

impl Shared {
    fn totals(&self) -> Totals {
        Totals {
            captured: self.captured.load(Relaxed),
            dropped: self.dropped.load(Relaxed),
            failed: self.failed.load(Relaxed),
        }
    }

    fn recycle(&self, frame: Box<Frame>) {
        self.pool.push(frame).expect("the pool has room for all of its frames");
    }

    fn pass(&self, frame: Box<Frame>, to: &Sender<Box<Frame>>) -> Result<(), Closed> {
        if let Some(overtaken) = to.send(frame)? {
            self.dropped.fetch_add(1, Relaxed);
            self.recycle(overtaken);
        }
        Ok(())
    }

    fn capture(&self, source: &mut dyn Source, to: &Sender<Box<Frame>>) {
        loop {
            source.wait();
            let mut frame = self.pool.pop().expect("the pool has a frame for every place that can hold one");
            frame.begin(self.clock.now());
            match source.capture_frame(&mut frame) {
                Capture::Done => {
                    frame.sequence = self.captured.fetch_add(1, Relaxed);
                    frame.delays.capture = self.clock.now().since(frame.received);
                    tracing::debug!(frame.sequence, delay = ?frame.delays.capture, "capture");
                    if self.pass(frame, to).is_err() {
                        return;
                    }
                }
                Capture::Failed(error) => {
                    tracing::error!("{error}");
                    self.failed.fetch_add(1, Relaxed);
                    self.recycle(frame);
                }
                Capture::Ended => return,
            }
        }
    }

    /// Does `work` on each frame until either neighbour leaves. A stage that ends thereby ends the others.
    fn relay(
        &self,
        (from, to): (Receiver<Box<Frame>>, Sender<Box<Frame>>),
        mut work: impl FnMut(&mut Frame, &dyn Clock) -> Result<(), EngineError>,
    ) -> Result<(), EngineError> {
        for mut frame in from {
            work(&mut frame, &*self.clock)?;
            if self.pass(frame, &to).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// Capture, network and localisation, running ahead of the caller.
pub struct Pipeline {
    shared: Arc<Shared>,
    results: Receiver<Box<Frame>>,
    /// The frame that the caller is looking at.
    lent: Option<Box<Frame>>,
    stages: Vec<JoinHandle<Result<(), EngineError>>>,
}

impl Pipeline {
    /// Starts the stages. They run until the source ends, or the pipeline is finished or dropped.
    pub fn start(
        source: Box<dyn Source>,
        detector: Detector,
        localiser: Localiser,
        flow: Flow,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, PipelineError> {
        Self::with_last_stage(source, detector, move |frame| localiser.localise(frame), flow, clock)
    }

    /// The same, for frames that follow each other: the last stage also tracks what they show.
    pub fn tracking(
        source: Box<dyn Source>,
        detector: Detector,
        mut tracker: Tracker,
        flow: Flow,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, PipelineError> {
        Self::with_last_stage(source, detector, move |frame| tracker.follow(frame), flow, clock)
    }

    fn with_last_stage(
        mut source: Box<dyn Source>,
        mut detector: Detector,
        mut localise: impl FnMut(&mut Frame) + Send + 'static,
        flow: Flow,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, PipelineError> {
        let [captured, dropped, failed] = Default::default();
        let shared = Arc::new(Shared {
            pool: ArrayQueue::new(FRAMES),
            next_detector: ArrayQueue::new(1),
            clock,
            captured,
            dropped,
            failed,
        });
        (0..FRAMES).for_each(|_| shared.recycle(Box::default()));
        let ((to_network, pictures), (to_localise, detections), (to_caller, results)) =
            (channel(flow), channel(flow), channel(flow));

        let capture = spawn("capture", &shared, move |shared| {
            shared.capture(&mut *source, &to_network);
            Ok(())
        })?;
        let network = spawn("network", &shared, move |shared| {
            let mut number = 0;
            shared.relay((pictures, to_localise), |frame, clock| {
                let began = clock.now();
                if let Some(next) = shared.next_detector.pop() {
                    (number, detector) = next;
                }
                frame.detector = number;
                frame.detect(&mut detector)?;
                frame.delays.network = clock.now().since(began);
                tracing::debug!(frame.sequence, delay = ?frame.delays.network, "network");
                Ok(())
            })
        })?;
        let localise = spawn("localise", &shared, move |shared| {
            shared.relay((detections, to_caller), |frame, clock| {
                let began = clock.now();
                localise(frame);
                let ended = clock.now();
                (frame.delays.localise, frame.delays.total) = (ended.since(began), ended.since(frame.captured));
                tracing::debug!(frame.sequence, delay = ?frame.delays.localise, total = ?frame.delays.total, "localise");
                Ok(())
            })
        })?;
        Ok(Self { shared, results, lent: None, stages: vec![capture, network, localise] })
    }

    /// Waits for the next finished frame; `None` when no more will come, and [`Pipeline::finish`] then says why.
    pub fn next_frame(&mut self) -> Option<&Frame> {
        if let Some(seen) = self.lent.take() {
            self.shared.recycle(seen);
        }
        self.lent = self.results.next();
        self.lent.as_deref()
    }

    /// Has another detector take over between two frames, and lose none. It must have the same classes in the same
    /// order. Its frames carry `number` as [`Frame::detector`].
    pub fn exchange_detector(&self, number: u64, detector: Detector) {
        self.shared.next_detector.force_push((number, detector));
    }

    /// The counts so far.
    pub fn totals(&self) -> Totals {
        self.shared.totals()
    }

    /// Stops the stages and waits for them.
    pub fn finish(self) -> Result<Totals, PipelineError> {
        drop(self.results);
        for stage in self.stages {
            stage.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(self.shared.totals())
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pipeline").field(&self.totals()).finish()
    }
}

fn spawn(
    name: &str,
    shared: &Arc<Shared>,
    stage: impl FnOnce(&Shared) -> Result<(), EngineError> + Send + 'static,
) -> std::io::Result<JoinHandle<Result<(), EngineError>>> {
    let shared = shared.clone();
    std::thread::Builder::new().name(name.into()).spawn(move || stage(&shared))
}

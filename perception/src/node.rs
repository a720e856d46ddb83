//! The perception node: the one loop body that the robot, a replay and the simulator all run.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{FrameSource, Sight};
use clutch_bus::{Bus, BusError, Clock};
use clutch_image::Size;
use clutch_inference::{CHICKEN, Detector, EGG};

use crate::frame_logger::FrameLogger;
use crate::marker_worker::MarkerWorker;
use crate::publisher::DetectionPublisher;
use crate::{
    Frame, FrameCounts, LastStage, Lens, ModelReloader, NetworkStage, ObjectLocaliser, OdometrySubscriber, Pipeline,
    PipelineError, Rig, Scheduling, Setup, SnapshotSink, Source, Tracker,
};

/// Why a perception node cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PerceptionError {
    /// zenoh failed.
    #[error(transparent)]
    Bus(#[from] BusError),
    /// A stage did.
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    /// An image of another shape is cropped in an unknown way, so every position would be wrong.
    #[error("{camera} gives {found}, and the calibration is for {expected}; run `clutch calibrate camera`")]
    WrongShape {
        /// The camera's name.
        camera: String,
        /// The size of its images.
        found: Size,
        /// The size that it was calibrated at.
        expected: Size,
    },
}

/// What kind of frames a source gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// The robot's own camera, real or simulated. Its frames are tracked with the odometry on the bus.
    Live {
        /// A digest that tells this camera from others, also after a restart.
        camera: u32,
    },
    /// A video or a recording. Its frames are tracked with the poses that they bring, if any.
    Sequence,
    /// Photos that need not follow each other, so nothing is tracked.
    Stills,
}

/// What a perception node works with.
pub struct Devices {
    /// The camera, or what stands in for it.
    pub source: Box<dyn Source>,
    /// The network, on its engine.
    pub detector: Detector,
    /// A recorder in this process.
    pub recorder: Option<Box<dyn SnapshotSink>>,
    /// What brings another detector when the model in use changes.
    pub model_reloader: Option<ModelReloader>,
}

/// How a perception node works.
#[derive(Clone, Debug)]
pub struct PerceptionConfig {
    /// What the source gives.
    pub input: InputKind,
    /// How the stages are run.
    pub scheduling: Scheduling,
    /// The camera on the robot. Without it, nothing gets a position.
    pub rig: Option<Rig>,
    /// The side of the pen's markers, in metres, if they are to be looked for.
    pub marker_side: Option<f64>,
    /// What is stored with each frame. The node fills in the engine.
    pub setup: Setup,
}

/// A frame that has just been published.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Published<'a> {
    /// The frame, with all its results.
    pub frame: &'a Frame,
    /// From its arrival in this process to the end of its publication.
    pub latency: Duration,
    /// The pipeline's counts so far.
    pub counts: FrameCounts,
}

/// Frames in; eggs, hens, floor and markers out, on the bus.
pub struct PerceptionNode {
    pipeline: Pipeline,
    publisher: DetectionPublisher,
    frame_logger: FrameLogger,
    marker_worker: Option<MarkerWorker>,
    model_reloader: Option<ModelReloader>,
    /// Only for a live camera.
    camera_check: Option<CameraCheck>,
    clock: Arc<dyn Clock>,
}

impl PerceptionNode {
    /// Joins the bus, and starts the pipeline.
    pub fn new(
        devices: Devices,
        config: PerceptionConfig,
        bus: &Bus,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, PerceptionError> {
        let Devices { source, detector, recorder, model_reloader } = devices;
        let PerceptionConfig { input, scheduling, rig, marker_side, mut setup } = config;
        warn_of_missing_classes(&detector);
        setup.engine = detector.engine().description();

        let frame_source = frame_source(input, &setup, &detector);
        let camera_check = frame_source.live.then(|| CameraCheck::new(rig.as_ref()));
        let localiser = ObjectLocaliser::new(&detector, rig.clone());
        let network =
            if setup.far_floor { NetworkStage::with_far_floor(detector, rig) } else { NetworkStage::new(detector) };
        let last_stage = match input {
            InputKind::Live { .. } => {
                let odometry = OdometrySubscriber::new(bus, clock.clone())?;
                LastStage::Track(Box::new(Tracker::new(localiser, Some(odometry))))
            }
            InputKind::Sequence => LastStage::Track(Box::new(Tracker::new(localiser, None))),
            InputKind::Stills => LastStage::Localise(Box::new(localiser)),
        };
        let publisher = DetectionPublisher::new(bus, frame_source)?;
        let frame_logger = FrameLogger::new(bus, setup, recorder)?;
        let marker_worker =
            marker_side.map(|side| MarkerWorker::new(bus, frame_source, side, scheduling)).transpose()?;
        let source = frame_logger.with_jpeg(source);
        let pipeline = Pipeline::start(source, network, last_stage, scheduling, clock.clone())?;
        Ok(Self { pipeline, publisher, frame_logger, marker_worker, model_reloader, camera_check, clock })
    }

    /// Publishes the next frame. On threads it waits for that frame, and `None` means that no more will come:
    /// [`PerceptionNode::finish`] then says why. In lockstep, `None` means that the source has no frame just now.
    pub fn step(&mut self) -> Result<Option<Published<'_>>, PerceptionError> {
        if let Some(reloader) = &mut self.model_reloader {
            reloader.offer_to(&self.pipeline);
        }
        self.pipeline.advance()?;
        let Some(frame) = self.pipeline.frame() else { return Ok(None) };
        if let Some(check) = &mut self.camera_check {
            check.check(frame)?;
        }

        self.publisher.publish(frame, self.clock.now())?;
        let latency = self.clock.now().since(frame.received);

        if let Some(sha256) = self.model_reloader.as_mut().and_then(|reloader| reloader.new_model_at(frame)) {
            self.frame_logger.set_model(sha256);
        }
        self.frame_logger.log(frame, self.clock.now())?;
        if let Some(worker) = &mut self.marker_worker {
            worker.offer(frame)?;
        }
        Ok(Some(Published { frame, latency, counts: self.pipeline.counts() }))
    }

    /// Whether anything takes its frames or their results.
    pub fn has_subscribers(&self) -> Result<bool, BusError> {
        Ok(self.publisher.has_subscribers()?
            || self.frame_logger.has_subscribers()?
            || self.marker_worker.as_ref().map_or(Ok(false), MarkerWorker::has_subscribers)?)
    }

    /// The frame that the last step published, if it published one.
    pub fn frame(&self) -> Option<&Frame> {
        self.pipeline.frame()
    }

    /// Stops the pipeline, and gives its counts or the reason that it ended early.
    pub fn finish(self) -> Result<FrameCounts, PerceptionError> {
        Ok(self.pipeline.finish()?)
    }
}

/// A model that is reloaded has the same classes, so this holds for the whole run.
fn frame_source(input: InputKind, setup: &Setup, detector: &Detector) -> FrameSource {
    let camera = match input {
        InputKind::Live { camera } => Some(camera),
        InputKind::Sequence | InputKind::Stills => None,
    };
    FrameSource {
        run: setup.run,
        camera: camera.unwrap_or_default(),
        live: camera.is_some(),
        knows_hens: detector.class_index(CHICKEN).is_some(),
    }
}

fn warn_of_missing_classes(detector: &Detector) {
    if detector.class_index(EGG).is_none() {
        tracing::warn!("the model has no class {EGG:?}, so the controller will be told that there are none");
    }
    if detector.class_index(CHICKEN).is_none() {
        tracing::warn!("the model has no class {CHICKEN:?}, so no controller will move on these frames");
    }
    if !detector.sees_floor() {
        tracing::warn!(
            "the model does not see the floor, so the robot knows of no obstacle but eggs, hens and its [pen]"
        );
    }
}

/// Refuses a live camera that does not fit its calibration, and logs when it goes blind.
struct CameraCheck {
    calibrated_size: Option<Size>,
    last_sight: Sight,
}

impl CameraCheck {
    fn new(rig: Option<&Rig>) -> Self {
        let calibrated_size = rig.and_then(|rig| match rig.lens {
            Lens::Calibrated(lens) => Some(Size::new(lens.resolution()[0], lens.resolution()[1])),
            Lens::FieldOfView(_) => None,
        });
        Self { calibrated_size, last_sight: Sight::Clear }
    }

    fn check(&mut self, frame: &Frame) -> Result<(), PerceptionError> {
        if let Some(expected) = self.calibrated_size
            && frame.sight == Sight::Clear
            && frame.camera.is_none()
        {
            return Err(PerceptionError::WrongShape { camera: frame.name.clone(), found: frame.size(), expected });
        }
        if frame.sight != self.last_sight {
            // A camera that is opened again takes a moment to give its first picture.
            if (self.last_sight, frame.sight) == (Sight::Standby, Sight::Lost) {
                return Ok(());
            }
            self.last_sight = frame.sight;
            match frame.sight {
                Sight::Clear => tracing::info!("seeing again"),
                Sight::Standby => tracing::info!("the camera rests until its frames are needed"),
                blind => tracing::warn!("blind: the picture is {blind}"),
            }
        }
        Ok(())
    }
}

//! `clutch detect`: eggs, hens and the floor in photos and videos.

mod overlay_video;
mod plan;
mod result_files;
mod totals;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clutch_image::{Image, Size, encode_grey_png};
use clutch_inference::{Detections, Detector, EngineError};
use clutch_perception::{Capture, Frame, ObjectLocaliser, PhotoSource, Source, VideoSource};
use clutch_platform::{OutputFile, OutputPath, Outputs};
use overlay_video::OverlayVideo;
use plan::{FrameFiles, Job};
use result_files::{MASK, OVERLAY};
use totals::Totals;

use crate::frame_report::{FrameReport, class_mask};
use crate::options::{Options, parse_score};
use crate::output;

const OVERLAY_JPEG_QUALITY: u8 = 90;
const MAX_JPEG_SIZE: Size = Size::new(u16::MAX as usize, u16::MAX as usize);

/// A photo is also searched in tiles. A video is not, since each frame would take up to ten times as long.
type Detect = fn(&mut Detector, &Image, &mut Detections) -> Result<(), EngineError>;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Photos (JPEG, PNG, WebP or HEIC), videos, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print one JSON object for each photo
    #[arg(long)]
    json: bool,
    /// The lowest score that is reported, for every class [default: the model's own thresholds]
    #[arg(long, value_name = "SCORE", value_parser = parse_score)]
    conf: Option<f32>,
    /// Write <stem>.png there for each photo: 0 background, 1 chicken, 2 egg
    #[arg(long, value_name = "DIR")]
    masks: Option<OutputPath>,
    /// Write <stem>.png there for each photo: 255 on clear floor, and 0 elsewhere
    #[arg(long, value_name = "DIR")]
    floor: Option<OutputPath>,
    /// Write <stem>.jpg there, or <stem>.mp4 for a video, with each object's mask, box, class and score
    #[arg(long, value_name = "DIR")]
    overlay: Option<OutputPath>,
}

/// Processes one input after another. A file that cannot be read or written is reported, and the rest are still done.
struct Batch<'a> {
    arguments: &'a Arguments,
    outputs: &'a Outputs,
    detector: Detector,
    localiser: ObjectLocaliser,
    has_rig: bool,
    frame: Frame,
    totals: Totals,
    failures: Failures,
}

#[derive(Default)]
struct Failures {
    count: usize,
}

impl Failures {
    /// Logs and counts an error.
    fn note<T>(&mut self, outcome: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error.into(),
        };
        tracing::error!("{error:#}");
        self.count += 1;
        None
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.config()?;
    let outputs = &options.outputs;
    let mut failures = Failures::default();
    let listed = arguments.inputs.iter().filter_map(|path| failures.note(plan::list_inputs(path, outputs)));
    let jobs = plan::claim_results(listed.flatten().collect(), arguments, outputs)?;

    let mut detector = options.detector_for(&config)?;
    ensure!(
        arguments.floor.is_none() || detector.sees_floor(),
        "the model does not see the floor; leave out --floor, or take another model with --model or `clutch model use bundled`"
    );
    if let Some(threshold) = arguments.conf {
        for class in detector.classes().to_vec() {
            detector.set_threshold(&class.name, threshold);
        }
    }
    let mut batch = Batch {
        arguments,
        outputs,
        has_rig: config.rig.is_some(),
        localiser: ObjectLocaliser::new(&detector, config.rig),
        detector,
        frame: Frame::default(),
        totals: Totals::start(),
        failures,
    };
    for job in jobs {
        match job {
            Job::Photo { path, files } => batch.process_photo(path, &files)?,
            Job::Video { path, name, overlay } => batch.process_video(&path, &name, overlay)?,
        }
    }
    batch.totals.log();
    ensure!(batch.failures.count == 0, "{} of the files could not be read or written", batch.failures.count);
    Ok(())
}

impl Batch<'_> {
    fn process_photo(&mut self, path: PathBuf, files: &FrameFiles) -> Result<()> {
        if self.capture(&mut PhotoSource::new(vec![path])) {
            self.process_frame(files, Detector::detect_photo)?;
        }
        Ok(())
    }

    /// The results of a video's frames go into the folder `name`, and are named by the frame's number.
    fn process_video(&mut self, path: &Path, name: &Path, overlay: Option<OutputFile>) -> Result<()> {
        let Some(mut video) = self.failures.note(VideoSource::open(path)) else { return Ok(()) };
        let mut overlay_video = overlay.map(OverlayVideo::new);
        let mut number = 0;
        while self.capture(&mut video) {
            let files = FrameFiles::claim(&name.join(format!("{number:06}")), self.arguments, self.outputs)?;
            if let Some(jpeg) = self.process_frame(&files, Detector::detect)?
                && let Some(encoder) = &mut overlay_video
                && self.failures.note(encoder.add(&self.frame, &jpeg)).is_none()
            {
                overlay_video = None;
            }
            number += 1;
        }
        self.failures.note(overlay_video.map_or(Ok(()), OverlayVideo::finish));
        Ok(())
    }

    /// Reads the next frame, and says whether there was one.
    fn capture(&mut self, source: &mut impl Source) -> bool {
        match source.capture(&mut self.frame) {
            Capture::Done => true,
            Capture::Failed(error) => self.failures.note(Err(anyhow::Error::from_boxed(error))).unwrap_or(false),
            _ => false,
        }
    }

    /// Returns the overlay as a JPEG file, if one was asked for.
    fn process_frame(&mut self, files: &FrameFiles, detect: Detect) -> Result<Option<Vec<u8>>> {
        let started = Instant::now();
        detect(&mut self.detector, &self.frame.image, &mut self.frame.detections)?;
        let in_network = started.elapsed();
        self.localiser.localise(&mut self.frame);
        self.totals.add(&self.frame, in_network);
        if self.has_rig {
            super::warn_if_not_localised(&self.frame);
        }
        if let Some(file) = &files.mask {
            self.failures.note(MASK.write(file, &self.encode_mask()));
        }
        if let Some(file) = &files.floor {
            self.failures.note(MASK.write(file, &self.encode_floor()));
        }
        let mut overlay = None;
        if let Some(file) = &files.overlay {
            let jpeg = overlay.insert(self.encode_overlay());
            self.failures.note(OVERLAY.write(file, jpeg));
        }
        output::line(FrameReport::new(&self.frame, self.detector.classes()).line(self.arguments.json))?;
        Ok(overlay)
    }

    fn encode_mask(&self) -> Vec<u8> {
        encode_grey_png(&class_mask(&self.frame.detections, self.detector.classes()), self.frame.image.size())
    }

    fn encode_floor(&self) -> Vec<u8> {
        let size = self.frame.image.size();
        let floor = self.frame.detections.floor_mask(size).expect("--floor is refused for a model without the floor");
        encode_grey_png(&floor.into_iter().map(|is_clear| if is_clear { 255 } else { 0 }).collect::<Vec<_>>(), size)
    }

    fn encode_overlay(&mut self) -> Vec<u8> {
        let Frame { image, detections, .. } = &mut self.frame;
        detections.draw_on(image);
        detections.draw_captions_on(image, self.detector.classes());
        let scaled_down = || image.resized_to_fit(MAX_JPEG_SIZE).to_jpeg(OVERLAY_JPEG_QUALITY);
        image.to_jpeg(OVERLAY_JPEG_QUALITY).or_else(scaled_down).expect("JPEG holds an image of that size")
    }
}

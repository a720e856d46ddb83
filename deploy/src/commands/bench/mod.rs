//! `clutch bench`: the time from pixels in to eggs out.

mod kernels;
mod layers;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clutch_image::{Image, PixelFormat, PixelLayout, RawFrame, Size};
use clutch_inference::{AnyModel, Detector, EngineError, Metadata, Model};
use clutch_perception::{Frame, Lens, NetworkStage, ObjectLocaliser, Rig};
use clutch_platform::Platform;
use clutch_sim::ScriptedWalk;
use serde_json::json;

use super::percentile;
use crate::config::{REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
use crate::engine::EngineChoice;
use crate::options::{Options, parse_size};
use crate::output::{self, rounded};

const WARM_UP_FRAMES: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
    /// How many frames to time
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    frames: u32,
    /// The frame's size
    #[arg(long, value_name = "WxH", default_value = "640x480", value_parser = parse_size)]
    size: Size,
    /// Time this photo, resized to the frame's size, instead of a rendered scene
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Give the frame in a webcam's format, not in RGB
    #[arg(long)]
    yuyv: bool,
    /// Run the network on every pixel of the frame, instead of resizing the frame to fit it
    #[arg(long)]
    unscaled: bool,
    /// Also search the far floor, as a robot does in frames of 1280x720 or more
    #[arg(long, requires = "size", conflicts_with = "unscaled")]
    far_floor: bool,
    /// Search the frame as `detect` searches a photo: in tiles if it is large, and with a second look at small eggs
    #[arg(long, conflicts_with_all = ["yuyv", "unscaled", "far_floor"])]
    photo: bool,
    /// Wait between frames, as for a camera with this rate
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    fps: Option<u32>,
    /// Time each layer instead: on the CPU, with the share of its peak that the layer reaches, or with --engine cuda
    #[arg(long, conflicts_with_all = ["size", "yuyv", "unscaled", "photo", "fps"])]
    layers: bool,
}

struct Measurements {
    frames: u32,
    median_ms: f64,
    p99_ms: f64,
    /// The processor time for each frame, over all threads.
    cpu_ms: Option<f64>,
    peak_rss_mb: Option<f64>,
    engine: String,
    eggs: usize,
    hens: usize,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let image = match &arguments.image {
        Some(file) => Image::read(file)?,
        None => ScriptedWalk::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT).render(0),
    };
    let image = image.resized(arguments.size);
    if arguments.layers && matches!(options.engine.choice, EngineChoice::Cuda) {
        return kernels::run(options, &image, arguments.json);
    }
    if arguments.layers {
        return layers::run(options, &image, arguments.frames as usize, arguments.json);
    }
    measure(options, arguments, image)?.print(arguments.json)
}

fn measure(options: &Options, arguments: &Arguments, image: Image) -> Result<Measurements> {
    let Arguments { size, frames, .. } = *arguments;
    let detector = if arguments.unscaled {
        options.engine.detector(&AnyModel::Native(with_input_size(&options.own_model()?, size)?))?
    } else {
        options.detector()?
    };
    let engine = detector.engine().description();
    let rig = Rig::new(Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW), REFERENCE_MOUNT, ScriptedWalk::EGG_WIDTH);
    let localiser = ObjectLocaliser::new(&detector, Some(rig.clone()));
    let mut search = search_for(arguments, detector, rig);
    let mut frame = Frame::default();
    if arguments.yuyv {
        frame.set_raw(RawFrame::new(PixelLayout::packed(PixelFormat::Yuyv, size), &image.to_yuyv())?);
    } else {
        frame.image = image;
    }

    let period = arguments.fps.map_or(Duration::ZERO, |fps| Duration::from_secs(1) / fps);
    let mut time_frame = || -> Result<f64> {
        let started = Instant::now();
        search(&mut frame)?;
        localiser.localise(&mut frame);
        let elapsed = started.elapsed();
        std::thread::sleep(period.saturating_sub(elapsed));
        Ok(elapsed.as_secs_f64() * 1e3)
    };
    for _ in 0..WARM_UP_FRAMES {
        time_frame()?;
    }
    let cpu_before = Platform::process_cpu_milliseconds();
    let mut times_ms = Vec::new();
    for _ in 0..frames {
        times_ms.push(time_frame()?);
    }
    let cpu_after = Platform::process_cpu_milliseconds();

    times_ms.sort_by(f64::total_cmp);
    Ok(Measurements {
        frames,
        median_ms: rounded(percentile(&times_ms, 0.5), 3),
        p99_ms: rounded(percentile(&times_ms, 0.99), 3),
        cpu_ms: cpu_before.zip(cpu_after).map(|(before, after)| rounded((after - before) / f64::from(frames), 2)),
        peak_rss_mb: Platform::process_memory().map(|memory| rounded(memory.peak as f64 / 1e6, 1)),
        engine,
        eggs: frame.eggs.len(),
        hens: frame.hens.len(),
    })
}

/// Fills in a frame's detections.
type Search = Box<dyn FnMut(&mut Frame) -> Result<(), EngineError>>;

fn search_for(arguments: &Arguments, mut detector: Detector, rig: Rig) -> Search {
    if arguments.photo {
        return Box::new(move |frame| detector.detect_photo(&frame.image, &mut frame.detections));
    }
    let mut network = if arguments.far_floor {
        NetworkStage::with_far_floor(detector, Some(rig))
    } else {
        NetworkStage::new(detector)
    };
    Box::new(move |frame| network.process(frame))
}

impl Measurements {
    fn print(&self, as_json: bool) -> Result<()> {
        let Self { median_ms, p99_ms, engine, .. } = self;
        if as_json {
            return output::line(json!({
                "median_ms": median_ms,
                "p99_ms": p99_ms,
                "engine": engine,
                "peak_rss_mb": self.peak_rss_mb,
                "cpu_ms": self.cpu_ms,
                "frames": self.frames,
                "eggs": self.eggs,
                "hens": self.hens,
            }));
        }
        let memory = self.peak_rss_mb.map(|megabytes| format!(", peak memory {megabytes} MB")).unwrap_or_default();
        output::line(format_args!("median {median_ms:.2} ms, p99 {p99_ms:.2} ms{memory}, on {engine}"))
    }
}

/// A copy of the model that takes another size of input.
fn with_input_size(model: &Model, size: Size) -> Result<Model> {
    let metadata = Metadata { input: [size.width, size.height], ..model.metadata().clone() };
    Model::new(model.graph().clone(), metadata).ok().with_context(|| {
        format!("the network cannot run at {size}; give --unscaled sides that are multiples of 32, up to 4096")
    })
}

//! `clutch bench`: the time from pixels in to eggs out.

use std::time::Instant;

use anyhow::Result;
use clutch_perception::{Frame, Lens, Localiser};
use clutch_sim::DrawnCoop;
use serde_json::json;

use super::percentile;
use crate::config::{REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
use crate::options::Options;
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
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let mut frame = Frame::default();
    frame.picture = DrawnCoop::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT).film(0);
    let mut detector = options.detector()?;
    let localiser = Localiser::new(
        &detector,
        Some((Lens::FieldOfView(REFERENCE_FIELD_OF_VIEW), REFERENCE_MOUNT)),
        DrawnCoop::EGG_WIDTH,
    );

    let mut times = Vec::new();
    for _ in 0..WARM_UP_FRAMES + arguments.frames as usize {
        let began = Instant::now();
        detector.detect(&frame.picture, &mut frame.detections)?;
        localiser.localise(&mut frame);
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    let times = &mut times[WARM_UP_FRAMES..];
    times.sort_by(f64::total_cmp);
    let [median, p99] = [0.5, 0.99].map(|share| rounded(percentile(times, share), 2));
    let (engine, memory) = (detector.engine().description(), peak_resident_megabytes());
    if arguments.json {
        let (frames, eggs, hens) = (arguments.frames, frame.eggs.len(), frame.hens.len());
        return output::line(json!({
            "median_ms": median, "p99_ms": p99, "engine": engine, "peak_rss_mb": memory, "frames": frames, "eggs": eggs, "hens": hens,
        }));
    }
    let memory = memory.map(|megabytes| format!(", peak memory {megabytes} MB")).unwrap_or_default();
    output::line(format_args!("median {median} ms, p99 {p99} ms{memory}, on {engine}"))
}

/// `None` where the system does not tell.
fn peak_resident_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()?;
    Some(rounded(kibibytes * 1024.0 / 1e6, 1))
}

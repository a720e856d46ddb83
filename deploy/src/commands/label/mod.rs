//! `clutch label`: each frame becomes a `draft`, a `shortlist` keeps those worth a person's time, and they are
//! written as `files` that LabelMe and CVAT open.

mod draft;
mod files;
mod shortlist;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use clutch_bus::MonotonicClock;
use clutch_dataset::{EGG, MODEL_LABELLED};
use clutch_perception::handoff::Flow;
use clutch_perception::{Localiser, Pipeline, Rig, Source, Tracker, Video};
use clutch_recording::{Playback, Selection};
use clutch_sim::Photos;
use draft::Drafter;
use shortlist::Shortlist;

use crate::options::Options;
use crate::output::{self, printable};

/// Eggs are looked for from this score up, so that those which the model nearly saw are known too.
const FAINTEST_EGG: f32 = 0.4;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A recording or a folder of them, a video, or a folder of photos
    #[arg(value_name = "INPUT")]
    input: PathBuf,
    /// A new or empty folder, which gets the frames with their labels
    #[arg(long, value_name = "DIR", default_value = "to-label")]
    out: PathBuf,
    /// At most so many frames
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..=500))]
    count: u16,
    /// For learning with no correction: label only the eggs that were followed for long, and have the rest ignored
    #[arg(long, hide_short_help = true)]
    tracked_only: bool,
    /// Print one JSON object for each frame that is written
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, Arguments { input, out, count, tracked_only, json }: &Arguments) -> Result<()> {
    let is_free = out.read_dir().map_or(!out.exists(), |mut all| all.next().is_none());
    ensure!(is_free, "{} is not empty, and may hold corrections; name a new folder with --out", out.display());
    let (config, interrupted) = (options.config()?, super::interruption()?);
    let rig = super::replay::rig_of(&config);
    let (source, is_film) = open(input, &rig)?;
    let mut detector = options.detector_for(&config)?;
    let drafter = Drafter { classes: detector.classes().to_vec(), is_tracked_only: *tracked_only };
    let usual = detector.class_named(EGG).map_or(1.0, |egg| drafter.classes[egg].threshold);
    detector.set_threshold(EGG, FAINTEST_EGG.min(usual));

    let (localiser, clock) = (Localiser::on_rig(&detector, Some(rig)), Arc::new(MonotonicClock));
    let mut pipeline = match is_film {
        true => Pipeline::tracking(source, detector, Tracker::new(localiser, None), Flow::KeepAll, clock)?,
        false => Pipeline::start(source, detector, localiser, Flow::KeepAll, clock)?,
    };
    let mut shortlist = Shortlist::new(usize::from(*count));
    while let Some(frame) = pipeline.next_frame().filter(|_| !interrupted.load(Relaxed)) {
        drafter.draft(frame).into_iter().for_each(|draft| shortlist.offer(draft));
    }
    let (totals, drafts) = (pipeline.finish()?, shortlist.finish());
    ensure!(
        !drafts.is_empty(),
        "{} has no frame in which anything can be seen; record in better light",
        input.display()
    );
    for (draft, file) in drafts.iter().zip(files::write(out, &drafts, &drafter.classes)?) {
        let (file, source, why) = (file.display().to_string(), &draft.source, draft.reason());
        match json {
            true => {
                output::line(serde_json::json!({"file": file, "source": source, "why": why, "labels": MODEL_LABELLED}))?
            }
            false => output::line(printable(&format!("{file}: {why}")))?,
        }
    }
    tracing::info!("chose {} of {} frames; their labels are {MODEL_LABELLED}", drafts.len(), totals.captured);
    if totals.failed > 0 {
        tracing::warn!("{} frames could not be read", totals.failed);
    }
    Ok(())
}

/// The frames, and whether they follow each other.
fn open(input: &Path, rig: &Rig) -> Result<(Box<dyn Source>, bool)> {
    Ok(if Playback::is_at(input) {
        let whole = Selection { range: 0.0..f64::INFINITY, rounds: 1, topic: None, rig: rig.clone() };
        (Box::new(Playback::open(input, whole)?), true)
    } else if Video::is_at(input) {
        (Box::new(Video::open(input)?), true)
    } else {
        (Box::new(Photos::new(super::photos_at(input)?)), false)
    })
}

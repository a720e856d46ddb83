//! `clutch calibrate camera`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_image::{Image, PhotoHeader};
use clutch_perception::calibration::{BoardView, Coverage, LensFit, LensModel, fit_lens, to_ros_yaml};
use clutch_platform::{OutputKind, OutputPath};
use serde_json::json;

use super::BoardFlags;
use super::live::StillViews;
use crate::config::{self, CaptureFlags};
use crate::options::Options;
use crate::output::{self, rounded};

/// A live view is taken only if the board is this far from its place in each earlier view, as a share of the width.
const MIN_MOVEMENT: f64 = 0.06;
/// If the views cover a smaller share of the image, the distortion near its edges is poorly known.
const GOOD_COVERAGE: f64 = 0.7;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Photos of the board [default: the live camera]
    #[arg(value_name = "DIR")]
    photos: Option<PathBuf>,
    /// The YAML file to write
    #[arg(long, value_name = "FILE", required_unless_present = "print")]
    out: Option<OutputPath>,
    #[command(flatten)]
    pub(super) flags: BoardFlags,
    /// plumb_bob; rational for a wide lens; or fisheye for 120° or more
    #[arg(long, value_name = "MODEL", default_value = "plumb_bob")]
    lens: LensModel,
    /// The views to take live; Ctrl-C makes do with fewer
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u8).range(3..=40))]
    views: u8,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    capture: CaptureFlags,
}

/// Views of the board, each with a name for messages.
#[derive(Default)]
struct NamedViews {
    names: Vec<String>,
    views: Vec<BoardView>,
}

impl NamedViews {
    fn push(&mut self, name: String, view: BoardView) {
        self.names.push(name);
        self.views.push(view);
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let Arguments { photos, flags, .. } = arguments;
    let out = arguments.out.as_ref().context("give --out")?;
    let file = options.outputs.claim(out, OutputKind::Calibration)?;
    let NamedViews { names, views } = match photos {
        Some(folder) => views_from_photos(folder, flags)?,
        None => views_from_camera(options, arguments)?,
    };
    let source = photos.as_ref().map_or("the camera".into(), |folder| folder.display().to_string());
    ensure!(!views.is_empty(), "{source} shows no board; {}", flags.advice());
    let fit =
        fit_lens(&flags.board(), &views, arguments.lens).with_context(|| format!("cannot calibrate from {source}"))?;

    for (index, name) in names.iter().enumerate() {
        if !fit.used_views.contains(&index) {
            tracing::info!("{name} is left out: it fits far worse than the rest, or there are enough");
        }
    }
    let used_views: Vec<BoardView> = fit.used_views.iter().map(|&index| views[index].clone()).collect();
    let coverage = Coverage::of(&used_views);
    tracing::info!("{coverage}");
    if coverage.fraction() < GOOD_COVERAGE {
        tracing::warn!("the lens is a guess in the parts with a dot; add views with the board there");
    }

    file.write(to_ros_yaml(&fit.intrinsics).as_bytes())?;
    if arguments.json { print_json(&fit, views.len(), &coverage) } else { print_text(&fit, views.len(), out) }
}

fn print_json(fit: &LensFit, boards: usize, coverage: &Coverage) -> Result<()> {
    let intrinsics = &fit.intrinsics;
    output::line(json!({
        "boards": boards,
        "used": fit.used_views.len(),
        "rms": rounded(fit.rms, 4),
        "coverage": rounded(coverage.fraction(), 3),
        "resolution": intrinsics.resolution(),
        "focal_px": intrinsics.focal().map(|pixels| rounded(pixels, 3)),
        "centre_px": intrinsics.opencv_centre().map(|pixels| rounded(pixels, 3)),
        "distortion": intrinsics.distortion().coefficients(),
    }))
}

fn print_text(fit: &LensFit, boards: usize, file: &Path) -> Result<()> {
    let [fx, fy] = fit.intrinsics.focal();
    let [cx, cy] = fit.intrinsics.opencv_centre();
    output::line(format_args!(
        "{boards} boards found, {} used; RMS {:.3} pixels; focal length {fx:.1} and {fy:.1} (±{:.1}), \
         centre {cx:.1} and {cy:.1}; wrote {}",
        fit.used_views.len(),
        fit.rms,
        fit.focal_std_dev,
        file.display(),
    ))
}

fn views_from_photos(folder: &Path, flags: &BoardFlags) -> Result<NamedViews> {
    let mut found = NamedViews::default();
    let photos = crate::commands::photos_at(folder)?;
    // A phone tags each photo by how it was held, but the lens does not turn with it.
    let orientations: HashSet<u8> =
        photos.iter().flat_map(|path| PhotoHeader::read(path)).map(|header| header.orientation).collect();
    let mut read: fn(&Path) -> _ = Image::read;
    if orientations.len() > 1 {
        tracing::info!("the photos' EXIF tags turn them in different ways, so the lens is measured as the sensor lies");
        read = Image::read_as_stored;
    }
    for path in photos {
        match read(&path).map(|image| flags.board().find(&image)) {
            Ok(Some(view)) => found.push(path.display().to_string(), view),
            Ok(None) => tracing::info!("{}: no board", path.display()),
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(found)
}

fn views_from_camera(options: &Options, arguments: &Arguments) -> Result<NamedViews> {
    let board = arguments.flags.board();
    let settings = arguments.capture.apply_to(config::read_capture(options.config.as_deref())?);
    let still_views = StillViews::open(arguments.flags.board(), settings, options)?;
    tracing::info!(
        "hold the board still in each part of the picture in turn, at a slant; {}",
        arguments.flags.advice()
    );
    let mut taken = NamedViews::default();
    for view in still_views {
        let min_movement = MIN_MOVEMENT * view.size.width as f64;
        if taken.views.iter().all(|earlier| board.movement(earlier, &view) > min_movement) {
            let number = taken.views.len() + 1;
            taken.push(format!("view {number}"), view);
            tracing::info!("view {number} of {}; {}", arguments.views, Coverage::of(&taken.views));
        }
        if taken.views.len() == usize::from(arguments.views) {
            break;
        }
    }
    Ok(taken)
}

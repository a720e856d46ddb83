//! `clutch calibrate camera`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_calibration::{Coverage, LensModel, View, fit_lens, to_ros_yaml};
use clutch_picture::Picture;
use serde_json::json;

use super::BoardFlags;
use super::live::StillViews;
use crate::config::{CaptureFlags, Config};
use crate::options::Options;
use crate::output::{self, rounded};

/// A live view is new if the board has moved this share of the picture's width from all before it.
const NEW: f64 = 0.06;
/// Below this share of the picture, its edges are guesswork.
const GOOD_COVERAGE: f64 = 0.7;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Photos of the board [default: the live camera]
    #[arg(value_name = "DIR")]
    photos: Option<PathBuf>,
    /// The YAML file to write
    #[arg(long, value_name = "FILE", required_unless_present = "print")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) flags: BoardFlags,
    /// plumb_bob; rational for a wide lens; or fisheye beyond 120°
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

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (Arguments { photos, flags, .. }, out) = (arguments, arguments.out.as_ref().context("give --out")?);
    super::check_replaceable(out, "camera_matrix", "a calibration")?;
    let (names, views): (Vec<String>, Vec<View>) = photos
        .as_ref()
        .map_or_else(|| live(options, arguments), |folder| in_photos(folder, flags))?
        .into_iter()
        .unzip();
    let source = photos.as_ref().map_or("the camera".into(), |folder| folder.display().to_string());
    ensure!(!views.is_empty(), "{source} shows no board; {}", flags.advice());
    let fit =
        fit_lens(&flags.board(), &views, arguments.lens).with_context(|| format!("cannot calibrate from {source}"))?;

    for (_, name) in names.iter().enumerate().filter(|(place, _)| !fit.used.contains(place)) {
        tracing::info!("{name} is left out: it fits far worse than the rest, or there are enough");
    }
    let coverage = Coverage::of(&fit.used.iter().map(|&place| views[place].clone()).collect::<Vec<_>>());
    tracing::info!("{coverage}");
    if coverage.share() < GOOD_COVERAGE {
        tracing::warn!("the lens is a guess in the parts with a dot; add views with the board there");
    }
    let lens = fit.intrinsics;
    output::file(out, to_ros_yaml(&lens).as_bytes())?;

    let ([fx, fy], [cx, cy]) = (lens.focal(), lens.opencv_centre());
    if arguments.json {
        return output::line(json!({
            "boards": views.len(), "used": fit.used.len(), "rms": rounded(fit.rms, 4), "coverage": rounded(coverage.share(), 3),
            "resolution": lens.resolution(), "focal_px": [rounded(fx, 3), rounded(fy, 3)], "centre_px": [rounded(cx, 3), rounded(cy, 3)],
            "distortion": lens.distortion().coefficients(),
        }));
    }
    output::line(format_args!(
        "{} boards found, {} used; RMS {:.3} pixels; focal length {fx:.1} and {fy:.1} (±{:.1}), centre {cx:.1} and {cy:.1}; wrote {}",
        views.len(),
        fit.used.len(),
        fit.rms,
        fit.focal_doubt,
        out.display(),
    ))
}

fn in_photos(folder: &Path, flags: &BoardFlags) -> Result<Vec<(String, View)>> {
    let mut views = Vec::new();
    for path in crate::commands::photos_at(folder)? {
        match Picture::read(&path).map(|picture| flags.board().find(&picture)) {
            Ok(Some(view)) => views.push((path.display().to_string(), view)),
            Ok(None) => tracing::info!("{}: no board", path.display()),
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(views)
}

fn live(options: &Options, arguments: &Arguments) -> Result<Vec<(String, View)>> {
    let settings = arguments.capture.over(Config::capture_in(options.config.as_deref())?);
    let (still, mut views) = (StillViews::of(arguments.flags.board(), settings)?, Vec::<View>::new());
    tracing::info!(
        "hold the board still in each part of the picture in turn, at a slant; {}",
        arguments.flags.advice()
    );
    for view in still {
        if views.iter().all(|taken| arguments.flags.board().movement(taken, &view) > NEW * view.size.width as f64) {
            views.push(view);
            tracing::info!("view {} of {}; {}", views.len(), arguments.views, Coverage::of(&views));
        }
        if views.len() == usize::from(arguments.views) {
            break;
        }
    }
    Ok((1..).map(|number| format!("view {number}")).zip(views).collect())
}

//! `clutch calibrate mount`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clutch_calibration::{LensFile, View, fit_mount};
use clutch_geometry::Mount;
use clutch_perception::Lens;
use clutch_picture::Picture;
use serde_json::json;

use super::BoardFlags;
use super::live::StillViews;
use crate::config::{CaptureFlags, Config, Edit};
use crate::options::Options;
use crate::output::{self, rounded};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The standing robot's picture of the board on the floor [default: the live camera]
    #[arg(value_name = "PHOTO")]
    photo: Option<PathBuf>,
    /// The file that `calibrate camera` wrote [default: the lens in --config, or else in --out]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// The configuration to write the mount into. All else in it is kept
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) flags: BoardFlags,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    capture: CaptureFlags,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.config.as_deref().or(arguments.out.as_deref().filter(|file| file.is_file()));
    let lens = match &arguments.calibration {
        Some(path) => {
            let lens = LensFile { path, resolution: None, model: None }.read();
            Lens::Calibrated(
                lens.context("--calibration takes only a file that needs nothing more; name any other under [camera]")?,
            )
        }
        None => Config::lens_in(config)?
            .context("the mount is measured through a known lens; give --calibration, or --config with a [camera]")?,
    };
    let view = view(config, arguments, lens)?;
    let Some(intrinsics) = lens.for_size(view.size) else {
        bail!("the picture is {}, another shape than the calibration's; take it at the calibration's size", view.size);
    };
    let fit = fit_mount(&arguments.flags.board(), &view, &intrinsics).context("cannot measure the mount")?;
    let figures = figures(&fit.mount);
    // The square's size cannot be checked from a picture, but its owner can check these with a ruler.
    tracing::info!("RMS {:.3} pixels; the board's middle is {:.3} m ahead of the lens", fit.rms, fit.board.x);

    print(figures, fit.rms, arguments.json)?;
    let Some(file) = &arguments.out else { return Ok(()) };
    Edit::apply(file, |edit| {
        if let Some(calibration) = &arguments.calibration {
            edit.empty("camera");
            edit.set_path("camera", "calibration", calibration)?;
        }
        figures.into_iter().try_for_each(|(key, figure)| edit.set("mount", key, figure))
    })
}

fn print(figures: [(&str, f64); 3], rms: f64, as_json: bool) -> Result<()> {
    if as_json {
        let mut all = json!({"rms": rounded(rms, 4)});
        figures.into_iter().for_each(|(key, figure)| all[key] = json!(figure));
        return output::line(all);
    }
    output::line("[mount]")?;
    figures.into_iter().try_for_each(|(key, figure)| output::line(format_args!("{key} = {figure}")))
}

fn view(config: Option<&Path>, arguments: &Arguments, lens: Lens) -> Result<View> {
    let flags = &arguments.flags;
    if let Some(photo) = &arguments.photo {
        let view = flags.board().find(&Picture::read(photo)?);
        return view.with_context(|| format!("{} shows no board; {}", photo.display(), flags.advice()));
    }
    let mut settings = Config::capture_in(config)?;
    if let (Some(_), Lens::Calibrated(lens)) = (&arguments.calibration, lens) {
        [settings.size.width, settings.size.height] = lens.resolution();
    }
    let mut views = StillViews::of(flags.board(), arguments.capture.over(settings))?;
    tracing::info!("lay the board flat on the floor before the standing robot; {}", flags.advice());
    views.next().context("no board was seen")
}

fn figures(mount: &Mount) -> [(&'static str, f64); 3] {
    let [pitch, roll] = [mount.pitch, mount.roll].map(|angle| rounded(angle.to_degrees(), 2));
    [("height_m", rounded(mount.position.z, 4)), ("pitch_deg", pitch), ("roll_deg", roll)]
}

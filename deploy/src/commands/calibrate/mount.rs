//! `clutch calibrate mount`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clutch_geometry::Mount;
use clutch_image::{Image, Size};
use clutch_perception::Lens;
use clutch_perception::calibration::{BoardView, LensFile, fit_mount};
use clutch_platform::OutputPath;
use serde_json::json;

use super::BoardFlags;
use super::live::StillViews;
use crate::config::{self, CaptureFlags, ConfigEditor};
use crate::options::Options;
use crate::output::{self, rounded};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The robot's picture of the board on the floor, from its standing height [default: the live camera]
    #[arg(value_name = "PHOTO")]
    photo: Option<PathBuf>,
    /// The file that `calibrate camera` wrote [default: the lens in --config, or else in --out]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// The configuration to write the mount into. All else in it is kept
    #[arg(long, value_name = "FILE")]
    out: Option<OutputPath>,
    #[command(flatten)]
    pub(super) flags: BoardFlags,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    capture: CaptureFlags,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    if let Some(file) = &arguments.out {
        ConfigEditor::claim(file, &options.outputs)?;
    }
    let existing_out = arguments.out.as_deref().filter(|file| file.is_file());
    let config_file = options.config.as_deref().or(existing_out);
    let lens = read_lens(arguments, config_file)?;
    let view = board_view(options, arguments, config_file, lens)?;
    let Some(intrinsics) = lens.for_size(view.size) else {
        bail!("the picture is {}, another shape than the calibration's; take it at the calibration's size", view.size);
    };
    let fit = fit_mount(&arguments.flags.board(), &view, &intrinsics).context("cannot measure the mount")?;
    // An image cannot show whether --square is right, but the user can check this distance with a ruler.
    tracing::info!("RMS {:.3} pixels; the board's middle is {:.3} m ahead of the lens", fit.rms, fit.board.x);

    let entries = config_entries(&fit.mount);
    print_result(&entries, fit.rms, arguments.json)?;
    let Some(file) = &arguments.out else { return Ok(()) };
    ConfigEditor::update(file, |editor| {
        if let Some(calibration) = &arguments.calibration {
            editor.clear_table("camera");
            editor.set_path("camera", "calibration", calibration)?;
        }
        for (key, value) in entries {
            editor.set("mount", key, value)?;
        }
        Ok(())
    })
}

fn read_lens(arguments: &Arguments, config_file: Option<&Path>) -> Result<Lens> {
    let Some(path) = &arguments.calibration else {
        return config::read_lens(config_file)?
            .context("the mount is measured through a known lens; give --calibration, or --config with a [camera]");
    };
    let intrinsics = LensFile { path, resolution: None, model: None }
        .read()
        .context("--calibration takes only a file that needs nothing more; name any other under [camera]")?;
    Ok(Lens::Calibrated(intrinsics))
}

/// Finds the board in the photo, or else with the live camera.
fn board_view(options: &Options, arguments: &Arguments, config_file: Option<&Path>, lens: Lens) -> Result<BoardView> {
    let flags = &arguments.flags;
    if let Some(photo) = &arguments.photo {
        let view = flags.board().find(&Image::read(photo)?);
        return view.with_context(|| format!("{} shows no board; {}", photo.display(), flags.advice()));
    }
    let mut settings = config::read_capture(config_file)?;
    if arguments.calibration.is_some()
        && let Lens::Calibrated(intrinsics) = lens
    {
        let [width, height] = intrinsics.resolution();
        settings.size = Size::new(width, height);
    }
    let mut views = StillViews::open(flags.board(), arguments.capture.apply_to(settings), options)?;
    tracing::info!("prop the robot level at its standing height, and lay the board flat before it; {}", flags.advice());
    views.next().context("no board was seen")
}

/// The keys and values for the table `[mount]`.
fn config_entries(mount: &Mount) -> [(&'static str, f64); 3] {
    [
        ("height_m", rounded(mount.position.z, 4)),
        ("pitch_deg", rounded(mount.pitch.to_degrees(), 2)),
        ("roll_deg", rounded(mount.roll.to_degrees(), 2)),
    ]
}

fn print_result(entries: &[(&str, f64)], rms: f64, as_json: bool) -> Result<()> {
    if as_json {
        let mut object = json!({"rms": rounded(rms, 4)});
        for &(key, value) in entries {
            object[key] = json!(value);
        }
        return output::line(object);
    }
    output::line("[mount]")?;
    for (key, value) in entries {
        output::line(format_args!("{key} = {value}"))?;
    }
    Ok(())
}

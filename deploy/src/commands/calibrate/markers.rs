//! `clutch calibrate markers`: the markers for the walls, to print.

use anyhow::Result;
use clutch_perception::marker_sheet;
use clutch_platform::{OutputKind, OutputPath};

use crate::config::Config;
use crate::options::Options;

const DEFAULT_COUNT: u32 = 12;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Gets marker-0.svg and so on: those of the pen, or else the first twelve
    #[arg(value_name = "DIR", default_value = "markers")]
    folder: OutputPath,
}

pub fn run(options: &Options, Arguments { folder }: &Arguments) -> Result<()> {
    let Config { pen, marker_side, .. } = options.config()?;
    let ids: Vec<u32> = match &pen {
        Some(pen) if !pen.markers.is_empty() => pen.markers.iter().map(|marker| marker.id).collect(),
        _ => (0..DEFAULT_COUNT).collect(),
    };
    let claim = |id| options.outputs.claim(&folder.join(format!("marker-{id}.svg")), OutputKind::Printout);
    let files = ids.iter().map(claim).collect::<Result<Vec<_>, _>>()?;
    for (file, &id) in files.iter().zip(&ids) {
        file.write(marker_sheet::to_svg(id, marker_side)?.as_bytes())?;
    }
    tracing::info!(
        "{} markers are in {}; print them at 100%, and hang them upright at the camera's height",
        ids.len(),
        folder.display()
    );
    Ok(())
}

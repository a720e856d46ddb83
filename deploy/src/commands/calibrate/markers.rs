//! `clutch calibrate markers`: the markers for the walls, to print.

use std::path::PathBuf;

use anyhow::Result;
use clutch_perception::{PATTERNS, Pattern};

use crate::options::Options;
use crate::output;

/// Of the black square, in metres. With its margin it just fits on A4 and on letter paper.
const USUAL_SIDE: f64 = 0.16;
const USUAL_COUNT: u32 = 12;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Gets marker-0.svg and so on: those under [pen.markers_m], or else the first twelve
    #[arg(value_name = "DIR", default_value = "markers")]
    folder: PathBuf,
}

pub fn run(options: &Options, Arguments { folder }: &Arguments) -> Result<()> {
    let pen = options.config()?.pen;
    let (side, listed) =
        pen.map_or((USUAL_SIDE, Vec::new()), |pen| (pen.marker_side, pen.markers.iter().map(|(id, _)| *id).collect()));
    let ids = if listed.is_empty() { (0..USUAL_COUNT).collect() } else { listed };
    for &id in &ids {
        output::file(&folder.join(format!("marker-{id}.svg")), sheet(id, &PATTERNS[id as usize], side).as_bytes())?;
    }
    tracing::info!(
        "{} markers are in {}; print them at 100%, and hang them upright at the camera's height",
        ids.len(),
        folder.display()
    );
    Ok(())
}

fn sheet(id: u32, pattern: &Pattern, side: f64) -> String {
    let squares = (0..)
        .zip(pattern)
        .flat_map(|(y, row)| (0..).zip(row).filter(|(_, is_white)| !**is_white).map(move |(x, _)| (x, y)));
    let (black, square): (String, _) =
        (squares.map(|(x, y): (u8, u8)| format!("M{x} {y}h1v1h-1z")).collect(), side * 1e3 / 8.0);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}mm" height="{}mm" viewBox="0 0 10 11">
<rect width="10" height="11" fill="white"/><path d="{black}"/>
<text x="1" y="10.6" font-size="0.3" font-family="sans-serif">Marker {id}. The black square must be {:.0} mm across.</text>
</svg>
"#,
        10.0 * square,
        11.0 * square,
        side * 1e3
    )
}

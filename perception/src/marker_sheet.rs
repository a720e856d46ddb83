//! The markers for the pen's walls and for the arm's calibration, as sheets to print.

use crate::{MARKER_PATTERNS, MarkerPattern};

/// A pattern is 10 cells across, and the black square is the inner 8. The sheet has one more row for its caption.
const SQUARE_CELLS: f64 = 8.0;
const SHEET_COLUMNS: f64 = 10.0;
const SHEET_ROWS: f64 = 11.0;

/// The marker on the card that the arm holds. It is the last of its family.
pub const CARD_MARKER: u32 = 586;

/// No marker has the number that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("{id} is no marker; they are numbered from 0 to {}", MARKER_PATTERNS.len() - 1)]
pub struct UnknownMarker {
    /// The number that was asked for.
    pub id: u32,
}

/// The sheet of marker number `id`, as SVG. Printed at 100%, its black square is `side` metres across.
pub fn to_svg(id: u32, side: f64) -> Result<String, UnknownMarker> {
    let pattern = MARKER_PATTERNS.get(id as usize).ok_or(UnknownMarker { id })?;
    let black_cells = black_cells(pattern);
    let side_mm = side * 1e3;
    let cell_mm = side_mm / SQUARE_CELLS;
    let width_mm = SHEET_COLUMNS * cell_mm;
    let height_mm = SHEET_ROWS * cell_mm;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm}mm" height="{height_mm}mm" viewBox="0 0 10 11">
<rect width="10" height="11" fill="white"/><path d="{black_cells}"/>
<text x="1" y="10.6" font-size="0.3" font-family="sans-serif">Marker {id}. The black square must be {side_mm:.0} mm across.</text>
</svg>
"#
    ))
}

/// The card, as SVG: [`CARD_MARKER`] under a tab for the jaws, with a line to cut along.
pub fn card_to_svg(side: f64) -> String {
    let black_cells = black_cells(&MARKER_PATTERNS[CARD_MARKER as usize]);
    let side_mm = side * 1e3;
    let [width_mm, height_mm] = [30.0, 20.0].map(|cells| cells * side_mm / SQUARE_CELLS);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm}mm" height="{height_mm}mm" viewBox="-2 -7 30 20">
<rect x="-2" y="-7" width="30" height="20" fill="white"/><path d="{black_cells}"/>
<path d="M-0.5 -0.5h3v-5.5h5v5.5h3v11h-11z M2.5 -1h5" fill="none" stroke="grey" stroke-width="0.05"/>
<g font-size="0.7" font-family="sans-serif"><text x="11.5" y="2">The black square must be {side_mm:.0} mm across.</text>
<text x="11.5" y="3.2">Glue this to stiff card, and cut it out.</text><text x="11.5" y="4.4">The fingertips go on the line across the tab.</text></g>
</svg>
"#
    )
}

/// As the data of an SVG path.
fn black_cells(pattern: &MarkerPattern) -> String {
    let mut path = String::new();
    for (y, row) in pattern.iter().enumerate() {
        for (x, &is_white) in row.iter().enumerate() {
            if !is_white {
                path += &format!("M{x} {y}h1v1h-1z");
            }
        }
    }
    path
}

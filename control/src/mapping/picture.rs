//! A map as a picture, with the axes from which its owner reads the corners of keep-out zones.

use glam::DVec2;
use plotters::prelude::*;

use super::PenMap;
use super::occupancy::Occupancy;
use crate::Pen;
use crate::grid::RESOLUTION;

/// In pixels: the longer side of the map, and the room around it for the caption and the axes' labels.
const SIDE: f64 = 800.0;
const LABEL_ROOM: u32 = 55;
const MARGIN: u32 = 20;
const CAPTION_ROOM: u32 = 40;
/// The picture is at least this wide, so that its caption fits.
const MIN_WIDTH: u32 = 720;
/// The length of the line that shows which way the robot faces at home, in metres.
const HEADING_LENGTH: f64 = 0.25;

const FLOOR: RGBColor = RGBColor(244, 228, 186);
const OBSTACLE: RGBColor = RGBColor(50, 50, 50);
const OUTLINE: RGBColor = RGBColor(40, 110, 200);
const HOME: RGBColor = RGBColor(20, 140, 60);
const MARKER: RGBColor = RGBColor(200, 60, 40);

pub(super) fn to_svg(map: &PenMap, pen: &Pen) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let grid = map.floor.grid;
    let size = (grid.extent() * SIDE / grid.extent().max_element()).as_uvec2() + LABEL_ROOM + 2 * MARGIN;
    let far_corner = grid.origin + grid.extent();
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (size.x.max(MIN_WIDTH), size.y + CAPTION_ROOM)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let caption = "Floor (tan), obstacles (black), walls (blue), markers (red) and home (green)";
    canvas.draw(&Text::new(caption, (MARGIN as i32, MARGIN as i32), ("sans-serif", 20)))?;
    let chart_area = canvas.clone().shrink((0, CAPTION_ROOM), (size.x, size.y));
    let mut chart = ChartBuilder::on(&chart_area)
        .margin(MARGIN)
        .x_label_area_size(LABEL_ROOM)
        .y_label_area_size(LABEL_ROOM)
        .build_cartesian_2d(grid.origin.x..far_corner.x, grid.origin.y..far_corner.y)?;

    // Each run of equal cells in a row is one rectangle.
    for (row, cells) in map.floor.cells.chunks(grid.size.x as usize).enumerate() {
        let mut corner = grid.origin + DVec2::Y * RESOLUTION * row as f64;
        for run in cells.chunk_by(PartialEq::eq) {
            let opposite = corner + DVec2::new(run.len() as f64, 1.0) * RESOLUTION;
            if run[0] != Occupancy::Unknown {
                let colour = if run[0] == Occupancy::Free { FLOOR } else { OBSTACLE };
                chart.draw_series([Rectangle::new([corner.into(), opposite.into()], colour.filled())])?;
            }
            corner.x = opposite.x;
        }
    }
    let mut mesh = chart.configure_mesh();
    mesh.light_line_style(TRANSPARENT).label_style(("sans-serif", 16)).x_desc("x (m)").y_desc("y (m)").draw()?;

    let corners = pen.outline.iter().chain(pen.outline.first()).map(|&[x, y]| (x, y));
    chart.draw_series(LineSeries::new(corners, OUTLINE.stroke_width(2)))?;
    let home = DVec2::from(map.home.position);
    let ahead = home + DVec2::from_angle(map.home.heading) * HEADING_LENGTH;
    chart.draw_series(LineSeries::new([home.into(), ahead.into()], HOME.stroke_width(3)))?;
    chart.draw_series([Circle::new(home.into(), 8, HOME.filled())])?;
    chart.draw_series(map.markers.iter().map(|marker| {
        let label = Text::new(marker.id.to_string(), (10, -22), ("sans-serif", 22).into_font().color(&MARKER));
        EmptyElement::at(marker.position.into()) + Circle::new((0, 0), 6, MARKER.filled()) + label
    }))?;
    drop((chart, chart_area, canvas));
    Ok(svg)
}

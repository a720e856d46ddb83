//! A survey's map: the robot's way, and each egg in the colour of the time at which it was first seen.

use anyhow::Result;
use clutch_geometry::{Point, World};
use plotters::prelude::*;

use super::survey::Find;

const SIDE: u32 = 800;
/// Around all that is drawn, in metres.
const MARGIN: f64 = 0.2;

pub fn draw(eggs: &[Find], ways: &[Vec<Point<World>>]) -> Result<String> {
    let flat = |point: &Point<World>| (point.x, point.y);
    let points: Vec<(f64, f64)> = eggs.iter().map(|egg| &egg.place).chain(ways.iter().flatten()).map(flat).collect();
    let extent = |along: fn(&(f64, f64)) -> f64| {
        [f64::min, f64::max].map(|pick| points.iter().map(along).reduce(pick).unwrap_or(0.0))
    };
    let (xs, ys) = (extent(|point| point.0), extent(|point| point.1));
    // Both axes get the same scale.
    let half = (xs[1] - xs[0]).max(ys[1] - ys[0]) / 2.0 + MARGIN;
    let around = |[least, most]: [f64; 2]| least.midpoint(most) - half..least.midpoint(most) + half;
    let latest = eggs.iter().map(|egg| egg.first.0).fold(0.0, f64::max);

    let mut svg = String::new();
    let sheet = SVGBackend::with_string(&mut svg, (SIDE, SIDE + 30)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let caption = format!("{} eggs, first seen from 0 s (blue) to {latest:.0} s (red)", eggs.len());
    let mut chart = ChartBuilder::on(&sheet);
    chart.caption(caption, ("sans-serif", 24)).margin(15).x_label_area_size(55).y_label_area_size(55);
    let mut chart = chart.build_cartesian_2d(around(xs), around(ys))?;
    chart
        .configure_mesh()
        .light_line_style(WHITE)
        .label_style(("sans-serif", 16))
        .x_desc("x (m)")
        .y_desc("y (m)")
        .draw()?;
    for way in ways {
        chart.draw_series(LineSeries::new(way.iter().map(flat), BLACK.mix(0.4).stroke_width(2)))?;
    }
    chart.draw_series((1..).zip(eggs).map(|(number, egg): (usize, _)| {
        let colour = HSLColor(0.62 + 0.38 * egg.first.0 / latest.max(1.0), 0.8, 0.5);
        let label = Text::new(number.to_string(), (9, -6), ("sans-serif", 16));
        EmptyElement::at(flat(&egg.place)) + Circle::new((0, 0), 6, colour.filled()) + label
    }))?;
    drop((chart, sheet));
    Ok(svg)
}

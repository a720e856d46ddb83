//! The walls of a mapped pen, as a polygon.
//!
//! The outline goes behind the furniture that stands at a wall, since the floor under it may hold eggs, and since it may be moved.

use contour::ContourBuilder;
use geo::{Area, SimplifyVwPreserve};
use glam::DVec2;

use super::occupancy::{Occupancy, OccupancyMap};
use crate::Pen;
use crate::grid::{Grid, RESOLUTION};

/// A corner is left out if that changes the area by less than this many square metres.
const MIN_CORNER_AREA: f64 = 0.008;
/// Less floor than this many square metres is no pen.
const MIN_AREA: f64 = 0.5;

/// The corners of the floor that joins home, if there is enough of it.
pub(super) fn trace(map: &OccupancyMap, home: DVec2) -> Option<Vec<[f64; 2]>> {
    let border = Pen::FURNITURE_RADIUS + 2.0 * RESOLUTION;
    let far_corner = map.grid.origin + map.grid.extent();
    let OccupancyMap { grid, cells } =
        map.resampled(map.grid.extended_to(map.grid.origin, border).extended_to(far_corner, border));
    let is_free = |cell: usize| cells[cell] == Occupancy::Free;
    let is_floor = grid.spread(grid.find(home).filter(|&cell| is_free(cell)), f64::INFINITY, is_free);
    let is_inside = grid.close(|cell| is_floor[cell], Pen::FURNITURE_RADIUS);
    let polygon = largest_polygon(grid, &is_inside).filter(|polygon| polygon.unsigned_area() >= MIN_AREA)?;
    let ring = polygon.exterior().simplify_vw_preserve(MIN_CORNER_AREA);
    // A ring repeats its first corner.
    Some(ring.coords().skip(1).map(|corner| [corner.x, corner.y]).collect())
}

fn largest_polygon(grid: Grid, is_inside: &[bool]) -> Option<geo::Polygon> {
    let values: Vec<f64> = is_inside.iter().map(|&is_inside| f64::from(is_inside)).collect();
    let builder = ContourBuilder::new(grid.size.x as usize, grid.size.y as usize, false)
        .x_origin(grid.origin.x)
        .y_origin(grid.origin.y)
        .x_step(RESOLUTION)
        .y_step(RESOLUTION);
    let (polygons, _) = builder.contours(&values, &[0.5]).ok()?.pop()?.into_inner();
    polygons.into_iter().max_by(|a, b| a.unsigned_area().total_cmp(&b.unsigned_area()))
}

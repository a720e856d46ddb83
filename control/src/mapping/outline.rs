//! The walls of a mapped pen, as a polygon.
//!
//! The outline goes behind the furniture that stands at a wall, since the floor under it may hold eggs, and since it may be moved.

use clutch_geometry::polygon;
use contour::ContourBuilder;
use geo::{Area, SimplifyVwPreserve};
use glam::{DVec2, dvec2};

use super::occupancy::{Occupancy, OccupancyMap};
use crate::Pen;
use crate::grid::{Grid, RESOLUTION};

/// A corner is left out if that changes the area by less than this many square metres.
const MIN_CORNER_AREA: f64 = 0.008;
/// The floor deep in a corner is seldom seen clear. So two walls of at least this many metres are extended until they
/// meet, if neither grows by more than this.
const MIN_WALL_LENGTH: f64 = 0.3;
const MAX_EXTENSION: f64 = 0.2;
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
    let corners: Vec<DVec2> = ring.coords().skip(1).map(|corner| dvec2(corner.x, corner.y)).collect();
    Some(sharpen(&corners).into_iter().map(Into::into).collect())
}

/// Restores the corners of a polygon that short edges have cut off.
fn sharpen(corners: &[DVec2]) -> Vec<DVec2> {
    let corner = |index: usize| corners[index % corners.len()];
    let edge = |index: usize| corner(index + 1) - corner(index);
    let orientation = polygon::signed_area(&corners.iter().map(DVec2::to_array).collect::<Vec<_>>()).signum();
    let walls: Vec<usize> = (0..corners.len()).filter(|&index| edge(index).length() >= MIN_WALL_LENGTH).collect();
    let Some(&first_wall) = walls.first() else { return corners.into() };
    let next_walls = walls.iter().copied().skip(1).chain([first_wall + corners.len()]);

    let mut sharpened = Vec::new();
    for (&wall, next) in walls.iter().zip(next_walls) {
        let [along, onwards] = [wall, next].map(|index| edge(index).normalize());
        let gap = corner(next) - corner(wall + 1);
        let sine = along.perp_dot(onwards);
        let extensions = [gap.perp_dot(onwards) / sine, along.perp_dot(gap) / sine];
        let between = (wall + 1..=next).map(corner);
        let meeting = corner(wall + 1) + along * extensions[0];
        let is_cut_off = sine * orientation > 0.0
            && extensions.iter().all(|extension| (0.0..MAX_EXTENSION).contains(extension))
            && between.clone().all(|point| point.distance(meeting) < MAX_EXTENSION);
        if is_cut_off { sharpened.push(meeting) } else { sharpened.extend(between) }
    }
    sharpened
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_corner_that_is_cut_off_is_restored_but_no_slanting_wall_and_no_inner_corner_is_changed() {
        let cut_off = [[0.0, 0.125], [0.0625, 0.03125], [0.125, 0.0]];
        let kept = [[2.5, 0.0], [3.0, 0.5], [3.0, 2.0], [2.125, 2.0], [2.0, 2.125], [2.0, 3.0], [0.0, 3.0]];
        let mut corners: Vec<DVec2> = cut_off.into_iter().chain(kept).map(DVec2::from).collect();
        for _ in 0..corners.len() {
            corners.rotate_left(1);
            for polygon in [corners.clone(), corners.iter().rev().copied().collect()] {
                let sharpened = sharpen(&polygon);
                assert_eq!(sharpened.len(), kept.len() + 1, "{sharpened:?}");
                assert!(kept.iter().chain([&[0.0, 0.0]]).all(|&corner| sharpened.contains(&corner.into())));
            }
        }
    }
}

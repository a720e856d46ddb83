//! The floor that a frame shows to be clear, as an occupancy grid.
//!
//! A cell is free if it shows floor with nothing on it. Whatever is not floor is an obstacle, which stands where it meets
//! the floor and hides the cells behind it. For a model that does not see the floor, all but eggs and hens is floor.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use clutch_bus::messages::{GroundPosition, Header, OccupancyGrid, Pose, Vector3};
use clutch_geometry::{Camera, Ground, Optical, Pixel, Point};
use clutch_image::BoundingBox;
use clutch_inference::Detections;
use nalgebra::Vector2;

use crate::Rig;

/// The grid has this many cells along each side, with the robot at its centre.
const CELLS: usize = 64;
/// The side of a cell, in metres.
const RESOLUTION: f64 = 0.05;
/// The distance from the robot to an edge of the grid, in metres.
const HALF_EXTENT: f64 = CELLS as f64 * RESOLUTION / 2.0;
/// An obstacle is marked to this depth behind its foot, in metres. With a cell's diagonal, a wall at any angle has no gaps.
const FOOT_DEPTH: f64 = RESOLUTION * SQRT_2;

/// The floor around the robot, as one frame showed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FloorGrid {
    /// Rows go along y, and columns along x.
    cells: [[i8; CELLS]; CELLS],
}

impl Default for FloorGrid {
    fn default() -> Self {
        Self { cells: [[OccupancyGrid::UNKNOWN; CELLS]; CELLS] }
    }
}

impl FloorGrid {
    /// Marks each cell whose centre shows clear floor as free, and each that shows the foot of an obstacle as occupied.
    pub(super) fn mark_visible(&mut self, detections: &Detections, camera: &Camera, rig: &Rig) {
        let view = FloorView::new(detections, camera, rig);
        let lens = camera.ground_from_optical.origin();
        for (row, cells) in self.cells.iter_mut().enumerate() {
            for (column, cell) in cells.iter_mut().enumerate() {
                let centre = Vector2::new(cell_centre(column), cell_centre(row));
                let nearer = || centre + (Vector2::new(lens.x, lens.y) - centre).normalize() * FOOT_DEPTH;
                match view.at(centre) {
                    Shown::ClearFloor => *cell = OccupancyGrid::FREE,
                    Shown::Obstacle if matches!(view.at(nearer()), Shown::ClearFloor | Shown::OutOfView) => {
                        *cell = OccupancyGrid::OCCUPIED
                    }
                    Shown::Obstacle | Shown::KnownObject | Shown::OutOfView => {}
                }
            }
        }
        // A post, or a board that is seen from its edge, can stand between the centres of the cells.
        for [x, y] in detections.obstacle_feet().filter(|&[x, y]| !rig.is_own_part([x, y - 1.0], detections.size())) {
            let Ok(foot) = camera.locate(Pixel { x: x.into(), y: y.into() }, 0.0) else { continue };
            let foot = Vector2::new(foot.x, foot.y);
            let inside = foot + (foot - Vector2::new(lens.x, lens.y)).normalize() * FOOT_DEPTH / 2.0;
            if inside.amax() < HALF_EXTENT {
                let [column, row] = [inside.x, inside.y].map(|metres| ((metres + HALF_EXTENT) / RESOLUTION) as usize);
                self.cells[row.min(CELLS - 1)][column.min(CELLS - 1)] = OccupancyGrid::OCCUPIED;
            }
        }
    }

    /// Marks as occupied each cell that a footprint may reach into.
    pub(super) fn mark_occupied(&mut self, footprint: GroundPosition) {
        let centre = footprint.position;
        // Half of a cell's diagonal is added, because only the centres of cells are tested.
        let radius = footprint.radius + RESOLUTION * FRAC_1_SQRT_2;
        for row in cells_around(centre.y, radius) {
            for column in cells_around(centre.x, radius) {
                if Point::new(cell_centre(column), cell_centre(row), centre.z).distance(centre) <= radius {
                    self.cells[row][column] = OccupancyGrid::OCCUPIED;
                }
            }
        }
    }

    /// Reads a message that [`Self::to_grid`] made. A grid of another size gives only unknown cells.
    pub fn from_grid(grid: &OccupancyGrid) -> Self {
        let (rows, _) = grid.data.as_chunks();
        match rows.try_into() {
            Ok(cells) => Self { cells },
            Err(_) => Self::default(),
        }
    }

    /// The grid as a message.
    pub fn to_grid(&self, header: Header) -> OccupancyGrid {
        OccupancyGrid {
            header,
            resolution: RESOLUTION as f32,
            width: CELLS as u32,
            height: CELLS as u32,
            origin: Pose { position: Vector3 { x: -HALF_EXTENT, y: -HALF_EXTENT, z: 0.0 }, ..Pose::default() },
            data: self.cells.as_flattened().into(),
            ..Default::default()
        }
    }
}

/// What the image shows where a point of the floor should be.
#[derive(Clone, Copy, PartialEq)]
enum Shown {
    ClearFloor,
    Obstacle,
    /// An egg or a hen, which is marked by its own footprint.
    KnownObject,
    /// The point is outside the image, or behind the robot's own parts.
    OutOfView,
}

/// Looks points of the floor up in one frame.
struct FloorView<'a> {
    detections: &'a Detections,
    camera: &'a Camera,
    rig: &'a Rig,
    optical_from_ground: clutch_geometry::Pose<Optical, Ground>,
    max_tangent_squared: f64,
}

impl<'a> FloorView<'a> {
    fn new(detections: &'a Detections, camera: &'a Camera, rig: &'a Rig) -> Self {
        let optical_from_ground = camera.ground_from_optical.inverse();
        Self { detections, camera, rig, optical_from_ground, max_tangent_squared: max_tangent_squared(camera) }
    }

    fn at(&self, on_floor: Vector2<f64>) -> Shown {
        let point = self.optical_from_ground * Point::new(on_floor.x, on_floor.y, 0.0);
        if point.x * point.x + point.y * point.y > self.max_tangent_squared * point.z * point.z {
            return Shown::OutOfView;
        }
        let Some(Pixel { x, y }) = self.camera.intrinsics.project(point) else { return Shown::OutOfView };
        let pixel = [x as f32, y as f32];
        let size = self.detections.size();
        let image = BoundingBox::from_edges(0.0, 0.0, size.width as f32, size.height as f32);
        if !image.contains(pixel) || self.rig.is_own_part(pixel, size) {
            Shown::OutOfView
        } else if !self.detections.is_background(pixel) {
            Shown::KnownObject
        } else if self.detections.is_floor(pixel) == Some(false) {
            Shown::Obstacle
        } else {
            Shown::ClearFloor
        }
    }
}

/// The coordinate of the centre of a row or a column, in metres.
fn cell_centre(index: usize) -> f64 {
    (index as f64 + 0.5) * RESOLUTION - HALF_EXTENT
}

/// The rows or columns that reach to within `radius` of a coordinate.
fn cells_around(coordinate: f64, radius: f64) -> Range<usize> {
    let start = ((coordinate - radius + HALF_EXTENT) / RESOLUTION) as usize;
    let end = ((coordinate + radius + HALF_EXTENT) / RESOLUTION).ceil() as usize;
    start..end.min(CELLS)
}

/// The squared tangent of the widest angle in the image.
///
/// A distortion polynomial folds points that lie further out back into the image, so those must not be projected.
fn max_tangent_squared(camera: &Camera) -> f64 {
    let centre = camera.intrinsics.centre();
    // The calibration may not hold in the corner itself, so pixels nearer to the centre are tried in turn.
    for towards_corner in [1.1, 1.0, 0.9, 0.8, 0.6] {
        let pixel = Pixel { x: centre.x * (1.0 - towards_corner), y: centre.y * (1.0 - towards_corner) };
        if let Some(ray) = camera.intrinsics.unproject(pixel) {
            return ray.x * ray.x + ray.y * ray.y;
        }
    }
    0.0
}

//! The floor that a frame shows clear.
//!
//! The network knows eggs and hens, and not walls: so clear means in view, and with nothing that it knows in the way.

use clutch_bus::messages::{Header, OccupancyGrid, Place, Pose, Vector3};
use clutch_geometry::{Camera, Pixel, Point};
use clutch_network::Detections;

use crate::Rig;

/// The grid is so many cells each way, with the robot in its middle.
const CELLS: usize = 64;
/// A cell's side, in metres.
const SIDE: f64 = 0.05;
const REACH: f64 = CELLS as f64 * SIDE / 2.0;

/// The floor around the robot, as one frame showed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Floor([[i8; CELLS]; CELLS]);

impl Default for Floor {
    fn default() -> Self {
        Self([[OccupancyGrid::UNKNOWN; CELLS]; CELLS])
    }
}

fn middle(cell: usize) -> f64 {
    (cell as f64 + 0.5) * SIDE - REACH
}

impl Floor {
    /// Clears each cell whose middle is in plain view.
    pub(super) fn look(&mut self, detections: &Detections, camera: &Camera, rig: &Rig) {
        let (size, optical_from_ground, widest) =
            (detections.size(), camera.ground_from_optical.inverse(), widest(camera));
        for (row, cells) in self.0.iter_mut().enumerate() {
            for (column, cell) in cells.iter_mut().enumerate() {
                let point = optical_from_ground * Point::new(middle(column), middle(row), 0.0);
                let is_in_lens = point.x * point.x + point.y * point.y <= widest * point.z * point.z;
                let pixel = is_in_lens.then(|| camera.intrinsics.project(point)).flatten();
                let is_clear = |pixel: [f32; 2]| detections.is_background(pixel) && !rig.is_own_part(pixel, size);
                if pixel.is_some_and(|Pixel { x, y }| is_clear([x as f32, y as f32])) {
                    *cell = OccupancyGrid::FREE;
                }
            }
        }
    }

    /// Fills each cell that a footprint may reach into.
    pub(super) fn occupy(&mut self, Place { position, radius }: Place) {
        let reach = radius + SIDE * std::f64::consts::FRAC_1_SQRT_2;
        let span = |at: f64| {
            ((at - reach + REACH) / SIDE) as usize..(((at + reach + REACH) / SIDE).ceil() as usize).min(CELLS)
        };
        for (row, column) in span(position.y).flat_map(|row| span(position.x).map(move |column| (row, column))) {
            if Point::new(middle(column), middle(row), position.z).distance(position) <= reach {
                self.0[row][column] = OccupancyGrid::OCCUPIED;
            }
        }
    }

    /// From a message of its own; any other grid shows nothing.
    pub fn from_grid(grid: &OccupancyGrid) -> Self {
        grid.data.as_chunks().0.try_into().map_or_else(|_| Self::default(), Self)
    }

    /// As a message.
    pub fn to_grid(&self, header: Header) -> OccupancyGrid {
        let origin = Pose { position: Vector3 { x: -REACH, y: -REACH, z: 0.0 }, ..Pose::default() };
        let (side, data) = (CELLS as u32, self.0.as_flattened().into());
        OccupancyGrid { header, resolution: SIDE as f32, width: side, height: side, origin, data, ..Default::default() }
    }
}

/// The square of the widest tangent in the picture. A lens's polynomial folds what lies further out back into it.
fn widest(camera: &Camera) -> f64 {
    let (lens, centre) = (camera.intrinsics, camera.intrinsics.centre());
    let corner = |share: f64| lens.unproject(Pixel { x: centre.x * (1.0 - share), y: centre.y * (1.0 - share) });
    [1.1, 1.0, 0.9, 0.8, 0.6].into_iter().find_map(corner).map_or(0.0, |ray| ray.x * ray.x + ray.y * ray.y)
}

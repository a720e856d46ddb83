//! The floor that a snapshot shows to be clear, drawn back into its picture.

use clutch_bus::messages::{OccupancyGrid, Snapshot};
use clutch_geometry::Pixel;
use clutch_image::Size;

use crate::Setup;

/// For each cell of a coarse grid over the picture, row by row, whether it shows clear floor. `None` if the camera is not
/// described.
pub fn floor_mask(snapshot: &Snapshot, cells: Size) -> Option<Vec<bool>> {
    let Snapshot { setup, eggs, tracks, floor, .. } = snapshot;
    let size = Size::new(eggs.width as usize, eggs.height as usize);
    let rig = Setup::from_json(&setup.data).ok()?.rig()?;
    let camera = rig.camera(size, tracks.posed.then(|| tracks.pose.into()))?;
    let centre = |cell: usize, cells: usize, pixels: usize| (cell as f64 + 0.5) * pixels as f64 / cells as f64;
    let is_clear = |index: usize| {
        let x = centre(index % cells.width, cells.width, size.width);
        let y = centre(index / cells.width, cells.height, size.height);
        camera.locate(Pixel { x, y }, 0.0).is_ok_and(|point| floor.value_at(point) == OccupancyGrid::FREE)
    };
    Some((0..cells.area()).map(is_clear).collect())
}

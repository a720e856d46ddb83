//! The outline of one instance, finer than the network's cells.

use clutch_image::{BoundingBox, Size};

use crate::detections::{BACKGROUND, label_logit};
use crate::{Detections, Instance, Tensor};

/// The direction of each side of a cell: left, up, right and down. Each is a right turn from the one before.
const SIDE_DIRECTIONS: [[f32; 2]; 4] = [[-1.0, 0.0], [0.0, -1.0], [1.0, 0.0], [0.0, 1.0]];

/// What lies on the other side of an outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeKind {
    /// Nothing that was found.
    Background,
    /// Another instance, which may be in front or behind.
    Instance,
    /// The image's edge.
    Border,
}

impl Detections {
    /// Points on the outline of one of its instances, in the source image's pixels and in no order.
    /// There is a point wherever a cell of the instance has a neighbour that is not part of the instance.
    pub fn outline(&self, instance: &Instance) -> impl Iterator<Item = ([f32; 2], EdgeKind)> {
        let (maps, [left, top]) = self.maps_of(instance);
        let points = maps.outline_in_own_maps(instance.id, instance.bounds.translated([-left, -top]));
        points.map(move |([x, y], kind)| ([left + x, top + y], kind))
    }

    fn outline_in_own_maps(&self, id: u16, bounds: BoundingBox) -> impl Iterator<Item = ([f32; 2], EdgeKind)> {
        let grid = self.logits.size();
        let [cell_width, cell_height] = self.cell_size();
        let columns = (bounds.x / cell_width) as usize..((bounds.right() / cell_width) as usize + 1).min(grid.width);
        let rows = (bounds.y / cell_height) as usize..((bounds.bottom() / cell_height) as usize + 1).min(grid.height);
        let is_inside = move |cell: usize| self.instance_ids.get(cell) == Some(&id);
        let cells = rows.flat_map(move |y| columns.clone().map(move |x| y * grid.width + x));
        cells.filter(move |&cell| is_inside(cell)).flat_map(move |cell| {
            neighbours(cell, grid).into_iter().enumerate().filter_map(move |(side, neighbour)| {
                let kind = match neighbour {
                    Some(neighbour) if is_inside(neighbour) => return None,
                    Some(neighbour) if self.labels[neighbour] == BACKGROUND => EdgeKind::Background,
                    Some(_) => EdgeKind::Instance,
                    None => EdgeKind::Border,
                };
                Some((self.edge_point(cell, side), kind))
            })
        })
    }

    /// Where the outline crosses one side of a cell, in the source image's pixels.
    pub(crate) fn edge_point(&self, cell: usize, side: usize) -> [f32; 2] {
        let grid = self.logits.size();
        let distance = distance_to_edge(&self.logits, &self.labels, cell, neighbours(cell, grid)[side]);
        let [x, y] = cell_centre(cell, grid);
        let [dx, dy] = SIDE_DIRECTIONS[side];
        let [cell_width, cell_height] = self.cell_size();
        [(x + dx * distance) * cell_width, (y + dy * distance) * cell_height]
    }
}

/// The cells to the left of, above, to the right of and below a cell, where the grid has them.
#[inline]
pub(crate) fn neighbours(cell: usize, grid: Size) -> [Option<usize>; 4] {
    let x = cell % grid.width;
    let y = cell / grid.width;
    [
        (x > 0).then(|| cell - 1),
        (y > 0).then(|| cell - grid.width),
        (x + 1 < grid.width).then_some(cell + 1),
        (y + 1 < grid.height).then_some(cell + grid.width),
    ]
}

/// The centre of a cell, in cells from the grid's top left corner.
pub(crate) fn cell_centre(cell: usize, grid: Size) -> [f32; 2] {
    [(cell % grid.width) as f32 + 0.5, (cell / grid.width) as f32 + 0.5]
}

/// The distance from a cell's centre towards a neighbour at which the neighbour's label takes over, in cells.
/// It is half a cell if there is no neighbour, or if both have the same label.
#[inline]
pub(crate) fn distance_to_edge(logits: &Tensor, labels: &[u8], cell: usize, neighbour: Option<usize>) -> f32 {
    match neighbour {
        Some(neighbour) if labels[neighbour] != labels[cell] => {
            let margin = |at: usize| label_logit(logits, at, labels[cell]) - label_logit(logits, at, labels[neighbour]);
            margin(cell) / (margin(cell) - margin(neighbour)).max(1.0)
        }
        _ => 0.5,
    }
}

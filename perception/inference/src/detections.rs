//! What was found in one image.
//!
//! The network's output has a lower resolution than the image. Its positions are called *cells*.

use std::cmp::Ordering;

use clutch_image::{BoundingBox, Image, Size, class_colour};

use crate::tiles::Tile;
use crate::{Class, Tensor};

/// The label of a cell that belongs to no class. Every other label is a class's index plus one.
pub(crate) const BACKGROUND: u8 = 0;

/// One egg, one hen, or one object of another class.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instance {
    /// An index into the model's classes.
    pub class: usize,
    /// The network's confidence, from 0 to 1.
    pub score: f32,
    /// The bounding box in the source image.
    pub bounds: BoundingBox,
    /// The value that the instance's cells hold in [`Detections::instance_ids`].
    pub(crate) id: u16,
    /// The index of the tile in whose maps it was found, if it was not found in those of the whole image.
    pub(crate) tile: Option<usize>,
}

impl Instance {
    /// The order of [`Detections::instances`]: by score, and then from left to right.
    pub(crate) fn best_first(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.bounds.x.total_cmp(&other.bounds.x))
    }
}

/// The instances in one image, and the maps from which their masks are drawn.
/// Passing the same value to each detection reuses its memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Detections {
    pub(crate) size: Size,
    pub(crate) instances: Vec<Instance>,
    pub(crate) logits: Tensor,
    /// For each cell of `logits`, the class of its instance plus one, or [`BACKGROUND`].
    pub(crate) labels: Vec<u8>,
    /// For each cell, the id of its instance, or 0.
    pub(crate) instance_ids: Vec<u16>,
    /// If the last channel of `logits` is the floor's, this is the logit above which a point is floor.
    pub(crate) min_floor_logit: Option<f32>,
    /// The parts of a large image that were searched by themselves.
    pub(crate) tiles: Vec<Tile>,
}

impl Default for Detections {
    fn default() -> Self {
        Self {
            size: Size::default(),
            instances: Vec::with_capacity(Self::MAX_INSTANCES),
            logits: Tensor::default(),
            labels: Vec::new(),
            instance_ids: Vec::new(),
            min_floor_logit: None,
            tiles: Vec::new(),
        }
    }
}

impl Detections {
    /// The most instances that one image gives. If there are more, those with the weakest cores are dropped.
    pub const MAX_INSTANCES: usize = 1024;

    /// The size of the source image.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The instances, best score first.
    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// Whether a point lies within the source image, and on no instance.
    #[inline]
    pub fn is_background(&self, [x, y]: [f32; 2]) -> bool {
        let x_fraction = x / self.size.width as f32;
        let y_fraction = y / self.size.height as f32;
        if !(0.0..1.0).contains(&x_fraction) || !(0.0..1.0).contains(&y_fraction) {
            return false;
        }
        let grid = self.logits.size();
        let column = (x_fraction * grid.width as f32) as usize;
        let row = (y_fraction * grid.height as f32) as usize;
        self.labels.get(row * grid.width + column) == Some(&BACKGROUND)
            && (self.tiles.is_empty()
                || !self.instances.iter().any(|instance| instance.tile.is_some() && instance.bounds.contains([x, y])))
    }

    /// Becomes a copy of `other`, allocating only if it has never been as large.
    pub fn copy_from(&mut self, other: &Self) {
        self.size = other.size;
        self.instances.clone_from(&other.instances);
        self.logits.copy_from(&other.logits);
        self.labels.clone_from(&other.labels);
        self.instance_ids.clone_from(&other.instance_ids);
        self.min_floor_logit = other.min_floor_logit;
        self.tiles.resize_with(other.tiles.len(), Tile::default);
        for (tile, other) in self.tiles.iter_mut().zip(&other.tiles) {
            tile.origin = other.origin;
            tile.detections.copy_from(&other.detections);
        }
    }

    /// For each pixel of the source image scaled to `size`: the class of its instance plus one, or 0.
    /// Outlines run between the cells, where the interpolated logits cross.
    pub fn mask(&self, size: Size) -> Vec<u8> {
        let grid = self.logits.size();
        let columns: Vec<_> = (0..size.width).map(|x| Interpolation::of_pixel(x, size.width, grid.width)).collect();
        let mut mask = Vec::with_capacity(size.area());
        for y in 0..size.height {
            let row = Interpolation::of_pixel(y, size.height, grid.height);
            mask.extend(columns.iter().map(|&column| self.interpolated_label(column, row)));
        }
        self.add_tile_instances(&mut mask, size);
        mask
    }

    /// Among the labels of the four cells around a point, the one whose interpolated logit is highest.
    #[inline]
    pub(crate) fn interpolated_label(&self, column: Interpolation, row: Interpolation) -> u8 {
        let top = row.before * self.logits.size().width;
        let bottom = row.after * self.logits.size().width;
        let cells = [top + column.before, top + column.after, bottom + column.before, bottom + column.after];
        let labels = cells.map(|cell| self.labels[cell]);
        if labels == [labels[0]; 4] {
            return labels[0];
        }
        let s = column.fraction;
        let t = row.fraction;
        let weights = [(1.0 - s) * (1.0 - t), s * (1.0 - t), (1.0 - s) * t, s * t];
        let logit = |label: u8| -> f32 {
            cells.iter().zip(weights).map(|(&cell, weight)| weight * label_logit(&self.logits, cell, label)).sum()
        };
        labels.into_iter().max_by(|&a, &b| logit(a).total_cmp(&logit(b))).unwrap_or(BACKGROUND)
    }

    /// Draws the floor, the masks and the boxes on the source image, or on a scaled copy of it.
    pub fn draw_on(&self, image: &mut Image) {
        image.tint(&self.mask_with_floor(image.size()));
        let scale = image.size().width as f32 / self.size.width as f32;
        for instance in &self.instances {
            image.draw_box(instance.bounds.scaled(scale), class_colour(instance.class as u8 + 1));
        }
    }

    /// Writes each instance's class and score above its box, as [`Detections::draw_on`] draws that.
    pub fn draw_captions_on(&self, image: &mut Image, classes: &[Class]) {
        let scale = image.size().width as f32 / self.size.width as f32;
        // Where captions overlap, that of the best score is on top.
        for instance in self.instances.iter().rev() {
            let text = format!("{} {:.2}", classes[instance.class].name, instance.score);
            image.draw_caption(&text, instance.bounds.scaled(scale), class_colour(instance.class as u8 + 1));
        }
    }

    /// The size of a cell along x and y, in pixels of the source image.
    pub(crate) fn cell_size(&self) -> [f32; 2] {
        let grid = self.logits.size();
        [self.size.width as f32 / grid.width as f32, self.size.height as f32 / grid.height as f32]
    }
}

/// A point between two neighbouring samples on one axis.
#[derive(Clone, Copy)]
pub(crate) struct Interpolation {
    pub before: usize,
    pub after: usize,
    /// The weight of `after`, from 0 to 1.
    pub fraction: f32,
}

impl Interpolation {
    /// The point at `coordinate` on an axis of `length` samples, where sample 0 covers 0 to 1.
    pub(crate) fn new(coordinate: f32, length: usize) -> Self {
        let index = (coordinate - 0.5).max(0.0);
        Self {
            before: (index as usize).min(length - 1),
            after: (index as usize + 1).min(length - 1),
            fraction: index - (index as u32) as f32,
        }
    }

    /// The value at this point, given those of its two samples.
    pub(crate) fn between(self, before: f32, after: f32) -> f32 {
        before + (after - before) * self.fraction
    }

    /// The centre of a pixel, on an axis that is `pixels` long in the image and `cells` long in the grid.
    pub(crate) fn of_pixel(pixel: usize, pixels: usize, cells: usize) -> Self {
        Self::new((pixel as f32 + 0.5) * cells as f32 / pixels as f32, cells)
    }
}

/// A cell's quantised logit for a label. The background's is 0 by definition.
pub(crate) fn label_logit(logits: &Tensor, cell: usize, label: u8) -> f32 {
    if label == BACKGROUND { 0.0 } else { logits.cell(cell)[usize::from(label) - 1].into() }
}

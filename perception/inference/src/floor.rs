//! Where the network sees floor.

use clutch_image::Size;

use crate::Detections;
use crate::detections::{BACKGROUND, Interpolation};

/// Something that is not floor is an obstacle if it is at least this many cells high in the image.
const MIN_OBSTACLE_CELLS: usize = 6;

impl Detections {
    /// Whether they come from a model that tells floor from obstacles.
    pub fn has_floor(&self) -> bool {
        self.min_floor_logit.is_some()
    }

    /// Whether a point of the source image shows floor, by that output alone: an egg may lie there.
    /// It is `None` outside the image, and for a model that does not see the floor.
    #[inline]
    pub fn is_floor(&self, [x, y]: [f32; 2]) -> Option<bool> {
        let is_inside = (0.0..self.size.width as f32).contains(&x) && (0.0..self.size.height as f32).contains(&y);
        let min_logit = self.min_floor_logit.filter(|_| is_inside)?;
        let grid = self.logits.size();
        let [cell_width, cell_height] = self.cell_size();
        let column = Interpolation::new(x / cell_width, grid.width);
        let row = Interpolation::new(y / cell_height, grid.height);
        Some(self.floor_logit(column, row) > min_logit)
    }

    /// For each column of cells, the lowest point where an obstacle stands on clear floor, in the source image's pixels.
    pub fn obstacle_feet(&self) -> impl Iterator<Item = [f32; 2]> {
        let grid = self.logits.size();
        let [cell_width, cell_height] = self.cell_size();
        (0..grid.width).filter_map(move |x| {
            let min_logit = self.min_floor_logit?;
            let is_background = |y: usize| self.labels[y * grid.width + x] == BACKGROUND;
            let is_floor = |y: usize| {
                self.logits.cell(y * grid.width + x).last().is_some_and(|&logit| f32::from(logit) > min_logit)
            };
            let is_foot = |&y: &usize| {
                (y - MIN_OBSTACLE_CELLS..y).rev().all(|above| !is_floor(above) && is_background(above))
                    && is_floor(y)
                    && is_background(y)
            };
            let y = (MIN_OBSTACLE_CELLS..grid.height).rev().find(is_foot)?;
            Some([(x as f32 + 0.5) * cell_width, y as f32 * cell_height])
        })
    }

    /// For each pixel of the source image scaled to `size`, whether it is clear floor: floor with no instance on it.
    /// It is `None` for a model that does not see the floor.
    pub fn floor_mask(&self, size: Size) -> Option<Vec<bool>> {
        let min_logit = self.min_floor_logit?;
        let grid = self.logits.size();
        let columns: Vec<_> = (0..size.width).map(|x| Interpolation::of_pixel(x, size.width, grid.width)).collect();
        let mut mask = Vec::with_capacity(size.area());
        for (y, labels) in self.mask(size).chunks(size.width).enumerate() {
            let row = Interpolation::of_pixel(y, size.height, grid.height);
            let is_clear = |(&label, &column)| label == BACKGROUND && self.floor_logit(column, row) > min_logit;
            mask.extend(labels.iter().zip(&columns).map(is_clear));
        }
        Some(mask)
    }

    /// Like [`Detections::mask`], but clear floor has the value that follows those of the classes.
    pub fn mask_with_floor(&self, size: Size) -> Vec<u8> {
        let floor_label = (self.logits.channels() / 2 + 1) as u8;
        let mut mask = self.mask(size);
        for (label, is_clear) in mask.iter_mut().zip(self.floor_mask(size).unwrap_or_default()) {
            if is_clear {
                *label = floor_label;
            }
        }
        mask
    }

    #[inline]
    fn floor_logit(&self, column: Interpolation, row: Interpolation) -> f32 {
        let channel = self.logits.channels() - 1;
        let at = |x: usize, y: usize| f32::from(self.logits.cell(y * self.logits.size().width + x)[channel]);
        let along_row = |y: usize| column.between(at(column.before, y), at(column.after, y));
        row.between(along_row(row.before), along_row(row.after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FloorOutput;

    /// 4x4 cells of 4x4 pixels. The floor's logit rises from -3 in the top row to 3 in the bottom row, where the first
    /// cell is an egg.
    fn detections(threshold: f32) -> Detections {
        let min_floor_logit = Some(FloorOutput { threshold }.min_logit());
        let mut detections = Detections { size: Size::new(16, 16), min_floor_logit, ..Detections::default() };
        for (cell, logits) in detections.logits.reshape(Size::new(4, 4), 3).chunks_mut(3).enumerate() {
            logits.copy_from_slice(&[if cell == 12 { 40 } else { -40 }, 0, 16 * (cell / 4) as i8 - 24]);
        }
        detections.labels = (0..16).map(|cell| u8::from(cell == 12)).collect();
        detections
    }

    #[test]
    fn the_floor_begins_between_cells_where_its_probability_passes_the_threshold() {
        for (threshold, first_row) in [(0.5, 8), (0.62, 9), (0.88, 12)] {
            let mask = detections(threshold).floor_mask(Size::new(16, 16)).unwrap();
            assert_eq!((0..16).position(|y| mask[y * 16 + 12]), Some(first_row), "at {threshold}");
        }
    }

    #[test]
    fn a_post_of_one_cell_has_a_foot_and_a_speck_or_a_hen_has_none() {
        let mut detections =
            Detections { size: Size::new(12, 40), min_floor_logit: Some(0.0), ..Detections::default() };
        let is_post = |cell: usize| cell / 3 < 7 && cell % 3 < 2;
        for (cell, logits) in detections.logits.reshape(Size::new(3, 10), 3).chunks_mut(3).enumerate() {
            logits.copy_from_slice(&[0, 0, if is_post(cell) || cell == 20 { -40 } else { 40 }]);
        }
        detections.labels = (0..30).map(|cell| u8::from(is_post(cell) && cell % 3 == 1)).collect();
        assert_eq!(detections.obstacle_feet().collect::<Vec<_>>(), [[2.0, 28.0]]);
    }

    #[test]
    fn an_egg_lies_on_floor_that_is_not_clear() {
        let detections = detections(0.5);
        assert_eq!(detections.is_floor([1.5, 14.5]), Some(true));
        assert!(!detections.floor_mask(detections.size()).unwrap()[14 * 16 + 1]);
        assert_eq!(detections.is_floor([1.5, 2.5]), Some(false));
        assert_eq!(detections.is_floor([1.5, 16.0]), None);
    }
}

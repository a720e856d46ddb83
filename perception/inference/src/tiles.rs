//! Searching a large image in tiles. The network sees the whole image scaled down, where a distant egg is too small.
//!
//! A photo is cut into a grid of tiles. A robot's frame has one tile, the band of rows that shows the far floor.
//! A tile adds only small eggs. Hens, the floor and larger eggs come from the whole image, which has their surroundings.

use clutch_image::{BoundingBox, Image, Size};

use crate::detections::{BACKGROUND, Interpolation};
use crate::{Detections, Instance};

const MAX_TILES_PER_SIDE: usize = 3;
/// A band is searched only if the network then sees it at least this many times as large as in the whole image.
const MIN_BAND_MAGNIFICATION: f32 = 1.2;
/// An egg is small up to this length, in pixels of the network's input for the whole photo.
const MAX_SMALL_EGG_LENGTH: f32 = 22.0;
/// Small eggs that touch may be found as one in the whole photo. They replace it if they fill this share of its box.
const MIN_EXPLAINED_SHARE: f32 = 0.5;
/// An egg this near to a tile's edge, in pixels, may be cut by it.
const EDGE_MARGIN: f32 = 2.0;

/// How many times smaller a photo is when it has `input_area` pixels.
pub(crate) fn reduction(photo: Size, input_area: usize) -> f32 {
    (photo.area() as f32 / input_area as f32).sqrt()
}

/// How a photo is cut into tiles. They overlap so far that each small egg is whole in one of them.
pub(crate) struct Tiling {
    photo: Size,
    tile: Size,
    /// 0 for a photo that has too few pixels to gain from tiles.
    tiles_per_side: usize,
    /// The length up to which an egg is small, in the photo's pixels.
    pub max_egg_length: f32,
}

impl Tiling {
    /// For a network that sees `input_area` pixels at a time.
    pub(crate) fn new(photo: Size, input_area: usize) -> Self {
        let reduction = reduction(photo, input_area);
        let count = (reduction.round() as usize).clamp(1, MAX_TILES_PER_SIDE);
        let max_egg_length = MAX_SMALL_EGG_LENGTH * reduction;
        let overlap = (max_egg_length + 2.0 * EDGE_MARGIN).ceil() as usize + 1;
        let side = |whole: usize| (whole + (count - 1) * overlap).div_ceil(count).min(whole);
        let tile = Size::new(side(photo.width), side(photo.height));
        Self { photo, tile, tiles_per_side: if count > 1 { count } else { 0 }, max_egg_length }
    }

    /// Whether a search of so many rows by themselves shows more than the whole image does.
    pub(crate) fn gains_from_band(&self, rows: usize) -> bool {
        self.tiles_per_side > 0 && (self.photo.height as f32 / rows as f32).sqrt() >= MIN_BAND_MAGNIFICATION
    }

    pub(crate) fn areas(&self) -> impl Iterator<Item = Area> {
        let count = self.tiles_per_side;
        (0..count * count).map(move |index| {
            let left = (self.photo.width - self.tile.width) * (index % count) / (count - 1);
            let top = (self.photo.height - self.tile.height) * (index / count) / (count - 1);
            Area { origin: [left, top], size: self.tile }
        })
    }
}

/// A rectangle of a photo's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Area {
    /// Its top left pixel.
    pub origin: [usize; 2],
    pub size: Size,
}

impl Area {
    pub(crate) fn crop(self, photo: &Image) -> Image {
        let [left, top] = self.origin;
        Image::from_fn(self.size, |x, y| photo.row(top + y)[left + x])
    }

    /// Whether a box lies inside it, and at least `margin` from each edge that is not also the photo's edge.
    pub(crate) fn holds(self, bounds: BoundingBox, margin: f32, photo: Size) -> bool {
        let [left, top] = self.origin;
        let right = left + self.size.width;
        let bottom = top + self.size.height;
        (left == 0 || bounds.x >= left as f32 + margin)
            && (top == 0 || bounds.y >= top as f32 + margin)
            && (right >= photo.width || bounds.right() <= right as f32 - margin)
            && (bottom >= photo.height || bounds.bottom() <= bottom as f32 - margin)
    }
}

/// One part of a photo, and what was found in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tile {
    /// Its top left pixel in the photo.
    pub origin: [usize; 2],
    pub detections: Detections,
}

impl Tile {
    fn offset(&self) -> [f32; 2] {
        self.origin.map(|pixels| pixels as f32)
    }

    /// Its eggs that no edge of it may have cut, in the photo's pixels. `index` is its place among the photo's tiles.
    pub(crate) fn whole_eggs(
        &self,
        egg_class: usize,
        index: usize,
        photo: Size,
    ) -> impl Iterator<Item = Instance> + Clone {
        let area = Area { origin: self.origin, size: self.detections.size };
        let eggs = self.detections.instances.iter().filter(move |instance| instance.class == egg_class);
        eggs.map(move |egg| Instance { bounds: egg.bounds.translated(self.offset()), tile: Some(index), ..*egg })
            .filter(move |egg| area.holds(egg.bounds, EDGE_MARGIN, photo))
    }
}

pub(crate) fn length(instance: &Instance) -> f32 {
    instance.bounds.width.max(instance.bounds.height)
}

fn box_area(instance: &Instance) -> f32 {
    instance.bounds.width * instance.bounds.height
}

impl Detections {
    /// Adds a tile's eggs of up to `max_length` pixels. They replace what the whole photo showed of the same eggs.
    pub(crate) fn merge(&mut self, tile: Tile, egg_class: usize, max_length: f32) {
        let index = self.tiles.len();
        let eggs = tile.whole_eggs(egg_class, index, self.size).filter(|egg| length(egg) <= max_length);
        let is_explained = |other: &Instance| {
            let within = eggs.clone().filter(|egg| other.bounds.contains(egg.bounds.centre()));
            let explained_area: f32 = within.map(|egg| box_area(&egg)).sum();
            other.class == egg_class && explained_area >= MIN_EXPLAINED_SHARE * box_area(other)
        };
        for egg in eggs.clone() {
            let centre = egg.bounds.centre();
            let is_in_earlier_tile =
                |other: &Instance| other.tile.is_some_and(|earlier| earlier < index) && other.bounds.contains(centre);
            if self.instances.iter().any(is_in_earlier_tile) || self.instances.len() == Self::MAX_INSTANCES {
                continue;
            }
            match self.instance_at(centre) {
                Some(other) if is_explained(&other) => self.remove(other),
                // It is a part of a hen, or of a large egg.
                Some(_) => continue,
                None => {}
            }
            self.instances.push(egg);
        }
        drop(eggs);
        self.tiles.push(tile);
        self.instances.sort_unstable_by(Instance::best_first);
    }

    /// The instance that the maps of the whole photo have at a point.
    pub(crate) fn instance_at(&self, [x, y]: [f32; 2]) -> Option<Instance> {
        let [cell_width, cell_height] = self.cell_size();
        let cell = (y / cell_height) as usize * self.logits.size().width + (x / cell_width) as usize;
        let id = *self.instance_ids.get(cell)?;
        self.instances.iter().find(|instance| instance.tile.is_none() && instance.id == id).copied()
    }

    /// Takes an instance out of the list and the maps, if it is there.
    pub(crate) fn remove(&mut self, instance: Instance) {
        let Some(position) = self.instances.iter().position(|other| *other == instance) else { return };
        self.instances.remove(position);
        if instance.tile.is_some() {
            return;
        }
        let channels = self.logits.channels();
        let logits = self.logits.reshape(self.logits.size(), channels);
        for (cell, id) in self.instance_ids.iter_mut().enumerate().filter(|(_, id)| **id == instance.id) {
            *id = 0;
            self.labels[cell] = BACKGROUND;
            // The outline of a neighbour lies where the logits cross.
            logits[cell * channels + instance.class] *= -1;
        }
    }

    /// The maps in which an instance was found, and where their top left corner lies in the photo.
    pub(crate) fn maps_of(&self, instance: &Instance) -> (&Self, [f32; 2]) {
        match instance.tile.map(|index| &self.tiles[index]) {
            Some(tile) => (&tile.detections, tile.offset()),
            None => (self, [0.0; 2]),
        }
    }

    /// Draws the instances that come from tiles into a mask of the photo, which is scaled to `size`.
    pub(crate) fn add_tile_instances(&self, mask: &mut [u8], size: Size) {
        let x_scale = size.width as f32 / self.size.width as f32;
        let y_scale = size.height as f32 / self.size.height as f32;
        for instance in self.instances.iter().filter(|instance| instance.tile.is_some()) {
            let (maps, [left, top]) = self.maps_of(instance);
            let grid = maps.logits.size();
            let [cell_width, cell_height] = maps.cell_size();
            let label = instance.class as u8 + 1;
            let bounds = instance.bounds;
            for y in (bounds.y * y_scale) as usize..((bounds.bottom() * y_scale).ceil() as usize).min(size.height) {
                let row = Interpolation::new(((y as f32 + 0.5) / y_scale - top) / cell_height, grid.height);
                for x in (bounds.x * x_scale) as usize..((bounds.right() * x_scale).ceil() as usize).min(size.width) {
                    let column = Interpolation::new(((x as f32 + 0.5) / x_scale - left) / cell_width, grid.width);
                    if maps.interpolated_label(column, row) == label {
                        mask[y * size.width + x] = label;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    const INPUT_AREA: usize = 640 * 480;

    #[test]
    fn the_number_of_tiles_grows_with_the_photo_up_to_nine() {
        let count = |width, height| Tiling::new(Size::new(width, height), INPUT_AREA).areas().count();
        assert_eq!(
            [count(1, 1), count(800, 600), count(1280, 720), count(1920, 1080), count(8000, 6000)],
            [0, 0, 4, 9, 9]
        );
    }

    #[test]
    fn a_band_is_searched_only_where_that_shows_more_pixels() {
        let gains = |width, height, rows| Tiling::new(Size::new(width, height), INPUT_AREA).gains_from_band(rows);
        assert!(gains(1280, 720, 240));
        assert!(!gains(1280, 720, 600));
        assert!(!gains(640, 480, 100));
    }

    #[test]
    fn every_small_egg_is_whole_in_some_tile() {
        let rng = &mut Pcg64Mcg::seed_from_u64(1);
        for _ in 0..5000 {
            let photo = Size::new(rng.random_range(1000..5000), rng.random_range(750..5000));
            let tiling = Tiling::new(photo, INPUT_AREA);
            let side = tiling.max_egg_length;
            let corner = [photo.width, photo.height].map(|whole| rng.random_range(0.0..whole as f32 - side));
            let egg = BoundingBox::from([0.0, 0.0, side, side]).translated(corner);
            assert!(tiling.areas().any(|area| area.holds(egg, EDGE_MARGIN, photo)), "{egg:?} in {photo}");
        }
    }
}

//! A second look at the small eggs of a photo.
//!
//! A small egg covers only a few cells. It is also often the brightest thing in the photo, so the contrast stretch
//! clips it to a flat spot. So a window around each candidate is magnified, stretched without clipping, and searched by
//! itself, together with its mirror image. What the window shows replaces the candidate.
//!
//! The size of a window and its magnification were chosen on held-out training sources.

use clutch_image::Size;

use crate::tiles::{Area, Tile, length};
use crate::{Detections, Engine, EngineError, Instance, Tensor};

/// The side of the network's input for a window.
pub(crate) const INPUT_SIDE: usize = 256;
/// A window is magnified until its egg is this long in the network's input. An egg is small if it was shorter.
const TARGET_LENGTH: f32 = 32.0;
/// A window adds eggs up to this length. The first look judges a larger thing better, even if it marked only a part.
const MAX_ADDED_LENGTH: f32 = 40.0;
/// A photo's pixels are not magnified further, because the network takes a blurred egg for something else.
const MAX_MAGNIFICATION: f32 = 2.0;
/// An egg is a candidate from this score up, even if the threshold is higher.
const MIN_CANDIDATE_SCORE: f32 = 0.2;
/// A window also decides on the other candidates that are at least this share of its side away from its edges.
const MARGIN_SHARE: f32 = 0.125;
/// This bounds the time. Candidates that get no window keep the result of the first look.
const MAX_WINDOWS: usize = 16;

/// The mean of the network's logits for an input and for its mirror image. Fewer things look like an egg in both.
pub(crate) fn run_mirrored(engine: &mut dyn Engine, input: &Tensor) -> Result<Tensor, EngineError> {
    let mut logits = Tensor::default();
    let mut mirror_logits = Tensor::default();
    engine.run(input, &mut logits)?;
    engine.run(&mirrored(input), &mut mirror_logits)?;
    let values = logits.reshape(logits.size(), logits.channels());
    for (logit, &other) in values.iter_mut().zip(mirrored(&mirror_logits).values()) {
        *logit = logit.midpoint(other);
    }
    Ok(logits)
}

fn mirrored(tensor: &Tensor) -> Tensor {
    let mut mirror = tensor.clone();
    let channels = tensor.channels();
    for row in mirror.reshape(tensor.size(), channels).chunks_exact_mut(tensor.size().width * channels) {
        row.reverse();
        row.chunks_exact_mut(channels).for_each(<[i8]>::reverse);
    }
    mirror
}

/// The square to search for an egg, unless the photo is too narrow for one.
fn window_around(egg: &Instance, photo: Size, reduction: f32) -> Option<Area> {
    let scale = (length(egg) / TARGET_LENGTH).max(reduction.min(1.0) / MAX_MAGNIFICATION);
    let side = ((INPUT_SIDE as f32 * scale).round() as usize).min(photo.width).min(photo.height);
    let start = |centre: f32, whole: usize| ((centre - side as f32 / 2.0).round() as usize).min(whole - side);
    let [x, y] = egg.bounds.centre();
    let window = Area { origin: [start(x, photo.width), start(y, photo.height)], size: Size::new(side, side) };
    (2.0 * length(egg) < side as f32).then_some(window)
}

/// The windows to search, and the candidates on which they decide.
#[derive(Debug, Default)]
pub(crate) struct SecondLook {
    pub windows: Vec<Area>,
    candidates: Vec<Instance>,
    /// [`MAX_ADDED_LENGTH`] in the photo's pixels.
    max_length: f32,
}

impl SecondLook {
    /// `eggs` are all that the first look found, also below the threshold. The best get their windows first.
    /// `reduction` is how many times smaller the network saw the photo.
    pub(crate) fn plan(mut eggs: Vec<Instance>, photo: Size, reduction: f32) -> Self {
        eggs.retain(|egg| egg.score >= MIN_CANDIDATE_SCORE && length(egg) < TARGET_LENGTH * reduction);
        eggs.sort_by(Instance::best_first);
        let mut look = Self { max_length: MAX_ADDED_LENGTH * reduction, ..Self::default() };
        for egg in eggs {
            let Some(own_window) = window_around(&egg, photo, reduction) else { continue };
            let covers_egg = |window: &Area| window.holds(egg.bounds, MARGIN_SHARE * window.size.width as f32, photo);
            if !look.windows.iter().any(covers_egg) {
                if look.windows.len() == MAX_WINDOWS {
                    continue;
                }
                look.windows.push(own_window);
            }
            look.candidates.push(egg);
        }
        look
    }

    /// Replaces the candidates with the eggs in `searched`, which has a tile for each window.
    pub(crate) fn apply(&self, searched: Vec<Tile>, egg_class: usize, detections: &mut Detections) {
        for &candidate in &self.candidates {
            detections.remove(candidate);
        }
        let mut eggs = Vec::new();
        for tile in searched {
            eggs.extend(tile.whole_eggs(egg_class, detections.tiles.len(), detections.size));
            detections.tiles.push(tile);
        }
        eggs.retain(|egg| length(egg) <= self.max_length);
        // Where windows overlap, the best view of an egg counts.
        eggs.sort_by(Instance::best_first);
        for egg in eggs {
            let centre = egg.bounds.centre();
            let is_same_egg = |other: &Instance| {
                other.class == egg_class
                    && (other.bounds.contains(centre) || egg.bounds.contains(other.bounds.centre()))
            };
            let is_taken = detections.instance_at(centre).is_some() || detections.instances.iter().any(is_same_egg);
            if !is_taken && detections.instances.len() < Detections::MAX_INSTANCES {
                detections.instances.push(egg);
            }
        }
        detections.instances.sort_unstable_by(Instance::best_first);
    }
}

#[cfg(test)]
mod tests {
    use clutch_image::BoundingBox;

    use super::*;

    const PHOTO: Size = Size::new(640, 480);

    fn egg(score: f32, [x, y]: [f32; 2], length: f32) -> Instance {
        Instance { class: 0, score, bounds: BoundingBox::from([x, y, length, length]), id: 0, tile: None }
    }

    #[test]
    fn neighbours_share_a_window_and_large_or_faint_eggs_get_none() {
        let small = [egg(0.9, [314.0, 234.0], 12.0), egg(0.3, [340.0, 250.0], 12.0), egg(0.5, [2.0, 456.0], 24.0)];
        let others = [egg(0.5, [100.0, 100.0], 40.0), egg(0.1, [500.0, 100.0], 12.0)];
        let look = SecondLook::plan([&small[..], &others].concat(), PHOTO, 1.0);
        let square = |origin, side| Area { origin, size: Size::new(side, side) };
        assert_eq!(look.windows, [square([256, 176], 128), square([0, 288], 192)]);
        assert_eq!(look.candidates, [small[0], small[2], small[1]]);
    }

    #[test]
    fn eggs_beyond_the_last_window_keep_their_first_look() {
        let row: Vec<_> = (0..20u8).map(|index| egg(0.9, [f32::from(index) * 200.0, 200.0], 12.0)).collect();
        let look = SecondLook::plan(row.clone(), Size::new(4000, 480), 1.0);
        assert_eq!(look.windows.len(), MAX_WINDOWS);
        assert_eq!(look.candidates, row[..MAX_WINDOWS]);
    }

    #[test]
    fn a_mirror_reverses_each_row_and_keeps_the_order_of_the_channels() {
        let mut tensor = Tensor::default();
        tensor.reshape(Size::new(2, 2), 2).copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!(mirrored(&tensor).values(), [3, 4, 1, 2, 7, 8, 5, 6]);
    }
}

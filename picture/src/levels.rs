//! Automatic levels: a dim or hazy picture is stretched to use the whole range of a byte.

use crate::Picture;

/// A map from a picture's values to stretched ones. It is the same for red, green and blue, so hues stay.
///
/// Dusk in a nest box fills a quarter of the range. Stretching it lets the network's first layers work
/// as they do by day, and keeps their 8-bit results from rounding to nothing.
#[derive(Clone, Debug)]
pub struct Levels([u8; 256]);

impl Levels {
    /// The narrowest range that is stretched in full: the gain is at most 4, so noise stays noise.
    const MIN_RANGE: i32 = 64;
    /// One value in this many may clip at each end, so that a lamp or a black corner does not set the range.
    const OUTLIERS: u32 = 200;

    /// The stretch for this picture, judged on every fourth pixel of every fourth row.
    pub fn of(picture: &Picture) -> Self {
        let mut counts = [0u32; 256];
        for y in (0..picture.size().height).step_by(4) {
            for &value in picture.row(y).iter().step_by(4).flatten() {
                counts[usize::from(value)] += 1;
            }
        }
        let allowed = counts.iter().sum::<u32>() / Self::OUTLIERS;
        let low = levels_within(counts.iter(), allowed);
        let high = 255 - levels_within(counts.iter().rev(), allowed);
        let range = (high - low).max(Self::MIN_RANGE);
        // A narrow range is widened in proportion to the room on each side: black stays black, white white.
        let low = low * (255 - range) / (255 - (high - low)).max(1);
        Self(std::array::from_fn(|value| (((value as i32 - low) * 255 + range / 2) / range).clamp(0, 255) as u8))
    }

    /// One stretched value.
    pub fn map(&self, value: u8) -> u8 {
        self.0[usize::from(value)]
    }

    /// Stretches a picture in place.
    pub fn apply(&self, picture: &mut Picture) {
        for value in picture.pixels_mut().as_flattened_mut() {
            *value = self.map(*value);
        }
    }
}

/// How many levels, from one end, hold no more than `allowed` values together.
fn levels_within<'a>(counts: impl Iterator<Item = &'a u32>, allowed: u32) -> i32 {
    let totals = counts.scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    totals.take_while(|&total| total <= allowed).count().min(255) as i32
}

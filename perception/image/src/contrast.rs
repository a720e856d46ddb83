//! Contrast stretching: a dim or hazy image is stretched to use the whole range of a byte.

use multiversion::multiversion;

use crate::Image;

/// The narrowest range that is stretched in full. It limits the gain to 4, so that noise is not taken for detail.
const MIN_RANGE: i32 = 64;
/// One value in this many may clip at each end, so that a lamp or a black corner does not set the range.
const VALUES_PER_OUTLIER: u32 = 200;
/// The histogram samples one pixel in this many, along each axis.
const SAMPLE_STRIDE: usize = 4;
/// The fractional bits of [`ContrastStretch::reciprocal`].
const RECIPROCAL_BITS: u32 = 24;

/// A map from an image's values to stretched ones. It is the same for red, green and blue, so hues stay.
///
/// Dusk in a nest box fills a quarter of the range. Stretching it lets the network's first layers work
/// as they do by day, and keeps their 8-bit results from rounding to zero.
#[derive(Clone, Debug)]
pub struct ContrastStretch {
    /// The value that becomes 0.
    low: u8,
    /// The value that becomes 255, minus `low`.
    range: u8,
    /// 1 / `range` in fixed point, rounded up. Multiplying by it divides exactly; vector units cannot divide.
    reciprocal: u32,
}

impl ContrastStretch {
    /// The stretch for an image, from the histogram of every fourth pixel of every fourth row.
    pub fn of(image: &Image) -> Self {
        let mut histogram = [0u32; 256];
        for y in (0..image.size().height).step_by(SAMPLE_STRIDE) {
            for &value in image.row(y).iter().step_by(SAMPLE_STRIDE).flatten() {
                histogram[usize::from(value)] += 1;
            }
        }
        let max_outliers = histogram.iter().sum::<u32>() / VALUES_PER_OUTLIER;
        let low = clipped_levels(histogram.iter(), max_outliers);
        let high = 255 - clipped_levels(histogram.iter().rev(), max_outliers);
        Self::between(low, high)
    }

    /// The stretch from an image's lowest value to its highest. A small bright object keeps its shading in it.
    pub fn unclipped(image: &Image) -> Self {
        let values = image.bytes().iter().copied();
        Self::between(values.clone().min().unwrap_or(0).into(), values.max().unwrap_or(u8::MAX).into())
    }

    fn between(low: i32, high: i32) -> Self {
        let range = (high - low).max(MIN_RANGE);
        // A narrow range is widened in proportion to the room on each side, so black stays black and white stays white.
        let low = low * (255 - range) / (255 - (high - low)).max(1);
        Self::new(low as u8, range as u8)
    }

    fn new(low: u8, range: u8) -> Self {
        Self { low, range, reciprocal: (1u32 << RECIPROCAL_BITS).div_ceil(range.into()) }
    }

    /// Stretches one value.
    #[inline(always)]
    pub fn map(&self, value: u8) -> u8 {
        let above_low = u16::from(value.saturating_sub(self.low).min(self.range));
        ((u32::from(above_low * 255 + u16::from(self.range / 2)) * self.reciprocal) >> RECIPROCAL_BITS) as u8
    }

    /// Stretches an image in place.
    pub fn apply(&self, image: &mut Image) {
        for value in image.pixels_mut().as_flattened_mut() {
            *value = self.map(*value);
        }
    }

    /// Stretches each value of an image, subtracts 128, and writes it to `output`. This is the network's input.
    pub fn write_centred(&self, image: &Image, output: &mut [i8]) {
        stretch_and_centre(self.clone(), image.bytes(), output);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn stretch_and_centre(stretch: ContrastStretch, bytes: &[u8], output: &mut [i8]) {
    for (value, &byte) in output.iter_mut().zip(bytes) {
        *value = stretch.map(byte).wrapping_sub(128).cast_signed();
    }
}

/// How many levels, from one end of a histogram, together hold no more than `max_outliers` values.
fn clipped_levels<'a>(counts: impl Iterator<Item = &'a u32>, max_outliers: u32) -> i32 {
    let mut total = 0;
    let mut levels = 0;
    for count in counts {
        total += count;
        if total > max_outliers {
            break;
        }
        levels += 1;
    }
    levels.min(255)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Size;

    fn stretch_between(low: u8, high: u8) -> ContrastStretch {
        ContrastStretch::of(&Image::from_fn(Size::new(8, 1), |x, _| [if x == 0 { low } else { high }; 3]))
    }

    #[test]
    fn the_reciprocal_divides_exactly() {
        for range in MIN_RANGE..=255 {
            for low in 0..=255 - range {
                let stretch = ContrastStretch::new(low as u8, range as u8);
                for value in 0..=255 {
                    let expected = (((value - low) * 255 + range / 2) / range).clamp(0, 255);
                    assert_eq!(i32::from(stretch.map(value as u8)), expected);
                }
            }
        }
    }

    #[test]
    fn a_small_bright_spot_keeps_its_shading_only_if_nothing_is_clipped() {
        let image = Image::from_fn(Size::new(128, 128), |x, y| [if x < 4 && y < 4 { 200 } else { x as u8 / 2 }; 3]);
        assert_eq!([160, 200].map(|value| ContrastStretch::of(&image).map(value)), [255, 255]);
        assert_eq!([160, 200].map(|value| ContrastStretch::unclipped(&image).map(value)), [204, 255]);
    }

    #[test]
    fn a_dim_image_is_stretched_and_one_of_full_range_is_kept() {
        assert_eq!([40, 90, 140].map(|value| stretch_between(40, 140).map(value)), [0, 128, 255]);
        for value in 0..=255 {
            assert_eq!(stretch_between(0, 255).map(value), value);
        }
    }

    #[test]
    fn the_gain_is_at_most_four_and_black_and_white_stay() {
        for low in (0..=255).step_by(5) {
            for high in (low..=255).step_by(3) {
                let stretch = stretch_between(low, high);
                for value in 1..=255 {
                    let gain = i32::from(stretch.map(value)) - i32::from(stretch.map(value - 1));
                    assert!((0..=4).contains(&gain), "{low} to {high}: a gain of {gain} at {value}");
                }
                assert_eq!(stretch.map(0), 0);
                assert_eq!(stretch.map(255), 255);
            }
        }
    }
}

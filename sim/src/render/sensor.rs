//! Turns light into bytes, with the motion blur of a turning camera and with noise.

use clutch_dataset::synthetic::{Colour, Rng};
use clutch_image::{Image, Size};
use glam::Vec2;
use rand::{Rng as _, SeedableRng};
use rayon::prelude::*;

/// Motion blur is the mean of at most this many shifted copies of the image.
const MAX_BLUR_TAPS: usize = 5;
/// The standard deviation of the sum of two random bytes.
const TWO_BYTE_DEVIATION: f32 = 104.5;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exposure {
    /// How far the image moves while the shutter is open, in pixels.
    pub(crate) motion_blur: Vec2,
    /// The standard deviation of a pixel's noise, in levels of 255.
    pub(crate) noise: f32,
    /// The seed of the noise, which should differ for each frame.
    pub(crate) seed: u32,
}

/// A linear congruential generator, which is cheap enough to run for every pixel.
struct PixelNoise {
    state: u32,
    scale: f32,
}

impl PixelNoise {
    fn of_row(row: usize, exposure: Exposure) -> Self {
        let state = Rng::seed_from_u64(u64::from(exposure.seed) << 32 | row as u64).random();
        Self { state, scale: exposure.noise / TWO_BYTE_DEVIATION }
    }

    /// The sum of two uniform bytes is close enough to a Gaussian.
    #[inline]
    fn sample(&mut self) -> f32 {
        self.state = self.state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        ((self.state >> 24) as f32 + (self.state >> 16 & 255) as f32 - 255.0) * self.scale
    }
}

/// `light` gives the colour that falls on a pixel, by the pixel's index in row-major order.
pub(super) fn expose(size: Size, light: impl Fn(usize) -> Colour + Sync, exposure: Exposure, image: &mut Image) {
    let taps = blur_taps(exposure.motion_blur);
    let gain = 255.0 / taps.len() as f32;
    image.reshape(size);
    image.pixels_mut().par_chunks_exact_mut(size.width).enumerate().for_each(|(y, row)| {
        let mut noise = PixelNoise::of_row(y, exposure);
        for (x, pixel) in row.iter_mut().enumerate() {
            let light_at_tap = |&[dx, dy]: &[isize; 2]| {
                let x = x.saturating_add_signed(dx).min(size.width - 1);
                let y = y.saturating_add_signed(dy).min(size.height - 1);
                light(y * size.width + x)
            };
            let level = taps.iter().map(light_at_tap).sum::<Colour>() * gain + noise.sample() + 0.5;
            *pixel = level.clamp(Colour::ZERO, Colour::splat(255.0)).as_ivec3().to_array().map(|level| level as u8);
        }
    });
}

/// Offsets in pixels, spread evenly along the motion.
fn blur_taps(motion: Vec2) -> Vec<[isize; 2]> {
    let count = (motion.length() as usize + 1).min(MAX_BLUR_TAPS);
    let tap = |index: usize| {
        let offset = motion * ((index as f32 + 0.5) / count as f32 - 0.5);
        offset.round().as_ivec2().to_array().map(|pixels| pixels as isize)
    };
    (0..count).map(tap).collect()
}

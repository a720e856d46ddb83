//! From light to bytes: the smear of a turning camera, and noise.

use clutch_picture::{Picture, Size};
use clutch_sketch::Colour;
use glam::Vec2;

/// A smear is made of at most so many copies.
const MOST_COPIES: usize = 5;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exposure {
    /// How far the picture moves while the shutter is open, in pixels.
    pub(crate) smear: Vec2,
    /// The standard deviation of a pixel's noise, in levels of 255.
    pub(crate) noise: f32,
    /// Another for each frame.
    pub(crate) seed: u32,
}

pub(super) fn develop(size: Size, light: impl Fn(usize) -> Colour, exposure: Exposure, picture: &mut Picture) {
    let copies = (exposure.smear.length() as usize + 1).min(MOST_COPIES);
    let shift = |copy: usize| (exposure.smear * ((copy as f32 + 0.5) / copies as f32 - 0.5)).round().as_ivec2();
    let shifts: Vec<[isize; 2]> = (0..copies).map(|copy| shift(copy).to_array().map(|by| by as isize)).collect();
    let mut state = exposure.seed.wrapping_mul(0x9E37_79B9) | 1;
    picture.reshape(size);
    for (y, row) in picture.pixels_mut().chunks_exact_mut(size.width).enumerate() {
        for (x, pixel) in row.iter_mut().enumerate() {
            let moved = |at: usize, by: isize, side: usize| at.saturating_add_signed(by).min(side - 1);
            let copy = |&[right, down]: &[isize; 2]| {
                light(moved(y, down, size.height) * size.width + moved(x, right, size.width))
            };
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            // The sum of two even throws is near enough to a bell.
            let noise = ((state >> 24) as f32 + (state >> 16 & 255) as f32 - 255.0) * (exposure.noise / 104.5);
            let level = shifts.iter().map(copy).sum::<Colour>() * (255.0 / copies as f32) + noise + 0.5;
            *pixel = level.clamp(Colour::ZERO, Colour::splat(255.0)).as_ivec3().to_array().map(|level| level as u8);
        }
    }
}

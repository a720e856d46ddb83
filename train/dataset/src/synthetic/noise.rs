//! Smooth random fields, for stains, speckles and uneven light.

use std::sync::LazyLock;

use rand::{Rng as _, SeedableRng};

use crate::synthetic::{Rng, Sampling, Vec2, smoothstep, vec2};

/// Texels along one side of a tile.
const SIDE: usize = 256;
/// Texels in one wavelength of the coarsest octave.
const WAVELENGTH: usize = 16;

// The noise is read from repeating tiles, since a look-up is several times faster than summing octaves.
static SMOOTH_TILE: LazyLock<Vec<f32>> = LazyLock::new(|| tile(&[1.0]));
static ROUGH_TILE: LazyLock<Vec<f32>> = LazyLock::new(|| tile(&[0.75, 0.5, 0.35, 0.25]));

/// Value noise with these amplitudes for its octaves, the coarsest first.
fn tile(octaves: &[f32]) -> Vec<f32> {
    let mut rng = Rng::seed_from_u64(octaves.len() as u64);
    let mut tile = vec![0.0; SIDE * SIDE];
    for (octave, amplitude) in octaves.iter().enumerate() {
        let wavelength = WAVELENGTH >> octave;
        let knots = SIDE / wavelength;
        let heights: Vec<f32> = (0..knots * knots).map(|_| rng.uniform(-1.0, 1.0)).collect();
        for (index, texel) in tile.iter_mut().enumerate() {
            let x = index % SIDE;
            let y = index / SIDE;
            let height =
                |dx: usize, dy: usize| heights[(y / wavelength + dy) % knots * knots + (x / wavelength + dx) % knots];
            let [s, t] = [x, y].map(|at| smoothstep(0.0, wavelength as f32, (at % wavelength) as f32));
            *texel += amplitude * bilinear([height(0, 0), height(1, 0), height(0, 1), height(1, 1)], s, t);
        }
    }
    tile
}

#[inline]
fn bilinear([top_left, top_right, bottom_left, bottom_right]: [f32; 4], s: f32, t: f32) -> f32 {
    let top = top_left + (top_right - top_left) * s;
    let bottom = bottom_left + (bottom_right - bottom_left) * s;
    top + (bottom - top) * t
}

/// A field of values from about -1 to 1.
#[derive(Clone, Copy)]
pub struct Noise {
    tile: &'static [f32],
    origin: Vec2,
    x_step: Vec2,
    y_step: Vec2,
}

impl Noise {
    /// Round bumps about `size` wide.
    pub fn smooth(rng: &mut Rng, size: f32) -> Self {
        Self { tile: &SMOOTH_TILE, ..Self::rough(rng, size) }
    }

    /// Bumps about `size` wide, with finer detail on them.
    pub fn rough(rng: &mut Rng, size: f32) -> Self {
        let angle = rng.angle();
        Self::grain(rng, vec2(size, size), angle)
    }

    /// Rough bumps `size.x` long in the direction `angle`, and `size.y` wide: wood, feathers, onion skin.
    pub fn grain(rng: &mut Rng, size: Vec2, angle: f32) -> Self {
        let axis = Vec2::from_angle(angle);
        let step = WAVELENGTH as f32 / size;
        // The origin is far from zero, so that truncating a coordinate rounds it down.
        let origin = vec2(rng.random(), rng.random()) * SIDE as f32 + 65_536.0;
        Self { tile: &ROUGH_TILE, origin, x_step: vec2(axis.x, -axis.y) * step, y_step: vec2(axis.y, axis.x) * step }
    }

    /// The value at a point.
    #[inline(always)]
    pub fn at(&self, point: Vec2) -> f32 {
        let position = self.origin + self.x_step * point.x + self.y_step * point.y;
        let x = position.x as u32;
        let y = position.y as u32;
        let texel = |dx: u32, dy: u32| {
            self.tile[(y.wrapping_add(dy) as usize % SIDE) * SIDE + x.wrapping_add(dx) as usize % SIDE]
        };
        bilinear([texel(0, 0), texel(1, 0), texel(0, 1), texel(1, 1)], position.x - x as f32, position.y - y as f32)
    }
}

/// A derived implementation would print the whole tile.
impl std::fmt::Debug for Noise {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Noise").field("origin", &self.origin).finish_non_exhaustive()
    }
}

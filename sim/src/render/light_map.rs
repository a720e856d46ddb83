//! How much light reaches each place on the floor. Furniture does not move, so its shadows are worked out once.

use clutch_dataset::synthetic::{Noise, smoothstep};
use glam::{Vec2, Vec3A};

use super::Lighting;
use crate::coop::Solid;

/// The side of a cell, in metres.
const RESOLUTION: f32 = 0.025;
/// The floor darkens within this distance of a solid, in metres.
const OCCLUSION_RANGE: f32 = 0.1;
/// The brightness at a solid's foot, and that under a roof.
const AT_FOOT: f32 = 0.7;
const UNDER_ROOF: f32 = 0.72;
/// The brightness in a patch of sun.
const IN_SUN: f32 = 1.5;

#[derive(Debug)]
pub(super) struct LightMap {
    columns: usize,
    /// The last column and row at which an interpolation can start.
    limit: Vec2,
    brightness: Vec<f32>,
}

impl LightMap {
    /// The map of a floor from the origin to `size`. The sun shines where `sun_patches` is high.
    pub(super) fn new(size: Vec2, solids: &[Solid], lighting: Lighting, sun_patches: Option<Noise>) -> Self {
        let cells = (size / RESOLUTION).ceil() + 1.0;
        let columns = cells.x as usize;
        let brightness = (0..columns * cells.y as usize).map(|index| {
            let point = Vec3A::new((index % columns) as f32, (index / columns) as f32, 0.0) * RESOLUTION;
            let is_hidden_from =
                |direction: Vec3A| solids.iter().any(|solid| solid.intersect(point.with_z(-1e-3), direction).is_some());
            let direct = if is_hidden_from(lighting.direction) {
                lighting.ambient.sqrt()
            } else {
                let sun = sun_patches.map_or(0.0, |noise| smoothstep(0.3, 0.36, noise.at(point.truncate())));
                1.0 + (IN_SUN - 1.0) * sun
            };
            let nearest = solids.iter().map(|solid| solid.distance(point)).fold(f32::MAX, f32::min);
            let occlusion = AT_FOOT + (1.0 - AT_FOOT) * smoothstep(0.0, OCCLUSION_RANGE, nearest);
            direct * if is_hidden_from(Vec3A::Z) { occlusion.min(UNDER_ROOF) } else { occlusion }
        });
        Self { columns, limit: cells - 1.001, brightness: brightness.collect() }
    }

    /// The factor for the colour of whatever is at this place.
    #[inline]
    pub(super) fn at(&self, position: Vec2) -> f32 {
        let cell = (position / RESOLUTION).clamp(Vec2::ZERO, self.limit);
        let corner = cell.as_uvec2();
        let fraction = cell - corner.as_vec2();
        let index = corner.y as usize * self.columns + corner.x as usize;
        let along_row =
            |index: usize| self.brightness[index] + (self.brightness[index + 1] - self.brightness[index]) * fraction.x;
        along_row(index) + (along_row(index + self.columns) - along_row(index)) * fraction.y
    }
}

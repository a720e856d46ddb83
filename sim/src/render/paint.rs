//! The colours and patterns of furniture.

use clutch_dataset::synthetic::{Colour, Noise, Rng, Sampling, vec2};
use glam::Vec3A;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// Faint, wide stains.
    Plain,
    /// The long grain of sawn wood.
    Grained,
    /// Small blotches, as on chipboard and on muddy rubber.
    Mottled,
    /// Level rings, as on a moulded or a rolled vessel.
    Ribbed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Paint {
    pub(crate) colour: Colour,
    pub(crate) pattern: Pattern,
    noise: Noise,
    contrast: f32,
}

impl Paint {
    pub(crate) fn plain(colour: Colour, rng: &mut Rng) -> Self {
        Self { colour, pattern: Pattern::Plain, noise: Noise::smooth(rng, 0.2), contrast: rng.uniform(0.02, 0.15) }
    }

    pub(crate) fn grained(colour: Colour, rng: &mut Rng) -> Self {
        let angle = rng.angle();
        let noise = Noise::grain(rng, vec2(0.3, 0.008), angle);
        Self { colour, pattern: Pattern::Grained, noise, contrast: rng.uniform(0.08, 0.3) }
    }

    pub(crate) fn mottled(colour: Colour, rng: &mut Rng) -> Self {
        Self { colour, pattern: Pattern::Mottled, noise: Noise::rough(rng, 0.03), contrast: rng.uniform(0.1, 0.2) }
    }

    pub(crate) fn ribbed(colour: Colour, rng: &mut Rng) -> Self {
        let noise = Noise::grain(rng, vec2(5.0, 0.012), 0.0);
        Self { colour, pattern: Pattern::Ribbed, noise, contrast: rng.uniform(0.05, 0.12) }
    }

    /// The colour at a point of a solid, in the solid's own frame.
    #[inline]
    pub(super) fn colour_at(&self, point: Vec3A) -> Colour {
        // A slanted projection gives every face a pattern. Ribs must stay level.
        let height = if self.pattern == Pattern::Ribbed { point.z } else { point.z + 0.7 * point.x };
        self.colour * (1.0 + self.contrast * self.noise.at(vec2(point.y + 0.7 * point.x, height)))
    }
}

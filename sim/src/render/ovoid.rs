//! The one shape that the renderer knows: an ellipsoid, which may be blunter at one end.

use clutch_sketch::{Colour, Egg, Noise, ramp, vec2};
use glam::{Mat3A, Quat, Vec3A};

use super::{Sun, brightness};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Skin {
    Plain(Colour),
    Shell(Egg),
    /// With the pattern of the feathers, and how plain that is.
    Feathers(Colour, Noise, f32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ovoid {
    pub(crate) centre: Vec3A,
    /// Along its own axes, of which the first is its length.
    pub(crate) radii: Vec3A,
    pub(crate) turn: Quat,
    /// Takes a direction of the world to one in which it is a unit ball.
    to_ball: Mat3A,
    pub(crate) skin: Skin,
    /// What masks call it; 0 is the background.
    pub(crate) owner: u16,
    pub(crate) casts_shadow: bool,
}

pub(super) struct Hit {
    pub(super) distance: f32,
    /// The share of the pixel that it fills.
    pub(super) coverage: f32,
    /// From 0 at its outline to 1 in its middle.
    pub(super) centrality: f32,
    on_ball: Vec3A,
}

impl Ovoid {
    pub(crate) fn new(centre: Vec3A, radii: Vec3A, turn: Quat, skin: Skin, owner: u16) -> Self {
        let to_ball = Mat3A::from_diagonal(radii.recip().into()) * Mat3A::from_quat(turn).transpose();
        // The shadows of a hen's small parts take long, and lie within her body's.
        let casts_shadow = matches!(skin, Skin::Shell(_)) || radii.min_element() > 0.035;
        Self { centre, radii, turn, to_ball, skin, owner, casts_shadow }
    }

    /// An egg of this width and length.
    pub(crate) fn egg(centre: Vec3A, [width, length]: [f32; 2], turn: Quat, looks: Egg, owner: u16) -> Self {
        Self::new(centre, Vec3A::new(length, width, width) / 2.0, turn, Skin::Shell(looks), owner)
    }

    /// A thin one from one point to another.
    pub(crate) fn rod([from, to]: [Vec3A; 2], radius: f32, colour: Colour, owner: u16) -> Self {
        let (along, length) = (to - from).normalize_and_length();
        let (radii, turn) =
            (Vec3A::new(0.55 * length, radius, radius), Quat::from_rotation_arc(glam::Vec3::X, along.into()));
        Self::new(from.midpoint(to), radii, turn, Skin::Plain(colour), owner)
    }

    /// Where a ray meets it, or comes within half of a `pixel`, which is an angle.
    #[inline]
    pub(super) fn meet(&self, origin: Vec3A, ray: Vec3A, pixel: f32) -> Option<Hit> {
        let (mut from, mut along) = (self.to_ball * (origin - self.centre), self.to_ball * ray);
        let nearest = |from: Vec3A, along: Vec3A| -from.dot(along) / along.length_squared();
        if let Skin::Shell(egg) = &self.skin {
            // It is as much wider or narrower all over as it is where the ray passes.
            let girth = 1.0 - egg.taper() * (from + along * nearest(from, along)).x.clamp(-1.0, 1.0);
            [from, along] = [from, along].map(|vector| vector / Vec3A::new(1.0, girth, girth));
        }
        let passing = nearest(from, along);
        let closest = from + along * passing;
        let miss = closest.length_squared();
        if miss > 4.0 || passing <= 0.0 {
            return None;
        }
        let steepness = (self.to_ball.transpose() * closest).length() / miss.sqrt().max(1e-6);
        let coverage = ((1.0 - miss.sqrt()) / (steepness * passing * pixel).max(1e-6) + 0.5).min(1.0);
        let distance = passing - ((1.0 - miss).max(0.0) / along.length_squared()).sqrt();
        (coverage > 0.0 && distance > 0.0).then(|| Hit {
            distance,
            coverage,
            centrality: 1.0 - miss,
            on_ball: from + along * distance,
        })
    }

    #[inline]
    pub(super) fn colour(&self, hit: &Hit, ray: Vec3A, sun: Sun) -> Colour {
        let (spot, normal) = (hit.on_ball, (self.to_ball.transpose() * hit.on_ball).normalize());
        match self.skin {
            Skin::Plain(colour) => colour * brightness(normal, sun),
            Skin::Shell(egg) => {
                let glint = normal.dot((sun.towards - ray).normalize()).max(0.0).powi(32);
                egg.colour_at(vec2(spot.x + 0.4 * spot.y, spot.z - 0.6 * spot.y)) * brightness(normal, sun)
                    + egg.gloss() * glint
            }
            Skin::Feathers(colour, pattern, contrast) => {
                let place = spot * self.radii;
                let feather =
                    pattern.at(vec2(place.x + 0.3 * place.y, place.z + 0.5 * place.y.abs() + 2.0 * place.x * place.z));
                colour * (1.0 + contrast * feather) * brightness(normal, sun)
            }
        }
    }

    /// Its colour without pattern or light.
    pub(crate) fn plain_colour(&self) -> [u8; 3] {
        let colour = match self.skin {
            Skin::Plain(colour) | Skin::Feathers(colour, ..) => colour,
            Skin::Shell(egg) => egg.colour_at(vec2(0.0, 0.0)),
        };
        (colour * 255.0).to_array().map(|level| level as u8)
    }

    /// A ball that holds all of its shadow.
    pub(super) fn shadow_reach(&self, towards_sun: Vec3A) -> (Vec3A, f32) {
        let (below, cast) = (self.centre.with_z(0.0), self.centre - towards_sun * (self.centre.z / towards_sun.z));
        (below.midpoint(cast), below.distance(cast) / 2.0 + 1.3 * self.radii.max_element() / towards_sun.z)
    }

    /// The share of its brightness that a point keeps, in the cast shadow and in the dark right beneath.
    #[inline]
    pub(super) fn light_left_at(&self, point: Vec3A, sun: Sun) -> f32 {
        let (from, along) = (self.to_ball * (point - self.centre), (self.to_ball * sun.towards).normalize());
        let miss = (from - along * from.dot(along).min(0.0)).length();
        let (cast, beneath) = (ramp(1.25, 0.75, miss), ramp(1.6, 1.0, from.length()));
        (1.0 - (1.0 - sun.ambient.sqrt()) * cast) * (1.0 - 0.5 * beneath)
    }
}

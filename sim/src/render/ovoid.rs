//! The shape of eggs, and of the parts of hens: an ellipsoid, which may be blunter at one end.
//!
//! Rays are intersected in the ovoid's local space, in which it is the unit sphere.

use clutch_dataset::synthetic::{Colour, Egg, Noise, smoothstep, vec2};
use glam::{Mat3A, Quat, Vec3, Vec3A};

use super::{InstanceId, Lighting, Sphere};
use crate::physics::EggSize;

/// Thinner parts of a hen cast no shadow. Theirs would take long to draw, and would lie within her body's. In metres.
const MIN_SHADOW_RADIUS: f32 = 0.035;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Material {
    Plain(Colour),
    Shell(Egg),
    Textured { colour: Colour, pattern: Noise, contrast: f32 },
}

/// What an ovoid does to the labels of its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Object,
    /// It counts as floor.
    Debris,
    /// It keeps the labels of what is behind it, so that an egg's mask stays in one piece.
    Straw,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ovoid {
    pub(crate) centre: Vec3A,
    /// Along its own axes. Its long axis is x.
    pub(crate) radii: Vec3A,
    pub(crate) rotation: Quat,
    local_from_world: Mat3A,
    pub(crate) material: Material,
    pub(crate) instance: InstanceId,
    pub(crate) casts_shadow: bool,
    pub(super) role: Role,
}

pub(super) struct Hit {
    pub(super) distance: f32,
    /// The fraction of the pixel that the ovoid fills.
    pub(super) coverage: f32,
    /// From 0 at the ovoid's outline to 1 at its centre.
    pub(super) centrality: f32,
    local_point: Vec3A,
}

impl Ovoid {
    pub(crate) fn new(centre: Vec3A, radii: Vec3A, rotation: Quat, material: Material, instance: InstanceId) -> Self {
        let local_from_world = Mat3A::from_diagonal(radii.recip().into()) * Mat3A::from_quat(rotation).transpose();
        let casts_shadow = matches!(material, Material::Shell(_)) || radii.min_element() > MIN_SHADOW_RADIUS;
        Self { centre, radii, rotation, local_from_world, material, instance, casts_shadow, role: Role::Object }
    }

    pub(super) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub(crate) fn egg(centre: Vec3A, size: EggSize, rotation: Quat, shell: Egg, instance: InstanceId) -> Self {
        let radii = Vec3A::new(size.length, size.width, size.width) / 2.0;
        Self::new(centre, radii, rotation, Material::Shell(shell), instance)
    }

    /// A thin ovoid that reaches a little beyond both points.
    pub(crate) fn rod(start: Vec3A, end: Vec3A, radius: f32, colour: Colour, instance: InstanceId) -> Self {
        let (direction, length) = (end - start).normalize_and_length();
        let radii = Vec3A::new(0.55 * length, radius, radius);
        let rotation = Quat::from_rotation_arc(Vec3::X, direction.into());
        Self::new(start.midpoint(end), radii, rotation, Material::Plain(colour), instance)
    }

    /// Where a ray hits the ovoid, or passes within half of `pixel_angle` of it.
    #[inline]
    pub(super) fn intersect(&self, origin: Vec3A, ray: Vec3A, pixel_angle: f32) -> Option<Hit> {
        let mut origin = self.local_from_world * (origin - self.centre);
        let mut ray = self.local_from_world * ray;
        if let Material::Shell(egg) = &self.material {
            // The taper is approximated: the whole egg is made as wide as it is where this ray passes.
            let closest = origin + ray * closest_approach(origin, ray);
            let girth = 1.0 - egg.taper() * closest.x.clamp(-1.0, 1.0);
            let scale = Vec3A::new(1.0, girth, girth);
            origin /= scale;
            ray /= scale;
        }
        let approach = closest_approach(origin, ray);
        let closest = origin + ray * approach;
        let miss_squared = closest.length_squared();
        if miss_squared > 4.0 || approach <= 0.0 {
            return None;
        }
        // The edge is anti-aliased by the ray's distance from the outline, measured in pixels.
        let miss = miss_squared.sqrt();
        let local_units_per_metre = (self.local_from_world.transpose() * closest).length() / miss.max(1e-6);
        let pixel_width = (local_units_per_metre * approach * pixel_angle).max(1e-6);
        let coverage = ((1.0 - miss) / pixel_width + 0.5).min(1.0);
        let distance = approach - ((1.0 - miss_squared).max(0.0) / ray.length_squared()).sqrt();
        if coverage > 0.0 && distance > 0.0 {
            Some(Hit { distance, coverage, centrality: 1.0 - miss_squared, local_point: origin + ray * distance })
        } else {
            None
        }
    }

    /// The colour that a ray sees at a hit.
    #[inline]
    pub(super) fn shade(&self, hit: &Hit, ray: Vec3A, lighting: Lighting) -> Colour {
        let normal = (self.local_from_world.transpose() * hit.local_point).normalize();
        let brightness = lighting.brightness(normal);
        match self.material {
            Material::Plain(colour) => colour * brightness,
            Material::Shell(egg) => {
                let [x, y, z] = hit.local_point.to_array();
                let specular = normal.dot((lighting.direction - ray).normalize()).max(0.0).powi(32);
                egg.colour_at(vec2(x + 0.4 * y, z - 0.6 * y)) * brightness + egg.gloss() * specular
            }
            Material::Textured { colour, pattern, contrast } => {
                let [x, y, z] = (hit.local_point * self.radii).to_array();
                let texture = pattern.at(vec2(x + 0.3 * y, z + 0.5 * y.abs() + 2.0 * x * z));
                colour * (1.0 + contrast * texture) * brightness
            }
        }
    }

    /// The ovoid's colour without texture or light.
    pub(crate) fn base_colour(&self) -> [u8; 3] {
        let colour = match self.material {
            Material::Plain(colour) | Material::Textured { colour, .. } => colour,
            Material::Shell(egg) => egg.colour_at(vec2(0.0, 0.0)),
        };
        (colour * 255.0).to_array().map(|level| level as u8)
    }

    /// A sphere that holds the ovoid and its soft edge.
    pub(super) fn bounds(&self) -> Sphere {
        Sphere { centre: self.centre, radius: 1.05 * self.radii.max_element() }
    }

    /// A sphere that holds all of the ovoid's shadow.
    pub(super) fn shadow_bounds(&self, light_direction: Vec3A) -> Sphere {
        let below = self.centre.with_z(0.0);
        let cast = self.centre - light_direction * (self.centre.z / light_direction.z);
        let radius = below.distance(cast) / 2.0 + 1.3 * self.radii.max_element() / light_direction.z;
        Sphere { centre: below.midpoint(cast), radius }
    }

    /// The fraction of its brightness that a point keeps, given the ovoid's cast shadow and its ambient occlusion.
    #[inline]
    pub(super) fn shadow_factor(&self, point: Vec3A, lighting: Lighting) -> f32 {
        let point = self.local_from_world * (point - self.centre);
        let to_light = (self.local_from_world * lighting.direction).normalize();
        let miss = (point - to_light * point.dot(to_light).min(0.0)).length();
        let shadow = smoothstep(1.25, 0.75, miss);
        let occlusion = smoothstep(1.6, 1.0, point.length());
        (1.0 - (1.0 - lighting.ambient.sqrt()) * shadow) * (1.0 - 0.5 * occlusion)
    }
}

/// The multiple of `ray` at which it comes closest to the centre of local space.
#[inline]
fn closest_approach(origin: Vec3A, ray: Vec3A) -> f32 {
    -origin.dot(ray) / ray.length_squared()
}

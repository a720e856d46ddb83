//! Drawing one row of tiles. The bands of an image do not depend on each other, so they are drawn in parallel.

use clutch_dataset::synthetic::Colour;
use clutch_geometry::Intrinsics;
use glam::{Affine3A, Vec3A};

use super::ovoid::{Hit, Role};
use super::{BACKGROUND, InstanceId, Lighting, Ovoid, Room, pixel_ray};
use crate::coop::{Entry, Solid};

/// The side of a tile, in pixels. For each object, the tiles whose rays all miss it are skipped.
pub(super) const TILE_SIZE: usize = 16;

/// What one pixel shows so far.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) colour: Colour,
    pub(super) distance: f32,
    pub(super) instance: InstanceId,
    pub(crate) is_floor: bool,
}

impl Sample {
    /// Before anything is drawn.
    pub(super) const EMPTY: Self =
        Self { colour: Colour::ZERO, distance: f32::INFINITY, instance: BACKGROUND, is_floor: true };
}

#[derive(Clone, Copy)]
pub(super) struct Sphere {
    pub(super) centre: Vec3A,
    pub(super) radius: f32,
}

/// A square of pixels, and the cone that holds their rays.
pub(super) struct Tile {
    left: usize,
    axis: Vec3A,
    cos_half_angle: f32,
    sin_half_angle: f32,
}

impl Tile {
    pub(super) fn new(intrinsics: &Intrinsics, left: usize, top: usize) -> Self {
        let right = left + TILE_SIZE;
        let bottom = top + TILE_SIZE;
        let axis = pixel_ray(intrinsics, left + TILE_SIZE / 2, top + TILE_SIZE / 2);
        let corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
        let sines = corners.map(|[x, y]| pixel_ray(intrinsics, x, y).cross(axis).length());
        let sin_half_angle = sines.into_iter().fold(0.0, f32::max);
        Self { left, axis, cos_half_angle: (1.0 - sin_half_angle * sin_half_angle).sqrt(), sin_half_angle }
    }
}

pub(super) struct Band<'a> {
    pub(super) camera: Affine3A,
    pub(super) width: usize,
    /// The angle between neighbouring pixels at the image's centre, in radians.
    pub(super) pixel_angle: f32,
    pub(super) tiles: &'a [Tile],
    /// Each pixel's unit vector, in the optical frame.
    pub(super) rays: &'a [Vec3A],
    pub(super) samples: &'a mut [Sample],
}

impl Band<'_> {
    /// Draws the room wherever nothing nearer is drawn. Without `is_shaded` it is black, which takes much less time.
    #[inline(always)]
    pub(super) fn draw_room(&mut self, room: &Room, is_shaded: bool) {
        let Self { camera, pixel_angle, .. } = *self;
        let origin = camera.translation.into();
        for (sample, &ray) in self.samples.iter_mut().zip(self.rays) {
            let ray = (camera.matrix3 * ray).into();
            let hit = room.intersect(origin, ray);
            if hit.distance <= sample.distance {
                let colour = if is_shaded { room.shade(&hit, origin, ray, pixel_angle) } else { Colour::ZERO };
                *sample = Sample { colour, distance: hit.distance, instance: BACKGROUND, is_floor: hit.is_floor };
            }
        }
    }

    /// `paint` gets a solid, where the ray enters it, and that point in the world's frame.
    pub(super) fn draw_furniture(&mut self, room: &Room, paint: impl Fn(&Solid, &Entry, Vec3A) -> Colour) {
        let origin = self.camera.translation;
        for solid in &room.solids {
            let bounds = Sphere { centre: solid.centre(), radius: solid.half_size().length() };
            self.visit_rays_near(bounds, |ray, sample| {
                if let Some(entry) = solid.intersect(origin, ray)
                    && entry.distance < sample.distance
                {
                    let colour = paint(solid, &entry, origin + ray * entry.distance);
                    *sample = Sample { colour, distance: entry.distance, instance: BACKGROUND, is_floor: false };
                }
            });
        }
    }

    pub(super) fn draw_shadows(&mut self, objects: &[Ovoid], lighting: Lighting) {
        let origin = self.camera.translation;
        for object in objects.iter().filter(|object| object.casts_shadow) {
            self.visit_rays_near(object.shadow_bounds(lighting.direction), |ray, sample| {
                sample.colour *= object.shadow_factor(origin + ray * sample.distance, lighting);
            });
        }
    }

    pub(super) fn draw_objects(&mut self, far_to_near: &[&Ovoid], paint: impl Fn(&Ovoid, &Hit, Vec3A) -> Colour) {
        let origin = self.camera.translation;
        let pixel_angle = self.pixel_angle;
        for object in far_to_near {
            self.visit_rays_near(object.bounds(), |ray, sample| {
                if let Some(hit) = object.intersect(origin, ray, pixel_angle)
                    && hit.distance < sample.distance
                {
                    sample.colour = sample.colour.lerp(paint(object, &hit, ray), hit.coverage);
                    if hit.coverage >= 0.5 && object.role != Role::Straw {
                        sample.distance = hit.distance;
                        sample.instance = object.instance;
                        sample.is_floor = object.role == Role::Debris;
                    }
                }
            });
        }
    }

    /// Visits every pixel whose ray passes through the sphere, and some more. `visit` gets the ray in the world's frame.
    fn visit_rays_near(&mut self, sphere: Sphere, mut visit: impl FnMut(Vec3A, &mut Sample)) {
        let Self { camera, width, .. } = *self;
        let centre = camera.matrix3.transpose() * (sphere.centre - camera.translation);
        let (direction, distance) = centre.normalize_and_length();
        // The sphere fills a cone. That meets a tile's cone if their axes are closer than the sum of their half angles.
        let sin_half_angle = sphere.radius / distance;
        let cos_half_angle = (1.0 - sin_half_angle * sin_half_angle).max(0.0).sqrt();
        let contains_camera = sin_half_angle >= 1.0;
        for tile in self.tiles {
            let cos_of_sum = tile.cos_half_angle * cos_half_angle - tile.sin_half_angle * sin_half_angle;
            let cones_meet = contains_camera || tile.axis.dot(direction) >= cos_of_sum;
            if !cones_meet {
                continue;
            }
            let right = width.min(tile.left + TILE_SIZE);
            for y in 0..self.samples.len() / width {
                let row = y * width + tile.left..y * width + right;
                for (sample, &ray) in self.samples[row.clone()].iter_mut().zip(&self.rays[row]) {
                    visit(camera.matrix3 * ray, sample);
                }
            }
        }
    }
}

//! What does not move: a floor of litter between walls of planks, and the furniture.

use std::f32::consts::FRAC_PI_2;

use clutch_dataset::synthetic::{Canvas, Colour, Floor, Litter, Noise, Rng, Sampling, colour, smoothstep, vec2};
use clutch_image::{Image, Size};
use glam::{Vec2, Vec3, Vec3A};

use super::light_map::LightMap;
use super::{Lighting, WallMarker};
use crate::coop::{Entry, Solid};

/// In metres.
const PLANK_WIDTH: f32 = 0.14;
const WOOD: Colour = Colour::new(0.62, 0.5, 0.37);
/// The floor's texture is one square of litter, repeated as mirror images.
const TEXTURE_PIXELS: usize = 1024;
const TEXTURE_METRES: f32 = 1.1;
const MIPMAP_LEVELS: usize = 6;
/// The width of an egg in the texture, which sets the scale of the litter.
const EGG_PIXELS: f32 = 0.044 / TEXTURE_METRES * TEXTURE_PIXELS as f32;
/// Where a ray ends if it hits nothing sooner.
const MAX_DISTANCE: f32 = 100.0;

#[derive(Debug)]
pub(crate) struct Room {
    pub(crate) markers: Vec<WallMarker>,
    /// The corners with the least and the greatest x and y, in metres.
    min: Vec2,
    max: Vec2,
    /// See [`FloorPlan`](crate::coop::FloorPlan).
    pub(crate) inner_corner: Option<Vec2>,
    pub(super) solids: Vec<Solid>,
    light_map: Option<LightMap>,
    wood: Colour,
    wood_grain: Noise,
    /// The floor's texture. Each level has half the size of the one before.
    mipmaps: Vec<Image>,
    floor_shade: Noise,
}

pub(crate) struct RoomHit {
    /// In multiples of the ray's length.
    pub(crate) distance: f32,
    pub(crate) is_floor: bool,
    /// Whether it is a wall at a constant x.
    is_end_wall: bool,
}

impl Room {
    /// A room with straw, between walls of pale wood.
    pub(crate) fn with_straw(rng: &mut Rng, min: Vec2, max: Vec2) -> Self {
        Self::new(rng, min, max, Litter::straw(EGG_PIXELS), WOOD)
    }

    /// A room with any litter and any wood.
    pub(crate) fn random(rng: &mut Rng, min: Vec2, max: Vec2) -> Self {
        let litter = if rng.chance(0.4) { Litter::straw(EGG_PIXELS) } else { Litter::random(rng, EGG_PIXELS) };
        let wood = WOOD * rng.tint(0.08) * rng.uniform(0.7, 1.2);
        Self::new(rng, min, max, litter, wood)
    }

    fn new(rng: &mut Rng, min: Vec2, max: Vec2, litter: Litter, wood: Colour) -> Self {
        let mut texture = Canvas::new(Size::new(TEXTURE_PIXELS, TEXTURE_PIXELS), Colour::ZERO);
        let floor = Floor::everywhere(&texture);
        litter.cover(&mut texture, rng, &floor);
        let halve = |finer: &Image| Some(finer.resized(finer.size().scaled(0.5)));
        Self {
            markers: Vec::new(),
            min,
            max,
            inner_corner: None,
            solids: Vec::new(),
            light_map: None,
            wood,
            wood_grain: Noise::grain(rng, vec2(0.6, 0.02), FRAC_PI_2),
            mipmaps: std::iter::successors(Some(texture.to_image()), halve).take(MIPMAP_LEVELS).collect(),
            floor_shade: Noise::smooth(rng, 0.5),
        }
    }

    /// Replaces the furniture of a room that starts at the origin, and works out its shadows.
    pub(crate) fn furnish(&mut self, solids: Vec<Solid>, lighting: Lighting, sun_patches: Option<Noise>) {
        self.light_map = Some(LightMap::new(self.max, &solids, lighting, sun_patches));
        self.solids = solids;
    }

    /// The factor by which furniture and the sun change the light at a place.
    #[inline]
    pub(super) fn light_at(&self, position: Vec2) -> f32 {
        self.light_map.as_ref().map_or(1.0, |map| map.at(position))
    }

    /// The colour of a solid at `point`, where a ray enters it.
    #[inline]
    pub(super) fn shade_solid(&self, solid: &Solid, entry: &Entry, point: Vec3A, lighting: Lighting) -> Colour {
        let normal = solid.normal(entry);
        // A face gets the light of the floor in front of it, unless it looks up.
        let floor_light = self.light_at((point + normal * 0.06).truncate());
        let light = floor_light + (1.0 - floor_light) * normal.z.max(0.0);
        solid.paint.colour_at(entry.local_point) * lighting.brightness(normal) * light
    }

    /// What a ray from inside the room hits, apart from furniture.
    #[inline(always)]
    pub(crate) fn intersect(&self, origin: Vec3, ray: Vec3) -> RoomHit {
        let if_ahead = |distance: f32| if distance > 0.0 { distance } else { f32::INFINITY };
        let corner_ahead = Vec2::select(ray.truncate().cmpgt(Vec2::ZERO), self.max, self.min);
        let to_walls = (corner_ahead - origin.truncate()) / ray.truncate();
        let to_floor = if_ahead(-origin.z / ray.z);
        let mut to_end_wall = if_ahead(to_walls.x);
        let mut to_side_wall = if_ahead(to_walls.y);
        if let Some(inner) = self.inner_corner {
            let to_inner = (inner - origin.truncate()) / ray.truncate();
            if to_inner.x > 0.0 && origin.y + ray.y * to_inner.x > inner.y {
                to_end_wall = to_end_wall.min(to_inner.x);
            }
            if to_inner.y > 0.0 && origin.x + ray.x * to_inner.y > inner.x {
                to_side_wall = to_side_wall.min(to_inner.y);
            }
        }
        let distance = to_floor.min(to_end_wall).min(to_side_wall).min(MAX_DISTANCE);
        RoomHit { distance, is_floor: distance == to_floor, is_end_wall: distance == to_end_wall }
    }

    /// The colour there. `pixel_angle` is how far the ray is from the next pixel's, at a distance of 1.
    #[inline(always)]
    pub(crate) fn shade(&self, hit: &RoomHit, origin: Vec3, ray: Vec3, pixel_angle: f32) -> Colour {
        let point = origin + ray * hit.distance;
        if hit.is_floor {
            // A pixel covers more of the floor where the ray is shallow.
            self.floor_colour(point, hit.distance * pixel_angle / (-ray.z).sqrt())
        } else {
            self.wall_colour(point, hit.is_end_wall, 1.5 * hit.distance * pixel_angle)
        }
    }

    /// `footprint` is the width that the pixel covers, in metres.
    #[inline(always)]
    fn floor_colour(&self, point: Vec3, footprint: f32) -> Colour {
        let position = point.truncate();
        let wall_distance = (self.max - position).min(position - self.min).min_element();
        let light = (0.9 + 0.12 * self.floor_shade.at(position)) * (0.65 + 0.35 * smoothstep(0.0, 0.3, wall_distance));
        self.sample_litter(position, footprint) * light * self.light_at(position)
    }

    #[inline(always)]
    fn wall_colour(&self, point: Vec3, is_end_wall: bool, footprint: f32) -> Colour {
        let along_wall = if is_end_wall { point.y } else { point.x };
        let light = if is_end_wall { 1.0 } else { 0.85 };
        if let Some(brightness) = self.markers.iter().find_map(|marker| marker.brightness_at(point, footprint)) {
            return Colour::splat(brightness * light);
        }
        let plank = (along_wall / PLANK_WIDTH).floor();
        let across_plank = along_wall / PLANK_WIDTH - plank;
        let seam_shade = 0.45 + 0.55 * smoothstep(0.0, 0.07, across_plank.min(1.0 - across_plank));
        let texture = 1.0 + 0.1 * (plank * 2.4).sin() + 0.12 * self.wood_grain.at(vec2(along_wall, point.z + plank));
        let floor_occlusion = 0.7 + 0.3 * smoothstep(0.0, 0.25, point.z);
        self.wood * texture * seam_shade * light * floor_occlusion
    }

    /// Samples the floor's texture bilinearly, at the mipmap level that suits the footprint.
    #[inline(always)]
    fn sample_litter(&self, position: Vec2, footprint: f32) -> Colour {
        let level = ((footprint / TEXTURE_METRES * TEXTURE_PIXELS as f32) as u32).max(1).ilog2() as usize;
        let texture = &self.mipmaps[level.min(self.mipmaps.len() - 1)];
        let to_texels = |metres: f32| {
            let repeats = metres.abs() / TEXTURE_METRES;
            let is_mirrored = !(repeats as u32).is_multiple_of(2);
            let fraction = if is_mirrored { 1.0 - repeats.fract() } else { repeats.fract() };
            // This leaves room for the second texel of the interpolation.
            fraction * (texture.size().width as f32 - 1.01)
        };
        let u = to_texels(position.x + 0.2);
        let v = to_texels(position.y + TEXTURE_METRES * 2.5);
        let [x, y] = [u, v].map(|texels| usize::from(texels as u16));
        let sample_row = |y: usize| colour(texture.row(y)[x]).lerp(colour(texture.row(y)[x + 1]), u.fract());
        sample_row(y).lerp(sample_row(y + 1), v.fract())
    }
}

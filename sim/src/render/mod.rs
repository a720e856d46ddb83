//! A ray caster for the simulated coop, on the CPU.
//!
//! Each pixel's ray, bent by the lens, hits the `room` or its furniture, whose shadows are in the
//! `light_map`. Next each `ovoid` casts its shadow and is drawn: eggs, `hens`, `debris` and the `arm` are all made of
//! them. Last, the `sensor` adds blur and noise.

mod arm;
mod band;
mod debris;
mod hens;
mod light_map;
mod ovoid;
mod paint;
mod room;
mod sensor;
mod wall_marker;

pub(crate) use arm::add_arm;
pub(crate) use band::Sample;
use band::{Band, Sphere, TILE_SIZE, Tile};
use clutch_dataset::synthetic::{Colour, Rng, Sampling, smoothstep};
use clutch_geometry::{Intrinsics, Optical, Pixel, Pose, World};
use clutch_image::{Image, Size};
pub(crate) use debris::{add_debris, add_straws_over};
use glam::{Affine3A, DVec3, Vec2, Vec3A};
pub(crate) use hens::{HenAppearance, HenPose};
use multiversion::multiversion;
use ovoid::Role;
pub(crate) use ovoid::{Material, Ovoid};
pub(crate) use paint::Paint;
use rayon::prelude::*;
pub(crate) use room::Room;
pub(crate) use sensor::Exposure;
pub(crate) use wall_marker::WallMarker;

/// Says which egg or hen a pixel shows.
pub(crate) type InstanceId = u16;
/// The id of everything that is neither an egg nor a hen.
pub(crate) const BACKGROUND: InstanceId = 0;

const DAWN_GAIN: Colour = Colour::new(0.26, 0.3, 0.4);

/// One directional light, and the ambient light.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lighting {
    /// The unit vector towards the light.
    pub(crate) direction: Vec3A,
    /// The fraction of the light that reaches into a shadow.
    pub(crate) ambient: f32,
    /// The strength and the colour of all light.
    pub(crate) gain: Colour,
}

impl Lighting {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let direction = Vec3A::from(Vec2::from_angle(rng.angle()).extend(rng.uniform(0.9, 2.5))).normalize();
        Self { direction, ambient: rng.uniform(0.35, 0.7), gain: rng.tint(0.06) * rng.uniform(0.7, 1.05) }
    }

    /// Anything from the weak blue light of dawn to a bright day.
    pub(crate) fn of_any_hour(rng: &mut Rng) -> Self {
        let day = Self::random(rng);
        let daylight = rng.uniform(0.0, 1.5).min(1.0);
        Self { gain: day.gain * DAWN_GAIN.lerp(Colour::ONE, daylight), ..day }
    }

    /// The brightness of a surface that faces along `normal`, gamma-encoded.
    #[inline]
    fn brightness(&self, normal: Vec3A) -> f32 {
        let diffuse = smoothstep(-0.5, 1.2, normal.dot(self.direction));
        let sky_visibility = 0.72 + 0.28 * normal.z;
        (self.ambient * sky_visibility + (1.0 - self.ambient) * diffuse).sqrt()
    }
}

/// What there is to see at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) room: &'a Room,
    pub(crate) lighting: Lighting,
    pub(crate) objects: &'a [Ovoid],
}

pub(crate) struct Renderer {
    size: Size,
    /// The angle between neighbouring pixels at the image's centre, in radians.
    pixel_angle: f32,
    /// Each pixel's unit vector, in the optical frame.
    rays: Vec<Vec3A>,
    tiles: Vec<Tile>,
    samples: Vec<Sample>,
}

impl Renderer {
    pub(crate) fn new(intrinsics: Intrinsics) -> Self {
        let [width, height] = intrinsics.resolution();
        let [focal_x, _] = intrinsics.focal();
        let mut tiles = Vec::new();
        for top in (0..height).step_by(TILE_SIZE) {
            for left in (0..width).step_by(TILE_SIZE) {
                tiles.push(Tile::new(&intrinsics, left, top));
            }
        }
        Self {
            size: Size::new(width, height),
            pixel_angle: 1.0 / focal_x as f32,
            rays: (0..width * height).map(|index| pixel_ray(&intrinsics, index % width, index / width)).collect(),
            tiles,
            samples: vec![Sample::EMPTY; width * height],
        }
    }

    pub(crate) fn render(&mut self, scene: Scene, camera: Pose<World, Optical>, exposure: Exposure, image: &mut Image) {
        let Scene { room, lighting, objects } = scene;
        let camera = to_affine(camera);
        let origin = camera.translation;
        let far_to_near = drawing_order(objects, origin);
        self.bands(camera).for_each(|mut band| {
            band.samples.fill(Sample::EMPTY);
            band.draw_furniture(room, |solid, entry, point| room.shade_solid(solid, entry, point, lighting));
            draw_shaded_room(&mut band, room);
            band.draw_shadows(objects, lighting);
            band.draw_objects(&far_to_near, |object, hit, ray| {
                object.shade(hit, ray, lighting) * room.light_at((origin + ray * hit.distance).truncate())
            });
        });
        sensor::expose(self.size, |index| self.samples[index].colour * lighting.gain, exposure, image);
    }

    /// Draws the objects on black, and returns each pixel. `paint` gets an object and the centrality of the ray: from 0
    /// at the object's outline to 1 at its centre. A room hides what is behind its walls and furniture, and under its litter.
    pub(crate) fn silhouettes(
        &mut self,
        objects: &[Ovoid],
        room: Option<&Room>,
        camera: Pose<World, Optical>,
        paint: impl Fn(&Ovoid, f32) -> Colour + Sync,
    ) -> impl Iterator<Item = Sample> {
        let camera = to_affine(camera);
        self.samples.fill(Sample::EMPTY);
        let far_to_near = drawing_order(objects, camera.translation);
        self.bands(camera).for_each(|mut band| {
            if let Some(room) = room {
                band.draw_room(room, false);
                band.draw_furniture(room, |_, _, _| Colour::ZERO);
            }
            band.draw_objects(&far_to_near, |object, hit, _| paint(object, hit.centrality));
        });
        self.samples.iter().copied()
    }

    /// What each pixel of the last image shows.
    pub(crate) fn instance_ids(&self) -> impl Iterator<Item = InstanceId> {
        self.samples.iter().map(|sample| sample.instance)
    }

    /// Whether each pixel of the last image shows the floor.
    pub(crate) fn floor_mask(&self) -> impl Iterator<Item = bool> {
        self.samples.iter().map(|sample| sample.is_floor)
    }

    /// Whether a pixel of the last image shows floor, or else a wall or furniture. It is `None` for an egg or a hen,
    /// beyond `range` metres, and outside the image.
    pub(crate) fn is_floor_at(&self, [x, y]: [usize; 2], range: f32) -> Option<bool> {
        let sample = self.samples.get(y * self.size.width + x).filter(|_| x < self.size.width)?;
        (sample.instance == BACKGROUND && sample.distance < range).then_some(sample.is_floor)
    }

    fn bands(&mut self, camera: Affine3A) -> impl ParallelIterator<Item = Band<'_>> {
        let width = self.size.width;
        let pixel_angle = self.pixel_angle;
        let pixels = self.rays.par_chunks(TILE_SIZE * width).zip(self.samples.par_chunks_mut(TILE_SIZE * width));
        let tiles = self.tiles.par_chunks(width.div_ceil(TILE_SIZE));
        tiles.zip(pixels).map(move |(tiles, (rays, samples))| Band { camera, width, pixel_angle, tiles, rays, samples })
    }
}

/// This takes most of a frame's time.
#[multiversion(targets("x86_64+avx2"))]
fn draw_shaded_room(band: &mut Band, room: &Room) {
    band.draw_room(room, true);
}

/// Far objects come first, so that each soft edge is blended with what is really behind it. Straws leave no depth
/// behind, so they come last.
fn drawing_order(objects: &[Ovoid], origin: Vec3A) -> Vec<&Ovoid> {
    let mut ordered: Vec<&Ovoid> = objects.iter().collect();
    ordered.sort_by(|a, b| b.centre.distance_squared(origin).total_cmp(&a.centre.distance_squared(origin)));
    ordered.sort_by_key(|object| object.role == Role::Straw);
    ordered
}

/// The unit vector through a pixel's centre, in the optical frame.
fn pixel_ray(intrinsics: &Intrinsics, x: usize, y: usize) -> Vec3A {
    match intrinsics.unproject(Pixel { x: x as f64 + 0.5, y: y as f64 + 0.5 }) {
        Some(point) => Vec3A::new(point.x as f32, point.y as f32, 1.0).normalize(),
        None => Vec3A::Z,
    }
}

fn to_affine(camera: Pose<World, Optical>) -> Affine3A {
    let [x, y, z] = camera.axes().map(|axis| DVec3::from(axis).as_vec3a());
    Affine3A::from_cols(x, y, z, DVec3::from(<[f64; 3]>::from(camera.origin())).as_vec3a())
}

//! A camera in a simulated coop, on the CPU.
//!
//! Each pixel's ray, bent by the lens, meets the `room`; then the shadows fall; then each `ovoid` is drawn, of which
//! eggs and `hens` are made; and last come the blur and the noise of the `sensor`.

pub(crate) mod gripper;
mod hens;
mod ovoid;
mod room;
mod sensor;

use clutch_geometry::{Intrinsics, Optical, Pixel, Pose, World};
use clutch_picture::{Picture, Size};
use clutch_sketch::{Colour, Dice, Throw, ramp};
use glam::{Affine3A, Vec2, Vec3A};
pub(crate) use hens::{HenLooks, HenPose};
pub(crate) use ovoid::{Ovoid, Skin};
pub(crate) use room::{Poster, Room};
pub(crate) use sensor::Exposure;

/// Pixels are passed over in squares of this side, where nothing is near their rays.
const TILE: usize = 16;

/// One lamp or sun, and the light that comes from everywhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sun {
    /// The unit vector towards it.
    pub(crate) towards: Vec3A,
    /// The share of the light that reaches into a shadow.
    pub(crate) ambient: f32,
    /// The strength and the colour of it all.
    pub(crate) gain: Colour,
}

impl Sun {
    pub(crate) fn random(dice: &mut Dice) -> Self {
        let towards = Vec3A::from(Vec2::from_angle(dice.angle()).extend(dice.between(0.9, 2.5))).normalize();
        Self { towards, ambient: dice.between(0.35, 0.7), gain: dice.tint(0.06) * dice.between(0.7, 1.05) }
    }
}

/// What there is to see at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) room: &'a Room,
    pub(crate) sun: Sun,
    pub(crate) things: &'a [Ovoid],
}

/// What one pixel shows so far.
#[derive(Clone, Copy, Default)]
struct Sample {
    colour: Colour,
    distance: f32,
    owner: u16,
}

/// A square of pixels, and the cone that holds their rays.
struct Tile {
    corner: [usize; 2],
    axis: Vec3A,
    /// The cosine and the sine of the cone's half angle.
    angle: Vec2,
}

pub(crate) struct Renderer {
    intrinsics: Intrinsics,
    size: Size,
    /// Unit vectors, in the lens's frame.
    rays: Vec<Vec3A>,
    tiles: Vec<Tile>,
    samples: Vec<Sample>,
}

impl Renderer {
    pub(crate) fn new(intrinsics: Intrinsics) -> Self {
        let [width, height] = intrinsics.resolution();
        let ray = |x: usize, y: usize| {
            let ahead = intrinsics.unproject(Pixel { x: x as f64 + 0.5, y: y as f64 + 0.5 });
            ahead.map_or(Vec3A::Z, |ahead| Vec3A::new(ahead.x as f32, ahead.y as f32, 1.0).normalize())
        };
        let tile = |x: usize, y: usize| {
            let (axis, [right, bottom]) = (ray(x + TILE / 2, y + TILE / 2), [x + TILE, y + TILE]);
            let corners = [ray(x, y), ray(right, y), ray(x, bottom), ray(right, bottom)];
            let sine = corners.into_iter().map(|corner| corner.cross(axis).length()).fold(0.0, f32::max);
            Tile { corner: [x, y], axis, angle: Vec2::new((1.0 - sine * sine).sqrt(), sine) }
        };
        Self {
            intrinsics,
            size: Size::new(width, height),
            rays: (0..width * height).map(|at| ray(at % width, at / width)).collect(),
            tiles: (0..height).step_by(TILE).flat_map(|y| (0..width).step_by(TILE).map(move |x| tile(x, y))).collect(),
            samples: vec![Sample::default(); width * height],
        }
    }

    pub(crate) fn render(
        &mut self,
        scene: Scene,
        camera: Pose<World, Optical>,
        exposure: Exposure,
        picture: &mut Picture,
    ) {
        let (camera, Scene { room, sun, things }) = (affine(camera), scene);
        let lens = camera.translation;
        let pixel = 1.0 / self.intrinsics.focal()[0] as f32;
        for (sample, &ray) in self.samples.iter_mut().zip(&self.rays) {
            let (colour, distance) = room.meet(lens.into(), (camera.matrix3 * ray).into(), pixel);
            *sample = Sample { colour, distance, owner: 0 };
        }
        for thing in things.iter().filter(|thing| thing.casts_shadow) {
            let (centre, radius) = thing.shadow_reach(sun.towards);
            self.near(camera, centre, radius, |ray, sample| {
                sample.colour *= thing.light_left_at(lens + ray * sample.distance, sun);
            });
        }
        self.draw(things, camera, |thing, hit, ray| thing.colour(hit, ray, sun));
        sensor::develop(self.size, |at| self.samples[at].colour * sun.gain, exposure, picture);
    }

    /// Each pixel of the things alone, on black. `paint` gets a thing and how near to its middle a ray passes.
    pub(crate) fn silhouettes(
        &mut self,
        things: &[Ovoid],
        camera: Pose<World, Optical>,
        paint: impl Fn(&Ovoid, f32) -> Colour,
    ) -> impl Iterator<Item = Colour> {
        self.samples.fill(Sample { distance: f32::INFINITY, ..Sample::default() });
        self.draw(things, affine(camera), |thing, hit, _| paint(thing, hit.centrality));
        self.samples.iter().map(|sample| sample.colour)
    }

    fn draw(&mut self, things: &[Ovoid], camera: Affine3A, paint: impl Fn(&Ovoid, &ovoid::Hit, Vec3A) -> Colour) {
        let (lens, pixel) = (camera.translation, 1.0 / self.intrinsics.focal()[0] as f32);
        // Far ones first, so that each soft edge is blended with what is really behind it.
        let mut order: Vec<&Ovoid> = things.iter().collect();
        order.sort_by(|a, b| b.centre.distance_squared(lens).total_cmp(&a.centre.distance_squared(lens)));
        for thing in order {
            self.near(camera, thing.centre, 1.05 * thing.radii.max_element(), |ray, sample| {
                let Some(hit) = thing.meet(lens, ray, pixel).filter(|hit| hit.distance < sample.distance) else {
                    return;
                };
                sample.colour = sample.colour.lerp(paint(thing, &hit, ray), hit.coverage);
                if hit.coverage >= 0.5 {
                    (sample.distance, sample.owner) = (hit.distance, thing.owner);
                }
            });
        }
    }

    /// For each pixel of the last picture, the owner of what it shows; 0 for the room.
    pub(crate) fn owners(&self) -> impl Iterator<Item = u16> {
        self.samples.iter().map(|sample| sample.owner)
    }

    /// Visits at least all pixels whose ray passes through a ball, each with that ray in the world's frame.
    fn near(&mut self, camera: Affine3A, centre: Vec3A, radius: f32, mut visit: impl FnMut(Vec3A, &mut Sample)) {
        let (towards, distance) = (camera.matrix3.transpose() * (centre - camera.translation)).normalize_and_length();
        let (sine, Size { width, height }) = (radius / distance, self.size);
        let cosine = (1.0 - sine * sine).max(0.0).sqrt();
        let is_near =
            |tile: &&Tile| sine >= 1.0 || tile.axis.dot(towards) >= tile.angle.x * cosine - tile.angle.y * sine;
        for &Tile { corner: [left, top], .. } in self.tiles.iter().filter(is_near) {
            for row in (top..height.min(top + TILE)).map(|y| y * width + left..y * width + width.min(left + TILE)) {
                for (sample, &ray) in self.samples[row.clone()].iter_mut().zip(&self.rays[row]) {
                    visit(camera.matrix3 * ray, sample);
                }
            }
        }
    }
}

fn affine(camera: Pose<World, Optical>) -> Affine3A {
    let [x, y, z] = camera.axes().map(|axis| glam::DVec3::from(axis).as_vec3a());
    Affine3A::from_cols(x, y, z, glam::DVec3::from(<[f64; 3]>::from(camera.origin())).as_vec3a())
}

/// How bright a surface is that faces along `normal`, as a display shows it.
fn brightness(normal: Vec3A, sun: Sun) -> f32 {
    let (facing, open) = (ramp(-0.5, 1.2, normal.dot(sun.towards)), 0.72 + 0.28 * normal.z);
    (sun.ambient * open + (1.0 - sun.ambient) * facing).sqrt()
}

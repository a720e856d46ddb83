//! A fixed walk through a drawn coop, seen through the robot's camera. The eggs' true positions are known.
//!
//! The room's frame has its origin where the robot starts, x along the walk and y to its left. Lengths are in metres.

use std::fmt::Write;
use std::time::Duration;

use clutch_bus::Time;
use clutch_dataset::synthetic::{Canvas, Colour, Egg, Ellipse, Hen, LabelMode, Light, Rng, Sampling, Vec2, vec2};
use clutch_geometry::{Camera, Ground, Intrinsics, Mount, Pixel, Point};
use clutch_image::{Image, Size};
use clutch_perception::{Capture, Frame, Source};
use glam::Vec3;
use rand::SeedableRng;

use crate::planar_pose::PlanarPose;
use crate::render::Room;

const ROOM_MIN: Vec2 = vec2(-1.0, -1.1);
const ROOM_MAX: Vec2 = vec2(2.7, 1.1);
const IMAGE_SIZE: Size = Size::new(640, 480);
const FRAME_COUNT: u32 = 240;
const METRES_PER_FRAME: f64 = 0.005;
/// What is nearer to the camera's plane than this is not drawn.
const NEAR_PLANE: f64 = 0.1;
const EGG_LENGTH: f64 = 0.058;
const HEN_HEIGHT: f64 = 0.34;
/// Some eggs lie alone, and there are two clusters in which they touch.
const EGG_POSITIONS: [[f64; 2]; 11] = [
    [0.62, 0.12],
    [0.8, -0.17],
    [1.05, 0.2],
    [1.06, 0.145],
    [1.105, 0.18],
    [1.3, -0.08],
    [1.55, 0.3],
    [1.75, -0.2],
    [1.76, -0.255],
    [1.9, 0.06],
    [2.15, -0.05],
];
const HEN_SCRIPTS: [HenScript; 3] = [
    HenScript { start: [1.75, 0.75], travel: -0.35, plumage: Colour::new(0.69, 0.36, 0.17) },
    HenScript { start: [2.35, -0.75], travel: 0.75, plumage: Colour::new(0.94, 0.92, 0.88) },
    HenScript { start: [1.3, -0.42], travel: -0.3, plumage: Colour::new(0.6, 0.28, 0.14) },
];

struct HenScript {
    start: [f64; 2],
    /// How far she goes along y during the whole walk.
    travel: f64,
    plumage: Colour,
}

#[derive(Debug)]
struct ScriptedEgg {
    shell: Egg,
    /// The direction of its long axis in the room, in radians.
    heading: f64,
}

/// A source of frames that needs no files.
#[derive(Debug)]
pub struct ScriptedWalk {
    room: Room,
    eggs: Vec<ScriptedEgg>,
    hens: Vec<Hen>,
    camera: Camera,
    next_frame: u32,
}

/// An egg or a hen, as a flat drawing in the image.
struct Sprite {
    /// From the camera.
    distance: f64,
    shape: SpriteShape,
}

enum SpriteShape {
    Egg { shell: Egg, outline: Ellipse },
    Hen { hen: Hen, feet: Vec2, height: f32 },
}

impl ScriptedWalk {
    /// The frames a second at which the walk has its true speed.
    pub const FRAME_RATE: f64 = 20.0;
    /// The width of every egg, in metres.
    pub const EGG_WIDTH: f64 = 0.044;

    /// The walk as seen from `mount`, through an ideal lens that sees `field_of_view` radians across.
    pub fn new(field_of_view: f64, mount: Mount) -> Self {
        let rng = &mut Rng::seed_from_u64(4);
        let random_egg = |_| ScriptedEgg { shell: Egg::random(rng), heading: f64::from(rng.angle()) };
        Self {
            eggs: EGG_POSITIONS.iter().map(random_egg).collect(),
            hens: HEN_SCRIPTS.iter().map(|script| Hen::random(rng).with_plumage(script.plumage)).collect(),
            room: Room::with_straw(rng, ROOM_MIN, ROOM_MAX),
            camera: Camera {
                intrinsics: Intrinsics::ideal([IMAGE_SIZE.width, IMAGE_SIZE.height], field_of_view),
                ground_from_optical: mount.ground_from_optical(),
            },
            next_frame: 0,
        }
    }

    /// The centre of each egg at frame number `frame`, in the robot's ground frame.
    pub fn eggs_at(frame: u32) -> impl Iterator<Item = Point<Ground>> {
        EGG_POSITIONS.into_iter().map(move |[x, y]| ground_from_room(frame, [x, y, Self::EGG_WIDTH / 2.0]))
    }

    /// Renders frame number `frame`.
    pub fn render(&self, frame: u32) -> Image {
        let mut canvas = Canvas::new(IMAGE_SIZE, Colour::ZERO);
        self.draw_room(frame, &mut canvas);

        let eggs = Self::eggs_at(frame).zip(&self.eggs).filter_map(|(centre, egg)| self.egg_sprite(frame, centre, egg));
        let hens = HEN_SCRIPTS.iter().zip(&self.hens).filter_map(|(script, &hen)| self.hen_sprite(frame, script, hen));
        let mut far_to_near: Vec<Sprite> = eggs.chain(hens).collect();
        far_to_near.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        let light = Light::daylight();
        for sprite in far_to_near {
            match sprite.shape {
                SpriteShape::Hen { hen, feet, height } => hen.draw(&mut canvas, feet, height, &light, LabelMode::Keep),
                SpriteShape::Egg { shell, outline } => {
                    light.ground_shadow(&mut canvas, outline);
                    shell.draw(&mut canvas, outline, &light, Colour::splat(1.08), LabelMode::Keep);
                }
            }
        }
        canvas.to_image()
    }

    fn draw_room(&self, frame: u32, canvas: &mut Canvas) {
        let Camera { intrinsics, ground_from_optical } = self.camera;
        let origin = room_from_ground(frame, ground_from_optical.origin());
        let ray = |x: f64, y: f64| {
            let point = intrinsics.unproject(Pixel { x, y }).expect("an ideal lens has no distortion to undo");
            room_from_ground(frame, ground_from_optical * point) - origin
        };
        // Through an ideal lens, a pixel's ray is linear in its coordinates.
        let top_left = ray(0.0, 0.0);
        let step_x = ray(1.0, 0.0) - top_left;
        let step_y = ray(0.0, 1.0) - top_left;
        canvas.for_each_pixel(canvas.bounds(), |pixel, colour, _| {
            let ray = top_left + step_x * pixel.x + step_y * pixel.y;
            *colour = self.room.shade(&self.room.intersect(origin, ray), origin, ray, step_x.length());
        });
    }

    /// `None` if the egg is not in front of the camera.
    fn egg_sprite(&self, frame: u32, centre: Point<Ground>, egg: &ScriptedEgg) -> Option<Sprite> {
        let centre_pixel = self.project(centre)?;
        let [focal_x, _] = self.camera.intrinsics.focal();
        let half_width = (focal_x * Self::EGG_WIDTH / 2.0 / self.depth(centre)) as f32;
        // An ellipsoid's outline is an ellipse whose foci are the images of the ellipsoid's own foci.
        let to_focus = (EGG_LENGTH.powi(2) - Self::EGG_WIDTH.powi(2)).sqrt() / 2.0;
        let (sin, cos) = (egg.heading - robot_pose(frame).heading).sin_cos();
        let focus = Point::new(centre.x + to_focus * cos, centre.y + to_focus * sin, centre.z);
        let axis = self.project(focus)? - centre_pixel;
        let outline = Ellipse::new(centre_pixel, vec2(half_width.hypot(axis.length()), half_width), axis.to_angle());
        Some(Sprite { distance: self.distance(centre), shape: SpriteShape::Egg { shell: egg.shell, outline } })
    }

    /// `None` if the hen is not in front of the camera.
    fn hen_sprite(&self, frame: u32, script: &HenScript, mut hen: Hen) -> Option<Sprite> {
        let progress = f64::from(frame) / f64::from(FRAME_COUNT);
        let [x, y] = script.start;
        let at_height = |z: f64| ground_from_room(frame, [x, y + script.travel * progress, z]);
        let feet = self.project(at_height(0.0))?;
        let head = self.project(at_height(HEN_HEIGHT))?;
        hen.facing = -script.travel.signum() as f32;
        hen.stride = (45.0 * script.travel * progress).sin() as f32;
        hen.pecking = (2.2 * (14.0 * progress + 4.0 * x).sin() - 1.2).max(0.0) as f32;
        let shape = SpriteShape::Hen { hen, feet, height: feet.y - head.y };
        Some(Sprite { distance: self.distance(at_height(0.0)), shape })
    }

    fn project(&self, point: Point<Ground>) -> Option<Vec2> {
        if self.depth(point) <= NEAR_PLANE {
            return None;
        }
        let pixel = self.camera.project(point)?;
        Some(vec2(pixel.x as f32, pixel.y as f32))
    }

    /// Along the optical axis.
    fn depth(&self, point: Point<Ground>) -> f64 {
        (self.camera.ground_from_optical.inverse() * point).z
    }

    fn distance(&self, point: Point<Ground>) -> f64 {
        point.distance(self.camera.ground_from_optical.origin())
    }
}

impl Source for ScriptedWalk {
    fn capture(&mut self, frame: &mut Frame) -> Capture {
        let number = self.next_frame;
        if number == FRAME_COUNT {
            return Capture::Ended;
        }
        frame.source_time = Some(Time(Duration::from_secs(number.into()).div_f64(Self::FRAME_RATE)));
        frame.body_pose = Some(robot_pose(number).level());
        frame.image = self.render(number);
        frame.name.clear();
        write!(frame.name, "coop_{number:03}").expect("a string takes any text");
        self.next_frame += 1;
        Capture::Done
    }
}

/// The robot's pose in the room. It walks a gentle slalom.
fn robot_pose(frame: u32) -> PlanarPose {
    let x = f64::from(frame) * METRES_PER_FRAME;
    PlanarPose { x, y: 0.04 * (4.0 * x).sin(), heading: (0.16 * (4.0 * x).cos()).atan() }
}

fn ground_from_room(frame: u32, [x, y, z]: [f64; 3]) -> Point<Ground> {
    let robot = robot_pose(frame);
    let (sin, cos) = robot.heading.sin_cos();
    let dx = x - robot.x;
    let dy = y - robot.y;
    Point::new(cos * dx + sin * dy, cos * dy - sin * dx, z)
}

fn room_from_ground(frame: u32, point: Point<Ground>) -> Vec3 {
    let robot = robot_pose(frame);
    let (sin, cos) = robot.heading.sin_cos();
    let [x, y, z] = point.into();
    glam::dvec3(robot.x + cos * x - sin * y, robot.y + sin * x + cos * y, z).as_vec3()
}

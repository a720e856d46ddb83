//! A walk through a drawn coop, seen through the robot's camera. The eggs' true places are known.
//!
//! The room is fixed: x along the walk, y to its left, in metres from where the robot starts.

use std::fmt::Write;
use std::time::Duration;

use clutch_bus::Time;
use clutch_geometry::{Camera, Ground, Intrinsics, Mount, Pixel, Point, Stance};
use clutch_perception::{Capture, Frame, Source};
use clutch_picture::{Picture, Size};
use clutch_sketch::{Canvas, Colour, Dice, Egg, Hen, Light, Mark, Oval, Throw, Vec2, vec2};
use rand::SeedableRng;

use crate::render::Room;

/// Of the walls, in metres.
const CORNERS: [Vec2; 2] = [vec2(-1.0, -1.1), vec2(2.7, 1.1)];
const SIZE: Size = Size::new(640, 480);
const FRAMES: u32 = 240;
/// Metres walked in each frame.
const STEP: f64 = 0.005;
const EGG_LENGTH: f64 = 0.058;
const HEN_HEIGHT: f64 = 0.34;
/// Some alone, and two clutches in which they touch.
const EGGS: [[f64; 2]; 11] = [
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
/// Where each hen starts, how far to the left she walks in all, and her colour.
const HENS: [([f64; 2], f64, Colour); 3] = [
    ([1.75, 0.75], -0.35, Colour::new(0.69, 0.36, 0.17)),
    ([2.35, -0.75], 0.75, Colour::new(0.94, 0.92, 0.88)),
    ([1.3, -0.42], -0.3, Colour::new(0.6, 0.28, 0.14)),
];

/// A source of frames that needs no files.
#[derive(Debug)]
pub struct DrawnCoop {
    room: Room,
    eggs: Vec<(Egg, f64)>,
    hens: Vec<Hen>,
    intrinsics: Intrinsics,
    mount: Mount,
    next: u32,
}

/// Something that stands on the floor.
enum Figure {
    Egg(Egg, Oval),
    Hen(Hen, Vec2, f32),
}

impl DrawnCoop {
    /// The frames in a second, for the walk to have its true speed.
    pub const FRAME_RATE: f64 = 20.0;
    /// How wide its eggs are, in metres.
    pub const EGG_WIDTH: f64 = 0.044;

    /// The coop through an ideal lens that sees `field_of_view` radians across, on `mount`.
    pub fn new(field_of_view: f64, mount: Mount) -> Self {
        let dice = &mut Dice::seed_from_u64(4);
        Self {
            eggs: EGGS.iter().map(|_| (Egg::random(dice), f64::from(dice.angle()))).collect(),
            hens: HENS.iter().map(|(_, _, plumage)| Hen::random(dice).with_plumage(*plumage)).collect(),
            room: Room::of_straw(dice, CORNERS),
            intrinsics: Intrinsics::ideal([SIZE.width, SIZE.height], field_of_view),
            mount,
            next: 0,
        }
    }

    /// The middle of each egg at frame number `frame`, in the robot's ground frame.
    pub fn eggs_at(frame: u32) -> impl Iterator<Item = Point<Ground>> {
        EGGS.into_iter().map(move |[x, y]| seen_from(frame, [x, y, Self::EGG_WIDTH / 2.0]))
    }

    /// Frame number `frame`.
    pub fn film(&self, frame: u32) -> Picture {
        let camera = Camera { intrinsics: self.intrinsics, ground_from_optical: self.mount.ground_from_optical() };
        let lens = camera.ground_from_optical.origin();
        let mut canvas = Canvas::new(SIZE, Colour::ZERO);
        // Through an ideal lens, a pixel's ray is linear in its coordinates.
        let in_room = |point: Point<Ground>| in_room(frame, point.into());
        let ray = |x: f64, y: f64| {
            let ahead = self.intrinsics.unproject(Pixel { x, y }).expect("an ideal lens has no distortion to undo");
            in_room(camera.ground_from_optical * ahead) - in_room(lens)
        };
        let (origin, corner, across, down) =
            (in_room(lens), ray(0.0, 0.0), ray(1.0, 0.0) - ray(0.0, 0.0), ray(0.0, 1.0) - ray(0.0, 0.0));
        canvas.visit(canvas.everywhere(), |point, colour, _| {
            *colour = self.room.meet(origin, corner + across * point.x + down * point.y, across.length()).0
        });

        let mut figures = self.figures(frame, &camera);
        figures.sort_by(|a, b| b.0.total_cmp(&a.0));
        let light = Light::daylight();
        for (_, figure) in figures {
            match figure {
                Figure::Hen(hen, feet, height) => hen.draw(&mut canvas, feet, height, &light, Mark::Keep),
                Figure::Egg(egg, oval) => {
                    light.ground_shadow(&mut canvas, oval);
                    egg.draw(&mut canvas, oval, &light, Colour::splat(1.08), Mark::Keep);
                }
            }
        }
        canvas.to_picture()
    }

    /// The eggs and hens in front of the camera, each with its distance.
    fn figures(&self, frame: u32, camera: &Camera) -> Vec<(f64, Figure)> {
        let lens = camera.ground_from_optical.origin();
        let pixel = |point: Point<Ground>| {
            let in_front = (camera.ground_from_optical.inverse() * point).z > 0.1;
            camera.project(point).filter(|_| in_front).map(|pixel| vec2(pixel.x as f32, pixel.y as f32))
        };
        let eggs = Self::eggs_at(frame).zip(&self.eggs).filter_map(|(middle, &(egg, heading))| {
            let (centre, (sin, cos)) = (pixel(middle)?, (heading - pose(frame)[2]).sin_cos());
            let depth = (camera.ground_from_optical.inverse() * middle).z;
            let half_width = (self.intrinsics.focal()[0] * Self::EGG_WIDTH / 2.0 / depth) as f32;
            // An ellipsoid's outline is longer than wide by as much of its focal distance as is seen.
            let focus = (EGG_LENGTH.powi(2) - Self::EGG_WIDTH.powi(2)).sqrt() / 2.0;
            let along = pixel(Point::new(middle.x + focus * cos, middle.y + focus * sin, middle.z))? - centre;
            let oval = Oval::new(centre, vec2(half_width.hypot(along.length()), half_width), along.to_angle());
            Some((middle.distance(lens), Figure::Egg(egg, oval)))
        });
        let hens = HENS.iter().zip(&self.hens).filter_map(|(&([x, y], walk, _), &(mut hen))| {
            let time = f64::from(frame) / f64::from(FRAMES);
            let at_height = |z: f64| seen_from(frame, [x, y + walk * time, z]);
            let (feet, head) = (pixel(at_height(0.0))?, pixel(at_height(HEN_HEIGHT))?);
            hen.facing = -walk.signum() as f32;
            hen.stride = (45.0 * walk * time).sin() as f32;
            hen.pecking = (2.2 * (14.0 * time + 4.0 * x).sin() - 1.2).max(0.0) as f32;
            Some((at_height(0.0).distance(lens), Figure::Hen(hen, feet, feet.y - head.y)))
        });
        eggs.chain(hens).collect()
    }
}

/// The robot's x, y and heading in the room: a gentle slalom.
fn pose(frame: u32) -> [f64; 3] {
    let x = f64::from(frame) * STEP;
    [x, 0.04 * (4.0 * x).sin(), (0.16 * (4.0 * x).cos()).atan()]
}

fn seen_from(frame: u32, [x, y, z]: [f64; 3]) -> Point<Ground> {
    let [robot_x, robot_y, heading] = pose(frame);
    let ((sin, cos), x, y) = (heading.sin_cos(), x - robot_x, y - robot_y);
    Point::new(cos * x + sin * y, cos * y - sin * x, z)
}

fn in_room(frame: u32, [x, y, z]: [f64; 3]) -> glam::Vec3 {
    let [robot_x, robot_y, heading] = pose(frame);
    let (sin, cos) = heading.sin_cos();
    glam::dvec3(robot_x + cos * x - sin * y, robot_y + sin * x + cos * y, z).as_vec3()
}

impl Source for DrawnCoop {
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture {
        if self.next == FRAMES {
            return Capture::Ended;
        }
        *picture = self.film(self.next);
        name.clear();
        write!(name, "coop_{:03}", self.next).expect("a string takes any text");
        self.next += 1;
        Capture::Done
    }

    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        let [x, y, heading] = pose(self.next);
        frame.filmed = Some(Time(Duration::from_secs(self.next.into()).div_f64(Self::FRAME_RATE)));
        frame.stance = Some(Stance::from_angles(Point::new(x, y, 0.0), heading, 0.0, 0.0));
        self.capture(&mut frame.picture, &mut frame.name)
    }
}

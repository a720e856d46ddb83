//! Feeders, roosts, nest boxes and the like.
//!
//! There are two catalogues, which share no piece and no pattern. So a network that was trained on `clutch synth` meets
//! furniture in a mission that it has never seen, as it will in a real coop.

use std::f32::consts::FRAC_PI_2;

use clutch_dataset::synthetic::{Colour, Rng, Sampling, Vec2, vec2};
use glam::{Affine3A, Quat, Vec3, Vec3A, vec3};
use rand::Rng as _;

use super::{Shape, Solid};
use crate::render::Paint;

const BOARD: f32 = 0.018;
const POST: f32 = 0.045;
const PLYWOOD: Colour = Colour::new(0.74, 0.62, 0.44);
const ZINC: Colour = Colour::new(0.62, 0.65, 0.67);
const PLASTICS: [[u8; 3]; 4] = [[190, 36, 30], [36, 120, 62], [226, 170, 30], [40, 80, 160]];
const RUBBERS: [[u8; 3]; 3] = [[34, 36, 34], [44, 72, 48], [30, 40, 84]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Catalogue {
    Training,
    Missions,
}

/// One piece of furniture. Until it is placed, it stands at the origin. If it belongs at a wall, that is the plane x = 0.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub(crate) name: &'static str,
    pub(crate) solids: Vec<Solid>,
    pub(crate) is_at_wall: bool,
    /// Where hens like to lay: in it, or under it.
    pub(crate) nests: Vec<Vec2>,
}

impl Catalogue {
    /// One of each kind that stays where it is.
    pub(crate) fn fixtures(self, rng: &mut Rng) -> Vec<Piece> {
        let makers: &[fn(&mut Rng) -> Piece] = match self {
            Self::Missions => &[nest_boxes, overhang, ramp, roost, tube_feeder, dome_drinker],
            Self::Training => &[tunnel, steps, leaning_board, stool, trough, bin, bin],
        };
        makers.iter().map(|make| make(rng)).collect()
    }

    /// Something that the owner has left standing.
    pub(crate) fn movable(self, rng: &mut Rng) -> Piece {
        match self {
            Self::Missions if rng.chance(0.5) => bucket(rng),
            Self::Missions => boot(rng),
            Self::Training => bricks(rng),
        }
    }
}

impl Piece {
    /// Whether it is one of the things that a mission's owner leaves standing.
    pub(super) fn is_movable(&self) -> bool {
        ["bucket", "boot"].contains(&self.name)
    }

    fn free_standing(name: &'static str, solids: Vec<Solid>) -> Self {
        Self { name, solids, is_at_wall: false, nests: Vec::new() }
    }

    fn at_wall(name: &'static str, solids: Vec<Solid>, nests: Vec<Vec2>) -> Self {
        Self { name, solids, is_at_wall: true, nests }
    }

    pub(super) fn placed(&self, position: Vec2, heading: f32) -> Self {
        let motion = Affine3A::from_rotation_translation(Quat::from_rotation_z(heading), position.extend(0.0));
        Self {
            solids: self.solids.iter().map(|solid| solid.moved(motion)).collect(),
            nests: self.nests.iter().map(|&nest| position + Vec2::from_angle(heading).rotate(nest)).collect(),
            ..*self
        }
    }
}

/// A box of this size, with the middle of its underside at `foot`.
fn block(foot: Vec3, size: Vec3, paint: Paint) -> Solid {
    Solid::new(Shape::Cuboid { half_size: Vec3A::from(size / 2.0) }, foot + Vec3::Z * size.z / 2.0, paint)
}

/// An upright frustum, with the middle of its underside at `foot`.
fn round(foot: Vec3, [bottom_radius, top_radius]: [f32; 2], height: f32, paint: Paint) -> Solid {
    let shape = Shape::Frustum { bottom_radius, top_radius, half_height: height / 2.0 };
    Solid::new(shape, foot + Vec3::Z * height / 2.0, paint)
}

/// The four points at these distances from the origin.
fn corners(x: f32, y: f32) -> [Vec3; 4] {
    [vec3(x, y, 0.0), vec3(x, -y, 0.0), vec3(-x, y, 0.0), vec3(-x, -y, 0.0)]
}

fn nest_boxes(rng: &mut Rng) -> Piece {
    let paint = Paint::mottled(PLYWOOD * rng.tint(0.08), rng);
    let width = rng.uniform(0.3, 0.36);
    let depth = rng.uniform(0.28, 0.34);
    let height = rng.uniform(0.34, 0.4);
    let mut solids = vec![block(vec3(depth / 2.0, 0.0, height), vec3(depth, 2.0 * width + BOARD, BOARD), paint)];
    solids.extend([-width, 0.0, width].map(|y| block(vec3(depth / 2.0, y, 0.0), vec3(depth, BOARD, height), paint)));
    Piece::at_wall("nest boxes", solids, vec![vec2(0.7 * depth, -width / 2.0), vec2(0.7 * depth, width / 2.0)])
}

fn overhang(rng: &mut Rng) -> Piece {
    let paint = Paint::mottled(PLYWOOD * rng.tint(0.1) * 0.7, rng);
    let width = rng.uniform(0.6, 0.8);
    let depth = rng.uniform(0.28, 0.38);
    let headroom = rng.uniform(0.17, 0.25);
    let mut solids = vec![block(vec3(depth / 2.0, 0.0, headroom), vec3(depth, width, 0.06), paint)];
    for y in [(POST - width) / 2.0, (width - POST) / 2.0] {
        solids.push(block(vec3(depth - POST / 2.0, y, 0.0), vec3(POST, POST, headroom), paint));
    }
    Piece::at_wall("overhang", solids, vec![vec2(0.8 * depth, 0.0)])
}

/// A board with cleats, which rises along the wall.
fn ramp(rng: &mut Rng) -> Piece {
    const WIDTH: f32 = 0.24;
    let paint = Paint::mottled(PLYWOOD * rng.tint(0.1) * 0.85, rng);
    let length = rng.uniform(0.7, 0.9);
    let slope = rng.uniform(0.45, 0.6);
    let cleat = |fraction: f32| block(vec3(WIDTH / 2.0, fraction * length, BOARD), vec3(WIDTH, 0.02, 0.015), paint);
    let mut flat = vec![block(vec3(WIDTH / 2.0, length / 2.0, 0.0), vec3(WIDTH, length, BOARD), paint)];
    flat.extend([0.2, 0.4, 0.6, 0.8].map(cleat));
    let mut solids: Vec<_> = flat.into_iter().map(|solid| solid.moved(Affine3A::from_rotation_x(slope))).collect();
    let top = Vec2::from_angle(slope) * (length - POST);
    solids.push(block(vec3(WIDTH - POST / 2.0, top.x, 0.0), vec3(POST, POST, top.y), paint));
    Piece::at_wall("ramp", solids, vec![vec2(0.6 * WIDTH, 0.7 * top.x)])
}

fn roost(rng: &mut Rng) -> Piece {
    let paint = Paint::mottled(Colour::new(0.42, 0.33, 0.25) * rng.tint(0.1), rng);
    let half_length = rng.uniform(0.3, 0.4);
    let height = rng.uniform(0.45, 0.6);
    let mut solids = corners(0.13, half_length).map(|foot| block(foot, vec3(POST, POST, height), paint)).to_vec();
    solids
        .extend([-0.13, 0.13].map(|x| block(vec3(x, 0.0, height), vec3(POST, 2.0 * half_length + POST, POST), paint)));
    let out_from_wall = Affine3A::from_translation(Vec3::X * 0.18);
    Piece::at_wall("roost", solids.into_iter().map(|solid| solid.moved(out_from_wall)).collect(), Vec::new())
}

fn tube_feeder(rng: &mut Rng) -> Piece {
    let paint = Paint::ribbed(ZINC * rng.uniform(0.8, 1.1), rng);
    let radius = rng.uniform(0.12, 0.16);
    let pan = round(Vec3::ZERO, [0.85 * radius, radius], 0.06, paint);
    let hopper = round(Vec3::Z * 0.06, [0.6 * radius, 0.8 * radius], rng.uniform(0.25, 0.35), paint);
    Piece::free_standing("feeder", vec![pan, hopper])
}

fn dome_drinker(rng: &mut Rng) -> Piece {
    let radius = rng.uniform(0.11, 0.14);
    let dish = round(Vec3::ZERO, [0.95 * radius, radius], 0.04, Paint::ribbed(rng.pick(&PLASTICS), rng));
    let white = Paint::ribbed(Colour::splat(0.9) * rng.tint(0.03), rng);
    let tank = round(Vec3::Z * 0.04, [0.78 * radius, 0.68 * radius], 0.17, white);
    let dome = round(Vec3::Z * 0.21, [0.68 * radius, 0.25 * radius], 0.05, white);
    Piece::free_standing("drinker", vec![dish, tank, dome])
}

fn bucket(rng: &mut Rng) -> Piece {
    let paint = Paint::ribbed(rng.pick(&PLASTICS), rng);
    let rim = round(Vec3::Z * 0.22, [0.14; 2], 0.02, paint);
    Piece::free_standing("bucket", vec![round(Vec3::ZERO, [0.1, 0.13], 0.22, paint), rim])
}

fn boot(rng: &mut Rng) -> Piece {
    let paint = Paint::mottled(rng.pick(&RUBBERS), rng);
    let foot = block(Vec3::ZERO, vec3(0.19, 0.1, 0.07), paint);
    let toe = round(Vec3::X * 0.095, [0.05, 0.04], 0.06, paint);
    Piece::free_standing("boot", vec![foot, toe, round(Vec3::X * -0.08, [0.05, 0.065], 0.38, paint)])
}

/// Any colour, in a pattern that missions do not have.
fn training_paint(rng: &mut Rng) -> Paint {
    let colour = match rng.random_range(0..4) {
        0 => rng.colour() * 0.8 + 0.1,
        1 => Colour::splat(rng.uniform(0.1, 0.95)) * rng.tint(0.06),
        _ => Colour::new(0.66, 0.54, 0.4) * rng.tint(0.12) * rng.uniform(0.5, 1.3),
    };
    if rng.chance(0.5) { Paint::plain(colour, rng) } else { Paint::grained(colour, rng) }
}

/// A roof on two thick sides, open towards the pen.
fn tunnel(rng: &mut Rng) -> Piece {
    let paint = training_paint(rng);
    let inside = vec3(rng.uniform(0.2, 0.55), rng.uniform(0.25, 0.9), rng.uniform(0.12, 0.45));
    let thickness = rng.uniform(0.025, 0.08);
    let side = |sign: f32| {
        block(vec3(inside.x / 2.0, sign * (inside.y + thickness) / 2.0, 0.0), inside.with_y(thickness), paint)
    };
    let roof = block(vec3(inside.x / 2.0, 0.0, inside.z), vec3(inside.x, inside.y + 2.0 * thickness, thickness), paint);
    Piece::at_wall("tunnel", vec![side(-1.0), side(1.0), roof], vec![vec2(0.6 * inside.x, 0.0)])
}

fn steps(rng: &mut Rng) -> Piece {
    let paint = training_paint(rng);
    let step = vec3(rng.uniform(0.1, 0.2), rng.uniform(0.25, 0.6), rng.uniform(0.04, 0.14));
    let solids = [1.0, 2.0, 3.0]
        .map(|count: f32| block(Vec3::X * step.x * (3.5 - count), step.with_z(step.z * count), paint))
        .to_vec();
    Piece::at_wall("steps", solids, Vec::new())
}

fn leaning_board(rng: &mut Rng) -> Piece {
    let length = rng.uniform(0.4, 0.9);
    let lean = rng.uniform(0.25, 1.1);
    let board = block(Vec3::ZERO, vec3(BOARD, rng.uniform(0.1, 0.5), length), training_paint(rng));
    let foot = Vec3::X * (length * lean.sin() + BOARD);
    let solids = vec![board.moved(Affine3A::from_rotation_translation(Quat::from_rotation_y(-lean), foot))];
    Piece::at_wall("leaning board", solids, vec![vec2(0.4 * foot.x, 0.0)])
}

fn stool(rng: &mut Rng) -> Piece {
    let paint = training_paint(rng);
    let half_side = rng.uniform(0.1, 0.28);
    let height = rng.uniform(0.15, 0.6);
    let radius = rng.uniform(0.008, 0.03);
    let mut solids = corners(half_side, half_side).map(|foot| round(foot, [radius; 2], height, paint)).to_vec();
    solids.push(round(Vec3::Z * height, [1.55 * half_side; 2], 0.03, paint));
    Piece { nests: vec![Vec2::ZERO], ..Piece::free_standing("stool", solids) }
}

/// A pipe that lies on two feet.
fn trough(rng: &mut Rng) -> Piece {
    let length = rng.uniform(0.3, 0.8);
    let radius = rng.uniform(0.03, 0.07);
    let pipe = round(Vec3::Z * (1.6 * radius - length / 2.0), [radius; 2], length, training_paint(rng));
    let paint = training_paint(rng);
    let foot = |x: f32| block(Vec3::X * x * length, vec3(0.03, 3.0 * radius, radius), paint);
    Piece::free_standing("trough", vec![pipe.turned(Quat::from_rotation_y(FRAC_PI_2)), foot(-0.4), foot(0.4)])
}

/// A straight or a tapering bin, on a square slab.
fn bin(rng: &mut Rng) -> Piece {
    let radius = rng.uniform(0.05, 0.18);
    let slab = vec3(2.2 * radius, 2.2 * radius, rng.uniform(0.01, 0.06));
    let radii = [radius, radius * rng.uniform(0.3, 1.4).min(1.0)];
    let body = round(Vec3::Z * slab.z, radii, rng.uniform(0.08, 0.5), training_paint(rng));
    Piece::free_standing("bin", vec![block(Vec3::ZERO, slab, training_paint(rng)), body])
}

fn bricks(rng: &mut Rng) -> Piece {
    let paint = training_paint(rng);
    let size = vec3(0.22, 0.1, 0.07) * rng.uniform(0.7, 1.6);
    let brick = |level: u8| {
        block(Vec3::Z * size.z * f32::from(level), size, paint).turned(Quat::from_rotation_z(0.7 * f32::from(level)))
    };
    Piece::free_standing("bricks", (0..rng.random_range(1..4)).map(brick).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::SeedableRng;

    use super::*;

    #[test]
    fn training_never_sees_a_piece_or_a_pattern_of_the_missions() {
        let rng = &mut Rng::seed_from_u64(1);
        let mut contents = |catalogue: Catalogue| {
            let mut names = HashSet::new();
            for _ in 0..20 {
                for piece in catalogue.fixtures(rng).into_iter().chain([catalogue.movable(rng)]) {
                    names.insert(piece.name.to_string());
                    names.extend(piece.solids.iter().map(|solid| format!("{:?}", solid.paint.pattern)));
                }
            }
            names
        };
        let training = contents(Catalogue::Training);
        let missions = contents(Catalogue::Missions);
        assert_eq!([training.len(), missions.len()], [9, 10]);
        assert!(training.is_disjoint(&missions), "{training:?} and {missions:?}");
    }
}

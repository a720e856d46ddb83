//! Views of simulated coops, each with the mask of every egg and hen, for training.

use clutch_geometry::{Intrinsics, Mount, Point, Stance};
use clutch_picture::Picture;
use clutch_sketch::{Dice, Egg, Throw, Vec2, vec2};
use glam::{Quat, Vec3A};
use rand::{Rng, SeedableRng};

use crate::render::{Exposure, HenLooks, HenPose, Ovoid, Poster, Renderer, Room, Scene, Sun, gripper};

/// So many views are taken in each coop, since its litter is slow to draw.
const VIEWS_OF_A_COOP: u64 = 4;

/// One view, and what each of its pixels shows.
#[derive(Debug)]
#[non_exhaustive]
pub struct Synthetic {
    /// 640x480.
    pub picture: Picture,
    /// For each pixel, its object's place in `is_hen` plus one, or 0.
    pub owners: Vec<u16>,
    /// For each object, whether it is a hen and not an egg. Some may be out of view.
    pub is_hen: Vec<bool>,
}

impl Synthetic {
    /// Views without end. The same seed gives the same.
    pub fn views(seed: u64) -> impl Iterator<Item = Self> {
        Self::views_of(seed, VIEWS_OF_A_COOP, true)
    }

    /// The same, with so many views of each coop, and with or without eggs. The first coop depends only on the seed.
    pub fn views_of(seed: u64, per_coop: u64, has_eggs: bool) -> impl Iterator<Item = Self> {
        let mut seeds = Dice::seed_from_u64(seed);
        std::iter::repeat_with(move || Dice::seed_from_u64(seeds.random())).flat_map(move |mut dice| {
            let far = vec2(dice.between(1.6, 4.0), dice.between(1.6, 4.0));
            let mut room = Room::random(&mut dice, [Vec2::ZERO, far]);
            room.posters = Poster::all_round(far, 2, dice.between(0.1, 0.2), dice.random_range(0..500));
            let (focal, barrel) = (f64::from(dice.between(290.0, 520.0)), f64::from(dice.between(-0.08, 0.02)));
            let mut renderer = Renderer::new(Intrinsics::calibrated(
                [640, 480],
                [focal; 2],
                [319.5, 239.5],
                [barrel, 0.01, 0.0, 0.0, 0.0],
            ));
            // An empty coop is seen from other places, so that the two sets share no view.
            if !has_eggs {
                dice = Dice::seed_from_u64(dice.random());
            }
            (0..per_coop).map(move |_| Self::take(&mut dice, &room, far, has_eggs, &mut renderer))
        })
    }

    fn take(dice: &mut Dice, room: &Room, far: Vec2, has_eggs: bool, renderer: &mut Renderer) -> Self {
        let (robot, heading) = (dice.point(far - 0.4) + 0.2, dice.angle());
        let ahead = |dice: &mut Dice, [near, furthest]: [f32; 2], spread: f32, margin: f32| {
            let place =
                robot + Vec2::from_angle(heading + dice.between(-spread, spread)) * dice.scale_between(near, furthest);
            place.clamp(Vec2::splat(margin), far - margin)
        };
        let (mut things, mut is_hen, mut eggs) = (Vec::new(), Vec::new(), Vec::<Vec2>::new());
        for _ in 0..dice.random_range(0..9) * i32::from(has_eggs) {
            let beside =
                eggs.last().filter(|_| dice.chance(0.25)).map(|last| *last + Vec2::from_angle(dice.angle()) * 0.06);
            let (place, width) =
                (beside.unwrap_or_else(|| ahead(dice, [0.12, 1.4], 0.75, 0.035)), dice.between(0.035, 0.05));
            if eggs.iter().all(|other| other.distance(place) > 0.055) {
                is_hen.push(false);
                let (centre, size) =
                    (place.extend(width / 2.0 - dice.between(0.0, 0.004)), [width, width * dice.between(1.22, 1.42)]);
                things.push(Ovoid::egg(
                    centre.into(),
                    size,
                    Quat::from_rotation_z(dice.angle()),
                    Egg::random(dice),
                    is_hen.len() as u16,
                ));
                eggs.push(place);
            }
        }
        for _ in 0..dice.random_range(0..4) {
            let (feet, [pecking, sitting]) =
                (ahead(dice, [0.22, 3.0], 1.0, 0.15), [0.4, 0.25].map(|share| dice.chance(share)));
            let pecking = if pecking && !sitting { dice.between(0.2, 1.0) } else { 0.0 };
            let pose = HenPose {
                feet,
                heading: dice.angle(),
                pecking,
                stride: dice.between(-1.0, 1.0),
                sitting: sitting.into(),
            };
            if feet.distance(robot) > 0.2 {
                is_hen.push(true);
                HenLooks::random(dice).build(pose, is_hen.len() as u16, &mut things);
            }
        }
        if dice.chance(0.2) {
            let (way, height, open) = (
                Vec2::from_angle(heading + dice.between(-0.25, 0.25)),
                dice.between(0.02, 0.2),
                dice.between(0.012, 0.047),
            );
            let at = |along: f32, aside: f32, z: f32| Vec3A::from((robot + way * along + way.perp() * aside).extend(z));
            let joints = [at(-0.04, 0.0, 0.27), at(0.11, 0.0, 0.24 + 0.6 * height), at(0.15, 0.0, height + 0.07)];
            gripper::build(joints, [open, -open].map(|aside| at(0.15, aside, height)), &mut things);
        }
        let [height, pitch, roll] =
            [(0.17, 0.26), (0.2, 0.65), (-0.05, 0.05)].map(|(low, high)| dice.random_range(low..high));
        let stance = Stance::from_angles(Point::new(robot.x.into(), robot.y.into(), 0.0), heading.into(), 0.0, 0.0);
        let camera = stance.world_from_body()
            * Mount { position: Point::new(0.0, 0.0, height), yaw: 0.0, pitch, roll }.ground_from_optical();
        let exposure = Exposure {
            smear: Vec2::from_angle(dice.angle()) * dice.scale_between(0.3, 5.0),
            noise: dice.between(0.5, 4.0),
            seed: dice.random(),
        };
        let mut picture = Picture::default();
        renderer.render(Scene { room, sun: Sun::random(dice), things: &things }, camera, exposure, &mut picture);
        Self { picture, owners: renderer.owners().collect(), is_hen }
    }
}

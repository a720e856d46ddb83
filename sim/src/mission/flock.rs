//! Hens that wander, peck and sit on eggs. They neither flee the robot nor walk into it.

use clutch_sketch::{Dice, Throw, Vec2};
use glam::Vec3A;
use rand::Rng;

use crate::physics::Skeleton;
use crate::render::{HenLooks, HenPose};

/// Of a hen's footprint, in metres.
const RADIUS: f32 = 0.13;
/// She does not step within so many metres of the circle that holds the robot, or of its arm.
const GAP: f32 = 0.1;
/// In metres a second, and in radians a second.
const SPEEDS: [f32; 2] = [0.1, 0.5];
const TURN_RATE: f32 = 4.0;
/// She loses interest in a walk after about so many seconds.
const PATIENCE: f32 = 15.0;
/// For each egg, this share of her walks is to sit on it, for between so many seconds.
const BROODY: f32 = 0.015;
/// She goes round what is in her way by one of these radians.
const DETOURS: [f32; 7] = [0.0, 0.5, -0.5, 1.0, -1.0, 1.4, -1.4];
const SITTING: [f32; 2] = [10.0, 60.0];
/// A touch is a contact if the part moves towards her faster than this, in metres a second.
const HARMLESS: f32 = 0.02;

#[derive(Clone, Copy, Debug)]
enum Doing {
    Walking {
        to: Vec2,
        speed: f32,
        to_sit: bool,
    },
    /// Each with the seconds that are left.
    Pecking(f32),
    Sitting(f32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hen {
    pub(crate) looks: HenLooks,
    pub(crate) pose: HenPose,
    doing: Doing,
    /// Drives her legs and her head.
    rhythm: f32,
    is_touched: bool,
}

#[derive(Debug)]
pub(super) struct Flock {
    pub(super) hens: Vec<Hen>,
    /// Each in words.
    pub(super) contacts: Vec<String>,
    seconds: f32,
    far: Vec2,
    dice: Dice,
    /// The robot's points at the last tick.
    robot: Vec<Vec3A>,
}

impl Flock {
    pub(super) fn new(count: u8, far: Vec2, robot: Vec2, mut dice: Dice) -> Self {
        let mut hen = || {
            let places = (0..100).map(|_| dice.point(far - 2.0 * RADIUS) + RADIUS);
            let feet = { places }.find(|place| place.distance(robot) > 0.8).unwrap_or(far - RADIUS);
            let pose = HenPose { feet, heading: dice.angle(), ..HenPose::default() };
            Hen {
                looks: HenLooks::random(&mut dice),
                pose,
                doing: Doing::Pecking(dice.between(0.0, 5.0)),
                rhythm: 0.0,
                is_touched: false,
            }
        };
        Self {
            hens: (0..count).map(|_| hen()).collect(),
            contacts: Vec::new(),
            seconds: 0.0,
            far,
            dice,
            robot: Vec::new(),
        }
    }

    /// `robot_radius` is that of the circle in which it turns, and `eggs` are those on the floor.
    pub(super) fn tick(&mut self, robot: &Skeleton, robot_radius: f32, eggs: &[Vec2], seconds: f32) {
        let (points, middle): (Vec<Vec3A>, _) =
            (robot.points().collect(), robot.trunk.iter().sum::<Vec3A>().truncate() / 4.0);
        for number in 0..self.hens.len() {
            let others = self
                .hens
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != number)
                .map(|(_, other)| (other.pose.feet, RADIUS));
            let obstacles: Vec<(Vec2, f32)> = others
                .chain([(middle, robot_radius)])
                .chain(points.iter().map(|point| (point.truncate(), 0.0)))
                .collect();
            let hen = &mut self.hens[number];
            hen.act(&obstacles, eggs, self.far, seconds, &mut self.dice);

            let touching = || {
                points
                    .iter()
                    .zip(&self.robot)
                    .filter(|(now, _)| now.truncate().distance(hen.pose.feet) < RADIUS + 0.012)
            };
            let speed = |(now, before): (&Vec3A, &Vec3A)| {
                (*now - *before).truncate().dot((hen.pose.feet - now.truncate()).normalize_or_zero()) / seconds
            };
            let is_struck = touching().any(|part| speed(part) > HARMLESS);
            if let Some((part, _)) = touching().find(|&part| speed(part) > HARMLESS && !hen.is_touched) {
                let [ours, hers] = [part.truncate(), hen.pose.feet].map(|place| place - middle);
                let ahead = robot.trunk[0].midpoint(robot.trunk[1]).truncate() - middle;
                let (reach, height, bearing) = (ours.length(), part.z, ahead.angle_to(hers).to_degrees());
                let part = format!("a part {reach:.2} m out and {height:.2} m up");
                self.contacts.push(format!("at {:.1} s, {part} met a hen at {bearing:.0}° to the left", self.seconds));
            }
            hen.is_touched = is_struck || hen.is_touched && touching().next().is_some();
        }
        (self.robot, self.seconds) = (points, self.seconds + seconds);
    }
}

impl Hen {
    fn act(&mut self, obstacles: &[(Vec2, f32)], eggs: &[Vec2], far: Vec2, seconds: f32, dice: &mut Dice) {
        let Self { pose, rhythm, .. } = self;
        self.doing = match self.doing {
            Doing::Pecking(..=0.0) | Doing::Sitting(..=0.0) => {
                let egg = dice.chance(BROODY * eggs.len() as f32).then(|| eggs[dice.random_range(0..eggs.len())]);
                let to = egg.unwrap_or(pose.feet + Vec2::from_angle(dice.angle()) * dice.between(0.2, 1.5));
                Doing::Walking {
                    to: to.clamp(Vec2::splat(RADIUS), far - RADIUS),
                    speed: dice.between(SPEEDS[0], SPEEDS[1]),
                    to_sit: egg.is_some(),
                }
            }
            Doing::Pecking(left) => Doing::Pecking(left - seconds),
            Doing::Sitting(left) => Doing::Sitting(left - seconds),
            Doing::Walking { to, speed, to_sit } => {
                let step = pose.feet.move_towards(to, speed * seconds) - pose.feet;
                let is_free = |step: &Vec2| {
                    let next = pose.feet + *step;
                    let blocks = |&(place, radius): &(Vec2, f32)| {
                        next.distance(place) < pose.feet.distance(place).min(radius + RADIUS + GAP)
                    };
                    next == next.clamp(Vec2::splat(RADIUS), far - RADIUS) && !obstacles.iter().any(blocks)
                };
                let step = DETOURS.into_iter().map(|angle| Vec2::from_angle(angle).rotate(step)).find(is_free);
                match (pose.feet.distance(to) < 0.005, step.filter(|_| !dice.chance(seconds / PATIENCE))) {
                    (true, _) if to_sit => Doing::Sitting(dice.between(SITTING[0], SITTING[1])),
                    (true, _) | (_, None) => Doing::Pecking(dice.between(1.0, 7.0)),
                    (false, Some(step)) => {
                        let turn = Vec2::from_angle(pose.heading).angle_to(step);
                        pose.heading += turn.clamp(-TURN_RATE * seconds, TURN_RATE * seconds);
                        pose.feet += if turn.abs() < 0.5 { step } else { Vec2::ZERO };
                        self.doing
                    }
                }
            }
        };
        *rhythm += seconds * if let Doing::Walking { speed, .. } = self.doing { 40.0 * speed } else { 3.0 };
        let (stride, pecking, sitting) = match self.doing {
            Doing::Walking { .. } => (rhythm.sin(), 0.0, 0.0),
            Doing::Pecking(_) => (0.3, (0.4 + rhythm.sin()).clamp(0.0, 1.0), 0.0),
            Doing::Sitting(_) => (0.0, 0.0, 1.0),
        };
        let ease = |from: f32, to: f32, rate: f32| from + (to - from).clamp(-rate * seconds, rate * seconds);
        (pose.stride, pose.pecking, pose.sitting) =
            (stride, ease(pose.pecking, pecking, 4.0), ease(pose.sitting, sitting, 1.5));
    }
}

#[cfg(test)]
mod tests {
    use clutch_sketch::vec2;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_robot_that_stands_is_never_touched_and_one_that_charges_a_hen_is_counted() {
        let robot = |at: Vec2| Skeleton {
            trunk: [0.8, 2.4, 3.9, 5.5].map(|turn| (at + Vec2::from_angle(turn) * 0.17).extend(0.1).into()),
            ..Skeleton::default()
        };
        let (middle, mut nearest, mut sat) = (vec2(0.75, 0.75), f32::MAX, 0);
        let mut flock = Flock::new(4, vec2(1.5, 1.5), middle, Dice::seed_from_u64(1));
        for _ in 0..90_000 {
            flock.tick(&robot(middle), 0.21, &[vec2(0.2, 0.3)], 0.02);
            nearest = flock.hens.iter().map(|hen| hen.pose.feet.distance(middle)).fold(nearest, f32::min);
            sat += flock.hens.iter().filter(|hen| hen.pose.sitting == 1.0).count();
        }
        assert!(flock.contacts.is_empty() && (0.43..0.45).contains(&nearest) && sat > 500, "{nearest} {sat}");
        let mut at = middle;
        for _ in 0..100 {
            at = at.move_towards(flock.hens[0].pose.feet, 0.02);
            flock.tick(&robot(at), 0.21, &[], 0.02);
        }
        assert!(!flock.contacts.is_empty());
    }
}

//! What one hen does: she wanders, pecks and sits on eggs, and if she is bold, she takes an interest in the robot.

use clutch_dataset::synthetic::{Rng, Sampling, Vec2};
use rand::Rng as _;

use crate::coop::Coop;
use crate::render::{HenAppearance, HenPose};

/// The radius of a typical hen's footprint.
const TYPICAL_RADIUS: f32 = 0.13;
/// Hens start at least this far from the robot, if the pen allows it.
const START_DISTANCE: f32 = 0.8;
const MAX_PLACEMENT_ATTEMPTS: usize = 100;

const MIN_SPEED: f32 = 0.1;
const MAX_SPEED: f32 = 0.5;
const TURN_RATE: f32 = 4.0;
/// A hen turns on the spot until she faces within this angle of her way.
const MAX_HEADING_ERROR: f32 = 0.5;
/// To get around an obstacle, she turns aside by the first of these angles that is free.
const DETOUR_ANGLES: [f32; 7] = [0.0, 0.5, -0.5, 1.0, -1.0, 1.4, -1.4];
const ARRIVAL_DISTANCE: f32 = 0.005;
/// The mean time after which she gives up a walk.
const MEAN_GIVE_UP_SECONDS: f32 = 15.0;
/// For each egg on the floor, the probability that a walk is to go and sit on it.
const SIT_PROBABILITY: f32 = 0.015;
const MIN_SITTING_SECONDS: f32 = 10.0;
const MAX_SITTING_SECONDS: f32 = 60.0;
/// The probability that a bold hen's walk has to do with the robot.
const BOLD_PROBABILITY: f32 = 0.6;
/// How far from the robot's centre she stands in its way, and follows it.
const ESCORT_DISTANCE: f32 = 0.5;
/// She has come up to the robot when it is this near to her body.
const AT_ROBOT: f32 = 0.02;
/// How far she runs when she is touched.
const FLIGHT_DISTANCE: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Temperament {
    /// She stops short of the robot. Only a bare pen has such hens.
    Distant,
    /// She takes no notice of the robot, until it touches her.
    Indifferent,
    Bold,
}

#[derive(Clone, Copy, Debug)]
enum Activity {
    Walking(Walk),
    Pecking { seconds_left: f32 },
    Sitting { seconds_left: f32 },
}

#[derive(Clone, Copy, Debug)]
struct Walk {
    goal: Goal,
    speed: f32,
}

#[derive(Clone, Copy, Debug)]
enum Goal {
    Place(Vec2),
    /// She sits on it.
    Egg(Vec2),
    /// She stays behind the robot, wherever it goes.
    FollowRobot,
    PeckRobot,
    LieAgainstRobot,
}

/// Her body's centre cannot come nearer to this than `radius` and her own.
pub(super) struct Obstacle {
    pub(super) centre: Vec2,
    pub(super) radius: f32,
}

/// What a hen knows of the pen during one tick.
pub(super) struct Surroundings<'a> {
    pub(super) coop: &'a Coop,
    pub(super) obstacles: Vec<Obstacle>,
    pub(super) eggs: &'a [Vec2],
    pub(super) robot_centre: Vec2,
    /// The unit vector along which the robot faces.
    pub(super) robot_forward: Vec2,
    /// From her body to the nearest part of the robot.
    pub(super) robot_gap: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hen {
    pub(crate) appearance: HenAppearance,
    pub(crate) pose: HenPose,
    pub(super) temperament: Temperament,
    activity: Activity,
    /// The phase of the animation of her legs and her head.
    phase: f32,
}

impl Hen {
    pub(super) fn random(temperament: Temperament, coop: &Coop, robot_position: Vec2, rng: &mut Rng) -> Self {
        let pen_size = coop.plan.size;
        let has_room = |position: Vec2| coop.clearance(position.extend(TYPICAL_RADIUS).into()) >= 0.99 * TYPICAL_RADIUS;
        let position = std::iter::repeat_with(|| rng.point(pen_size - 2.0 * TYPICAL_RADIUS) + TYPICAL_RADIUS)
            .take(MAX_PLACEMENT_ATTEMPTS)
            .find(|&position| position.distance(robot_position) > START_DISTANCE && has_room(position))
            .unwrap_or(pen_size - TYPICAL_RADIUS);
        let breed =
            if temperament == Temperament::Distant { HenAppearance::random } else { HenAppearance::of_any_breed };
        Self {
            pose: HenPose { position, heading: rng.angle(), ..HenPose::default() },
            appearance: breed(rng),
            temperament,
            activity: Activity::Pecking { seconds_left: rng.uniform(0.0, 5.0) },
            phase: 0.0,
        }
    }

    /// Of her footprint.
    pub(super) fn radius(&self) -> f32 {
        TYPICAL_RADIUS * self.appearance.relative_size()
    }

    pub(super) fn tick(&mut self, surroundings: &Surroundings, dt: f32, rng: &mut Rng) {
        self.activity = match self.activity {
            Activity::Pecking { seconds_left } | Activity::Sitting { seconds_left } if seconds_left <= 0.0 => {
                Activity::Walking(self.choose_walk(surroundings, rng))
            }
            Activity::Pecking { seconds_left } => Activity::Pecking { seconds_left: seconds_left - dt },
            Activity::Sitting { seconds_left } => Activity::Sitting { seconds_left: seconds_left - dt },
            Activity::Walking(walk) => self.continue_walk(walk, surroundings, dt, rng),
        };
        self.animate(dt);
    }

    /// She runs from a part of the robot that has moved into her.
    pub(super) fn flee_from(&mut self, point: Vec2) {
        if self.temperament != Temperament::Distant {
            let away = self.pose.position + (self.pose.position - point).normalize_or(Vec2::X) * FLIGHT_DISTANCE;
            self.activity = Activity::Walking(Walk { goal: Goal::Place(away), speed: MAX_SPEED });
        }
    }

    fn choose_walk(&self, surroundings: &Surroundings, rng: &mut Rng) -> Walk {
        let eggs = surroundings.eggs;
        let wants_to_sit = rng.chance(SIT_PROBABILITY * eggs.len() as f32);
        let egg = if wants_to_sit { Some(eggs[rng.random_range(0..eggs.len())]) } else { None };
        let nearby = self.pose.position + Vec2::from_angle(rng.angle()) * rng.uniform(0.2, 1.5);
        let in_pen = |point: Vec2| point.clamp(Vec2::splat(self.radius()), surroundings.coop.plan.size - self.radius());
        let goal = match egg {
            Some(egg) => Goal::Egg(in_pen(egg)),
            None if self.temperament == Temperament::Bold && rng.chance(BOLD_PROBABILITY) => {
                let in_the_way = surroundings.robot_centre + surroundings.robot_forward * ESCORT_DISTANCE;
                let goals =
                    [Goal::Place(in_pen(in_the_way)), Goal::FollowRobot, Goal::PeckRobot, Goal::LieAgainstRobot];
                goals[rng.random_range(0..goals.len())]
            }
            None => Goal::Place(in_pen(nearby)),
        };
        Walk { goal, speed: rng.uniform(MIN_SPEED, MAX_SPEED) }
    }

    /// Takes one step, and returns what she does next.
    fn continue_walk(&mut self, walk: Walk, surroundings: &Surroundings, dt: f32, rng: &mut Rng) -> Activity {
        let position = self.pose.position;
        let target = match walk.goal {
            Goal::Place(place) | Goal::Egg(place) => place,
            Goal::FollowRobot => surroundings.robot_centre - surroundings.robot_forward * ESCORT_DISTANCE,
            Goal::PeckRobot | Goal::LieAgainstRobot => surroundings.robot_centre,
        };
        let direct_step = position.move_towards(target, walk.speed * dt) - position;
        let free_step = DETOUR_ANGLES
            .into_iter()
            .map(|angle| Vec2::from_angle(angle).rotate(direct_step))
            .find(|&step| self.can_step_to(position + step, surroundings));
        let gives_up = free_step.is_some() && rng.chance(dt / MEAN_GIVE_UP_SECONDS);
        let has_arrived = match walk.goal {
            Goal::Place(_) | Goal::Egg(_) => position.distance(target) < ARRIVAL_DISTANCE,
            Goal::FollowRobot => false,
            Goal::PeckRobot | Goal::LieAgainstRobot => surroundings.robot_gap < AT_ROBOT,
        };

        if has_arrived && matches!(walk.goal, Goal::Egg(_) | Goal::LieAgainstRobot) {
            return Activity::Sitting { seconds_left: rng.uniform(MIN_SITTING_SECONDS, MAX_SITTING_SECONDS) };
        }
        match free_step {
            Some(Vec2::ZERO) if !has_arrived && !gives_up => Activity::Walking(walk),
            Some(step) if !has_arrived && !gives_up => {
                let heading_error = Vec2::from_angle(self.pose.heading).angle_to(step);
                self.pose.heading += heading_error.clamp(-TURN_RATE * dt, TURN_RATE * dt);
                if heading_error.abs() < MAX_HEADING_ERROR {
                    self.pose.position += step;
                }
                Activity::Walking(walk)
            }
            _ => Activity::Pecking { seconds_left: rng.uniform(1.0, 7.0) },
        }
    }

    /// A hen that is already too close to something may still step away from it.
    fn can_step_to(&self, to: Vec2, surroundings: &Surroundings) -> bool {
        let from = self.pose.position;
        let radius = self.radius();
        let blocks = |obstacle: &Obstacle| {
            to.distance(obstacle.centre) < from.distance(obstacle.centre).min(obstacle.radius + radius)
        };
        let clearance = |point: Vec2| surroundings.coop.clearance(point.extend(radius).into());
        !surroundings.obstacles.iter().any(blocks) && clearance(to) >= clearance(from).min(radius)
    }

    /// Moves her legs, her head and her body to suit her activity.
    fn animate(&mut self, dt: f32) {
        let phase_rate = if let Activity::Walking(walk) = self.activity { 40.0 * walk.speed } else { 3.0 };
        self.phase += dt * phase_rate;
        let mut target = HenPose::default();
        match self.activity {
            Activity::Walking(_) => target.stride = self.phase.sin(),
            Activity::Pecking { .. } => {
                target.stride = 0.3;
                target.pecking = (0.4 + self.phase.sin()).clamp(0.0, 1.0);
            }
            Activity::Sitting { .. } => target.sitting = 1.0,
        }
        let slew = |from: f32, to: f32, rate: f32| from + (to - from).clamp(-rate * dt, rate * dt);
        self.pose.stride = target.stride;
        self.pose.pecking = slew(self.pose.pecking, target.pecking, 4.0);
        self.pose.sitting = slew(self.pose.sitting, target.sitting, 1.5);
    }
}

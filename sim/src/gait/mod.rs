//! Measures a gait by letting the real controller walk a short course in the physics.

#[cfg(feature = "gait-learning")]
pub(crate) mod learning;

use clutch_bus::messages::Twist;
use clutch_control::CONTROL_PERIOD;
use clutch_control::body::{ArmKind, Body, BodyCommand, BodyConfig};
use clutch_dataset::synthetic::{Rng, Sampling, Vec2, vec2};
use clutch_geometry::EulerAngles;
use glam::{DVec2, dvec2};
use rand::{Rng as _, SeedableRng};

use crate::physics::{Physics, ServoModel, Terrain};
use crate::planar_pose::PlanarPose;

const COURSE_SIZE: Vec2 = vec2(2.4, 2.0);
const COURSE_START: PlanarPose = PlanarPose { x: 0.4, y: 1.0, heading: 0.0 };
// The phases of the course, in order, in seconds. Those with steps are rounded up to whole periods of the gait, since
// the trunk sways within a period.
const STAND_UP_TIME: f64 = 1.7;
/// Only an SO-101 needs this, to get to its rest.
const UNFOLD_TIME: f64 = 8.0;
const ACCELERATE_TIME: f64 = 0.7;
const STRAIGHT_TIME: f64 = 1.8;
const ENTER_TURN_TIME: f64 = 0.7;
const TURN_TIME: f64 = 1.1;
const STOP_TIME: f64 = 0.4;
/// Afterwards the robot turns for this many periods, in which a rocking motion would build up.
const LONG_TURN_PERIODS: f64 = 8.0;
/// In a check it then gets this many sudden commands, each for up to this many periods.
const MANOEUVRES_IN_CHECK: usize = 12;
const MAX_MANOEUVRE_PERIODS: f32 = 3.0;
/// The turn rate that is asked for, in radians a second. A slow gait limits it.
const TURN_RATE: f64 = 0.8;

/// How well the robot walked, in one walk or in several.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WalkStats {
    /// The mean speed straight ahead, in metres a second.
    pub speed: f64,
    /// That speed in the slowest walk.
    pub min_speed: f64,
    /// The share of its steps that the body really travels, straight ahead.
    pub travel: f64,
    /// The mean rate of a turn on the spot, in radians a second, when a mission's fastest is asked for.
    pub turn_rate: f64,
    /// The speed at which the robot moves away when it should turn on the spot, in metres a second.
    pub drift: f64,
    /// The root mean square of pitch and roll, in radians.
    pub sway: f64,
    /// The greatest tilt at any time, in radians.
    pub max_tilt: f64,
    /// The number of walks with a fall.
    pub falls: u32,
}

impl WalkStats {
    /// Walks `count` times, on floors and with loads that learning never sees: rougher, more and less slippery,
    /// lighter and heavier.
    pub fn on_unseen_terrain(body: &BodyConfig, servos: ServoModel, count: u64) -> Self {
        let mut walks = Vec::new();
        for index in 0..count {
            let rng = &mut Rng::seed_from_u64(u64::MAX - index);
            let mut terrain = Terrain::random(COURSE_SIZE, rng);
            terrain.roughness = rng.uniform(0.0, 0.007);
            terrain.set_uniform_slip(rng.uniform(0.0, 0.2));
            let payload = rng.uniform(0.0, 0.5);
            walks.push(walk(body, servos, terrain, payload, MANOEUVRES_IN_CHECK, rng));
        }
        Self::summarise(&walks)
    }

    fn summarise(walks: &[Self]) -> Self {
        let mean = |value: fn(&Self) -> f64| walks.iter().map(value).sum::<f64>() / walks.len() as f64;
        Self {
            speed: mean(|walk| walk.speed),
            min_speed: walks.iter().map(|walk| walk.speed).fold(f64::INFINITY, f64::min),
            travel: mean(|walk| walk.travel),
            turn_rate: mean(|walk| walk.turn_rate),
            drift: mean(|walk| walk.drift),
            sway: mean(|walk| walk.sway),
            max_tilt: walks.iter().map(|walk| walk.max_tilt).fold(0.0, f64::max),
            falls: walks.iter().map(|walk| walk.falls).sum(),
        }
    }
}

/// A walk that is under way.
struct Walk {
    physics: Physics,
    robot: Body,
    /// The sum of the squares of pitch and roll, over the ticks in which the robot was told to move.
    squared_tilt: f64,
    moving_ticks: u32,
    max_tilt: f64,
    has_fault: bool,
}

/// What the body did in one phase of the course.
struct Motion {
    /// The mean velocity, in the pen's frame.
    velocity: DVec2,
    turn_rate: f64,
}

impl Walk {
    /// Gives one command for some seconds.
    fn run(&mut self, command: &BodyCommand, seconds: f64) -> Motion {
        let ticks = (seconds / CONTROL_PERIOD.as_secs_f64()).round() as u32;
        let start = self.physics.body_pose();
        let mut forward = DVec2::from_angle(start.angles().heading);
        let mut turn = 0.0;
        for _ in 0..ticks {
            if let Err(fault) = self.robot.step(command, CONTROL_PERIOD) {
                tracing::debug!("{fault}");
                self.has_fault = true;
            }
            self.physics.tick();
            let EulerAngles { heading, pitch, roll } = self.physics.body_pose().angles();
            turn += forward.angle_to(DVec2::from_angle(heading));
            forward = DVec2::from_angle(heading);
            self.max_tilt = self.max_tilt.max(pitch.hypot(roll));
            if command.twist != Twist::default() {
                self.squared_tilt += pitch * pitch + roll * roll;
                self.moving_ticks += 1;
            }
        }
        let end = self.physics.body_pose();
        let seconds = (CONTROL_PERIOD * ticks).as_secs_f64();
        let displacement = dvec2(end.position.x - start.position.x, end.position.y - start.position.y);
        Motion { velocity: displacement / seconds, turn_rate: turn / seconds }
    }
}

/// The robot stands up, walks ahead, turns on the spot, is stopped in mid stride, and then manoeuvres at random.
/// `payload` is in kilograms.
fn walk(
    body: &BodyConfig,
    servos: ServoModel,
    terrain: Terrain,
    payload: f32,
    manoeuvres: usize,
    rng: &mut Rng,
) -> WalkStats {
    let physics = Physics::new(terrain, body, COURSE_START, payload, &[], rng).with_servos(servos);
    let Ok(robot) = body.assemble(physics.hardware(), None) else {
        return WalkStats { falls: 1, ..WalkStats::default() };
    };
    let gait = body.spotmicro.gait;
    let stand = BodyCommand::stand();
    let forward = BodyCommand { twist: Twist::planar(gait.speed, 0.0), ..stand };
    let turn = BodyCommand { twist: Twist::planar(0.0, TURN_RATE), ..stand };
    let stop = BodyCommand { hold: true, ..stand };
    let whole_periods = |seconds: f64| (seconds / gait.period).ceil() * gait.period;

    let mut walk = Walk { physics, robot, squared_tilt: 0.0, moving_ticks: 0, max_tilt: 0.0, has_fault: false };
    if body.arm == ArmKind::So101 {
        // Its simulated servos know their angles only after the first tick.
        walk.physics.tick();
        walk.run(&stand, UNFOLD_TIME);
    }
    walk.run(&stand, STAND_UP_TIME);
    walk.run(&forward, whole_periods(ACCELERATE_TIME));
    let straight = walk.run(&forward, whole_periods(STRAIGHT_TIME));
    walk.run(&turn, whole_periods(ENTER_TURN_TIME));
    let on_the_spot = walk.run(&turn, whole_periods(TURN_TIME));
    walk.run(&turn, f64::from(rng.uniform(0.0, 1.0)) * gait.period);
    walk.run(&stop, STOP_TIME);
    walk.run(&turn, LONG_TURN_PERIODS * gait.period);
    let drive = |speed: f64, turn_rate: f64| BodyCommand { twist: Twist::planar(speed, turn_rate), ..stand };
    let commands = [
        stop,
        stop,
        stand,
        forward,
        turn,
        drive(0.0, -TURN_RATE),
        drive(gait.speed, -TURN_RATE),
        drive(-gait.speed / 2.0, 0.0),
    ];
    for _ in 0..manoeuvres {
        let command = commands[rng.random_range(0..commands.len())];
        walk.run(&command, f64::from(rng.uniform(0.2, MAX_MANOEUVRE_PERIODS)) * gait.period);
    }

    let speed = straight.velocity.x;
    WalkStats {
        speed,
        min_speed: speed,
        travel: speed / gait.speed,
        turn_rate: on_the_spot.turn_rate,
        drift: on_the_spot.velocity.length(),
        sway: (walk.squared_tilt / f64::from(walk.moving_ticks)).sqrt(),
        max_tilt: walk.max_tilt,
        falls: u32::from(walk.has_fault || walk.physics.falls > 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walker_trots_with_an_so101_on_its_back() {
        let rng = &mut Rng::seed_from_u64(1);
        let body = BodyConfig::new(clutch_control::body::BaseKind::SpotMicro, ArmKind::So101);
        let stats = walk(&body, ServoModel::NOMINAL, Terrain::random(COURSE_SIZE, rng), 0.25, MANOEUVRES_IN_CHECK, rng);
        assert!(stats.falls == 0 && stats.speed > 0.15, "{stats:?}");
    }

    fn speed_with_slip(slip: f32) -> f64 {
        let rng = &mut Rng::seed_from_u64(1);
        let mut terrain = Terrain::random(COURSE_SIZE, rng);
        terrain.roughness = 0.0;
        terrain.set_uniform_slip(slip);
        let mut body = BodyConfig::default();
        body.spotmicro.gait.speed = 0.12;
        let payload = 0.35;
        walk(&body, ServoModel::NOMINAL, terrain, payload, 0, rng).speed
    }

    #[test]
    fn litter_that_slips_by_a_fifth_takes_a_fifth_of_the_speed() {
        let firm = speed_with_slip(0.0);
        let loose = speed_with_slip(0.2);
        assert!(firm > 0.09, "{firm}");
        assert!((loose / firm - 0.8).abs() < 0.05, "{firm} {loose}");
    }
}

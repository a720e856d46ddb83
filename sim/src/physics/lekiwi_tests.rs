//! Tests of the real controller on the wheeled base, and of each arm on each base.

use std::f32::consts::FRAC_PI_2;

use clutch_bus::messages::{Grasp, Twist, Vector3};
use clutch_control::body::{ArmKind, BaseKind, Body, BodyCommand, BodyConfig, BodyState, GraspResult};
use clutch_control::{CONTROL_PERIOD, Fault};
use clutch_dataset::synthetic::{Colour, Rng, Sampling, Vec2, vec2};
use glam::{DVec3, Vec3, vec3};
use rand::SeedableRng;

use super::grasp_tests::perceived_position;
use super::{EggSize, EggState, Physics, ROBOT_GROUP, Terrain};
use crate::coop::{Coop, EggPlacement, FloorPlan, Piece, Shape, Solid};
use crate::planar_pose::PlanarPose;
use crate::render::Paint;

const START: PlanarPose = PlanarPose { x: 0.5, y: 1.0, heading: 0.0 };
const SHALLOW_LITTER: f32 = 0.005;

/// A robot that stands ready.
struct Trial {
    physics: Physics,
    config: BodyConfig,
    body: Body,
    state: BodyState,
    grasp: Grasp,
    /// The most that an egg has been squeezed with, in newtons.
    peak_force: f32,
}

fn lekiwi() -> BodyConfig {
    BodyConfig::new(BaseKind::LeKiwi, ArmKind::So101)
}

/// Any hen's egg within the arm's reach.
fn random_egg(rng: &mut Rng) -> EggPlacement {
    let width = rng.uniform(0.035, 0.05);
    EggPlacement {
        position: START.position() + vec2(rng.uniform(0.3, 0.335), rng.uniform(-0.04, 0.04)),
        heading: rng.angle(),
        size: EggSize { width, length: width * rng.uniform(1.25, 1.4) },
        sunk: Some(rng.uniform(0.0, SHALLOW_LITTER)),
    }
}

/// A box between two corners, which are given from the robot.
fn block(min: Vec3, max: Vec3) -> Solid {
    let centre = START.position().extend(0.0) + min.midpoint(max);
    Solid::new(
        Shape::Cuboid { half_size: ((max - min) / 2.0).into() },
        centre,
        Paint::plain(Colour::ONE, &mut Rng::seed_from_u64(1)),
    )
}

impl Trial {
    fn new(config: BodyConfig, litter: f32, eggs: &[EggPlacement], solids: Vec<Solid>, rng: &mut Rng) -> Self {
        let furniture = vec![Piece { name: "boxes", solids, is_at_wall: false, nests: Vec::new() }];
        let coop = Coop { plan: FloorPlan::rectangle(vec2(3.0, 2.0)), furniture };
        let terrain = Terrain::random(coop.plan.size, rng);
        Self::start(Physics::new(terrain, &config, START, 0.0, eggs, rng).in_coop(&coop, litter), config)
    }

    fn start(physics: Physics, config: BodyConfig) -> Self {
        let body = config.assemble(physics.hardware(), None).unwrap();
        let mut trial =
            Self { physics, config, body, state: BodyState::default(), grasp: Grasp::default(), peak_force: 0.0 };
        trial.run(BodyCommand::lie_down(), 1.5);
        trial.run_until(BodyCommand::stand(), BodyState::is_up);
        trial.run(BodyCommand::stand(), 1.0);
        trial
    }

    fn on_litter(depth: f32) -> Self {
        Self::new(lekiwi(), depth, &[], Vec::new(), &mut Rng::seed_from_u64(1))
    }

    fn with_egg(config: BodyConfig, seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        Self::new(config, SHALLOW_LITTER, &[random_egg(rng)], Vec::new(), rng)
    }

    fn try_tick(&mut self, command: BodyCommand) -> Result<(), Fault> {
        self.physics.tick();
        self.peak_force = self.physics.eggs.iter().map(|egg| egg.squeeze_force).fold(self.peak_force, f32::max);
        self.state = self.body.step(&command, CONTROL_PERIOD)?;
        Ok(())
    }

    fn run(&mut self, command: BodyCommand, seconds: f64) {
        (0..(seconds / CONTROL_PERIOD.as_secs_f64()).round() as u32).for_each(|_| self.try_tick(command).unwrap());
    }

    /// Turns to and fro on the spot for about two minutes.
    fn turn_about(&mut self, rng: &mut Rng) {
        for _ in 0..40 {
            let turn = if rng.chance(0.5) { 0.8 } else { -0.8 };
            self.run(driving(0.0, 0.0, turn), rng.uniform(1.0, 5.0).into());
        }
        self.run(BodyCommand::stand(), 0.5);
    }

    /// Returns the seconds that it took.
    #[track_caller]
    fn run_until(&mut self, command: BodyCommand, is_done: impl Fn(&BodyState) -> bool) -> f64 {
        let ticks = (1..2000).find(|_| self.try_tick(command).map(|()| is_done(&self.state)).unwrap());
        f64::from(ticks.expect("it ends within 40 s")) * CONTROL_PERIOD.as_secs_f64()
    }

    /// Aims the next pick at an egg, as perception would see it with an error.
    fn aim_at(&mut self, egg: usize, error: Vec2) {
        let egg @ EggState { size, rotation, .. } = self.physics.eggs()[egg];
        let seen = perceived_position(egg, &self.config, self.physics.body_pose(), self.state.base.body_pose.unwrap());
        let DVec3 { x, y, z } = seen + error.as_dvec2().extend(0.0);
        self.grasp.position = Vector3 { x, y, z };
        self.grasp.width = size.width;
        self.grasp.heading = (rotation * Vec3::X).truncate().to_angle();
    }

    fn command(&mut self, action: u8) -> BodyCommand {
        self.grasp = Grasp { id: self.grasp.id + 1, action, ..self.grasp };
        BodyCommand { grasp: Some(self.grasp), ..BodyCommand::stand() }
    }

    fn request(&mut self, action: u8) -> Option<GraspResult> {
        let command = self.command(action);
        let id = self.grasp.id;
        let seconds = self.run_until(command, |state| state.arm.finished_grasp == id);
        println!("request {action} took {seconds:.1} s, and gave {:?}", self.state.arm.result);
        self.state.arm.result
    }

    fn is_stowed_whole(&self, egg: usize) -> bool {
        let egg = self.physics.eggs()[egg];
        println!("{egg:?} after a peak of {:.1} N", self.peak_force);
        egg.is_in_basket && egg.broken.is_none()
    }

    fn position(&self) -> Vec2 {
        self.physics.skeleton().centre().truncate()
    }
}

fn driving(forward: f64, left: f64, turn: f64) -> BodyCommand {
    let mut twist = Twist::planar(forward, turn);
    twist.linear.y = left;
    BodyCommand { twist, ..BodyCommand::stand() }
}

#[test]
fn the_so101_stows_nine_in_ten_eggs_on_bumpy_litter_at_the_first_try_and_feels_which() {
    let is_stowed = |&seed: &u64| {
        let mut trial = Trial::with_egg(lekiwi(), seed);
        trial.aim_at(0, Vec2::from_angle(seed as f32) * 0.003);
        trial.grasp.pocket = (seed % 4) as u8;
        let is_felt =
            [Grasp::PICK, Grasp::STOW].into_iter().all(|action| trial.request(action) == Some(GraspResult::Held));
        assert_eq!(is_felt, trial.physics.eggs()[0].is_in_basket, "{seed}");
        assert!(trial.peak_force < 12.0, "{seed}: {} N", trial.peak_force);
        trial.is_stowed_whole(0)
    };
    let stowed = (0..30).filter(is_stowed).count();
    assert!(stowed >= 27, "{stowed} of 30");
}

#[test]
fn a_jaw_that_catches_on_a_firm_floor_is_freed() {
    let is_held = |&seed: &u64| {
        let rng = &mut Rng::seed_from_u64(seed);
        let size = EggSize { width: 0.038, length: 0.05 };
        let egg = EggPlacement { size, heading: rng.uniform(-0.3, 0.3), sunk: None, ..random_egg(rng) };
        let physics = Physics::new(Terrain::random(vec2(3.0, 2.0), rng), &lekiwi(), START, 0.0, &[egg], rng);
        let mut trial = Trial::start(physics, lekiwi());
        trial.aim_at(0, Vec2::from_angle(seed as f32) * 0.003);
        trial.request(Grasp::PICK) == Some(GraspResult::Held)
    };
    let held = (0..30).filter(is_held).count();
    assert!(held >= 26, "{held} of 30");
}

#[test]
fn a_small_egg_stays_in_its_pocket_when_the_hand_leaves() {
    for seed in 0..12 {
        let rng = &mut Rng::seed_from_u64(seed);
        let egg = EggPlacement { size: EggSize { width: 0.036, length: 0.047 }, ..random_egg(rng) };
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], Vec::new(), rng);
        trial.aim_at(0, Vec2::ZERO);
        trial.grasp.pocket = (seed % 4) as u8;
        trial.request(Grasp::PICK);
        trial.request(Grasp::STOW);
        assert!(trial.is_stowed_whole(0), "{seed}");
    }
}

#[test]
fn large_eggs_stay_in_pads_that_have_them_off_their_middle() {
    let is_stowed = |&seed: &u64| {
        let rng = &mut Rng::seed_from_u64(seed);
        let size = EggSize { width: rng.uniform(0.047, 0.05), length: rng.uniform(0.064, 0.069) };
        let egg = EggPlacement { size, sunk: Some(SHALLOW_LITTER), ..random_egg(rng) };
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], Vec::new(), rng);
        trial.aim_at(0, vec2(-0.006, 0.0));
        trial.request(Grasp::PICK);
        trial.request(Grasp::STOW);
        trial.is_stowed_whole(0)
    };
    let stowed = (0..40).filter(is_stowed).count();
    assert!(stowed >= 39, "{stowed} of 40");
}

#[test]
fn after_a_stow_the_fingers_rest_within_the_bumper() {
    let mut trial = Trial::with_egg(lekiwi(), 2);
    trial.aim_at(0, Vec2::ZERO);
    trial.request(Grasp::PICK);
    trial.request(Grasp::STOW);
    let arm = trial.physics.skeleton().arm.unwrap();
    for pad in [arm.left_pad, arm.right_pad] {
        // A finger is 25 mm thick.
        let reach = pad.truncate().distance(trial.position()) + 0.025;
        assert!(f64::from(reach) < trial.config.radius(), "{reach} m");
    }
}

#[test]
fn an_egg_is_not_let_go_above_a_pocket_that_has_one_already() {
    let size = EggSize { width: 0.042, length: 0.055 };
    let eggs = [-0.05, 0.05].map(|y| EggPlacement {
        position: START.position() + vec2(0.32, y),
        heading: 0.0,
        size,
        sunk: Some(0.002),
    });
    for pocket in 0..4 {
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &eggs, Vec::new(), &mut Rng::seed_from_u64(1));
        trial.grasp.pocket = pocket;
        for (egg, expected) in [GraspResult::Held, GraspResult::Obstructed].into_iter().enumerate() {
            trial.aim_at(egg, Vec2::ZERO);
            trial.request(Grasp::PICK);
            assert_eq!(trial.request(Grasp::STOW), Some(expected), "{pocket}");
        }
        let second = trial.physics.eggs()[1];
        assert!(trial.is_stowed_whole(0) && second.broken.is_none() && second.centre.z < 0.03, "{pocket}: {second:?}");
    }
}

#[test]
fn an_egg_does_not_slip_in_jaws_that_press_with_ten_times_its_weight_even_late_in_a_mission() {
    for seed in 0..3 {
        let rng = &mut Rng::seed_from_u64(seed);
        let far_from_origin = PlanarPose { x: 2.4, ..START };
        let egg = random_egg(rng);
        let egg = EggPlacement { position: egg.position - START.position() + far_from_origin.position(), ..egg };
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], Vec::new(), rng);
        trial.turn_about(rng);
        trial.physics.carry_to(far_from_origin);
        trial.run(BodyCommand::stand(), 1.0);
        trial.aim_at(0, Vec2::ZERO);

        let pick = trial.command(Grasp::PICK);
        let mut distances = Vec::new();
        while trial.state.arm.finished_grasp != trial.grasp.id {
            trial.try_tick(pick).unwrap();
            let [egg, wrist] = [trial.physics.eggs()[0].centre, trial.physics.skeleton().arm.unwrap().wrist];
            distances.extend((egg.z > 0.05).then(|| egg.distance(wrist)));
        }
        let slip: f32 = distances.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
        assert!(distances.len() > 50 && slip < 0.001, "{seed}: {slip} m in {} ticks", distances.len());
    }
}

#[test]
fn small_eggs_stay_in_the_basket_through_minutes_of_turning() {
    for seed in 0..4 {
        let rng = &mut Rng::seed_from_u64(seed);
        let egg = EggPlacement { size: EggSize { width: 0.036, length: 0.047 }, ..random_egg(rng) };
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], Vec::new(), rng);
        trial.aim_at(0, Vec2::ZERO);
        trial.grasp.pocket = seed as u8;
        trial.request(Grasp::PICK);
        trial.request(Grasp::STOW);
        trial.turn_about(rng);
        assert!(trial.is_stowed_whole(0), "{seed}");
    }
}

#[test]
fn each_arm_stows_an_egg_on_each_base() {
    for base in [BaseKind::SpotMicro, BaseKind::LeKiwi] {
        for arm in [ArmKind::Sprung, ArmKind::So101] {
            let mut trial = Trial::with_egg(BodyConfig::new(base, arm), 2);
            trial.aim_at(0, Vec2::ZERO);
            trial.request(Grasp::PICK);
            trial.request(Grasp::STOW);
            trial.run(driving(0.2, 0.0, 0.3), 3.0);
            trial.run_until(BodyCommand::lie_down(), BodyState::is_down);
            trial.run(BodyCommand::lie_down(), 3.0);
            assert!(trial.is_stowed_whole(0), "{arm:?} on {base:?}");
            assert!(trial.position().x > 0.8 && trial.physics.falls == 0, "{arm:?} on {base:?}");
        }
    }
}

#[test]
fn a_finger_that_lands_on_an_egg_stops_there_and_the_jaws_know_that_they_are_empty() {
    for error in [vec2(0.0, 0.03), vec2(0.0, -0.03), vec2(0.0, 0.12)] {
        let rng = &mut Rng::seed_from_u64(1);
        let size = EggSize { width: 0.046, length: 0.06 };
        let egg = EggPlacement { position: START.position() + vec2(0.31, 0.0), heading: 0.0, size, sunk: Some(0.003) };
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], Vec::new(), rng);
        trial.aim_at(0, error);
        let result = trial.request(Grasp::PICK);
        let egg = trial.physics.eggs()[0];
        assert_eq!(result == Some(GraspResult::Held), egg.centre.z > 0.1, "{error}");
        assert!(egg.broken.is_none() && trial.peak_force < 9.0, "{error}: {} N", trial.peak_force);
    }
}

#[test]
fn it_reaches_into_a_nest_box_and_gives_way_to_a_low_shelf() {
    for (roof, expected) in [(0.34, GraspResult::Held), (0.12, GraspResult::Obstructed)] {
        let rng = &mut Rng::seed_from_u64(1);
        let size = EggSize { width: 0.044, length: 0.058 };
        let egg =
            EggPlacement { position: START.position() + vec2(0.36, 0.0), heading: FRAC_PI_2, size, sunk: Some(0.0) };
        let mut solids = vec![block(vec3(0.24, -0.17, roof), vec3(0.55, 0.17, roof + 0.018))];
        solids.extend([-0.168, 0.15].map(|y| block(vec3(0.24, y, 0.0), vec3(0.55, y + 0.018, roof))));
        let mut trial = Trial::new(lekiwi(), SHALLOW_LITTER, &[egg], solids, rng);
        trial.aim_at(0, Vec2::ZERO);
        assert_eq!(trial.request(Grasp::PICK), Some(expected));
        assert_eq!(trial.physics.obstacle_contacts() == 0, expected == GraspResult::Held);
        assert_eq!(trial.physics.falls, 0);
    }
}

#[test]
fn a_pick_that_is_given_up_while_the_jaws_close_leaves_the_egg_on_the_floor() {
    for seed in 0..8 {
        let mut trial = Trial::with_egg(lekiwi(), seed);
        trial.aim_at(0, Vec2::ZERO);
        let pick = trial.command(Grasp::PICK);
        trial.run_until(pick, |state| state.arm.is_gripping);
        trial.run(pick, 0.1 * (seed + 1) as f64);
        assert!(trial.state.arm.is_about_to_close, "{seed}");
        trial.try_tick(BodyCommand::stand()).unwrap();
        while trial.state.arm.is_working {
            trial.try_tick(BodyCommand::stand()).unwrap();
            let egg = trial.physics.eggs()[0];
            assert!(egg.centre.z < 0.035 && egg.broken.is_none(), "{seed}: {egg:?}");
        }
    }
}

#[test]
fn jaws_that_have_missed_do_not_count_as_gripping() {
    let mut trial = Trial::with_egg(lekiwi(), 1);
    trial.aim_at(0, vec2(0.0, 0.11));
    assert_eq!(trial.request(Grasp::PICK), Some(GraspResult::Empty));
    assert!(!trial.state.arm.is_gripping);
}

#[test]
fn no_part_of_the_resting_robot_stands_out_over_its_bumper() {
    let trial = Trial::on_litter(0.0);
    let parts = trial.physics.world.colliders.iter().map(|(_, collider)| collider);
    let mut reaches = Vec::new();
    for part in parts.filter(|part| part.collision_groups().memberships == ROBOT_GROUP) {
        let shape = part.shape().as_support_map().unwrap();
        let directions = (0..126).map(|step| Vec2::from_angle(0.05 * step as f32).extend(0.0).to_array().into());
        let outermost = directions.map(|direction| shape.support_point(part.position(), direction));
        let reach = outermost.map(|point| vec2(point.x, point.y).distance(trial.position())).fold(0.0, f32::max);
        reaches.push(reach);
    }
    let reach = reaches.into_iter().fold(0.0, f32::max);
    assert!((f64::from(reach) - trial.config.radius()).abs() < 0.002, "{reach} m");
}

#[test]
fn the_next_controller_lays_the_egg_down_that_the_last_one_held() {
    let mut trial = Trial::with_egg(lekiwi(), 3);
    trial.aim_at(0, Vec2::ZERO);
    assert_eq!(trial.request(Grasp::PICK), Some(GraspResult::Held));
    trial.body = trial.config.assemble(trial.physics.hardware(), None).unwrap();
    trial.run_until(BodyCommand::lie_down(), BodyState::is_down);
    let egg = trial.physics.eggs()[0];
    assert!(egg.broken.is_none() && egg.centre.z < 0.03, "{egg:?}");
}

#[test]
fn the_wheels_slip_on_shallow_litter_and_hardly_get_on_in_deep() {
    let [firm, shallow, middling, deep] = [0.0, SHALLOW_LITTER, 0.01, 0.025].map(|depth| {
        let mut trial = Trial::on_litter(depth);
        trial.run(driving(0.15, 0.0, 0.0), 8.0);
        let travel = trial.position().distance(START.position()) / 1.2;
        println!("{depth} m of litter: {travel:.2} of the way");
        travel
    });
    assert!(firm > 0.93 && (0.75..0.93).contains(&shallow) && middling < shallow && deep < 0.4);
}

#[test]
fn its_odometry_follows_it_sideways_and_round() {
    let mut trial = Trial::on_litter(0.0);
    trial.run(driving(0.0, 0.1, 0.0), 3.0);
    trial.run(driving(0.12, 0.0, -0.5), 4.0);
    trial.run(BodyCommand::stand(), 1.0);
    let believed = trial.state.base.body_pose.unwrap();
    let moved = trial.position() - START.position();
    assert!(
        moved.distance(vec2(believed.position.x as f32, believed.position.y as f32)) < 0.04,
        "{moved} {believed:?}"
    );
    assert!((believed.heading() - trial.physics.body_pose().heading()).abs() < 0.03 && believed.heading() < -1.5);
}

#[test]
fn a_jammed_wheel_is_noticed_within_half_a_second() {
    let mut trial = Trial::on_litter(SHALLOW_LITTER);
    trial.run(driving(0.15, 0.0, 0.0), 2.0);
    trial.physics.set_jammed(true);
    assert!(trial.run_until(driving(0.15, 0.0, 0.0), |state| state.base.is_blocked) < 0.5);
    assert!(!trial.state.base.is_moving);
}

#[test]
fn the_guard_has_the_wheels_standing_250_ms_after_the_controllers_last_step() {
    let mut trial = Trial::on_litter(0.0);
    trial.run(driving(0.2, 0.0, 0.0), 2.0);
    let mut way_in = |ticks: u32| {
        let before = trial.position();
        (0..ticks).for_each(|_| trial.physics.tick());
        trial.position().x - before.x
    };
    assert!(way_in(12) > 0.015, "it was driving");
    // It rocks a little on its wheels' backlash.
    let afterwards = way_in(100);
    assert!(afterwards.abs() < 0.003, "{afterwards} m");
}

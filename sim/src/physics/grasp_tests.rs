//! Tests of the real controller's arm on single eggs, on rough litter.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use clutch_bus::messages::Grasp;
use clutch_control::CONTROL_PERIOD;
use clutch_control::body::spotmicro::{ArmModel, SpotMicro};
use clutch_control::body::{Body, BodyCommand, BodyConfig, BodyState};
use clutch_dataset::synthetic::{Rng, Sampling, Vec2, vec2};
use clutch_geometry::{BodyPose, Point};
use glam::DVec3;
use rand::SeedableRng;

use super::{EggPlacement, EggSize, EggState, Physics, Terrain};
use crate::coop::{Coop, FloorPlan};
use crate::planar_pose::PlanarPose;

/// Where perception would put the egg: along the camera's ray, on the level floor that the controller assumes.
pub(super) fn perceived_position(
    egg: EggState,
    body: &BodyConfig,
    true_pose: BodyPose,
    estimated_pose: BodyPose,
) -> DVec3 {
    let [x, y, z] = egg.centre.as_dvec3().to_array();
    let on_ground = |in_body| DVec3::from(<[f64; 3]>::from(estimated_pose.ground_from_body() * in_body));
    let camera = on_ground(body.camera_mount().position);
    let target = on_ground(true_pose.world_from_body().inverse() * Point::new(x, y, z));
    camera.lerp(target, (camera.z - f64::from(egg.size.width) / 2.0) / (camera.z - target.z))
}

/// A standing robot with one egg before it.
struct Trial {
    physics: Physics,
    robot: Body,
    /// What perception would ask for. Its width and its heading are the true ones.
    grasp: Grasp,
    /// The most that the egg has been squeezed with, in newtons.
    peak_force: f32,
}

impl Trial {
    /// Any hen's egg, on the roughest litter.
    fn random(seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let width = rng.uniform(0.035, 0.05);
        let egg = EggPlacement {
            sunk: None,
            position: vec2(rng.uniform(0.77, 0.83), rng.uniform(0.46, 0.54)),
            heading: rng.angle(),
            size: EggSize { width, length: width * rng.uniform(1.25, 1.4) },
        };
        let mut terrain = Terrain::random(Vec2::ONE, rng);
        terrain.roughness = 0.007;
        let mut trial = Self::new(egg, terrain, SpotMicro::default(), 1.0, rng);
        trial.grasp.pocket = (seed % 6) as u8;
        trial
    }

    /// Any hen's egg, sunk by up to a third into deep litter.
    fn sunk(seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let width = rng.uniform(0.035, 0.05);
        let egg = EggPlacement {
            position: vec2(rng.uniform(0.78, 0.82), rng.uniform(0.47, 0.53)),
            heading: rng.angle(),
            size: EggSize { width, length: width * rng.uniform(1.25, 1.4) },
            sunk: Some(rng.uniform(0.0, width / 3.0)),
        };
        Self::new(egg, Terrain::random(Vec2::ONE, rng), SpotMicro::default(), 1.0, rng)
    }

    /// The longest egg of a width. The real springs are `spring_error` times as stiff as the configured ones.
    fn with_egg(width: f32, heading: f32, spring_stiffness: f64, spring_error: f64) -> Self {
        let rng = &mut Rng::seed_from_u64(1);
        let egg = EggPlacement {
            position: vec2(0.8, 0.5),
            heading,
            size: EggSize { width, length: 1.4 * width },
            sunk: None,
        };
        let mut body = SpotMicro::default();
        body.arm.spring_stiffness = spring_stiffness;
        Self::new(egg, Terrain::random(Vec2::ONE, rng), body, spring_error, rng)
    }

    fn new(egg: EggPlacement, terrain: Terrain, body: SpotMicro, spring_error: f64, rng: &mut Rng) -> Self {
        let mut real_body = body.clone();
        real_body.arm.spring_stiffness *= spring_error;
        let mut physics =
            Physics::new(terrain, &real_body.into(), PlanarPose { x: 0.5, y: 0.5, heading: 0.0 }, 0.0, &[egg], rng);
        if egg.sunk.is_some() {
            physics = physics.in_coop(&Coop::bare(FloorPlan::rectangle(Vec2::ONE)), 0.025);
        }
        let robot = BodyConfig::from(body).assemble(physics.hardware(), None).unwrap();
        let grasp = Grasp { width: egg.size.width, heading: egg.heading, ..Grasp::default() };
        let mut trial = Self { physics, robot, grasp, peak_force: 0.0 };

        let mut estimated_pose = None;
        for count in 0..190 {
            estimated_pose = trial.tick(count > 60, None).base.body_pose;
        }
        let perceived =
            perceived_position(trial.egg(), &BodyConfig::default(), trial.physics.body_pose(), estimated_pose.unwrap());
        let [x, y] = [perceived.x, perceived.y].map(|metres| metres + f64::from(rng.uniform(-0.003, 0.003)));
        trial.grasp.position = Point::<()>::new(x, y, perceived.z).into();
        trial
    }

    fn tick(&mut self, up: bool, grasp: Option<Grasp>) -> BodyState {
        self.physics.tick();
        self.peak_force = self.peak_force.max(self.force());
        self.robot.step(&BodyCommand { up, grasp, ..BodyCommand::default() }, CONTROL_PERIOD).unwrap()
    }

    fn request(&mut self, action: u8) {
        self.grasp.id += 1;
        self.grasp.action = action;
        while self.tick(true, Some(self.grasp)).arm.finished_grasp != self.grasp.id {}
    }

    fn egg(&self) -> EggState {
        self.physics.eggs()[0]
    }

    fn force(&self) -> f32 {
        self.physics.eggs[0].squeeze_force
    }

    #[track_caller]
    fn assert_stowed_whole(&self) {
        let egg = self.egg();
        assert!(egg.is_in_basket && egg.broken.is_none(), "{:?}: {egg:?}", self.grasp);
    }
}

#[test]
fn an_egg_in_a_hollow_reaches_its_pocket_whole() {
    // With these seeds, the egg lies 8 to 15 mm lower than it seems to.
    for seed in [0, 3, 32, 49, 99] {
        let mut trial = Trial::random(seed);
        trial.request(Grasp::PICK);
        trial.request(Grasp::STOW);
        trial.assert_stowed_whole();
    }
}

#[test]
fn small_and_large_eggs_are_held_with_the_same_force_on_any_springs() {
    for springs in [ArmModel::default().spring_stiffness, *ArmModel::SPRING_STIFFNESS_RANGE.end()] {
        for width in [0.038, 0.05] {
            let mut trial = Trial::with_egg(width, 0.0, springs, 1.0);
            trial.request(Grasp::PICK);
            assert!((2.5..4.5).contains(&trial.force()), "{springs} {width}: {}", trial.force());
        }
    }
}

#[test]
fn an_egg_of_any_width_and_heading_is_stowed_gently_though_its_width_and_the_springs_are_off() {
    const TOO_LOOSE: (f32, f64) = (0.003, 0.9);
    const TOO_TIGHT: (f32, f64) = (-0.003, 1.1);
    for width in [0.035, 0.043, 0.05] {
        for heading in [0.0, FRAC_PI_4, FRAC_PI_2] {
            for (width_error, spring_error) in [TOO_LOOSE, TOO_TIGHT] {
                let mut trial = Trial::with_egg(width, heading, ArmModel::default().spring_stiffness, spring_error);
                trial.grasp.width += width_error;
                trial.request(Grasp::PICK);
                trial.request(Grasp::STOW);
                trial.assert_stowed_whole();
                assert!(trial.peak_force < 9.0, "{:?}: {}", trial.grasp, trial.peak_force);
            }
        }
    }
}

#[test]
fn the_largest_egg_survives_being_taken_for_the_smallest_by_its_ends() {
    for springs in <[f64; 2]>::from(ArmModel::SPRING_STIFFNESS_RANGE.into_inner()) {
        let mut trial = Trial::with_egg(0.05, FRAC_PI_2, springs, 1.1);
        trial.grasp.width = 0.021;
        trial.grasp.heading = 0.0;
        trial.request(Grasp::PICK);
        trial.request(Grasp::STOW);
        trial.assert_stowed_whole();
        assert!(trial.peak_force < 15.0, "{springs}: {}", trial.peak_force);
    }
}

#[test]
fn an_impossible_width_neither_squeezes_an_egg_nor_presses_it_into_its_pocket() {
    for width in [0.0, -0.044, 44.0, f32::NAN] {
        let mut trial = Trial::with_egg(0.05, 0.0, ArmModel::default().spring_stiffness, 1.0);
        trial.grasp.width = width;
        trial.request(Grasp::PICK);
        assert!(trial.peak_force < 0.5, "{width}: {}", trial.peak_force);

        trial.grasp.width = 0.05;
        trial.request(Grasp::PICK);
        trial.grasp.width = width;
        trial.request(Grasp::STOW);
        trial.assert_stowed_whole();
    }
}

#[test]
fn jaws_that_close_until_their_springs_are_solid_crush_an_egg_with_the_stall_force() {
    let mut trial = Trial::with_egg(0.05, FRAC_PI_2, ArmModel::default().spring_stiffness, 1.0);
    trial.request(Grasp::PICK);
    let mut servos = trial.physics.hardware().servos.unwrap();
    let mut angles = servos.commanded_angles().unwrap().unwrap();
    for _ in 0..100 {
        let [.., jaws] = &mut angles;
        *jaws = (*jaws - 0.02).max(0.0);
        servos.drive(&angles).unwrap();
        trial.physics.tick();
    }
    assert_eq!(trial.egg().broken, Some("squeezed"));
    // The servo presses with 47 N. Friction on the slopes of the cupped pads bears a part of that.
    assert!((31.0..55.0).contains(&trial.force()), "{}", trial.force());
}

#[test]
fn a_tapering_egg_that_is_sunk_in_litter_is_stowed_whole_after_a_halt() {
    for seed in 0..8 {
        let mut trial = Trial::sunk(seed);
        trial.request(Grasp::PICK);
        for _ in 0..200 {
            trial.tick(true, Some(trial.grasp));
        }
        trial.request(Grasp::STOW);
        trial.assert_stowed_whole();
    }
}

#[test]
fn what_the_arm_holds_out_beyond_the_footprint_stays_under_the_lowest_roof_of_a_nest_box() {
    const ROOF_HEIGHT: f32 = 0.34;
    const FOOTPRINT_RADIUS: f32 = 0.21;
    let mut trial = Trial::with_egg(0.044, 0.0, ArmModel::default().spring_stiffness, 1.0);
    trial.grasp.id += 1;
    trial.grasp.action = Grasp::PICK;
    while trial.tick(true, Some(trial.grasp)).arm.finished_grasp != trial.grasp.id {
        let skeleton = trial.physics.skeleton();
        let elbow = skeleton.arm.unwrap().elbow;
        assert!(elbow.x - skeleton.centre().x < FOOTPRINT_RADIUS || elbow.z < ROOF_HEIGHT - 0.01, "{elbow}");
    }
}

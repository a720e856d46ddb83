//! The real controller's arm against single eggs, on rough litter.

use clutch_bus::messages::Grasp;
use clutch_control::body::{Body, Quadruped};
use clutch_control::{Base, Controller, Wish};
use clutch_geometry::{Point, Stance};
use clutch_sketch::{Dice, Throw, Vec2, vec2};
use glam::DVec3;
use rand::SeedableRng;

use super::{EggState, LaidEgg, Physics, Terrain};
use crate::Scenario;

/// The camera follows its ray to the egg down to the level floor that the controller believes in.
fn seen(egg: EggState, truly: Stance, believed: Stance) -> DVec3 {
    let [x, y, z] = egg.middle.as_dvec3().to_array();
    let ray = [Scenario::rig().mount.position, truly.world_from_body().inverse() * Point::new(x, y, z)];
    let [lens, through] = ray.map(|at| DVec3::from(<[f64; 3]>::from(believed.sway() * at)));
    lens.lerp(through, (lens.z - f64::from(egg.size[0]) / 2.0) / (lens.z - through.z))
}

fn after_a_grasp(seed: u64) -> EggState {
    let (body, dice) = (Body::default(), &mut Dice::seed_from_u64(seed));
    let (width, place) = (dice.between(0.035, 0.05), vec2(dice.between(0.77, 0.83), dice.between(0.46, 0.54)));
    let egg = LaidEgg { place, heading: dice.angle(), size: [width, width * dice.between(1.25, 1.4)] };
    let mut terrain = Terrain::random(Vec2::ONE, dice);
    terrain.roughness = 0.007;
    let mut physics = Physics::new(terrain, &body, [0.5, 0.5, 0.0], 0.0, &[egg], dice);
    let mut robot = Quadruped::new(body, physics.hardware()).unwrap();
    let mut tick = |physics: &mut Physics, up, grasp| {
        physics.tick();
        robot.step(&Wish { up, grasp, ..Wish::default() }, Controller::PERIOD).unwrap()
    };
    let mut believed = None;
    for count in 0..190 {
        believed = tick(&mut physics, count > 60, None).stance;
    }
    let seen = seen(physics.eggs()[0], physics.stance(), believed.unwrap());
    let [x, y] = [seen.x, seen.y].map(|at| at + f64::from(dice.between(-0.003, 0.003)));
    let (position, pocket) = (Point::<()>::new(x, y, seen.z).into(), (seed % 6) as u8);
    for (id, action) in [(1, Grasp::PICK), (2, Grasp::STOW)] {
        let grasp = Grasp { id, action, pocket, position, width, ..Grasp::default() };
        while tick(&mut physics, true, Some(grasp)).grasped != id {}
    }
    physics.eggs()[0]
}

#[test]
fn an_egg_in_a_hollow_reaches_its_pocket_whole() {
    // Of the first hundred, these lie 8 to 15 mm lower than they seem to.
    for seed in [0, 3, 32, 49, 99] {
        let egg = after_a_grasp(seed);
        assert!(egg.is_in_basket && egg.broken.is_none(), "{seed}: {egg:?}");
    }
}

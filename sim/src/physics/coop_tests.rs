//! Tests of what a furnished coop adds to the physics.

use clutch_bus::messages::{Grasp, Twist, Vector3};
use clutch_control::CONTROL_PERIOD;
use clutch_control::body::{BodyCommand, BodyConfig};
use clutch_dataset::synthetic::{Colour, Rng, vec2};
use glam::{Vec3A, vec3};
use rand::SeedableRng;

use super::{Physics, Terrain};
use crate::coop::{Coop, FloorPlan, Piece, Shape, Solid};
use crate::planar_pose::PlanarPose;
use crate::render::Paint;

/// The robot lies at x = 0.5 and faces along x. A beam lies across its way, with its underside at `height`.
fn before_beam(x: f32, height: f32) -> Physics {
    let rng = &mut Rng::seed_from_u64(1);
    let shape = Shape::Cuboid { half_size: Vec3A::new(0.03, 1.0, 0.03) };
    let beam = Solid::new(shape, vec3(x, 1.0, height + 0.03), Paint::plain(Colour::ONE, rng));
    let furniture = vec![Piece { name: "beam", solids: vec![beam], is_at_wall: false, nests: Vec::new() }];
    let coop = Coop { plan: FloorPlan::rectangle(vec2(4.0, 2.0)), furniture };
    let start = PlanarPose { x: 0.5, y: 1.0, heading: 0.0 };
    let terrain = Terrain::random(coop.plan.size, rng);
    Physics::new(terrain, &BodyConfig::default(), start, 0.0, &[], rng).in_coop(&coop, 0.025)
}

/// Gets up, and is told to walk for 12 s, towards a beam at x = 1.2.
fn walk_at_beam(height: f32, speed: f64) -> Physics {
    let mut physics = before_beam(1.2, height);
    let mut robot = BodyConfig::default().assemble(physics.hardware(), None).unwrap();
    for _ in 0..600 {
        physics.tick();
        let command = BodyCommand { twist: Twist::planar(speed, 0.0), ..BodyCommand::stand() };
        if robot.step(&command, CONTROL_PERIOD).is_err() {
            break;
        }
    }
    physics
}

#[test]
fn a_beam_at_the_height_of_the_trunk_or_of_the_arm_is_struck_and_a_higher_one_is_not() {
    for height in [0.12, 0.33] {
        let physics = walk_at_beam(height, 0.2);
        assert!(physics.obstacle_contacts() > 0, "at {height}");
    }
    let physics = walk_at_beam(0.5, 0.2);
    assert_eq!(physics.obstacle_contacts(), 0);
    assert!(physics.body_pose().position.x > 1.5, "{:?}", physics.body_pose());
}

#[test]
fn an_arm_that_catches_on_a_beam_does_not_tip_the_robot_over() {
    let mut faults = Vec::new();
    for [x, height] in [[0.73, 0.1], [0.76, 0.14], [0.73, 0.2], [0.76, 0.24]] {
        let mut physics = before_beam(x, height);
        let mut robot = BodyConfig::default().assemble(physics.hardware(), None).unwrap();
        let position = Vector3 { x: 0.32, y: 0.0, z: 0.02 };
        let grasp = Some(Grasp { id: 1, action: Grasp::PICK, position, width: 0.044, ..Grasp::default() });
        let fault = (0..500).find_map(|_| {
            physics.tick();
            robot.step(&BodyCommand { grasp, ..BodyCommand::stand() }, CONTROL_PERIOD).err()
        });
        (0..100).for_each(|_| physics.tick());
        assert_eq!(physics.falls, 0, "at {x}, {height}");
        faults.extend(fault.map(|fault| fault.to_string()));
    }
    assert!(!faults.is_empty() && faults.iter().all(|fault| fault.contains("has caught")), "{faults:?}");
}

#[test]
fn walking_drains_the_battery_faster_than_standing() {
    let used = |speed: f64| walk_at_beam(0.5, speed).battery.unwrap().used;
    let standing = used(0.0);
    assert!(standing > 0.005, "{standing} Ah");
    assert!(used(0.2) > 1.2 * standing);
}

#[test]
fn a_nudge_moves_the_trunk_slowly_to_every_side_and_leaves_the_feet_where_they_are() {
    let rng = &mut Rng::seed_from_u64(1);
    let coop = Coop::bare(FloorPlan::rectangle(vec2(2.0, 2.0)));
    let start = PlanarPose { x: 1.0, y: 1.0, heading: 0.0 };
    let terrain = Terrain::random(coop.plan.size, rng);
    let mut physics = Physics::new(terrain, &BodyConfig::default(), start, 0.0, &[], rng).in_coop(&coop, 0.025);
    let mut robot = BodyConfig::default().assemble(physics.hardware(), None).unwrap();
    let mut step = |nudge: bool| {
        physics.tick();
        let state = robot.step(&BodyCommand { nudge, ..BodyCommand::stand() }, CONTROL_PERIOD).unwrap();
        (state.base.is_nudging, physics.skeleton())
    };
    let (_, before) = (0..300).map(|_| step(false)).last().unwrap();
    let mut sway: Vec<_> = std::iter::repeat_with(|| step(true)).take_while(|(is_nudging, _)| *is_nudging).collect();
    sway.extend((0..100).map(|_| step(false)));

    let shifts: Vec<_> = sway.iter().map(|(_, skeleton)| (skeleton.centre() - before.centre()).truncate()).collect();
    for side in [vec2(1.0, 0.0), vec2(0.0, 1.0), vec2(-1.0, 0.0), vec2(0.0, -1.0)] {
        let furthest = shifts.iter().map(|shift| shift.dot(side)).fold(0.0, f32::max);
        assert!((0.006..0.02).contains(&furthest), "{furthest} towards {side}");
    }
    // The servos move in steps, so the speed is taken over half a second.
    let fastest = shifts.iter().zip(&shifts[25..]).map(|(from, to)| from.distance(*to) / 0.5).fold(0.0, f32::max);
    assert!(fastest < 0.02, "{fastest}");
    let (_, after) = sway.last().unwrap();
    assert!(before.centre().distance(after.centre()) < 0.005);
    assert!(before.legs.iter().zip(&after.legs).all(|([.., from], [.., to])| from.distance(*to) < 0.003));
}

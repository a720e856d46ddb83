//! Whole missions, on a robot that does exactly what it is told and a camera that makes no mistakes.

use std::f64::consts::TAU;

use clutch_bus::messages::{Marker, Markers, OccupancyGrid, Tracks, Vector3};
use glam::{DAffine2, DVec2, dvec2};

use super::*;
use crate::fixtures::{body_pose, clear_floor, egg_track, square_pen, square_pen_with_markers};
use crate::{Activity, Scheduling};

const STEP_SECONDS: f64 = 0.02;
/// The camera sees this many radians to each side.
const HALF_FIELD_OF_VIEW: f64 = 1.0;

/// What the gripper does with a request.
#[derive(Clone, Copy, PartialEq)]
enum Gripper {
    Works,
    Misses,
    /// The egg falls out on the way to its pocket, and rolls a little.
    Drops,
    NeverFinishes,
}

/// A mission with its robot and the true pen.
struct Harness {
    mission: Mission,
    pen: Pen,
    pen_from_robot: DAffine2,
    odometry_from_robot: DAffine2,
    /// The true length of one metre of odometry.
    true_scale: f64,
    /// In metres a second.
    true_drift: f64,
    free_pockets: std::ops::Range<u8>,
    /// The eggs on the floor, by their track ids.
    eggs: Vec<Option<DVec2>>,
    gripper: Gripper,
    floor: OccupancyGrid,
    roll: f64,
    last_twist: Twist,
    finished_grasp: u32,
    /// Each request that the gripper has had.
    requests: Vec<Grasp>,
}

impl Harness {
    fn new(eggs: &[DVec2]) -> Self {
        let pen = square_pen();
        let home = DAffine2::from_translation(pen.home_position());
        Self::starting_at(home, &setup(pen, MissionConfig::default(), Scheduling::Lockstep), eggs)
    }

    fn starting_at(pen_from_robot: DAffine2, setup: &MissionSetup, eggs: &[DVec2]) -> Self {
        Self {
            mission: Mission::new(setup, BodyPose::ORIGIN, &SavedState::default()),
            pen: Pen::clone(&setup.pen),
            pen_from_robot,
            odometry_from_robot: DAffine2::IDENTITY,
            true_scale: 1.0,
            true_drift: 0.0,
            free_pockets: 0..setup.config.pockets,
            eggs: eggs.iter().copied().map(Some).collect(),
            gripper: Gripper::Works,
            floor: clear_floor(),
            roll: 0.0,
            last_twist: Twist::default(),
            finished_grasp: 0,
            requests: Vec::new(),
        }
    }

    fn step(&mut self) -> Result<MissionCommand, Fault> {
        self.show_frame();
        let level = body_pose(self.odometry_from_robot);
        let command = self.mission.step(&MissionInput {
            grasp_result: None,
            seconds: STEP_SECONDS,
            body_pose: BodyPose::from_angles(level.position, level.heading(), 0.0, self.roll),
            last_twist: self.last_twist,
            finished_grasp: self.finished_grasp,
            free_pocket: self.free_pockets.clone().next(),
            near_hens: &[],
            are_hens_tame: false,
        })?;
        self.last_twist = command.twist;
        let advance = dvec2(STEP_SECONDS * command.twist.linear.x, 0.0);
        let turn = STEP_SECONDS * command.twist.angular.z;
        let stepping_seconds = if command.twist == Twist::default() { 0.0 } else { STEP_SECONDS };
        let drift = DVec2::X * self.true_drift * stepping_seconds;
        self.pen_from_robot *= DAffine2::from_angle_translation(turn, advance * self.true_scale + drift);
        self.odometry_from_robot *= DAffine2::from_angle_translation(turn, advance);
        let body_pose = body_pose(self.odometry_from_robot);
        self.mission.observe_odometry(&OdometryStep { body_pose, applied: Default::default(), stepping_seconds });
        if let Some(grasp) = command.grasp
            && self.requests.last() != Some(&grasp)
        {
            self.obey(grasp);
        }
        Ok(command)
    }

    fn show_frame(&mut self) {
        let robot_from_pen = self.pen_from_robot.inverse();
        let in_view = |point: DVec2| {
            Some(robot_from_pen.transform_point2(point)).filter(|offset| offset.to_angle().abs() < HALF_FIELD_OF_VIEW)
        };
        let pose = body_pose(self.odometry_from_robot).into();

        let mut markers = Markers { pose, ..Markers::default() };
        for &PenMarker { id, position } in &self.pen.markers {
            if let Some(DVec2 { x, y }) = in_view(position.into()) {
                markers.markers.push(Marker { id, position: Vector3 { x, y, z: 0.2 } });
            }
        }
        self.mission.observe_markers(&markers);

        let mut tracks = Tracks { posed: true, pose, ..Tracks::default() };
        for (id, egg) in (0..).zip(&self.eggs) {
            if let Some(offset) = egg.and_then(in_view) {
                tracks.eggs.push(egg_track(id, offset.x, offset.y));
            }
        }
        self.mission.observe_frame(&tracks, &[], &self.floor);
    }

    fn obey(&mut self, grasp: Grasp) {
        self.requests.push(grasp);
        if self.gripper == Gripper::NeverFinishes {
            return;
        }
        self.finished_grasp = grasp.id;
        if grasp.action == Grasp::STOW {
            self.free_pockets.next();
        }
        let jaws = self.pen_from_robot.transform_point2(dvec2(grasp.position.x, grasp.position.y));
        if self.gripper == Gripper::Drops && grasp.action == Grasp::STOW {
            self.eggs.push(Some(jaws + 0.06));
            self.gripper = Gripper::Works;
        }
        if self.gripper != Gripper::Misses && grasp.action == Grasp::PICK {
            for egg in &mut self.eggs {
                egg.take_if(|position| position.distance(jaws) < 0.01);
            }
        }
    }

    /// Steps until the condition holds. It must do so within ten minutes of the mission's time.
    fn run_until(&mut self, condition: impl Fn(&Mission) -> bool) -> Result<(), Fault> {
        while !condition(&self.mission) {
            assert!(self.mission.world.now < 600.0, "the mission takes too long");
            self.step()?;
        }
        Ok(())
    }

    fn fates(&self) -> Vec<Fate> {
        self.mission.known_eggs().iter().map(|egg| egg.fate).collect()
    }

    fn actions(&self) -> Vec<u8> {
        self.requests.iter().map(|request| request.action).collect()
    }
}

fn setup(pen: Pen, config: MissionConfig, scheduling: Scheduling) -> MissionSetup {
    MissionSetup::new(
        MissionKind::Collect,
        pen,
        config,
        TopSpeeds { forward: 1.0, sideways: 0.0, turn: 1.0 },
        scheduling,
    )
}

fn is_done(mission: &Mission) -> bool {
    mission.ending().is_some()
}

fn has_looked_around(mission: &Mission) -> bool {
    !matches!(mission.task, Task::LookAround { .. })
}

#[test]
fn it_makes_one_turn_on_the_spot_before_it_walks() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
    let mut turned = 0.0;
    while !has_looked_around(&harness.mission) {
        let twist = harness.step().unwrap().twist;
        assert_eq!(twist.linear.x, 0.0);
        turned += STEP_SECONDS * twist.angular.z;
    }
    assert!((turned - TAU).abs() < 0.05, "{turned}");
    harness.run_until(|mission| mission.activity() == Activity::Approaching).unwrap();
}

#[test]
fn after_a_full_basket_the_next_mission_knows_the_floor_and_the_eggs_that_are_left() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6), dvec2(1.2, 1.0)]);
    harness.free_pockets = 0..1;
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.mission.ending(), Some(Ending::AtHome(Recall::BasketFull)));

    let seen_cells =
        |Mission { world, .. }: &Mission| world.floor.grid.cells().filter(|&cell| world.floor.is_seen(cell)).count();
    let mut next = Harness::new(&[]);
    assert!(seen_cells(&next.mission) < seen_cells(&harness.mission));
    next.mission.take_over(&harness.mission);
    assert_eq!(seen_cells(&next.mission), seen_cells(&harness.mission));
    assert_eq!(next.fates(), [Fate::Waiting]);
}

#[test]
fn steps_go_on_while_the_planner_is_busy() {
    let setup = setup(square_pen(), MissionConfig::default(), Scheduling::Threads);
    let (unblock, blocked) = std::sync::mpsc::channel::<()>();
    let _blocking_job = setup.executor.submit(move || blocked.recv());
    let home = DAffine2::from_translation(setup.pen.home_position());
    let mut harness = Harness::starting_at(home, &setup, &[dvec2(1.4, 0.6)]);
    harness.run_until(has_looked_around).unwrap();
    for _ in 0..100 {
        assert_eq!(harness.step().unwrap(), MissionCommand::default());
    }

    drop(unblock);
    // Jobs run in order, so the plan is ready once this one has run.
    setup.executor.submit(|| ()).recv().unwrap();
    harness.step().unwrap();
    assert_eq!(harness.mission.activity(), Activity::Approaching);
}

#[test]
fn the_markers_teach_it_the_scale_and_the_drift_of_its_odometry() {
    for (true_scale, true_drift) in [(0.6, 0.0), (1.3, 0.0), (1.0, -0.015), (0.9, 0.01)] {
        let setup = setup(square_pen_with_markers(), MissionConfig::default(), Scheduling::Lockstep);
        let home = DAffine2::from_translation(setup.pen.home_position());
        let mut harness = Harness::starting_at(home, &setup, &[dvec2(1.5, 1.5)]);
        harness.true_scale = true_scale;
        harness.true_drift = true_drift;
        harness.run_until(is_done).unwrap();
        let learnt = harness.mission.odometry_correction();
        assert!((learnt.scale - true_scale).abs() < 0.05 && (learnt.drift - true_drift).abs() < 0.005, "{learnt:?}");
        assert_eq!(harness.fates(), [Fate::Collected]);
    }
}

#[test]
fn feet_that_step_on_the_spot_are_noticed_by_the_markers() {
    let setup = setup(square_pen_with_markers(), MissionConfig::default(), Scheduling::Lockstep);
    let home = DAffine2::from_translation(setup.pen.home_position());
    let mut harness = Harness::starting_at(home, &setup, &[dvec2(1.5, 1.5)]);
    harness.run_until(has_looked_around).unwrap();
    let stuck_at = harness.mission.world.now;
    harness.true_scale = 0.0;
    harness.run_until(Mission::has_just_stalled).unwrap();
    assert!(harness.mission.world.now - stuck_at < 20.0);
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.mission.ending(), Some(Ending::Stuck));
}

#[test]
fn with_nothing_to_find_it_searches_the_whole_pen_and_goes_home() {
    let mut harness = Harness::new(&[]);
    harness.run_until(has_looked_around).unwrap();
    let has_unseen_floor = |floor: &floor_map::FloorMap| floor.grid.cells().any(|cell| floor.is_unseen(cell));
    assert!(has_unseen_floor(&harness.mission.world.floor));

    harness.run_until(is_done).unwrap();
    assert!(!has_unseen_floor(&harness.mission.world.floor));
    let world = &harness.mission.world;
    assert!(world.is_home(world.pose_filter.position()));
    assert!(world.is_home(harness.pen_from_robot.translation));
    assert_eq!(harness.fates(), []);
    assert_eq!(harness.step().unwrap(), MissionCommand::default());
}

#[test]
fn each_egg_is_picked_and_stowed_in_a_pocket_of_its_own() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6), dvec2(0.9, 1.5)]);
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.eggs, [None, None]);
    assert_eq!(harness.fates(), [Fate::Collected; 2]);
    assert_eq!(harness.actions(), [Grasp::PICK, Grasp::STOW, Grasp::PICK, Grasp::STOW]);
    assert_eq!(harness.requests[1].pocket, 0);
    assert_eq!(harness.requests[3].pocket, 1);
}

#[test]
fn a_recall_leaves_waiting_eggs_with_the_first_reason() {
    for (first, second, fate) in
        [(Recall::Ordered, Recall::BatteryLow, Fate::SentHome), (Recall::BatteryLow, Recall::Ordered, Fate::BatteryLow)]
    {
        let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
        harness.run_until(has_looked_around).unwrap();
        assert_eq!(harness.fates(), [Fate::Waiting]);

        harness.mission.recall(first);
        harness.mission.recall(second);
        assert_eq!(harness.mission.activity(), Activity::Returning);
        harness.run_until(is_done).unwrap();
        assert_eq!(harness.fates(), [fate]);
        assert!(harness.requests.is_empty());
    }
}

#[test]
fn a_recall_waits_until_the_egg_in_the_jaws_is_stowed() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
    harness.run_until(|mission| mission.activity() == Activity::Grasping).unwrap();
    while harness.mission.activity() != Activity::Returning {
        harness.step().unwrap();
        harness.mission.recall(Recall::Ordered);
    }
    assert_eq!(harness.actions(), [Grasp::PICK, Grasp::STOW]);
    assert_eq!(harness.fates(), [Fate::Collected]);
}

#[test]
fn a_full_basket_ends_the_mission() {
    let pen = square_pen();
    let home = DAffine2::from_translation(pen.home_position());
    let config = MissionConfig { pockets: 1, ..MissionConfig::default() };
    let mut harness =
        Harness::starting_at(home, &setup(pen, config, Scheduling::Lockstep), &[dvec2(1.2, 0.6), dvec2(0.9, 1.5)]);
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.fates(), [Fate::Collected, Fate::BasketFull]);
}

#[test]
fn an_egg_that_was_missed_is_tried_again_only_after_the_others() {
    let mut harness = Harness::new(&[dvec2(1.0, 0.6), dvec2(1.5, 1.5)]);
    harness.gripper = Gripper::Misses;
    harness.run_until(|mission| mission.world.eggs.waiting().any(|egg| egg.is_unpromising())).unwrap();
    harness.gripper = Gripper::Works;
    harness.run_until(|mission| mission.world.eggs.waiting().count() == 1).unwrap();
    assert_eq!(harness.eggs, [Some(dvec2(1.0, 0.6)), None]);
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.fates(), [Fate::Collected; 2]);
}

#[test]
fn an_egg_counts_as_stowed_only_with_evidence() {
    let mishaps: [fn(&mut Harness); 3] = [
        |harness| harness.gripper = Gripper::Drops,
        |harness| harness.floor = OccupancyGrid::default(),
        |harness| harness.roll = 0.2,
    ];
    for mishap in mishaps {
        let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
        harness.run_until(|mission| mission.task.purpose().is_some() && mission.path().is_empty()).unwrap();
        mishap(&mut harness);
        harness.run_until(|mission| mission.known_eggs()[0].fate != Fate::Waiting).unwrap();
        assert_eq!(harness.actions(), [Grasp::PICK, Grasp::STOW]);
        assert_eq!(harness.fates()[0], Fate::Unconfirmed);
    }
}

#[test]
fn a_pick_that_tilts_the_body_is_given_up_at_once() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
    harness.gripper = Gripper::NeverFinishes;
    harness.run_until(|mission| mission.activity() == Activity::Grasping).unwrap();
    harness.roll = 0.08;
    assert_eq!(harness.step().unwrap().grasp, None);
    assert_eq!(harness.fates(), [Fate::Unreachable]);
}

#[test]
fn an_egg_is_left_after_three_misses() {
    let mut harness = Harness::new(&[dvec2(1.2, 1.0)]);
    harness.gripper = Gripper::Misses;
    harness.run_until(is_done).unwrap();
    assert_eq!(harness.actions(), [Grasp::PICK, Grasp::REST].repeat(3));
    assert_eq!(harness.fates(), [Fate::NotGrasped]);
}

#[test]
fn a_gripper_that_never_finishes_is_a_fault() {
    let mut harness = Harness::new(&[dvec2(1.4, 0.6)]);
    harness.gripper = Gripper::NeverFinishes;
    let Fault(cause) = harness.run_until(is_done).unwrap_err();
    assert!(cause.starts_with("the gripper does not finish"), "{cause}");
}

#[test]
fn markers_find_a_robot_that_was_not_put_down_at_home() {
    let setup = setup(square_pen_with_markers(), MissionConfig::default(), Scheduling::Lockstep);
    let start = DAffine2::from_angle_translation(2.0, dvec2(1.4, 1.2));
    let mut harness = Harness::starting_at(start, &setup, &[]);
    harness.run_until(has_looked_around).unwrap();
    assert!(harness.mission.world.pose_filter.pen_from_robot().abs_diff_eq(harness.pen_from_robot, 0.01));
}

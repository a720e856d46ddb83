//! Random orders, faults and restarts, with the rules checked after every step.
//!
//! The rules are judged from the truth and from the receipts, never from what the controller believes.
//! `CLUTCH_SEQUENCES=FIRST..END` chooses the seeds; `./run test-rules` runs 10,000.

use std::collections::BTreeSet;
use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::body::ArmTask;

const DEFAULT_SEEDS: Range<u64> = 0..200;
const EVENTS_PER_SEQUENCE: usize = 12;

// The limits, in seconds.
const MAX_FRAME_AGE: f64 = 0.25;
const MAX_TIME_TO_LIE_DOWN: f64 = 8.5;
const MAX_TIME_TO_NOTICE_STALL: f64 = 20.0;
/// The waits for a hen and for frames can follow each other.
const MAX_WAIT_IN_MISSION: f64 = 190.0;
const MAX_STANDING_PAUSE: f64 = 310.0;
const MAX_WAY_HOME: f64 = 240.0;
/// In metres: a hen whose centre is nearer than this must halt the robot, and a robot within this is at home.
const NEAR_HEN: f64 = 0.45;
const AT_HOME: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
enum Disturbance {
    Order(Order),
    Restart,
    CameraLost,
    ModelWithoutHens,
    Replay,
    SecondPerceiver,
    SittingHen,
    FalseHen,
    Stuck,
    OdometryJump,
    Battery(BatteryLevel),
    BaseFault,
    DiskFull,
    /// Every fault ends.
    Repair,
}

/// Each with its weight.
const DISTURBANCES: [(Disturbance, u32); 21] = [
    (Disturbance::Order(Order::Start), 12),
    (Disturbance::Order(Order::Pause), 2),
    (Disturbance::Order(Order::Home), 2),
    (Disturbance::Order(Order::Stop), 2),
    (Disturbance::Order(Order::Release), 4),
    (Disturbance::Order(Order::Emptied), 1),
    (Disturbance::Order(Order::Placed), 2),
    (Disturbance::Restart, 4),
    (Disturbance::CameraLost, 1),
    (Disturbance::ModelWithoutHens, 1),
    (Disturbance::Replay, 1),
    (Disturbance::SecondPerceiver, 1),
    (Disturbance::SittingHen, 1),
    (Disturbance::FalseHen, 3),
    (Disturbance::Stuck, 1),
    (Disturbance::OdometryJump, 1),
    (Disturbance::Battery(BatteryLevel::Low), 1),
    (Disturbance::Battery(BatteryLevel::Empty), 1),
    (Disturbance::BaseFault, 1),
    (Disturbance::DiskFull, 1),
    (Disturbance::Repair, 10),
];

/// For how many seconds each thing has been so.
#[derive(Default)]
struct Durations {
    without_usable_frame: f64,
    second_perceiver: f64,
    near_hen: f64,
    empty_battery: f64,
    standing_in_mission: f64,
    standing_paused: f64,
    /// Only the steps in which it tries to move count.
    stuck_unnoticed: f64,
}

struct Trial {
    harness: Harness,
    rng: Pcg64Mcg,
    seed: u64,
    history: Vec<(f64, Disturbance)>,
    /// What the owner knows from the receipts.
    is_told_to_move: bool,
    is_stopped: bool,
    is_paused: bool,
    camera: FrameSource,
    has_second_perceiver: bool,
    durations: Durations,
    /// The states that occurred, to show that the sequences reach them.
    seen: BTreeSet<String>,
}

impl Trial {
    fn new(bus: Arc<Bus>, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let pens = [None, Some(square_pen()), Some(square_pen_with_markers()), Some(square_pen_with_markers())];
        let mut harness = Harness::new(bus, pens.choose(&mut rng).unwrap().clone(), &EGGS);
        // The steps come as late as the controller allows for, which halves their number.
        harness.period = 2 * CONTROL_PERIOD;
        Self {
            harness,
            rng,
            seed,
            history: Vec::new(),
            is_told_to_move: false,
            is_stopped: false,
            is_paused: false,
            camera: OWN_CAMERA,
            has_second_perceiver: false,
            durations: Durations::default(),
            seen: BTreeSet::new(),
        }
    }

    fn run(&mut self) {
        self.disturb(Disturbance::Order(Order::Start));
        for _ in 0..EVENTS_PER_SEQUENCE {
            let (max_seconds, _) = *[(0.1, 15), (2.0, 30), (15.0, 30), (200.0, 15), (400.0, 3)]
                .choose_weighted(&mut self.rng, |pause| pause.1)
                .unwrap();
            let seconds = self.rng.random_range(0.0..max_seconds);
            self.wait(seconds);
            let (disturbance, _) = *DISTURBANCES.choose_weighted(&mut self.rng, |choice| choice.1).unwrap();
            self.disturb(disturbance);
        }
        self.recover();
    }

    /// Whatever has happened, a robot that is mended and sent home ends there, or says why not.
    fn recover(&mut self) {
        self.disturb(Disturbance::Repair);
        self.wait(2.5);
        for order in [Order::Release, Order::Release, Order::Home] {
            self.disturb(Disturbance::Order(order));
            self.wait(0.1);
        }
        if self.harness.pen.is_some() {
            self.wait(MAX_WAY_HOME);
            self.require(!self.is_told_to_move, "it does not end");
        }
    }

    /// A robot that lies at rest is watched only briefly.
    fn wait(&mut self, mut seconds: f64) {
        while seconds > 0.0 {
            self.harness.step();
            self.check();
            seconds -= self.harness.period.as_secs_f64();
            if !self.is_told_to_move && !self.harness.is_up() {
                seconds = seconds.min(2.5);
            }
        }
    }

    fn disturb(&mut self, disturbance: Disturbance) {
        self.history.push((self.harness.now().as_secs_f64(), disturbance));
        let robot = self.harness.robot.clone();
        match disturbance {
            Disturbance::Order(order) => self.order(order),
            Disturbance::Restart => {
                self.harness.restart();
                self.is_told_to_move = false;
                self.durations.empty_battery = 0.0;
                self.durations.standing_paused = 0.0;
            }
            Disturbance::CameraLost => self.harness.camera = None,
            Disturbance::ModelWithoutHens => self.restart_camera(false),
            Disturbance::Replay => {
                self.harness.intruder = self.harness.perceiver(REPLAY);
                self.harness.intruder.as_mut().unwrap().false_egg = Some(dvec2(0.3, 0.0));
                self.has_second_perceiver = false;
            }
            // With no camera of its own to hear, the robot cannot tell that this one is another's.
            Disturbance::SecondPerceiver if self.harness.camera.is_none() => {}
            Disturbance::SecondPerceiver => {
                self.harness.intruder = self.harness.perceiver(SECOND_CAMERA);
                self.has_second_perceiver = true;
            }
            Disturbance::SittingHen => {
                let offset = DVec2::from_angle(self.rng.random_range(-0.9..0.9)) * self.rng.random_range(0.35..0.9);
                self.harness.hen = Some(Hen::At(robot.lock().pen_from_robot.transform_point2(offset)));
            }
            Disturbance::FalseHen => {
                self.harness.hen = Some(Hen::False(dvec2(self.rng.random_range(0.3..NEAR_HEN), 0.0)))
            }
            Disturbance::Stuck => robot.lock().is_stuck = true,
            Disturbance::OdometryJump => {
                robot.lock().odometry_from_robot.translation += DVec2::from_angle(self.rng.random()) * 0.5;
            }
            Disturbance::Battery(level) => robot.lock().battery_level = level,
            Disturbance::BaseFault => robot.lock().fault = Some(Fault("a chip does not answer".into())),
            Disturbance::DiskFull => self.harness.disk.is_full.store(true, Relaxed),
            Disturbance::Repair => self.repair(),
        }
    }

    fn restart_camera(&mut self, knows_hens: bool) {
        self.camera = FrameSource { run: self.camera.run + 10, knows_hens, ..OWN_CAMERA };
        self.harness.camera = self.harness.perceiver(self.camera);
    }

    fn repair(&mut self) {
        if self.harness.camera.is_none() || !self.camera.knows_hens {
            self.restart_camera(true);
        }
        self.harness.intruder = None;
        self.has_second_perceiver = false;
        self.harness.hen = None;
        self.harness.disk.is_full.store(false, Relaxed);
        let mut robot = self.harness.robot.lock();
        robot.is_stuck = false;
        robot.battery_level = BatteryLevel::Enough;
        robot.fault = None;
    }

    fn order(&mut self, order: Order) {
        let was_working = self.is_told_to_move;
        let Receipt { obeyed, words } = self.harness.obey(order);
        let is_unsaved = words.contains("a restart would undo that");
        self.require(obeyed || !words.is_empty(), "a refusal has no reason");
        self.require(obeyed || is_unsaved || order != Order::Stop, "a stop is refused");
        if !obeyed && !is_unsaved {
            return;
        }
        match order {
            Order::Start | Order::Home | Order::Drive => {
                self.require(!self.is_stopped, "a stopped robot takes an order to move");
                let is_blind = self.harness.pen.is_some() && self.has_no_camera();
                self.require(!is_blind, "a blind robot takes an order to move");
                self.is_told_to_move = true;
                self.is_paused = false;
            }
            Order::Stop => {
                self.is_told_to_move = false;
                self.is_stopped |= obeyed;
            }
            Order::Pause => {
                self.is_told_to_move = false;
                self.is_paused |= obeyed && was_working;
            }
            Order::Release => {
                self.is_stopped = false;
                self.is_paused = false;
            }
            Order::Emptied => self.harness.robot.lock().pockets.fill(0),
            Order::Placed => self.harness.carry_home(),
        }
    }

    /// Without a pen a replay may stand in for a camera, and a lone other camera cannot be told from the robot's own.
    fn has_no_camera(&self) -> bool {
        let has_stand_in = self.harness.intruder.is_some() && (self.has_second_perceiver || self.harness.pen.is_none());
        self.durations.without_usable_frame > MAX_FRAME_AGE && !has_stand_in
    }

    fn check(&mut self) {
        let state = self.harness.state().clone();
        let is_arm_moving = matches!(self.harness.robot.lock().last_task, Some(ArmTask::Grasp { .. }));
        let is_moving = self.harness.is_moving() || is_arm_moving;
        self.require(!is_moving || self.is_told_to_move, "it moves without an order");
        self.is_told_to_move &= !matches!(state, State::LyingDown(_) | State::Done(_) | State::Faulted(_));
        self.count_time(&state, is_moving);
        self.seen.insert(format!("{state:?}"));

        self.require(!self.is_told_to_move || state.is_working() || state == State::Returning, "it ignores an order");
        self.require(!self.is_stopped || state.is_stopped(), "a stop is lost");
        let keeps_still = matches!(state, State::Paused | State::Stopped { .. } | State::Faulted(_));
        self.require(!self.is_paused || keeps_still, "a pause is lost");

        self.require(!is_moving || !self.has_no_camera(), "it moves without frames that it may use");
        self.require(
            !is_moving || self.durations.second_perceiver < MAX_FRAME_AGE,
            "it moves beside a second perceiver",
        );
        if self.harness.pen.is_some() {
            let approaches = is_arm_moving || self.harness.velocity().linear.x > 0.0;
            self.require(!approaches || self.durations.near_hen < MAX_FRAME_AGE, "it moves towards a near hen");
            self.check_limits();
            self.check_answers(&state);
        }
    }

    fn count_time(&mut self, state: &State, is_moving: bool) {
        let harness = &self.harness;
        let seconds = harness.period.as_secs_f64();
        let count = |duration: &mut f64, is_so: bool| *duration = if is_so { *duration + seconds } else { 0.0 };
        let robot = harness.robot.lock();
        let has_camera = harness.camera.is_some();
        let is_hen_near = has_camera && harness.hen_in_view.is_some_and(|hen| hen.length() < NEAR_HEN);
        let durations = &mut self.durations;
        count(&mut durations.without_usable_frame, !has_camera || !self.camera.knows_hens);
        count(&mut durations.second_perceiver, has_camera && self.has_second_perceiver);
        count(&mut durations.near_hen, is_hen_near);
        count(&mut durations.empty_battery, robot.is_up && robot.battery_level == BatteryLevel::Empty);
        count(&mut durations.standing_in_mission, robot.is_up && self.is_told_to_move && !is_moving);
        count(&mut durations.standing_paused, robot.is_up && *state == State::Paused);
        let is_unnoticed = robot.is_stuck && self.is_told_to_move && !harness.status.reason.contains("stuck");
        if harness.is_moving() || !is_unnoticed {
            count(&mut durations.stuck_unnoticed, is_unnoticed);
        }
    }

    fn check_limits(&self) {
        let durations = &self.durations;
        self.require(durations.empty_battery < MAX_TIME_TO_LIE_DOWN, "it stands on an empty battery");
        self.require(durations.standing_in_mission < MAX_WAIT_IN_MISSION, "it waits without a limit");
        self.require(durations.standing_paused < MAX_STANDING_PAUSE, "it stands paused without a limit");
        self.require(durations.stuck_unnoticed < MAX_TIME_TO_NOTICE_STALL, "it does not notice that it is stuck");
    }

    fn check_answers(&self, state: &State) {
        let status = &self.harness.status;
        if let State::Done(ending) = state {
            let is_at_home = matches!(ending, Ending::AtHome(_));
            self.require(!is_at_home || self.harness.distance_from_home() < AT_HOME, "it is not at home");
            self.require(is_at_home || !status.reason.is_empty(), "it ends without a reason");
            self.require(!self.harness.is_up(), "it is done, and still stands");
        }
        let robot = self.harness.robot.lock();
        self.require(robot.pockets.iter().all(|&eggs| eggs <= 1), "a pocket has two eggs");
        self.require(status.collected() <= robot.eggs_stowed, "it counts an egg that it has not stowed");
    }

    #[track_caller]
    fn require(&self, rule: bool, violation: &str) {
        let Self { harness, seed, history, .. } = self;
        let seconds = harness.now().as_secs_f64();
        let reason = &harness.status.reason;
        assert!(
            rule,
            "seed {seed}: {violation} at {seconds:.2} s, in {:?} ({reason}), after {history:.2?}",
            harness.state()
        );
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("CLUTCH_SEQUENCES") else { return DEFAULT_SEEDS };
    let (first, end) = text.split_once("..").expect("CLUTCH_SEQUENCES is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// In this sequence a hen comes while the robot settles before an egg.
#[test]
fn no_pick_begins_while_a_hen_is_near() {
    Trial::new(Arc::new(Bus::open(None, None).unwrap()), 1746).run();
}

#[test]
fn the_rules_hold_under_random_orders_faults_and_restarts() {
    let bus = Arc::new(Bus::open(None, None).unwrap());
    let mut seen = BTreeSet::new();
    for seed in seeds() {
        let mut trial = Trial::new(bus.clone(), seed);
        trial.run();
        seen.append(&mut trial.seen);
    }
    println!("the states were {seen:?}");
    for state in [
        "Grasping",
        "Paused",
        "Stopped",
        "Faulted",
        "Done(AtHome",
        "Done(BatteryEmpty",
        "Done(Stuck",
        "Done(Blind",
        "Done(Hen",
    ] {
        assert!(seen.iter().any(|name| name.starts_with(state)), "no sequence reached {state}");
    }
}

//! The control node on a real zenoh session, with a stepped clock, a fake robot and fake perception.
//!
//! The tests here each show one rule. `random` checks all the rules together, under random orders and faults.

mod driving;
mod harness;
mod outcomes;
mod perceiver;
mod power;
mod random;
mod robot;

use std::sync::atomic::Ordering::Relaxed;

use clutch_bus::messages::{BaseStatus, Fate, FrameSource, Odometry};
use clutch_bus::{BASE, MonotonicClock, ODOMETRY};
use clutch_geometry::{BodyPose, Point};
use glam::{DAffine2, DVec2, dvec2};
use harness::{Harness, Hen, OWN_CAMERA};

use super::*;
use crate::body::{Base, BaseCommand, RemoteBase};
use crate::fixtures::{square_pen, square_pen_with_markers};
use crate::mission::planar_pose;
use crate::{BatteryLevel, Ending, Fault, Intent, Recall};

const EGGS: [DVec2; 3] = [dvec2(1.4, 0.6), dvec2(0.9, 1.5), dvec2(1.5, 1.4)];
const REPLAY: FrameSource = FrameSource { run: 2, camera: 0, live: false, knows_hens: true };
const SECOND_CAMERA: FrameSource = FrameSource { run: 3, camera: 8, ..OWN_CAMERA };
const WITHOUT_HENS: FrameSource = FrameSource { run: 4, knows_hens: false, ..OWN_CAMERA };
const JUST_AHEAD: DVec2 = dvec2(0.44, 0.0);

fn harness_in(pen: Option<Pen>) -> Harness {
    Harness::new(Arc::new(Bus::open(None, None).unwrap()), pen, &EGGS)
}

fn in_pen() -> Harness {
    harness_in(Some(square_pen()))
}

/// A mission that has left home.
fn under_way(pen: Pen) -> Harness {
    let mut harness = harness_in(Some(pen));
    harness.order(Order::Start);
    harness.run_until(60.0, |harness| harness.distance_from_home() > 0.3);
    harness
}

#[test]
fn with_a_pen_or_without_it_keeps_still_until_it_is_started() {
    for mut harness in [in_pen(), harness_in(None)] {
        harness.run(1.0);
        assert_eq!(*harness.state(), State::Idle);
        assert!(!harness.is_up() && !harness.is_moving());
        harness.order(Order::Start);
        assert!(harness.is_moving());
    }
}

#[test]
fn a_restart_ends_neither_a_pause_nor_a_stop_and_starts_nothing() {
    for mut harness in [in_pen(), harness_in(None)] {
        for (order, after) in [
            (Order::Start, State::Idle),
            (Order::Stop, State::Stopped { fault: None }),
            (Order::Release, State::Paused),
        ] {
            harness.order(order);
            harness.restart();
            harness.run(1.0);
            assert_eq!(*harness.state(), after);
            assert!(!harness.is_moving());
        }
    }
}

#[test]
fn errors_in_parking_do_not_add_up_in_a_pen_without_markers() {
    let assert_knows_its_pose = |harness: &Harness| {
        let believed = planar_pose(harness.status.pose.into());
        assert!(believed.abs_diff_eq(harness.robot.lock().pen_from_robot, 0.005), "{believed}");
    };
    let mut harness = in_pen();
    for mission in 0..8 {
        if mission == 4 {
            harness.carry_home();
            harness.order(Order::Placed);
        }
        harness.order(Order::Start);
        harness.run_until(60.0, |harness| harness.distance_from_home() > 0.3);
        harness.order(Order::Pause);
        assert_knows_its_pose(&harness);
        harness.order(Order::Home);
        harness.run_until(60.0, Harness::is_done);
        harness.run(0.2);
        harness.restart();
        harness.run(0.3);
        assert_knows_its_pose(&harness);
    }
}

#[test]
fn a_stop_acts_in_the_next_step_and_holds_the_pose_until_a_release_and_a_start() {
    let mut harness = under_way(square_pen());
    assert!(harness.obey(Order::Stop).obeyed);
    harness.step();
    assert!(harness.robot.lock().last_command.hold);
    assert!(harness.is_up() && !harness.is_moving());
    harness.assert_refused(Order::Start, "it is stopped");
    harness.assert_refused(Order::Home, "it is stopped");

    harness.order(Order::Release);
    assert!(!harness.is_moving());
    harness.order(Order::Start);
    assert!(harness.is_moving());
}

#[test]
fn blindness_holds_it_within_250_ms_refuses_orders_and_ends_the_mission_after_a_minute() {
    let mut harness = under_way(square_pen());
    let camera = harness.camera.take();
    harness.run(0.24);
    assert!(!harness.is_moving());
    assert_eq!(harness.status.reason, Status::BLIND);
    harness.assert_refused(Order::Home, "it is blind");
    harness.assert_refused(Order::Start, "it is blind");

    harness.camera = camera;
    harness.run(0.2);
    assert!(harness.is_moving());

    harness.camera = None;
    harness.run_until(61.0, Harness::is_done);
    assert_eq!(*harness.state(), State::Done(Ending::Blind));
    assert!(!harness.is_up());
}

#[test]
fn a_replay_neither_steers_a_mission_nor_starts_one() {
    let mut harness = under_way(square_pen());
    harness.intruder = harness.perceiver(REPLAY);
    harness.intruder.as_mut().unwrap().false_egg = Some(dvec2(0.3, 0.0));
    harness.run(0.2);
    assert!(harness.is_moving());
    assert!(harness.status.reason.contains("replay"), "{}", harness.status.reason);
    harness.run_until(300.0, Harness::is_done);
    assert!(harness.status.eggs.len() <= EGGS.len());
    assert_eq!(harness.status.collected(), 2);

    harness.camera = None;
    harness.run(0.4);
    harness.assert_refused(Order::Start, "replay");
}

#[test]
fn a_second_perceiver_or_a_model_without_hens_holds_it_with_the_reason() {
    for pen in [Some(square_pen()), None] {
        let mut harness = harness_in(pen);
        harness.order(Order::Start);
        harness.intruder = harness.perceiver(SECOND_CAMERA);
        harness.run(0.1);
        assert!(!harness.is_moving());
        assert!(harness.status.reason.contains("second perceiver"), "{}", harness.status.reason);

        harness.intruder = None;
        harness.camera = harness.perceiver(WITHOUT_HENS);
        harness.run(3.0);
        assert!(!harness.is_moving());
        assert!(harness.status.reason.contains("no class for hens"), "{}", harness.status.reason);
        harness.assert_refused(Order::Start, "no class for hens");
    }
}

#[test]
fn odometry_that_restarts_ends_the_mission_and_leaves_the_robot_lost() {
    let mut harness = under_way(square_pen());
    harness.robot.lock().odometry_from_robot = DAffine2::IDENTITY;
    harness.run(0.1);
    assert_eq!(*harness.state(), State::Done(Ending::OdometryJumped));
    harness.assert_refused(Order::Start, "it is lost");
}

#[test]
fn another_base_reports_its_battery_its_faults_and_its_tilt() {
    let bus = Bus::open(None, None).unwrap();
    let mut base = RemoteBase::new(0.5, &bus, Arc::new(MonotonicClock)).unwrap();
    let mut step = || base.drive(&BaseCommand { up: true, ..BaseCommand::default() }, CONTROL_PERIOD.as_secs_f64());
    let status = bus.publisher(&BASE).unwrap();
    status.send(&BaseStatus { battery: BaseStatus::BATTERY_LOW, volts: 11.0, fault: String::new() }).unwrap();
    assert_eq!(step().map(|state| (state.battery.level, state.battery.volts)), Ok((BatteryLevel::Low, 11.0)));
    status.send(&BaseStatus { fault: "a wheel is blocked".into(), ..BaseStatus::default() }).unwrap();
    assert_eq!(step(), Err(Fault("the base has a fault: a wheel is blocked".into())));

    status.send(&BaseStatus::default()).unwrap();
    let on_its_side = BodyPose::from_angles(Point::new(0.0, 0.0, 0.0), 0.0, 0.0, 1.0);
    let odometry = bus.publisher(&ODOMETRY).unwrap();
    // On a busy machine, a message can go stale before the step.
    let fault = (0..100).find_map(|_| {
        odometry.send(&Odometry::new(MonotonicClock.now(), on_its_side)).unwrap();
        step().err()
    });
    assert_eq!(fault, Some(Fault("the base is tilted by 57°; put it upright".into())));
}

#[test]
fn a_hen_holds_it_and_one_that_stays_is_left_alone() {
    let mut harness = under_way(square_pen());
    let hen = harness.robot.lock().pen_from_robot.transform_point2(JUST_AHEAD);
    harness.hen = Some(Hen::At(hen));
    harness.run(0.1);
    assert!(!harness.is_moving());
    assert_eq!(harness.status.reason, Status::HEN);

    harness.run_until(16.0, Harness::is_moving);
    harness.order(Order::Home);
    harness.run_until(120.0, Harness::is_done);
    assert_eq!(*harness.state(), State::Done(Ending::AtHome(Recall::Ordered)));
}

#[test]
fn a_false_hen_ends_the_mission_with_the_robot_lying() {
    let mut harness = under_way(square_pen());
    harness.hen = Some(Hen::False(JUST_AHEAD));
    harness.run_until(130.0, Harness::is_done);
    assert!(!harness.is_up());
    assert!(harness.status.reason.contains("hen"), "{}", harness.status.reason);
}

#[test]
fn an_empty_battery_lowers_it_whatever_it_is_waiting_for() {
    let causes: [fn(&mut Harness); 5] = [
        |_| (),
        |harness| harness.camera = None,
        |harness| harness.hen = Some(Hen::False(JUST_AHEAD)),
        |harness| harness.order(Order::Pause),
        |harness| harness.order(Order::Stop),
    ];
    for cause in causes {
        let mut harness = under_way(square_pen());
        cause(&mut harness);
        harness.run(1.0);
        harness.robot.lock().battery_level = BatteryLevel::Empty;
        harness.run_until(8.5, |harness| !harness.is_up());
        harness.run(0.2);
        assert_eq!(harness.status.reason, Status::BATTERY);
        assert!(!harness.obey(Order::Start).obeyed);
    }
}

#[test]
fn a_robot_that_is_stuck_says_so_within_20_s_and_lies_down() {
    let mut harness = under_way(square_pen());
    harness.robot.lock().is_stuck = true;
    harness.run_until(20.0, |harness| harness.status.reason.contains("stuck"));
    harness.run_until(30.0, Harness::is_done);
    assert_eq!(*harness.state(), State::Done(Ending::Stuck));
    assert!(!harness.is_up());
}

#[test]
fn a_start_after_home_takes_the_search_up_again() {
    let mut harness = under_way(square_pen());
    harness.order(Order::Home);
    harness.order(Order::Start);
    harness.run_until(300.0, Harness::is_done);
    assert_eq!(harness.status.collected(), 2);
}

#[test]
fn after_a_restart_away_from_home_it_finds_home_by_its_markers_or_says_that_it_is_lost() {
    let mut harness = under_way(square_pen_with_markers());
    harness.restart();
    harness.run(0.3);
    harness.order(Order::Home);
    harness.run_until(60.0, Harness::is_done);
    assert!(harness.distance_from_home() < 0.15);

    let mut harness = under_way(square_pen());
    harness.restart();
    harness.run(0.3);
    assert!(harness.status.reason.contains("it is lost"), "{}", harness.status.reason);
    harness.assert_refused(Order::Home, "it is lost");
    harness.assert_refused(Order::Start, "it is lost");
    harness.carry_home();
    harness.order(Order::Placed);
    harness.order(Order::Start);
}

#[test]
fn the_basket_is_remembered_across_restarts_and_missions_until_it_is_emptied() {
    let mut harness = under_way(square_pen_with_markers());
    harness.run_until(60.0, |harness| harness.robot.lock().eggs_stowed == 1);
    harness.restart();
    harness.run(0.3);
    harness.order(Order::Start);
    harness.run_until(300.0, Harness::is_done);
    assert_eq!(harness.robot.lock().pockets, [1, 1]);
    assert!(harness.status.eggs.iter().any(|egg| egg.fate == Fate::BasketFull));

    harness.restart();
    harness.run(0.3);
    harness.assert_refused(Order::Start, "the basket is full");
    harness.robot.lock().pockets = [0, 0];
    harness.order(Order::Emptied);
    harness.order(Order::Start);
    harness.run_until(300.0, Harness::is_done);
    assert_eq!(harness.robot.lock().pockets, [1, 0]);
}

#[test]
fn an_egg_goes_into_no_pocket_that_a_power_cut_could_make_it_forget() {
    let mut harness = under_way(square_pen());
    harness.disk.is_full.store(true, Relaxed);
    harness.run_until(120.0, Harness::is_done);
    assert_eq!(*harness.state(), State::Done(Ending::CannotSave));
    assert_eq!(harness.robot.lock().eggs_stowed, 0);
}

#[test]
fn a_fault_of_the_base_latches_until_it_is_released() {
    let fault = Fault("the IMU does not answer".into());
    let mut harness = under_way(square_pen());
    harness.robot.lock().fault = Some(fault.clone());
    harness.step();
    assert!(!harness.is_moving());

    harness.robot.lock().fault = None;
    harness.run(0.2);
    assert_eq!(harness.status.reason, fault.to_string());
    assert_eq!(*harness.state(), State::Faulted(fault));
    assert!(!harness.is_up());
    harness.assert_refused(Order::Start, "the IMU");

    harness.order(Order::Release);
    assert_eq!(*harness.state(), State::Idle);
}

#[test]
fn without_a_pen_it_is_held_while_paused_and_has_no_home() {
    let mut harness = harness_in(None);
    harness.order(Order::Start);
    assert_eq!(harness.intent, Some(Intent::Approaching));
    harness.assert_refused(Order::Home, "it has no home");

    harness.order(Order::Pause);
    assert_eq!(harness.intent, Some(Intent::Held));
    assert!(!harness.is_moving());

    harness.order(Order::Start);
    assert!(harness.is_moving());
}

#[test]
fn dropping_the_node_publishes_a_velocity_of_zero() {
    let mut harness = harness_in(None);
    harness.order(Order::Start);
    assert!(harness.is_moving());
    harness.end_controller();
    assert!(!harness.is_moving());
}

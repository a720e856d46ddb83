//! Driving by hand.

use std::time::Duration;

use clutch_bus::TELEOP;
use clutch_bus::messages::Teleop;

use super::*;

const FORWARDS: [f64; 2] = [0.15, 0.0];

/// A robot without eggs in its way, which stands and waits for velocities.
fn driven_in(pen: Pen, eggs: &[DVec2]) -> Harness {
    let mut harness = Harness::new(Arc::new(Bus::open(None, None).unwrap()), Some(pen), eggs);
    harness.order(Order::Drive);
    harness.run(0.5);
    harness
}

fn steer(harness: &mut Harness, [forward, turn]: [f64; 2], seconds: f64) {
    let publisher = harness.bus.publisher(&TELEOP).unwrap();
    for _ in 0..(seconds / 0.1).round() as u32 {
        // The controller must shorten this lifetime.
        publisher.send(&Teleop { twist: Twist::planar(forward, turn), lifetime: 60.0 }).unwrap();
        harness.run(0.1);
    }
}

fn position(harness: &Harness) -> DVec2 {
    harness.robot.lock().pen_from_robot.translation
}

/// The point that is this many metres straight ahead of home.
fn ahead(distance: f64) -> DVec2 {
    let home = square_pen().home;
    DVec2::from(home.position) + DVec2::from_angle(home.heading) * distance
}

#[test]
fn it_moves_only_after_the_order_and_halts_within_300_ms_of_the_last_velocity() {
    let mut harness = in_pen();
    steer(&mut harness, FORWARDS, 1.0);
    assert!(!harness.is_up() && !harness.is_moving());

    let mut harness = driven_in(square_pen(), &[]);
    assert!(harness.is_up() && !harness.is_moving());
    steer(&mut harness, FORWARDS, 2.0);
    assert!(harness.is_moving() && harness.distance_from_home() > 0.1);
    let last_sent = harness.now().0 - Duration::from_millis(100);
    harness.run_until(1.0, |harness| !harness.is_moving());
    assert!(harness.now().0 - last_sent <= Duration::from_millis(280));
    assert!(harness.robot.lock().last_command.hold, "wheels that only slow down would roll on");
}

#[test]
fn it_keeps_off_walls_zones_and_eggs_and_never_backs() {
    let mut with_zone = square_pen();
    let corners = [[-0.1, -0.1], [0.1, -0.1], [0.1, 0.1], [-0.1, 0.1]];
    with_zone.keep_out = vec![corners.map(|corner| (ahead(0.9) + DVec2::from(corner)).into()).into()];
    for (pen, eggs) in [(square_pen(), vec![]), (with_zone, vec![]), (square_pen(), vec![ahead(0.9)])] {
        let mut harness = driven_in(pen.clone(), &eggs);
        steer(&mut harness, FORWARDS, 30.0);
        let place = position(&harness);
        let gap = eggs.iter().map(|egg| egg.distance(place)).fold(pen.clearance_at(place.into()), f64::min);
        assert!((0.2..0.35).contains(&gap), "{gap}");
        assert_eq!(harness.status.reason, "the way ahead is not known to be clear");

        steer(&mut harness, [-0.15, 0.0], 1.0);
        assert_eq!(position(&harness), place);
    }
}

#[test]
fn blindness_a_hen_a_stop_and_impossible_numbers_each_hold_it() {
    let causes: [fn(&mut Harness); 3] = [
        |harness| harness.camera = None,
        |harness| harness.hen = Some(Hen::False(JUST_AHEAD)),
        |harness| harness.order(Order::Stop),
    ];
    for cause in causes {
        let mut harness = driven_in(square_pen(), &[]);
        cause(&mut harness);
        harness.run(0.3);
        steer(&mut harness, FORWARDS, 1.0);
        assert_eq!(harness.distance_from_home(), 0.0);
    }
    let mut harness = driven_in(square_pen(), &[]);
    steer(&mut harness, [0.1, f64::NAN], 0.5);
    assert!(!harness.is_moving());
}

#[test]
fn left_alone_it_pauses_and_it_still_knows_its_way_home() {
    let mut harness = driven_in(square_pen(), &[]);
    steer(&mut harness, FORWARDS, 4.0);
    harness.run(61.0);
    assert_eq!(*harness.state(), State::Paused);
    steer(&mut harness, FORWARDS, 0.5);
    assert!(!harness.is_moving());

    harness.order(Order::Home);
    harness.run_until(90.0, Harness::is_done);
    assert!(harness.distance_from_home() < 0.2);
}

#[test]
fn it_is_not_driven_without_a_pen_while_lost_or_with_its_arm_at_work() {
    harness_in(None).assert_refused(Order::Drive, "no [pen]");

    let mut harness = under_way(square_pen());
    harness.run_until(120.0, |harness| *harness.state() == State::Grasping);
    harness.assert_refused(Order::Drive, "its arm is at work");
    harness.restart();
    harness.run(0.3);
    harness.assert_refused(Order::Drive, "it is lost");
}

//! The charger, standby and a flat battery.

use clutch_bus::messages::{ChargerState, Command};
use clutch_bus::{COMMAND, TRACKS};

use super::*;

#[test]
fn a_robot_that_is_plugged_in_refuses_to_move_and_one_that_moves_halts() {
    for pen in [Some(square_pen()), None] {
        let mut harness = harness_in(pen);
        harness.is_plugged_in.store(true, Relaxed);
        harness.step();
        harness.assert_refused(Order::Start, "it is plugged in");

        harness.is_plugged_in.store(false, Relaxed);
        harness.step();
        harness.order(Order::Start);
        assert!(harness.is_moving());
        harness.is_plugged_in.store(true, Relaxed);
        harness.step();
        assert!(!harness.is_moving());
        harness.run_until(130.0, Harness::is_done);
        assert_eq!(*harness.state(), State::Done(Ending::PluggedIn));
    }
}

#[test]
fn a_socket_is_believed_once_it_has_shown_a_plug_also_after_a_restart() {
    let mut harness = in_pen();
    assert_eq!(harness.overview.charger, ChargerState::Unknown);
    harness.is_plugged_in.store(true, Relaxed);
    harness.step();
    harness.is_plugged_in.store(false, Relaxed);
    harness.restart();
    harness.run(0.3);
    assert_eq!(harness.overview.charger, ChargerState::Unplugged);
}

/// Gives an order over the bus, and steps the robot until the receipt comes.
fn request(harness: &mut Harness, order: Order) -> Receipt {
    let bus = harness.bus.clone();
    let command = Command::new(order);
    let sender = std::thread::spawn(move || bus.request(&COMMAND, &command, command.timeout()));
    while !sender.is_finished() {
        harness.step();
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    sender.join().unwrap().unwrap().unwrap()
}

#[test]
fn after_a_minute_at_rest_it_asks_for_no_frames_and_a_start_wakes_it() {
    let mut harness = in_pen();
    let tracks = harness.bus.publisher(&TRACKS).unwrap();
    harness.run(59.0);
    assert!(tracks.has_subscribers().unwrap());
    harness.run(2.0);
    assert!(harness.overview.standby && !tracks.has_subscribers().unwrap());

    let receipt = request(&mut harness, Order::Start);
    assert!(receipt.obeyed, "{}", receipt.words);
    harness.run_until(60.0, |harness| harness.distance_from_home() > 0.3);
}

#[test]
fn a_robot_whose_camera_does_not_wake_refuses_to_start() {
    let mut harness = in_pen();
    harness.run(61.0);
    harness.camera = None;
    let receipt = request(&mut harness, Order::Start);
    assert!(!receipt.obeyed && receipt.words.contains("it is blind"), "{}", receipt.words);
}

#[test]
fn it_asks_to_be_switched_off_only_once_it_lies_and_not_while_it_is_charged() {
    let mut harness = under_way(square_pen());
    harness.robot.lock().is_battery_flat = true;
    harness.run(0.3);
    assert!(!harness.overview.flat);
    harness.robot.lock().battery_level = BatteryLevel::Empty;
    harness.run_until(10.0, |harness| harness.overview.flat);
    assert!(!harness.is_up());

    harness.is_plugged_in.store(true, Relaxed);
    harness.run(0.3);
    assert!(!harness.overview.flat);
}

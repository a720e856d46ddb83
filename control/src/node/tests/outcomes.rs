//! What the overview says of each mission.

use clutch_bus::messages::{Outcome, Purpose};

use super::*;

#[test]
fn a_mission_keeps_its_id_through_a_stop_and_ends_with_its_own_eggs() {
    let mut harness = under_way(square_pen());
    let id = harness.overview.mission.id;
    for order in [Order::Stop, Order::Release, Order::Start] {
        harness.order(order);
        assert!(harness.overview.mission.is_under_way());
    }
    harness.run_until(300.0, Harness::is_done);
    let Overview { mission, status, used_pockets, .. } = harness.overview.clone();
    assert_eq!((mission.id, mission.purpose, mission.outcome), (id, Purpose::Collect, Outcome::BasketFull));
    assert_eq!((status.collected(), used_pockets), (2, 2));

    // The next one fails before it sets off, and must not show the eggs of the first.
    harness.order(Order::Emptied);
    assert!(harness.obey(Order::Start).obeyed);
    harness.is_plugged_in.store(true, Relaxed);
    harness.step();
    harness.run_until(70.0, Harness::is_done);
    let Overview { mission, status, .. } = &harness.overview;
    assert!(mission.id != id && status.eggs.is_empty());
    assert_eq!((mission.outcome, mission.duration().as_secs()), (Outcome::Failed, 60));
}

#[test]
fn each_way_to_end_has_its_outcome() {
    type Cause = fn(&mut Harness);
    let ways: [(Cause, Outcome, &str); 5] = [
        (|harness| harness.order(Order::Home), Outcome::SentHome, ""),
        (|harness| harness.robot.lock().battery_level = BatteryLevel::Low, Outcome::BatteryLow, ""),
        (|harness| harness.camera = None, Outcome::Failed, "it was blind"),
        (|harness| harness.robot.lock().fault = Some(Fault("a servo".into())), Outcome::Failed, "a servo"),
        (
            |harness| [Order::Pause, Order::Placed].into_iter().for_each(|order| harness.order(order)),
            Outcome::Interrupted,
            "",
        ),
    ];
    for (end, outcome, reason) in ways {
        let mut harness = under_way(square_pen());
        end(&mut harness);
        harness.run_until(120.0, |harness| !harness.overview.mission.is_under_way());
        let mission = &harness.overview.mission;
        assert!(mission.outcome == outcome && mission.reason.starts_with(reason), "{mission:?}");
    }
}

//! The gaits that a configuration can choose, and `clutch gait`. `./run test-missions` runs many more checks.

use clutch_tests::{RunCommand, TestDir, assert_near, number};
use serde_json::Value;

/// Checks the gait that these keys of `[gait]` give.
fn check(keys: &str, checks: u32) -> Value {
    let dir = TestDir::default();
    dir.write("robot.toml", format!("[gait]\n{keys}"));
    let command = format!("gait --json --generations 0 --checks {checks} --config robot.toml");
    dir.clutch(&command).expect_success().first_json()
}

/// Asserts that a gait did not fall, and reached a speed.
#[track_caller]
fn assert_works(stats: &Value, min_speed: f64) {
    assert_eq!(stats["falls"], 0, "{stats}");
    assert!(number(&stats["speed"]) >= min_speed, "{stats}");
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn learning_speeds_the_first_trot_up_and_writes_a_gait_that_is_read_back() {
    let dir = TestDir::default();
    let lines = dir.clutch("gait --json --generations 8 --checks 3 --out robot.toml").expect_success().json_lines();
    assert_eq!(lines.len(), 10, "{lines:?}");
    let learnt = lines.last().unwrap();
    assert!(number(&learnt["gain"]) > 1.2, "{learnt}");
    assert!(dir.read("gait.svg").starts_with(b"<svg"));

    let read_back = dir.clutch("gait --json --generations 0 --checks 3 --config robot.toml").expect_success();
    assert_eq!(read_back.first_json(), *learnt);
}

#[test]
fn the_default_gait_is_fast_and_does_not_fall_on_modelled_or_weak_servos() {
    let result = check("", 6);
    assert_works(&result, 0.15);
    assert_works(&result["weak"], 0.15);
    assert!(number(&result["gain"]) >= 1.5, "{result}");
    assert_ne!(result["weak"]["sway_deg"], result["sway_deg"], "the weak servos are no different");
}

#[test]
fn the_walk_goes_as_far_as_its_odometry_says() {
    let result = check("style = 'walk'", 1);
    assert_works(&result, 0.035);
    assert_near(number(&result["travel"]), number(&result["gait"]["travel"]), 0.15);
}

#[test]
fn a_trot_of_which_only_some_keys_are_given_works() {
    assert_works(&check("speed_m_s = 0.1", 1), 0.08);
    assert_works(&check("duty = 0.7", 1), 0.08);
}

#[test]
fn the_walk_collects_its_egg() {
    let dir = TestDir::default();
    dir.write("walk.toml", "[gait]\nstyle = 'walk'\n[mission]\npockets = 1");
    let mission = "sim --json --coop bare --modelled --pen 1.5 --eggs 1 --hens 0 --config walk.toml";
    let outcome = dir.clutch(mission).expect_success().last_json();
    assert_eq!(outcome["state"], "done", "{outcome}");
    assert_eq!(outcome["collected"], 1, "{outcome}");
    assert_eq!(outcome["broken"], 0, "{outcome}");
    assert_eq!(outcome["falls"], 0, "{outcome}");
}

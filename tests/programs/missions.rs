//! Missions in the simulated coop, and orders for a running controller. `./run test-missions` has the many seeds.

use std::process::Command;

use clutch_bus::Bus;
use clutch_sim::{Mishap, Scenario, Simulation};
use clutch_tests::{Desk, Running, ends_with, free_endpoint, repository};
use serde_json::{Value, json};

const SMALL: &str = "sim --json --modelled --pen 1.8 --eggs 2 --hens 0";

fn outcome(lines: &[Value]) -> Value {
    let last = &lines[lines.len() - 1];
    json!(["state", "eggs", "collected", "broken", "hen_contacts", "falls"].map(|key| &last[key]))
}

#[test]
fn the_demo_collects_its_two_eggs_through_the_real_network_and_saves_the_view() {
    let desk = Desk::default();
    let demo = ends_with(0, &mut desk.clutch("demo --json"));
    assert!(demo.log.contains("2 of 2 eggs collected, 0 broken, 0 contacts with hens, 0 falls"), "{}", demo.log);
    let frames = demo.json();
    assert!((0..).zip(&frames).all(|(number, frame)| frame["sequence"] == number && frame["width"] == 640));
    assert!(
        frames.iter().any(|frame| frame["eggs"][0]["position"].is_array())
            && frames.iter().any(|frame| frame["chickens"][0].is_object())
    );
    let contents =
        ends_with(0, Command::new("rerun").env("CI", "true").args(["rrd", "stats"]).arg(desk.path("demo.rrd"))).out;
    assert!(
        ["pen/robot/limbs", "pen/plan", "pen/hens", "picture/masks", "ground/tracks", "mission"]
            .iter()
            .all(|path| contents.contains(path))
    );
    ends_with(0, &mut desk.clutch("sim --minutes 0.1 --pen 1.5 --record sim.mcap"));
    assert!(ends_with(0, &mut desk.clutch("replay sim.mcap --verify --from 3")).out.contains("are identical"));
}

#[test]
fn a_whole_pen_among_hens_is_cleared_and_a_seed_gives_the_same_log_again() {
    let desk = Desk::default();
    assert_eq!(
        outcome(&ends_with(0, &mut desk.clutch("sim --json --modelled --seed 3")).json()),
        json!(["done", 6, 6, 0, 0, 0])
    );
    let [once, again] = [1, 2].map(|threads| {
        ends_with(0, &mut desk.clutch(&format!("sim --json --minutes 0.25 --pen 1.5 --threads {threads}"))).out
    });
    assert!(once == again && once.lines().count() > 3, "{once}");
}

#[test]
fn a_base_on_wheels_gets_the_mission_by_messages_alone() {
    let lines = ends_with(0, &mut Desk::default().clutch("sim --json --modelled --wheels --seed 2")).json();
    assert_eq!(outcome(&lines), json!(["done", 6, 6, 0, 0, 0]));
}

#[test]
fn it_stands_within_250_ms_of_each_mishap_and_finishes_afterwards() {
    for mishap in [
        Mishap::CameraLost,
        Mishap::PerceptionKilled,
        Mishap::LateMessages,
        Mishap::EmergencyStop,
        Mishap::ControllerKilled,
    ] {
        let (mut scenario, bus) = (Scenario::new(1), Bus::open(None, None).unwrap());
        // It is then turning on the spot, as fast as it ever does.
        (scenario.size, scenario.eggs, scenario.hens, scenario.mishaps) = ([1.8; 2], 1, 0, vec![(mishap, 6.0..9.0)]);
        let (mut simulation, mut headings, mut turning) =
            (Simulation::new(scenario, &bus, None).unwrap(), Vec::new(), Vec::new());
        let (sender, twists) = std::sync::mpsc::channel();
        let _subscriber = bus.subscribe(&clutch_bus::CMD_VEL, move |twist| sender.send(twist).unwrap_or(())).unwrap();
        while !simulation.is_over() {
            simulation.tick(|_| ()).unwrap();
            headings.push(simulation.stance().orientation);
            turning.push(twists.try_iter().any(|twist| twist != Default::default()));
        }
        let tick = |seconds: f64| (seconds * 50.0) as usize - 1;
        let turned = |from, to| {
            2.0 * (0..4).map(|at| headings[tick(from)][at] * headings[tick(to)][at]).sum::<f64>().abs().min(1.0).acos()
        };
        assert!(
            turned(5.0, 6.0) > 0.5 && turned(6.25, 8.9) < 0.08,
            "{mishap:?}: {} and {}",
            turned(5.0, 6.0),
            turned(6.25, 8.9)
        );
        assert!(turning[tick(5.9)] && !turning[tick(6.24)..tick(8.9)].contains(&true), "{mishap:?}");
        let outcome = simulation.outcome();
        assert_eq!(
            (simulation.status().state.as_str(), outcome.collected, outcome.falls),
            ("done", 1, 0),
            "{mishap:?}"
        );
    }
}

#[test]
fn it_says_what_it_left_and_why() {
    let desk = Desk::default();
    let last = |words: &str| ends_with(0, &mut desk.clutch(&format!("{SMALL} {words}"))).json().pop().unwrap();
    let whys = |line: &Value| line["left"].as_array().unwrap().iter().map(|egg| egg["why"].clone()).collect::<Vec<_>>();
    let tired = last("--fault battery@8");
    assert!(
        tired["state"] == "done" && tired["collected"] == 0 && whys(&tired).contains(&json!("battery_low")),
        "{tired}"
    );

    desk.write("one.toml", "[mission]\npockets = 1");
    let full = last("--config one.toml");
    assert!(full["collected"] == 1 && whys(&full).contains(&json!("basket_full")), "{full}");

    // Jaws that are set never to close.
    desk.write("weak.toml", "[servos.jaws]\nlimits_deg = [125, 130]");
    let weak = last("--config weak.toml");
    assert!(
        weak["state"] == "done"
            && weak["broken"] == 0
            && whys(&weak).iter().filter(|why| *why == "not_grasped").count() == 2,
        "{weak}"
    );

    desk.write("fat.toml", "[mission]\nradius_m = 0.9\nreach_m = 1.0");
    let stuck = last("--config fat.toml --wheels --minutes 12");
    assert!(stuck["collected"] == 0 && whys(&stuck).contains(&json!("unreachable")), "{stuck}");
}

#[test]
fn an_egg_in_the_jaws_of_a_killed_controller_is_put_down_whole_by_the_next() {
    let desk = Desk::default();
    let lines = ends_with(0, &mut desk.clutch(&format!("{SMALL} --minutes 0.8"))).json();
    let lifted = lines.iter().find(|line| line["state"] == "grasping").unwrap()["seconds"].as_f64().unwrap() + 4.0;
    let lines = ends_with(0, &mut desk.clutch(&format!("{SMALL} --fault controller@{lifted}+1"))).json();
    assert_eq!((&lines[lines.len() - 1]["broken"], &lines[lines.len() - 1]["falls"]), (&json!(0), &json!(0)));
}

#[test]
fn a_stuck_servo_breaks_no_egg() {
    let last = ends_with(0, &mut Desk::default().clutch(&format!("{SMALL} --minutes 1.5 --fault servo@6")))
        .json()
        .pop()
        .unwrap();
    assert_eq!((&last["broken"], &last["hen_contacts"]), (&json!(0), &json!(0)), "{last}");
}

#[test]
fn a_stop_is_acknowledged_latched_and_survives_a_restart() {
    let (desk, endpoint) = (Desk::default(), free_endpoint());
    desk.write(
        "robot.toml",
        std::fs::read_to_string(repository("examples/robot.toml")).unwrap().replace("i2c =", "# i2c ="),
    );
    let send = |status, order: &str| ends_with(status, &mut desk.clutch(&format!("send {order} --connect {endpoint}")));
    let start = || Running::start(&mut desk.clutch(&format!("control --config robot.toml --listen {endpoint}")));
    assert!(send(1, "stop --seconds 0.3").log.contains("not acknowledged"));
    let robot = start();
    robot.line_with("idle");
    assert_eq!(send(0, "start").out, "started\n");
    robot.line_with("holding still without fresh perception");
    assert!(send(0, "stop").out.contains("stopped") && send(1, "start").log.contains("`clutch send release` first"));
    drop(robot);

    let robot = start();
    assert!(robot.line_with("found").starts_with("stopped") && send(1, "home").log.contains("it is stopped"));
    send(0, "release");
    robot.line_with("paused");
    drop(robot);
    assert!(start().line_with("found").starts_with("idle"));
}

#[test]
fn learning_speeds_the_first_trot_up_and_writes_a_gait_that_is_read_back() {
    let desk = Desk::default();
    let learnt = ends_with(0, &mut desk.clutch("gait --json --generations 12 --checks 3 --out robot.toml")).json();
    assert!(
        learnt.len() == 14 && learnt[13]["gain"].as_f64().unwrap() > 1.2 && desk.read("gait.svg").starts_with(b"<svg"),
        "{learnt:?}"
    );
    assert_eq!(
        ends_with(0, &mut desk.clutch("gait --json --generations 0 --checks 3 --config robot.toml")).json()[0],
        learnt[13]
    );
    let bundled = ends_with(0, &mut desk.clutch("gait --json --generations 0 --checks 6")).json().remove(0);
    assert!(
        bundled["speed"].as_f64().unwrap() >= 0.15 && bundled["gain"].as_f64().unwrap() >= 1.5 && bundled["falls"] == 0,
        "{bundled}"
    );
}

#[test]
fn rendered_views_are_a_labelled_set_and_printed_markers_are_opencvs() {
    let desk = Desk::default();
    ends_with(0, &mut desk.clutch("synth set --count 12 --seed 99"));
    let scores = ends_with(0, &mut desk.clutch("eval set --json")).json().remove(0);
    assert!(scores["egg_iou"].as_f64().unwrap() > 0.7 && scores["chicken_iou"].as_f64().unwrap() > 0.7, "{scores}");
    assert!(ends_with(1, &mut desk.clutch("synth set")).log.contains("is not empty"));

    ends_with(0, &mut desk.clutch("calibrate markers"));
    let read = ends_with(
        0,
        desk.python(&repository("tests/read_marker.py")).args(["markers/marker-0.svg", "markers/marker-11.svg"]),
    );
    assert_eq!(read.out, "0\n11\n");
}

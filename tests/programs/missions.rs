//! Missions in the simulated coop, and orders for a running controller. `./run test-missions` runs many more seeds.

use clutch_bus::messages::{StateName, Status, Twist};
use clutch_bus::{Bus, CMD_VEL};
use clutch_sim::{CoopKind, InjectedFault, PerceptionOptions, Scenario, ScheduledFault, Simulation};
use clutch_tests::{
    RunCommand, Subscription, TestDir, array, assert_contains, assert_contains_all, free_endpoint, integer, number,
    number_after, string,
};
use serde_json::Value;

/// A mission that is quick to simulate: two eggs in a small pen, with modelled detections.
const SMALL_PEN: &str = "sim --json --coop bare --modelled --pen 1.8 --eggs 2";
const TICKS_PER_SECOND: f64 = 50.0;
/// Heights of an egg's centre, in metres.
const MAX_HEIGHT_ON_FLOOR: f32 = 0.035;
const MIN_HEIGHT_LIFTED: f32 = 0.06;

/// A small pen without hens, for tests that read the ground truth.
fn small_scenario(eggs: u8) -> Scenario {
    let mut scenario = Scenario::new(1);
    scenario.size = [1.8; 2];
    scenario.eggs = eggs;
    scenario.hens = 0;
    scenario
}

/// Asserts that a default mission, given by its lines of JSON, met hens and collected all six eggs without harm.
#[track_caller]
fn assert_pen_cleared(lines: &[Value]) {
    let outcome = lines.last().unwrap();
    assert_eq!(outcome["state"], "done", "{outcome}");
    assert_eq!(outcome["eggs"], 6, "{outcome}");
    assert_eq!(outcome["collected"], 6, "{outcome}");
    assert_eq!(outcome["broken"], 0, "{outcome}");
    assert_eq!(outcome["falls"], 0, "{outcome}");
    assert_eq!(outcome["hen_contacts"], 0, "{outcome}");
    assert_stopped_for_a_hen(lines);
}

/// A count of contacts means something only if a hen came near enough for the robot to stop.
#[track_caller]
fn assert_stopped_for_a_hen(lines: &[Value]) {
    assert!(lines.iter().any(|line| line["reason"] == Status::HEN), "no hen came near the robot");
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn the_demo_maps_its_coop_and_collects_two_eggs_through_the_real_network_and_saves_the_view() {
    let dir = TestDir::default();
    let demo = dir.clutch("demo --json").expect_success();
    assert_contains_all(
        &demo.stderr,
        &["m² mapped", "2 of 2 eggs collected, 0 broken", " 0 falls", " 0 obstacles struck"],
    );
    // The hen is tame, and walks up to the robot from the side. docs/simulation.md has the figures for that.
    assert!(number_after(&demo.stderr, "0 broken, ") <= 4.0, "{}", demo.stderr);
    let frames = demo.json_lines();
    for (sequence, frame) in frames.iter().enumerate() {
        assert_eq!(frame["sequence"], sequence);
        assert_eq!(frame["width"], 1280);
    }
    assert!(frames.iter().any(|frame| frame["eggs"][0]["position"].is_array()));
    assert!(frames.iter().any(|frame| frame["chickens"][0].is_object()));
    assert_contains_all(
        &dir.rerun("rrd stats demo.rrd").expect_success().stdout,
        &["pen/robot/limbs", "pen/plan", "pen/hens", "picture/masks", "ground/tracks", "mission"],
    );
}

#[test]
fn the_recording_of_a_simulated_mission_replays_exactly() {
    let dir = TestDir::default();
    dir.clutch("sim --coop bare --minutes 0.1 --pen 1.5 --record sim.mcap").expect_success();
    assert_contains(&dir.clutch("replay sim.mcap --verify --from 3").expect_success().stdout, "are identical");
}

#[test]
fn a_furnished_coop_is_rendered_for_the_real_network_and_mapped_first_and_shown_in_the_view() {
    let dir = TestDir::default();
    let outcome = dir.clutch("sim --json --minutes 0.2 --map pen.yaml --rrd coop.rrd").expect_success().last_json();
    assert_eq!(outcome["eggs"], 8, "{outcome}");
    assert!(integer(&outcome["reachable"]) >= 7, "{outcome}");
    assert_eq!(outcome["obstacle_contacts"], 0, "{outcome}");
    assert!(number(&outcome["network"]["frames"]) > 50.0, "{outcome}");
    // Its time is up after the first turn on the spot, so it has mapped only what it saw from home.
    assert!((1.0..2.5).contains(&number(&outcome["mapping"]["floor_m2"])), "{outcome}");
    assert!(number(&outcome["mapping"]["open_m"]) > 1.0, "{outcome}");
    assert!(number(&outcome["network"]["floor_found"]) > 0.95, "{outcome}");
    assert!(dir.has("pen.pgm"));
    let view = dir.rerun("rrd stats coop.rrd").expect_success().stdout;
    assert_contains_all(&view, &["pen/furniture/boxes", "pen/furniture/cylinders", "pen/map"]);

    dir.clutch("sim --coop large --pen 3").expect_error("leave --pen out");
    dir.clutch("sim --coop bare --litter 30").expect_error("leave --litter out");
}

#[test]
fn a_furnished_coop_is_mapped_to_10_cm_and_eggs_are_collected_on_that_map() {
    // Not every seed gets this far; docs/simulation.md has the figures.
    let mut scenario = Scenario::in_coop(3, CoopKind::Furnished);
    scenario.hens = 0;
    let bus = Bus::open(None, None).unwrap();
    let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
    while !simulation.is_over() {
        simulation.tick().unwrap();
    }
    let mapping = simulation.mapping().unwrap();
    let (map, accuracy) = mapping.map.as_ref().unwrap();
    let [_, _, largest_wall_error] = accuracy.wall_errors;
    assert!(largest_wall_error < 0.1 && accuracy.marker_error < 0.03, "{accuracy:?}");
    assert!(map.markers.len() == 8 && map.open_length() == 0.0, "{:?}", map.markers);

    let eggs = &simulation.truth().eggs;
    assert!(eggs.iter().filter(|egg| egg.is_in_basket).count() >= 3, "{eggs:?}");
    let outcome = simulation.outcome();
    assert!(outcome.broken.is_empty() && outcome.falls == 0, "{outcome:?}");
    assert_eq!(simulation.status().state, StateName::Done);
}

#[test]
fn a_robot_that_is_carried_finds_its_place_again_and_goes_on() {
    let mut scenario = Scenario::new(1);
    scenario.eggs = 2;
    scenario.hens = 0;
    scenario.faults = vec![ScheduledFault { kind: InjectedFault::Carried, seconds: 14.0..15.0 }];
    let bus = Bus::open(None, None).unwrap();
    let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
    // It notices only once it faces two markers, and it may finish a grasp before that.
    let mut seconds_lost = 0.0;
    while !simulation.is_over() {
        simulation.tick().unwrap();
        let believed = clutch_geometry::BodyPose::from(simulation.status().pose).position;
        if believed.distance(simulation.truth().body_pose.position) > 0.5 {
            seconds_lost += 1.0 / TICKS_PER_SECOND;
        }
    }
    assert!((3.0..60.0).contains(&seconds_lost), "{seconds_lost}");
    let outcome = simulation.outcome();
    assert!(outcome.collected == 2 && outcome.broken.is_empty() && outcome.falls == 0, "{outcome:?}");
    assert_eq!(simulation.status().reason, "");
}

/// Nothing stops the base on wheels, so a controller that knew only the walls would drive through the furniture.
#[test]
fn the_robot_goes_round_furniture_that_nobody_described() {
    let missions = "sim --json --coop furnished --modelled --wheels --hens 0 --minutes 3 --runs 3";
    let lines = TestDir::default().clutch(missions).expect_success().json_lines();
    let total = lines.last().unwrap();
    assert_eq!(total["obstacle_contacts"], 0, "{total}");
    assert!(integer(&total["collected"]) >= 4, "{total}");
}

#[test]
fn in_a_furnished_coop_the_owner_empties_a_full_basket_and_sends_the_robot_out_again() {
    let mut scenario = Scenario::in_coop(3, CoopKind::Furnished);
    scenario.hens = 0;
    scenario.mission.pockets = 1;
    let bus = Bus::open(None, None).unwrap();
    let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
    while simulation.outcome().collected < 2 {
        assert!(!simulation.is_over(), "{:?}, and {:?}", simulation.outcome(), simulation.status());
        simulation.tick().unwrap();
    }
    assert!(simulation.outcome().broken.is_empty(), "{:?}", simulation.outcome());
}

#[test]
fn in_a_furnished_coop_the_owner_calls_the_robot_home_before_its_time_is_up() {
    let mission = "sim --json --modelled --wheels --hens 0 --minutes 1.5";
    let lines = TestDir::default().clutch(mission).expect_success().json_lines();
    let outcome = lines.last().unwrap();
    assert!(array(&outcome["left"]).iter().any(|egg| egg["why"] == "sent_home"), "{outcome}");
}

#[test]
fn a_whole_pen_among_hens_is_cleared() {
    assert_pen_cleared(
        &TestDir::default().clutch("sim --json --coop bare --modelled --seed 3").expect_success().json_lines(),
    );
}

#[test]
fn a_seed_gives_the_same_log_on_any_number_of_threads() {
    let dir = TestDir::default();
    let one_thread = dir.clutch("sim --json --coop bare --minutes 0.25 --pen 1.5 --threads 1").expect_success().stdout;
    let two_threads = dir.clutch("sim --json --coop bare --minutes 0.25 --pen 1.5 --threads 2").expect_success().stdout;
    assert!(one_thread.lines().count() > 3, "{one_thread}");
    assert_eq!(one_thread, two_threads);
}

#[test]
fn a_base_on_wheels_gets_the_mission_by_messages_alone() {
    let output = TestDir::default().clutch("sim --json --coop bare --modelled --wheels --seed 2").expect_success();
    assert_pen_cleared(&output.json_lines());
}

/// The angle between two unit quaternions, in radians.
fn angle_between(first: [f64; 4], second: [f64; 4]) -> f64 {
    let dot: f64 = first.iter().zip(second).map(|(first, second)| first * second).sum();
    2.0 * dot.abs().min(1.0).acos()
}

#[test]
fn it_stands_within_250_ms_of_each_fault_and_finishes_afterwards() {
    for fault in [
        InjectedFault::CameraLost,
        InjectedFault::PerceptionKilled,
        InjectedFault::LateMessages,
        InjectedFault::EmergencyStop,
        InjectedFault::ControllerKilled,
    ] {
        let mut scenario = small_scenario(1);
        // At 6 s the robot is turning on the spot, as fast as it ever does.
        scenario.faults = vec![ScheduledFault { kind: fault, seconds: 6.0..9.0 }];
        let bus = Bus::open(None, None).unwrap();
        let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
        let velocities = Subscription::new(&bus, &CMD_VEL);
        // Both have an entry for each tick.
        let mut orientations = Vec::new();
        let mut is_told_to_move = Vec::new();
        while !simulation.is_over() {
            simulation.tick().unwrap();
            orientations.push(simulation.truth().body_pose.orientation);
            is_told_to_move.push(velocities.drain().iter().any(|twist| *twist != Twist::default()));
        }

        let tick_at = |seconds: f64| (seconds * TICKS_PER_SECOND) as usize - 1;
        let turn_before = angle_between(orientations[tick_at(5.0)], orientations[tick_at(6.0)]);
        let turn_during = angle_between(orientations[tick_at(6.25)], orientations[tick_at(8.9)]);
        assert!(turn_before > 0.5, "{fault:?}: {turn_before}");
        assert!(turn_during < 0.08, "{fault:?}: {turn_during}");
        assert!(is_told_to_move[tick_at(5.9)], "{fault:?}");
        assert!(!is_told_to_move[tick_at(6.24)..tick_at(8.9)].contains(&true), "{fault:?}");
        assert_eq!(simulation.status().state, StateName::Done, "{fault:?}");
        assert_eq!(simulation.outcome().collected, 1, "{fault:?}");
        assert_eq!(simulation.outcome().falls, 0, "{fault:?}");
    }
}

/// How many eggs a mission's last line says were left for this reason.
fn count_left(outcome: &Value, reason: &str) -> usize {
    array(&outcome["left"]).iter().filter(|egg| egg["why"] == reason).count()
}

#[test]
fn it_says_what_it_left_and_why() {
    let dir = TestDir::default();
    let run = |arguments: &str| dir.clutch(&format!("{SMALL_PEN} --hens 0 {arguments}")).expect_success().last_json();

    let low_battery = run("--fault battery@8");
    assert_eq!(low_battery["state"], "done", "{low_battery}");
    assert_eq!(low_battery["collected"], 0, "{low_battery}");
    assert!(count_left(&low_battery, "battery_low") > 0, "{low_battery}");

    dir.write("one-pocket.toml", "[mission]\npockets = 1");
    let one_pocket = run("--config one-pocket.toml");
    assert_eq!(one_pocket["collected"], 1, "{one_pocket}");
    assert!(count_left(&one_pocket, "basket_full") > 0, "{one_pocket}");

    // With these limits the jaws never close.
    dir.write("open-jaws.toml", "[servos.jaws]\nlimits_deg = [125, 130]");
    let open_jaws = run("--config open-jaws.toml");
    assert_eq!(open_jaws["state"], "done", "{open_jaws}");
    assert_eq!(open_jaws["broken"], 0, "{open_jaws}");
    assert_eq!(count_left(&open_jaws, "not_grasped"), 2, "{open_jaws}");

    dir.write("too-wide.toml", "[mission]\nradius_m = 0.9\nreach_m = 1.0");
    let too_wide = run("--config too-wide.toml --wheels --minutes 12");
    assert_eq!(too_wide["collected"], 0, "{too_wide}");
    assert!(count_left(&too_wide, "unreachable") > 0, "{too_wide}");
}

/// The index of the egg that is off the floor and not in the basket. Only the jaws can keep an egg there.
fn held_egg(simulation: &Simulation) -> Option<usize> {
    simulation.truth().eggs.iter().position(|egg| egg.centre.z > MIN_HEIGHT_LIFTED && !egg.is_in_basket)
}

fn seconds(simulation: &Simulation) -> f64 {
    simulation.now().as_secs_f64()
}

/// When the robot has first lifted an egg, if nothing goes wrong.
fn time_of_first_lift(scenario: Scenario) -> f64 {
    let bus = Bus::open(None, None).unwrap();
    let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
    while held_egg(&simulation).is_none() {
        assert!(!simulation.is_over(), "no egg was lifted");
        simulation.tick().unwrap();
    }
    seconds(&simulation)
}

#[test]
fn an_egg_in_the_jaws_of_a_killed_controller_is_put_down_whole_by_the_next() {
    let mut scenario = small_scenario(2);
    let killed_at = time_of_first_lift(scenario.clone());
    let restarted_at = killed_at + 1.0;
    scenario.faults = vec![ScheduledFault { kind: InjectedFault::ControllerKilled, seconds: killed_at..restarted_at }];
    let bus = Bus::open(None, None).unwrap();
    let mut simulation = Simulation::new(scenario, PerceptionOptions::default(), &bus).unwrap();
    while seconds(&simulation) < killed_at {
        simulation.tick().unwrap();
    }
    let egg = held_egg(&simulation).expect("the controller is killed while it holds an egg");

    while seconds(&simulation) < restarted_at {
        simulation.tick().unwrap();
        assert_eq!(held_egg(&simulation), Some(egg), "the jaws let go with no controller");
    }
    while simulation.truth().eggs[egg].centre.z > MAX_HEIGHT_ON_FLOOR {
        assert!(!simulation.is_over(), "the egg was never put down");
        simulation.tick().unwrap();
    }
    while !simulation.is_over() {
        simulation.tick().unwrap();
    }
    let outcome = simulation.outcome();
    assert!(outcome.broken.is_empty(), "{outcome:?}");
    assert_eq!(outcome.falls, 0, "{outcome:?}");
    assert_eq!(outcome.collected, 2, "{outcome:?}");
}

#[test]
fn a_stuck_servo_is_noticed_within_20_s_and_ends_the_mission_without_harm() {
    let mission = "sim --json --coop bare --modelled --seed 3 --eggs 2 --hens 0 --pen 2 --fault servo@15 --minutes 3";
    let lines = TestDir::default().clutch(mission).expect_success().json_lines();
    let noticed = lines.iter().find(|line| string(&line["reason"]).contains("stuck")).expect("it notices");
    assert!((15.0..35.0).contains(&number(&noticed["seconds"])), "{noticed}");
    let outcome = lines.last().unwrap();
    assert_eq!(outcome["state"], "done", "{outcome}");
    assert_contains(string(&outcome["reason"]), "it is stuck");
    assert_eq!(outcome["broken"], 0, "{outcome}");
    assert_eq!(outcome["falls"], 0, "{outcome}");
}

#[test]
fn with_a_stuck_servo_it_counts_no_egg_that_is_not_whole_in_the_basket() {
    let mission = "sim --json --coop bare --modelled --seed 880003 --eggs 30 --hens 0 --fault servo@30 --minutes 4";
    let outcome = TestDir::default().clutch(mission).expect_success().last_json();
    let stowed = integer(&outcome["stowed"]);
    let possible = stowed..=stowed + count_left(&outcome, "unconfirmed") as u64;
    assert!(stowed > 0 && possible.contains(&integer(&outcome["collected"])), "{outcome}");
}

#[test]
fn a_restarted_controller_finds_its_place_and_remembers_its_basket() {
    let dir = TestDir::default();
    dir.write("three-pockets.toml", "[mission]\npockets = 3");
    let mission = "sim --json --coop bare --modelled --pen 1.8 --eggs 5 --hens 0 --config three-pockets.toml";
    let lines = dir.clutch(&format!("{mission} --fault controller@50+2")).expect_success().json_lines();
    let before_restart = lines.iter().rfind(|line| number(&line["seconds"]) < 50.0).unwrap();
    assert!(integer(&before_restart["stowed"]) > 0, "{before_restart}");
    let outcome = lines.last().unwrap();
    assert_eq!(outcome["state"], "done", "{outcome}");
    assert_contains(string(&outcome["reason"]), "the basket is full");
    assert!((2..=3).contains(&integer(&outcome["collected"])), "{outcome}");
    assert_eq!(outcome["broken"], 0, "{outcome}");
}

#[test]
fn more_pockets_than_the_basket_has_are_refused() {
    let dir = TestDir::default();
    dir.write("robot.toml", "[mission]\npockets = 8");
    dir.clutch("sim --coop bare --modelled --config robot.toml")
        .expect_error("`pockets` is more than the 6 that the basket has");
}

#[test]
fn a_listening_simulation_reports_its_health_and_takes_orders() {
    let dir = TestDir::default();
    let endpoint = free_endpoint();
    let simulation = dir.clutch(&format!("{SMALL_PEN} --wheels --hens 0 --listen {endpoint}")).start();
    simulation.wait_for_line("searching");
    dir.clutch(&format!("send stop --connect {endpoint}")).expect_success();
    simulation.wait_for_line("stopped");
    let reports =
        dir.clutch(&format!("status --json --seconds 100 --connect {endpoint}")).expect_success().json_lines();
    assert_eq!(reports[0]["part"], "perception");
    assert_eq!(reports[1]["state"], "stopped");
}

#[test]
fn rendered_views_are_a_labelled_set() {
    let dir = TestDir::default();
    dir.clutch("synth set --count 12 --seed 99").expect_success();
    let scores = dir.clutch("eval set --json").expect_success().first_json();
    assert!(number(&scores["egg_iou"]) > 0.7, "{scores}");
    assert!(number(&scores["chicken_iou"]) > 0.7, "{scores}");
    dir.clutch("synth set").expect_error("is not empty");
}

#[test]
fn a_lekiwi_behaves_the_same_whether_a_flag_or_the_configuration_names_it() {
    let dir = TestDir::default();
    std::fs::write(dir.path("lekiwi.toml"), "[body]\nkind = \"lekiwi\"\n").unwrap();
    let log = |body: &str| {
        let command = format!("sim --json --modelled --litter 5 --pen 2.3 --minutes 1 --seed 1 {body}");
        dir.clutch(&command).expect_success().json_lines()
    };
    let by_flag = log("--body lekiwi");
    assert_stopped_for_a_hen(&by_flag);
    assert_eq!(by_flag, log("--config lekiwi.toml"));
}

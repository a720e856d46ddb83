//! Perception and control as separate processes, joined by zenoh.

use std::time::Duration;

use clutch_bus::CMD_VEL;
use clutch_bus::messages::Twist;
use clutch_tests::{
    Process, RunCommand, Scene, Subscription, TestDir, array, assert_near, connect, free_endpoint, nest, nest_with_hen,
    number, parse_json,
};

/// Enough frames to outlast any test.
const MANY_FRAMES: usize = 4000;

/// A folder with `count` links to one photo in `in/`. In a nest, the nearest egg lies to the left.
fn dir_with_frames(scene: &Scene, count: usize) -> TestDir {
    let dir = TestDir::default();
    dir.write("nest.jpg", scene.image.to_jpeg(90).unwrap());
    std::fs::create_dir(dir.path("in")).unwrap();
    for number in 0..count {
        std::fs::hard_link(dir.path("nest.jpg"), dir.path(format!("in/{number:04}.jpg"))).unwrap();
    }
    dir
}

fn start_perception(dir: &TestDir, endpoint: &str) -> Process {
    dir.clutch(&format!("replay in --no-view --live --fps 30 --connect {endpoint}")).start()
}

fn start_controller(dir: &TestDir, endpoint: &str) -> Process {
    let controller = dir.clutch(&format!("control --listen {endpoint}")).start();
    dir.send_start(endpoint);
    controller
}

fn is_moving(twist: &Twist) -> bool {
    *twist != Twist::default()
}

fn wait_until_moving(velocities: &Subscription<Twist>) -> Twist {
    (0..5000).map(|_| velocities.receive()).find(is_moving).expect("the robot sets off")
}

#[test]
fn the_controller_steers_for_the_egg_and_stops_when_perception_is_killed() {
    let dir = dir_with_frames(&nest(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    let _controller = start_controller(&dir, &endpoint);
    let bus = connect(&endpoint);
    let velocities = Subscription::new(&bus, &CMD_VEL);
    assert_eq!(velocities.receive(), Twist::default());
    // The second round shows that the controller accepts a restarted perception.
    for _ in 0..2 {
        let perception = start_perception(&dir, &endpoint);
        assert!(wait_until_moving(&velocities).angular.z > 0.0);
        perception.kill();
        velocities.drain();
        // It must stand by its 12th step of 20 ms. Unlike time, the count of steps cannot grow on a busy machine.
        let moving: Vec<bool> = (0..40).map(|_| is_moving(&velocities.receive())).collect();
        assert!(!moving[11..].contains(&true), "{moving:?}");
    }
}

#[test]
fn perception_outlives_a_killed_controller_and_feeds_the_next() {
    let dir = dir_with_frames(&nest(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    let _perception = start_perception(&dir, &endpoint);
    let first = start_controller(&dir, &endpoint);
    first.wait_for_line("approaching");
    first.kill();

    let second = start_controller(&dir, &endpoint);
    let bus = connect(&endpoint);
    let velocities = Subscription::new(&bus, &CMD_VEL);
    wait_until_moving(&velocities);
    dir.clutch(&format!("control --listen {endpoint}")).expect_error("cannot listen on");

    // The last velocity of a controller that is told to end must be zero.
    velocities.drain();
    let mut last_velocity = wait_until_moving(&velocities);
    second.signal("TERM");
    assert!(second.wait().success());
    while let Some(velocity) = velocities.receive_within(Duration::from_secs(2)) {
        last_velocity = velocity;
    }
    assert_eq!(last_velocity, Twist::default());
}

#[test]
fn a_replay_moves_nothing_until_the_controller_is_started_and_shows_in_the_status() {
    let dir = dir_with_frames(&nest(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    let controller = dir.clutch(&format!("control --json --listen {endpoint}")).start();
    let _perception = start_perception(&dir, &endpoint);
    let step = parse_json(&controller.wait_for_line(r#""eggs":3"#));
    assert_eq!(step["intent"], "held");
    assert_eq!(step["angular"], 0.0);
    let reports =
        dir.clutch(&format!("status --json --seconds 100 --connect {endpoint}")).expect_success().json_lines();
    assert_eq!(reports[0]["replay"], true);
    assert_eq!(reports[1]["part"], "control");

    dir.send_start(&endpoint);
    controller.wait_for_line("approaching");
}

#[test]
fn a_mission_refuses_a_replay_and_says_so() {
    let dir = dir_with_frames(&nest(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    dir.write("pen.toml", "[pen]\noutline_m = [[0, 0], [2, 0], [2, 2], [0, 2]]\nhome_m = [1, 1]");
    let controller = dir.clutch(&format!("control --config pen.toml --listen {endpoint}")).start();
    // Photos are tracked, as a mission needs them, while they are recorded.
    let _replay = dir.clutch(&format!("replay in --no-view --fps 10 --record ring --connect {endpoint}")).start();
    controller.wait_for_line("idle: it refuses the frames of a replay");
    dir.clutch(&format!("send start --connect {endpoint}")).expect_status(1);
}

#[test]
fn a_hen_in_the_way_stops_the_robot() {
    let dir = dir_with_frames(&nest_with_hen(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    let controller = dir.clutch(&format!("control --json --listen {endpoint}")).start();
    dir.send_start(&endpoint);
    let _perception = start_perception(&dir, &endpoint);
    let step = parse_json(&controller.wait_for_line("hen_in_the_way"));
    assert_eq!(step["eggs"], 3);
    assert_eq!(step["hens"], 1);
    assert_eq!(step["linear"], 0.0);
    assert_eq!(step["angular"], 0.0);
}

#[test]
fn replay_ends_although_a_subscriber_is_frozen() {
    let dir = dir_with_frames(&nest(1), 60);
    let endpoint = free_endpoint();
    let replay = dir.clutch(&format!("replay in --no-view --wait --fps 20 --listen {endpoint}")).start();
    let subscriber = dir.clutch(&format!("control --connect {endpoint}")).start();
    replay.wait_for_line("in/0000.jpg");
    subscriber.signal("STOP");
    replay.wait_for_line("60 frames, 0 dropped");
    assert!(replay.wait().success());
}

#[test]
fn python_reads_the_eggs_through_the_controller() {
    let dir = dir_with_frames(&nest(1), MANY_FRAMES);
    let endpoint = free_endpoint();
    let _controller = start_controller(&dir, &endpoint);
    let reader = dir.python("examples/read_eggs.py").arg(&endpoint).start();
    let replay = dir.clutch(&format!("replay in --json --no-view --fps 10 --connect {endpoint}")).start();
    let received = parse_json(&reader.wait_for_line("\"sequence\""));
    let sent = parse_json(&replay.wait_for_line("\"sequence\""));
    assert_eq!(array(&received["eggs"]).len(), 3);
    for egg in 0..3 {
        for axis in 0..3 {
            assert_near(number(&received["eggs"][egg][axis]), number(&sent["eggs"][egg]["position"][axis]), 1e-4);
        }
    }
}

//! Recording, and replaying exactly; and the recordings of ROS 2.

use std::process::Command;
use std::time::Duration;

use clutch_bus::messages::Odometry;
use clutch_bus::{Bus, Clock, MonotonicClock, ODOMETRY};
use clutch_geometry::{Point, Pose, Stance, World};
use clutch_sim::DrawnCoop;
use clutch_tests::{Desk, Running, assert_nest_eggs, ends_with, free_endpoint, nest, repository, shared, webcam_robot};
use serde_json::Value;

fn segments(desk: &Desk, folder: &str) -> Vec<String> {
    let names = desk.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut all: Vec<String> =
        names.filter(|name| name.ends_with(".mcap")).map(|name| format!("{folder}/{name}")).collect();
    all.sort();
    all
}

/// The frames that were verified, all of which must be identical.
#[track_caller]
fn verify(desk: &Desk, words: &str) -> u64 {
    let lines = ends_with(0, &mut desk.clutch(&format!("replay {words} --verify --json"))).json();
    assert!(lines.len() == 1 && lines[0]["identical"] == lines[0]["frames"], "{lines:?}");
    lines[0]["frames"].as_u64().unwrap()
}

fn read_with_rosbags(desk: &Desk, file: &str) -> Value {
    ends_with(0, desk.python(&repository("tests/read_bag.py")).arg(file)).json().remove(0)
}

#[test]
fn a_walk_replays_exactly_from_anywhere_opens_in_other_tools_and_gives_a_survey() {
    let desk = Desk::default();
    let walked =
        ends_with(0, desk.clutch("replay --json --no-view --record ring --ring-mb 40").arg(walk(&desk))).json();
    let all = segments(&desk, "ring");
    let (last, count) = (&all[all.len() - 1], verify(&desk, "ring"));
    assert!(all.len() > 2 && count == walked.len() as u64 && (1..count).contains(&verify(&desk, last)));
    assert_eq!(verify(&desk, "ring --from 4.97 --to 5.47 --loop=2 --threads 1 --instructions portable"), 20);

    let read = read_with_rosbags(&desk, last);
    let tracks = walked[walked.len() - 1]["tracks"]["eggs"].as_array().unwrap();
    assert!(tracks.len() > 3 && read["tracks"].as_array().unwrap().len() == tracks.len(), "{read}");
    assert!((read["tracks"][0][0].as_f64().unwrap() - tracks[0]["position"][0].as_f64().unwrap()).abs() < 1e-4);
    let rerun = |words: &str| {
        ends_with(0, Command::new("rerun").env("CI", "true").current_dir(desk.path("")).args(words.split(' ')))
    };
    rerun(&format!("mcap convert {last} -o converted.rrd"));
    assert!(rerun("rrd stats converted.rrd").out.contains("EncodedImage"));

    ends_with(0, &mut desk.clutch("replay ring --survey"));
    let table = String::from_utf8(desk.read("survey/eggs.csv")).unwrap();
    let place = |row: &str| [2, 3].map(|column| row.split(',').nth(column).unwrap().parse::<f64>().unwrap());
    let start = Pose::<World, _>::on_floor(0.0, 0.0, 0.16f64.atan());
    let truth: Vec<Point<World>> = DrawnCoop::eggs_at(0).map(|egg| start * egg).collect();
    let errors: Vec<f64> = table
        .lines()
        .skip(1)
        .map(place)
        .map(|[x, y]| truth.iter().map(|egg| (egg.x - x).hypot(egg.y - y)).fold(9.0, f64::min))
        .collect();
    assert!(
        (9..=12).contains(&errors.len()) && errors.iter().filter(|&&error| error < 0.02).count() >= 8,
        "{errors:?}\n{table}"
    );
    assert!(String::from_utf8(desk.read("survey/eggs.svg")).unwrap().matches("<circle").count() == errors.len());

    let other = ends_with(
        0,
        desk.clutch(&format!("replay {last} --verify --json --model")).arg(repository("tests/fixtures/model-v1.onnx")),
    )
    .json();
    assert!(
        other[other.len() - 1]["changes"]["hens_lost"].as_u64().unwrap() > 0
            && other[0]["source"].as_str().unwrap().contains(".mcap#")
    );
}

/// The walk through the drawn coop, as one file.
fn walk(desk: &Desk) -> &'static str {
    ends_with(0, &mut desk.clutch("demo --walk --no-view --record walk.mcap"));
    "walk.mcap"
}

#[test]
fn a_killed_robots_recording_replays_exactly_and_is_made_whole_by_its_successor() {
    let (desk, endpoint) = (webcam_robot(), free_endpoint());
    let run = format!("run --json --config robot.toml --listen {endpoint} --record ring");
    let (robot, bus) =
        (Running::start(&mut desk.clutch(&run)), Bus::open(None, Some(endpoint.parse().unwrap())).unwrap());
    let (body, mut seen) = (bus.publisher(&ODOMETRY).unwrap(), Vec::new());
    while seen.len() < 60 {
        let sway = 0.003 * (seen.len() as f64).sin();
        body.send(&Odometry::new(MonotonicClock.now(), Stance::from_angles(Point::new(1.0, 2.0, 0.0), 0.5, sway, 0.0)))
            .unwrap();
        std::thread::sleep(Duration::from_millis(20));
        seen.extend(robot.lines_so_far().into_iter().filter(|line| line.contains("\"tracks\"")));
    }
    drop(robot);
    // The camera gives at most 20 frames a second.
    let frames = verify(&desk, "ring");
    assert!(frames >= 40, "{frames}");

    ends_with(0, &mut desk.clutch(&format!("{run} --frames 5")));
    let all = segments(&desk, "ring");
    let (cut_off, new) = (&all[all.len() - 2], verify(&desk, &all[all.len() - 1]));
    assert!(cut_off.ends_with("_kept.mcap") && verify(&desk, "ring") == frames + new, "{all:?}");
    let read = read_with_rosbags(&desk, &all[0]);
    assert!(
        ["/clutch/odom", "/clutch/cmd_vel", "/clutch/floor"]
            .iter()
            .all(|topic| read["counts"][topic].as_u64() > Some(0)),
        "{read}"
    );
    assert!(read["setup"]["configuration"].as_str().unwrap().contains("field_of_view_deg = 70"));
    assert!(!read["setup"].to_string().contains("multifilesrc"), "a pipeline may hold a password");
    let digest = ends_with(0, Command::new("sha256sum").arg(repository("network/model/coop.onnx"))).out;
    assert_eq!(read["setup"]["model_sha256"], digest[..64]);
}

#[test]
fn a_recorder_in_another_process_gets_frames_that_replay_exactly_across_a_gap() {
    let (desk, endpoint) = (webcam_robot(), free_endpoint());
    let robot = Running::start(&mut desk.clutch(&format!("run --config robot.toml --listen {endpoint}")));
    robot.line_with("approaching");
    for _ in 0..2 {
        ends_with(0, &mut desk.clutch(&format!("record --seconds 3 --connect {endpoint}")));
    }
    let counts: Vec<u64> = segments(&desk, "recordings").iter().map(|file| verify(&desk, file)).collect();
    assert!(counts.len() == 2 && verify(&desk, "recordings") == counts[0] + counts[1], "{counts:?}");
}

#[test]
fn a_full_disk_does_not_stop_the_robot() {
    let desk = webcam_robot();
    // A limit on the size of files fails each write as a full disk does.
    let clutch = desk.clutch("");
    let script = format!(
        "trap '' XFSZ; ulimit -f 100; exec \"$0\" run --json --frames 40 --config robot.toml --record ring --listen {}",
        free_endpoint()
    );
    let outcome =
        ends_with(1, Command::new("sh").current_dir(desk.path("")).args(["-c", &script]).arg(clutch.get_program()));
    assert!(outcome.json().len() == 40 && outcome.log.contains("ring: cannot be written"), "{}", outcome.log);
}

#[test]
fn the_first_format_opens_whole_and_a_changed_result_or_a_damaged_file_is_noticed() {
    let (desk, model) = (Desk::default(), repository("tests/fixtures/model-v1.onnx"));
    let whole = std::fs::read(repository("tests/fixtures/recording-v1.mcap")).unwrap();
    desk.write("old.mcap", &whole);
    desk.write("tiny.onnx", std::fs::read(model).unwrap());
    assert_eq!(verify(&desk, "old.mcap --model tiny.onnx"), 6);
    assert!(ends_with(1, &mut desk.clutch("replay old.mcap --verify")).log.contains("was recorded with another model"));

    let mut damaged = whole.clone();
    damaged[whole.len() / 3] ^= 1;
    desk.write("damaged.mcap", damaged);
    desk.write("empty.mcap", "");
    desk.write("text.mcap", "no recording");
    for (words, cause) in [
        ("damaged.mcap", "is damaged"),
        ("empty.mcap", "has no pictures"),
        ("text.mcap", "is neither"),
        ("old.mcap --from 9", "has no frame in that range"),
    ] {
        let log = ends_with(
            1,
            &mut desk.clutch(&format!("replay {words} --no-view --model tiny.onnx --listen {}", free_endpoint())),
        )
        .log;
        assert!(log.contains(&format!(".mcap: {cause}")), "{log}");
    }
    // ONNX Runtime's results are near ours, and not the same.
    desk.write("0.png", nest(1, false).0.to_png());
    ends_with(
        0,
        &mut desk.clutch(&format!(
            "replay 0.png --no-view --record near.mcap --engine onnxruntime --listen {}",
            free_endpoint()
        )),
    );
    let outcome = ends_with(1, &mut desk.clutch("replay near.mcap --verify"));
    assert!(
        outcome.out.contains("near.mcap#0: other eggs") && outcome.log.contains("does not replay exactly"),
        "{outcome:?}"
    );
}

#[test]
fn recordings_that_rosbags_writes_replay() {
    let desk = Desk::default();
    desk.write("nest.jpg", nest(1, false).0.to_jpeg(95).unwrap());
    for (storage, encoding) in [("mcap", "jpeg"), ("mcap", "bgra8"), ("sqlite3", "rgb8")] {
        ends_with(0, desk.python(&repository("tests/write_bag.py")).args(["nest.jpg", encoding, storage, encoding]));
        let outcome = ends_with(
            0,
            &mut desk.clutch(&format!("replay {encoding} --json --no-view --speed 4 --listen {}", free_endpoint())),
        );
        let lines = outcome.json();
        assert!(lines.len() == 6 && lines[5]["tracks"]["eggs"].as_array().unwrap().len() == 3, "{outcome:?}");
        assert_nest_eggs(&lines[5], 1.0);
        // Through the assumed lens, and not the recorded one, the nearest would be 0.3 m ahead.
        assert!(lines[5]["eggs"].as_array().unwrap().iter().all(|egg| egg["position"][0].as_f64().unwrap() > 0.4));
    }
    for (words, cause) in [
        ("--verify", "holds no results"),
        ("--topic /none", "only on /camera/image_raw, /range/image"),
        ("--topic range/image", "16uc1"),
    ] {
        assert!(ends_with(1, &mut desk.clutch(&format!("replay rgb8 {words}"))).log.contains(cause), "{words}");
    }
}

#[test]
fn other_peoples_recordings_are_refused_with_their_cause() {
    let (Some(folder), desk) = (shared("formats/recordings"), Desk::default()) else { return };
    for (name, cause) in [
        ("ros1-camera.mcap", "ROS 1"),
        ("ros2-no-camera.mcap", "has no pictures"),
        ("ros2-stub-images.mcap", "picture"),
    ] {
        let log = ends_with(1, desk.clutch("replay").arg(folder.join(name))).log;
        assert!(log.contains(&format!("{name}: ")) && log.contains(cause), "{log}");
    }
}

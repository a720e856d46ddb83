//! `clutch demo` and `clutch replay`, and the view.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use clutch_sim::DrawnCoop;
use clutch_tests::{Desk, ends_with, free_endpoint, nest};

#[test]
fn the_demo_finds_its_eggs_where_they_are_and_saves_the_view() {
    let desk = Desk::default();
    let outcome = ends_with(0, &mut desk.clutch("demo --walk --json"));
    let (mut errors, mut reported, mut strays, mut with_hens) = (Vec::new(), 0, 0, 0);
    for (frame, line) in (0..).zip(outcome.json()) {
        assert_eq!(line["sequence"], frame);
        let found: Vec<[f64; 3]> = line["eggs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|egg| serde_json::from_value(egg["position"].clone()).unwrap())
            .collect();
        let truth: Vec<[f64; 3]> = DrawnCoop::eggs_at(frame).map(Into::into).collect();
        let nearest = |[x, y, _]: [f64; 3], among: &[[f64; 3]]| {
            among.iter().map(|other| (other[0] - x).hypot(other[1] - y)).fold(9.0, f64::min)
        };
        let in_plain_view = truth.iter().filter(|[x, y, _]| (0.25..0.8).contains(x) && y.abs() < 0.5 * x);
        // In a clutch, eggs hide each other's middles; only the lone ones show how true the geometry is.
        let is_lone = |egg: &[f64; 3]| truth.iter().all(|other| other == egg || nearest(*egg, &[*other]) > 0.1);
        errors.extend(in_plain_view.map(|egg| (nearest(*egg, &found), is_lone(egg))));
        strays += found.iter().filter(|&&egg| nearest(egg, &truth) > 0.1 * egg[0]).count();
        reported += found.len();
        with_hens += usize::from(!line["chickens"].as_array().unwrap().is_empty());
    }
    // An egg's width away, a report is of another egg, and this one was missed.
    let in_view = errors.len();
    errors.retain(|(error, _)| *error < DrawnCoop::EGG_WIDTH);
    let seen = errors.len();
    let mut errors: Vec<f64> = errors.into_iter().filter_map(|(error, is_lone)| is_lone.then_some(error)).collect();
    errors.sort_by(f64::total_cmp);
    let (median, p90) = (errors[errors.len() / 2], errors[errors.len() * 9 / 10]);
    let figures = format!("{seen} of {in_view} found; lone ones off by {median:.4} m (median), {p90:.4} m (p90)");
    println!("{figures}");
    // Taking an egg to lie flat on the floor would be off by 60 mm here.
    assert!(in_view > 400 && seen * 100 > in_view * 85 && median < 0.005 && p90 < 0.015, "{figures}");
    assert!(
        strays * 50 < reported && with_hens > 230,
        "{strays} of {reported} eggs astray; hens in {with_hens} frames"
    );

    assert!(outcome.log.contains("no display") && outcome.log.contains("open it with `rerun"), "{}", outcome.log);
    let rerun = |verb: &str| {
        ends_with(0, Command::new("rerun").env("CI", "true").args(["rrd", verb]).arg(desk.path("demo.rrd")))
    };
    rerun("verify");
    let contents = rerun("stats").out;
    for path in [
        "picture/photo",
        "picture/masks",
        "picture/boxes",
        "ground/camera",
        "ground/eggs",
        "delays/network",
        "viewport",
    ] {
        assert!(contents.contains(path), "no {path} in {contents}");
    }
}

fn desk_with_photos(count: usize) -> Desk {
    let (desk, photo) = (Desk::default(), nest(1, true).0.to_jpeg(90).unwrap());
    (0..count).for_each(|number| desk.write(format!("in/{number:03}.jpg"), &photo));
    desk
}

#[test]
fn replay_sees_what_detect_sees_and_logs_each_stage() {
    let desk = desk_with_photos(3);
    desk.write("in/001.jpg", "broken");
    desk.write("robot.toml", "[camera]\nfield_of_view_deg = 60\n[mount]\nheight_m = 0.3\npitch_deg = 40");
    let replay = ends_with(
        1,
        &mut desk.clutch(&format!("replay in --json -v --config robot.toml --rrd a.rrd --listen {}", free_endpoint())),
    );
    let detect = ends_with(1, &mut desk.clutch("detect in --json --config robot.toml")).json();
    assert_eq!(replay.json().len(), 2);
    for (replayed, detected) in replay.json().iter().zip(&detect) {
        assert!(detected.as_object().unwrap().iter().all(|(key, value)| replayed[key] == *value), "{replayed}");
        assert_eq!(replayed["assumed_camera"], false);
    }
    for text in [
        "in/001.jpg: is not a JPEG",
        "capture frame.sequence=1 delay=",
        "network frame.sequence=1 delay=",
        "localise frame.sequence=1 delay=",
    ] {
        assert!(replay.log.contains(text), "no {text} in {}", replay.log);
    }
    assert!(desk.path("a.rrd").exists());
}

#[test]
fn a_live_replay_counts_what_it_drops() {
    let outcome = ends_with(
        0,
        &mut desk_with_photos(80)
            .clutch(&format!("replay in --json --no-view --live --fps 5000 --listen {}", free_endpoint())),
    );
    let lines = outcome.json();
    assert!(lines.len() < 80 && lines[lines.len() - 1]["source"] == "in/079.jpg");
    assert!(outcome.log.contains(&format!("{} frames, {} dropped", lines.len(), 80 - lines.len())), "{}", outcome.log);
}

/// Replays with a display, and with this Python program as the viewer.
fn replay_to_viewer(program: &str) -> (Desk, clutch_tests::Outcome) {
    let desk = desk_with_photos(30);
    desk.write("bin/rerun", format!("#!/usr/bin/env python3\nimport os, socket, sys, time\n{program}\n"));
    std::fs::set_permissions(desk.path("bin/rerun"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = desk.clutch(&format!("replay in --json --fps 1000 --listen {}", free_endpoint()));
    let outcome = ends_with(0, command.env("DISPLAY", ":99").env("PATH", path));
    assert_eq!(outcome.json().len(), 30);
    (desk, outcome)
}

#[test]
fn the_viewer_is_kept_off_the_network_and_replay_ends_although_it_never_reads() {
    let (desk, _) = replay_to_viewer(
        "open('asked', 'w').write(' '.join(sys.argv[1:3]) + ' ' + os.environ['CI'])\n\
         server, parent = socket.create_server(('127.0.0.1', int(sys.argv[4]))), os.getppid()\n\
         while os.getppid() == parent: time.sleep(0.1)",
    );
    assert_eq!(desk.read("asked"), b"--bind 127.0.0.1 true");
    assert!(!desk.path("replay.rrd").exists());
}

#[test]
fn a_viewer_that_does_not_start_gives_way_to_a_file() {
    let (desk, outcome) = replay_to_viewer("sys.exit(3)");
    assert!(outcome.log.contains("the rerun viewer did not start") && desk.path("replay.rrd").exists());
}

//! Video files, and live cameras through real GStreamer pipelines. `./run test-camera` has V4L2.

use std::process::Command;
use std::sync::mpsc;

use clutch_bus::messages::Sight;
use clutch_bus::{Bus, SIGHT};
use clutch_picture::Picture;
use clutch_tests::{
    Desk, FRAMES, PATIENCE, Running, assert_nest_eggs, ends_with, free_endpoint, nest, repository, shared, webcam_robot,
};

/// Only these programs can be found.
fn with_only<'a>(desk: &Desk, programs: &[&str], command: &'a mut Command) -> &'a mut Command {
    let folder = desk.path(format!("only {programs:?}"));
    std::fs::create_dir_all(&folder).unwrap();
    for program in programs {
        let found = ends_with(0, Command::new("sh").args(["-c", &format!("command -v {program}")])).out;
        std::os::unix::fs::symlink(found.trim(), folder.join(program)).ok();
    }
    command.env("PATH", folder)
}

#[test]
fn videos_give_the_same_eggs_through_either_decoder() {
    let desk = webcam_robot();
    // The odd name would be an option, a protocol or more of a pipeline, if it were not kept as text.
    for (name, codec) in [("a.mp4", "libx264 -crf 10"), ("b.avi", "mpeg4 -q:v 2"), ("-x ! http:c.mkv", "mjpeg -q:v 2")]
    {
        let words = format!("-v error -i %d.png -c:v {codec}");
        ends_with(0, Command::new("ffmpeg").current_dir(desk.path("")).args(words.split(' ')).arg(format!("./{name}")));
        for decoder in ["ffmpeg", "gst-launch-1.0"] {
            let lines =
                ends_with(0, with_only(&desk, &[decoder], desk.clutch("detect --json --masks m --").arg(name))).json();
            assert_eq!((lines.len(), &lines[2]["source"]), (3, &format!("{name}#2").into()), "{decoder}");
            assert_nest_eggs(&lines[0], 1.0);
        }
    }
    assert!(desk.path("m/a/000002.png").exists());
    assert_eq!(ends_with(0, &mut desk.clutch("replay b.avi --json --no-view")).json()[2]["sequence"], 2);

    desk.write("cut.mp4", &desk.read("a.mp4")[..20_000]);
    for decoder in ["ffmpeg", "gst-launch-1.0"] {
        let outcome = ends_with(1, with_only(&desk, &[decoder], &mut desk.clutch("detect cut.mp4 0.png --json")));
        assert!(outcome.log.contains("cut.mp4: is damaged") && outcome.json().len() == 1, "{}", outcome.log);
    }
    assert!(
        ends_with(1, with_only(&desk, &[], &mut desk.clutch("detect a.mp4")))
            .log
            .contains("install the package ffmpeg")
    );
}

#[test]
fn real_videos_give_every_frame() {
    let (Some(folder), desk) = (shared("formats/recordings"), Desk::default()) else { return };
    for (name, frames, width) in [("mpeg4.avi", 5, 200), ("bottle-detection.mp4", 1189, 640)] {
        let mut command = desk.clutch("detect --json --model");
        let lines = ends_with(0, command.arg(repository("tests/fixtures/model-v1.onnx")).arg(folder.join(name))).json();
        assert_eq!((lines.len(), &lines[0]["width"]), (frames, &width.into()));
    }
}

#[test]
fn the_robot_runs_on_a_pipeline_stops_when_it_ends_and_goes_on_when_it_is_back() {
    let (desk, endpoint) = (webcam_robot(), free_endpoint());
    let robot = Running::start(&mut desk.clutch(&format!("run --json --config robot.toml --listen {endpoint}")));
    let (bus, (sender, sights)) = (Bus::open(None, Some(endpoint.parse().unwrap())).unwrap(), mpsc::channel());
    let _subscriber = bus.subscribe(&SIGHT, move |message| sender.send(message.sight).unwrap_or(())).unwrap();
    let published = |sight: Sight| while sights.recv_timeout(PATIENCE).unwrap() != sight {};
    robot.line_with("\"position\"");
    robot.line_with("approaching");
    published(Sight::Clear);

    let frames = [0, 1, 2].map(|number| (format!("{number}.png"), desk.read(&format!("{number}.png"))));
    frames.iter().for_each(|(name, _)| std::fs::remove_file(desk.path(name)).unwrap());
    robot.line_with("the GStreamer pipeline: ended");
    published(Sight::Lost);
    robot.line_with(r#""blind":"lost""#);
    frames.iter().rev().for_each(|(name, bytes)| desk.write(name, bytes));
    robot.line_with("gives pictures again");
    robot.line_with("approaching");
    robot.signal("INT");
    assert!(robot.succeeds());
}

#[test]
fn a_dark_covered_or_frozen_picture_is_published_as_blind() {
    let desk = webcam_robot();
    let live = "videotestsrc is-live=true pattern";
    let frozen = "filesrc location=0.png ! pngdec ! imagefreeze is-live=true";
    for (pipeline, sight) in
        [(&*format!("{live}=black"), "dark"), (&format!("{live}=red"), "covered"), (frozen, "frozen")]
    {
        let perception = Running::start(
            desk.clutch(&format!("perceive --json --connect {} --gstreamer", free_endpoint())).arg(pipeline),
        );
        perception.line_with(&format!(r#""blind":"{sight}""#));
    }
}

#[test]
fn a_missing_camera_is_waited_for_and_an_impossible_one_is_refused() {
    let (desk, perceive) = (webcam_robot(), format!("perceive --json --connect {}", free_endpoint()));
    let waited = ends_with(0, &mut desk.clutch(&format!("{perceive} --camera absent --frames 6")));
    assert!(waited.json().iter().all(|line| line["blind"] == "lost") && waited.json().len() == 6);
    assert_eq!(waited.log.matches("absent: is not there; plug it in").count(), 1, "{}", waited.log);

    assert!(ends_with(1, &mut desk.clutch(&format!("{perceive} --camera 0.png"))).log.contains("0.png: is no camera"));
    let log = ends_with(1, with_only(&desk, &[], desk.clutch(&perceive).args(["--gstreamer", FRAMES]))).log;
    assert!(log.contains("install gstreamer1.0-tools"), "{log}");

    let wide = nest(1, false).0.resized(clutch_picture::Size::new(640, 360));
    (0..3).for_each(|number| desk.write(format!("{number}.png"), Picture::to_png(&wide)));
    let lens = repository("tests/fixtures/calibration-v1.yaml");
    desk.write("robot.toml", format!("[camera]\ncalibration = {lens:?}\n[mount]\nheight_m = 0.2\npitch_deg = 15"));
    let log = ends_with(1, desk.clutch(&format!("{perceive} --config robot.toml --gstreamer")).arg(FRAMES)).log;
    assert!(log.contains("gives 640x360, and the calibration is for 640x480"), "{log}");
}

use std::time::Duration;

use clutch_geometry::{Intrinsics, Mount, Point};
use clutch_perception::{Device, Lens};

use super::*;

const FIRST_FORMAT: &str = include_str!("../../../tests/fixtures/config-v1.toml");
const EXAMPLE: &str = include_str!("../../../examples/robot.toml");

fn parse(text: &str) -> Result<Config> {
    Config::parse(text, Path::new("robot.toml"))
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let error = Config::parse_checked(text).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn the_first_format_opens_whole() {
    let config = parse(FIRST_FORMAT).unwrap();

    let rig = config.rig.unwrap();
    let lens = Intrinsics::calibrated([640, 480], [530.0, 531.5], [321.0, 238.5], [-0.26, 0.05, 0.001, -0.002, 0.01]);
    assert_eq!(rig.lens, Lens::Calibrated(lens));
    let mount = Mount {
        position: Point::new(0.11, -0.01, 0.21),
        yaw: 2f64.to_radians(),
        pitch: 25f64.to_radians(),
        roll: (-1f64).to_radians(),
    };
    assert_eq!(rig.mount, mount);

    assert_eq!(config.steering.max_speed, 0.08);
    assert_eq!(config.steering.max_turn_rate, 30f64.to_radians());
    assert_eq!(config.steering.reach, 0.3);
    assert_eq!(config.steering.hen_clearance, 0.25);
    assert_eq!(config.egg_width, 0.04);
    assert_eq!(config.bus.endpoint.to_string(), "tcp/127.0.0.1:7500");
}

#[test]
fn a_camera_is_asked_for_its_calibrated_size_and_its_settings() {
    let table = "[capture]\ndevice = '/dev/video2'\nformat = 'MJPG'\nrate_hz = 15\nexposure_ms = 2.5\ngain = 40\n";
    let text = FIRST_FORMAT.replace("640, 480", "800, 600") + table;
    let capture = parse(&text).unwrap().capture;
    assert_eq!(capture.device, Device::V4l2("/dev/video2".into()));
    assert_eq!(capture.size.width, 800);
    assert_eq!(capture.format.as_deref(), Some("MJPG"));
    assert_eq!(capture.rate, 15.0);
    assert_eq!(capture.exposure, Some(Duration::from_micros(2500)));
    assert_eq!(capture.gain, Some(40));
}

#[test]
fn the_example_robot_can_work() {
    let config = Config::parse_checked(EXAMPLE).unwrap();
    assert!(!config.mission.blind_spots.flank_straight_paths(config.mission.radius));
    assert_eq!(config.pen.unwrap().markers.len(), 10);
    assert_eq!(config.egg_score, Some(MISSION_EGG_SCORE));
}

#[test]
fn an_impossible_pen_or_robot_is_refused() {
    assert_refused(&EXAMPLE.replace("[0.45, 0.45]", "[2.8, 1.8]"), "must be inside the pen");
    assert_refused(&EXAMPLE.replace("[3, 0], [3, 2]", "[31, 0], [3, 2]"), "over 30 m across");
    assert_refused(&EXAMPLE.replace("9 = ", "nine = "), "is no marker");
    assert_refused(&EXAMPLE.replace("[body]", "[body]\nimu_axes = ['y', 'x', 'z']"), "no chip has these");
    assert_refused(&EXAMPLE.replace("[body]", "[servos.jaw]\n[body]"), "is no servo");
    assert_refused(&EXAMPLE.replace("[body]", "[servos.jaws]\nchannel = 3\n[body]"), "two servos are on channel 3");
}

#[test]
fn the_blind_spots_are_those_of_the_configured_lens() {
    let has_to_look_aside = |text: &str| {
        let mission = Config::parse_checked(text).unwrap().mission;
        mission.blind_spots.flank_straight_paths(mission.radius)
    };
    assert!(has_to_look_aside(&EXAMPLE.replace("field_of_view_deg = 120", "field_of_view_deg = 90")));
    let without_camera = &EXAMPLE[EXAMPLE.find("[body]").unwrap()..];
    assert!(has_to_look_aside(without_camera));
}

#[test]
fn what_cannot_work_is_refused_by_the_check_and_still_opens_for_calibration() {
    const FEEDER: &str = "[[2.6, 1.6], [3, 1.6], [3, 2], [2.6, 2]]";
    let partition = "[[1.9, 0], [2, 0], [2, 1.65], [1.9, 1.65]]";
    for (old, new, expected) in [
        (
            "[3, 0], [3, 2]",
            "[3, 2], [3, 0]",
            "`outline_m = [[0, 0], [3, 2], [3, 0], [0, 2]]`: the outline crosses itself",
        ),
        ("3 = [3, 0.5]", "3 = [5, 0.5]", "`3 = [5, 0.5]`: marker 3 lies 2.00 m outside the pen"),
        (FEEDER, "[[4, 0], [5, 0], [5, 1]]", "zone 1 lies 1.00 m outside the pen"),
        (FEEDER, partition, "it needs a door 0.51 m wide"),
        ("[body]", "[body]\nlinks_m = [0.02, 0.02, 0.02]", "the legs are too short"),
        ("[body]", "[arm]\nlinks_m = [0.08, 0.08, 0.07]\n[body]", "the arm does not get to the floor"),
        ("[body]", "[mission]\nreach_m = 0.5\n[body]", "the arm does not get to the floor 0.5 m ahead"),
        ("[body]", "[mission]\nradius_m = 0.1\n[body]", "does not fit into `radius_m`"),
        ("[body]", "[servos.front_left_knee]\nlimits_deg = [0, 10]\n[body]", "front_left_knee would have to turn"),
        ("[body]", "[arm]\npockets_m = [[0, 0, 0.2], [0, 0.01, 0.2]]\n[body]", "pocket"),
        ("[mount]", "[mount]\nown_parts = [[[0, 0], [1, 0], [1, 1], [0, 1]]]", "covers 100% of the picture"),
        ("[mount]", "[mount]\nown_parts = [[[0.3, 0.6], [0.7, 0.6], [0.7, 1], [0.3, 1]]]", "own parts hide it"),
        ("[body]", "[servos.jaws]\nlimits_deg = [125, 130]\n[body]", "the jaws close only to 87 mm"),
        ("[mount]", "[mount]\nyaw_deg = 180", "cannot see an egg 0.30 m ahead"),
        (
            "field_of_view_deg = 120",
            "resolution = [640, 480]\nfocal_px = [50, 500]\ncentre_px = [320, 240]",
            "one of its focal lengths is more than twice the other",
        ),
    ] {
        let text = EXAMPLE.replace(old, new);
        assert_refused(&text, expected);
        parse(&text).unwrap();
    }
    // Without an I2C bus the walker is only simulated, and is checked all the same.
    assert_refused("[body]\nlinks_m = [0.02, 0.02, 0.02]", "the legs are too short");
}

#[test]
fn a_mistake_in_the_mount_is_refused_with_its_line() {
    let camera = "[camera]\nfield_of_view_deg = 70\n";
    let mount = |keys: &str| format!("{camera}[mount]\n{keys}");
    assert_refused(camera, "both [camera] and [mount]");
    assert_refused(&mount("height_m = 200\npitch_deg = 20"), "line 4, `height_m = 200`: expected 0.05 to 5");
    assert_refused(&mount("height_m = nan\npitch_deg = 20"), "line 4");
    assert_refused(
        &mount("hieght_m = 0.2"),
        "line 4, `hieght_m = 0.2`: unknown field `hieght_m`; did you mean `height_m`?",
    );
    assert_refused(&mount("height_cm = 20"), "write `height_m`, and give it in metres");
    assert_refused(&mount("height_m = 20 cm"), "give it in metres, as bare numbers");
    assert_refused(&mount("height_m = '20 cm'"), "give it in metres, as bare numbers");
    assert_refused(&mount("height_m = 0.2\npitch_deg = 20\nown_parts = [[[0, 1], [320, 1], [0, 0]]]"), "line 6");
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    assert_refused("[mision]", "did you mean `mission`?");
    assert_refused("[gait]\nstyle = 'Trott'", "did you mean `trot`?");
    assert_refused("[servos.jaw]", "line 1, `[servos.jaw]`: \"jaw\" is no servo; did you mean `jaws`?");
    assert_refused("\n[body]\nbattery_volts = [6, 7]", "line 3, `battery_volts");
    assert_refused("[eggs]\ncolour = 'brown'", "here there may be: width_m, score");
    assert_refused("[bus]\nnetwork = 'tls/0.0.0.0:7450'", "both `network` and `certificates`");
    assert_refused("[bus]\nnetwork = 'tcp/0.0.0.0:7450'\ncertificates = 'a'", "not an endpoint under TLS");
    assert_refused("version = 2\n[legs]", "upgrade Clutch");
    assert_refused("[bus]\nendpoint = 'tcp/0.0.0.0:7447'", "not on loopback");
}

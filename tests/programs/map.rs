//! `clutch map`, from each of its three sources, and the pen that its map gives.

use std::f64::consts::TAU;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use clutch_bus::messages::{Header, Marker, Markers, OccupancyGrid, Odometry, Pose, Tracks, Twist, Vector3};
use clutch_bus::{Bus, CMD_VEL, Clock, FLOOR, MARKERS, MonotonicClock, ODOMETRY, TRACKS};
use clutch_geometry::{BodyPose, Point};
use clutch_tests::{
    Process, RunCommand, Subscription, TestDir, array, assert_contains, assert_contains_all, connect, fixture_path,
    free_endpoint, number, parse_json,
};
use glam::{DAffine2, DVec2, dvec2};

/// A square pen with home in its middle, and a marker on two of its walls.
const HALF_SIDE: f64 = 0.6;
const MARKER_PLACES: [DVec2; 2] = [dvec2(HALF_SIDE, 0.2), dvec2(-0.2, HALF_SIDE)];
const FRAME_SECONDS: f64 = 0.02;
const ROBOT: &str = "[camera]\nfield_of_view_deg = 120\n[mount]\nheight_m = 0.2\npitch_deg = 25\nforward_m = 0.15\n\
                     [mission]\nturn_rate_deg_s = 150\n[stop]\nfile = 'stopped'\n";

/// Another maker's base with its own perception. It publishes what it sees of the pen above.
struct Robot {
    bus: Bus,
    pose: DAffine2,
    sequence: u64,
}

impl Robot {
    fn new(endpoint: &str) -> Self {
        Self { bus: connect(endpoint), pose: DAffine2::IDENTITY, sequence: 0 }
    }

    fn step(&mut self, twist: Twist) {
        std::thread::sleep(Duration::from_secs_f64(FRAME_SECONDS));
        let advance = DVec2::X * twist.linear.x * FRAME_SECONDS;
        self.pose *= DAffine2::from_angle_translation(twist.angular.z * FRAME_SECONDS, advance);
        self.sequence += 1;
        let now = MonotonicClock.now();
        let DVec2 { x, y } = self.pose.translation;
        let body_pose = BodyPose::from_angles(Point::new(x, y, 0.0), self.pose.x_axis.to_angle(), 0.0, 0.0);
        let header = Header::new(now, "ground");
        let tracks = Tracks {
            header: header.clone(),
            sequence: self.sequence,
            posed: true,
            pose: body_pose.into(),
            ..Tracks::default()
        };
        let markers = Markers { header: header.clone(), pose: body_pose.into(), markers: self.markers() };
        self.bus.publisher(&ODOMETRY).unwrap().send(&Odometry::new(now, body_pose)).unwrap();
        self.bus.publisher(&FLOOR).unwrap().send(&self.floor(header)).unwrap();
        self.bus.publisher(&TRACKS).unwrap().send(&tracks).unwrap();
        self.bus.publisher(&MARKERS).unwrap().send(&markers).unwrap();
    }

    fn floor(&self, header: Header) -> OccupancyGrid {
        let value = |index: u32| {
            let point = (dvec2((index % 40).into(), (index / 40).into()) + 0.5) * 0.05 - 1.0;
            match self.pose.transform_point2(point).abs().max_element() - HALF_SIDE {
                depth if point.to_angle().abs() > 1.0 || depth > 0.07 => OccupancyGrid::UNKNOWN,
                depth if depth > 0.0 => OccupancyGrid::OCCUPIED,
                _ => OccupancyGrid::FREE,
            }
        };
        OccupancyGrid {
            header,
            origin: Pose { position: Vector3 { x: -1.0, y: -1.0, z: 0.0 }, ..Pose::default() },
            resolution: 0.05,
            width: 40,
            height: 40,
            data: (0..40 * 40).map(value).collect(),
            ..OccupancyGrid::default()
        }
    }

    fn markers(&self) -> Vec<Marker> {
        let seen = (0..).zip(MARKER_PLACES.map(|place| self.pose.inverse().transform_point2(place)));
        let in_view = seen.filter(|(_, point)| point.to_angle().abs() < 1.0);
        in_view.map(|(id, DVec2 { x, y })| Marker { id, position: Vector3 { x, y, z: 0.2 } }).collect()
    }
}

/// Starts `clutch map` for that robot, and gives its keyboard.
fn start_map(dir: &TestDir, flags: &str) -> (Process, std::io::PipeWriter, Robot) {
    let endpoint = free_endpoint();
    dir.write("robot.toml", format!("{ROBOT}[bus]\nendpoint = '{endpoint}'\n"));
    let (input, keyboard) = std::io::pipe().unwrap();
    let map = dir.clutch(&format!("map --json --config robot.toml {flags}")).stdin(Stdio::from(input)).start();
    map.wait_for_line("at home");
    (map, keyboard, Robot::new(&endpoint))
}

#[track_caller]
fn assert_pen_is_mapped_and_in_use(dir: &TestDir, map: Process) {
    let result = parse_json(&map.wait_for_line("floor_m2"));
    assert!(map.wait().success());
    assert!((1.2..1.5).contains(&number(&result["floor_m2"])), "{result}");
    assert_eq!(array(&result["markers"]).len(), 2, "{result}");
    assert_eq!(result["open_m"], 0.0, "{result}");
    assert_contains(&dir.read_text("robot.toml"), "map = \"pen.yaml\"");
    assert_contains(&dir.read_text("pen.svg"), "<svg");
    assert_contains(&dir.clutch("init --check --config robot.toml").expect_success().stdout, "markers: 2");
}

#[test]
fn it_explores_only_after_enter_and_the_configuration_then_names_its_map() {
    let dir = TestDir::default();
    let (map, mut keyboard, mut robot) = start_map(&dir, "");
    let velocities = Subscription::new(&robot.bus, &CMD_VEL);
    let mut commands = Vec::new();
    while commands.len() < 50 {
        robot.step(Twist::default());
        commands.extend(velocities.drain());
    }
    assert!(commands.iter().all(|twist| *twist == Twist::default()));

    while !dir.has("pen.yaml") {
        assert!(robot.sequence < 5000, "{:?}", map.drain_lines());
        // On a busy machine, the controller may refuse to start for want of a fresh frame.
        if robot.sequence.is_multiple_of(50) {
            keyboard.write_all(b"\n").ok();
        }
        robot.step(velocities.drain().pop().unwrap_or_default());
    }
    assert_pen_is_mapped_and_in_use(&dir, map);
}

#[test]
fn a_robot_that_is_driven_is_only_listened_to() {
    let dir = TestDir::default();
    let (map, mut keyboard, mut robot) = start_map(&dir, "--driven");
    let velocities = Subscription::new(&robot.bus, &CMD_VEL);
    keyboard.write_all(b"\n").unwrap();
    map.wait_for_line("drive it");
    for _ in 0..150 {
        robot.step(Twist::planar(0.0, TAU / 75.0 / FRAME_SECONDS));
    }
    keyboard.write_all(b"\n").unwrap();
    assert_pen_is_mapped_and_in_use(&dir, map);
    assert_eq!(velocities.drain(), []);
}

#[test]
fn a_recording_gives_a_map_through_the_real_network_and_a_measured_pen_is_kept() {
    let dir = TestDir::default();
    dir.clutch("sim --coop bare --pen 1.5 --eggs 0 --hens 0 --minutes 0.2 --record walk.mcap").expect_success();
    let measured =
        "[pen]\noutline_m = [[0, 0], [1.5, 0], [1.5, 1.5], [0, 1.5]]\nhome_m = [0.45, 0.45]\nhome_heading_deg = 40\n";
    dir.write("robot.toml", measured);
    let output = dir.clutch("map walk.mcap --json --config robot.toml").expect_success();
    let result = output.first_json();
    assert!((1.5..2.3).contains(&number(&result["floor_m2"])), "{result}");
    assert_contains(&output.stderr, "to use it");
    assert_eq!(dir.read_text("robot.toml"), measured);

    // The map has the frame of the measured pen, in which these markers hang on the wall x = 1.5.
    let details = parse_json(&dir.read_text("pen.json"));
    for id in ["2", "3"] {
        assert!((number(&details["markers_m"][id][0]) - 1.5).abs() < 0.1, "{details}");
    }
    dir.clutch("map walk.mcap").expect_error("--overwrite");
    dir.clutch("map walk.mcap --to 0.1 --out early.yaml").expect_error("no frame had odometry");
}

#[test]
fn a_map_takes_keep_out_zones_and_no_typed_walls() {
    let dir = TestDir::default();
    let check = |keys: &str| {
        let map = fixture_path("map-v1.yaml");
        dir.write("robot.toml", format!("[pen]\nmap = {map:?}\n{keys}"));
        dir.clutch("init --check --config robot.toml")
    };
    let summary = check("keep_out_m = [[[2, 2], [2.5, 2], [2.5, 2.5]]]").expect_success().stdout;
    assert_contains_all(&summary, &["zones: 1", "markers: 8"]);
    check("keep_out_m = [[[0.5, 0.5], [1, 0.5], [1, 1]]]").expect_error("a zone is within 0.3 m of home");
    check("home_m = [1, 1]").expect_error("a map has its own walls, home and markers");

    dir.write("robot.toml", "[pen]\nmap = 'gone.yaml'");
    dir.clutch("init --check --config robot.toml").expect_error("gone.yaml is not a usable map");
}

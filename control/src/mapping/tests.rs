//! Maps from drawn walks, with a camera that is off its calibration and odometry that is off its scale.

use std::f64::consts::TAU;
use std::path::Path;
use std::time::Duration;

use clutch_bus::messages::{Marker, Vector3};
use clutch_geometry::polygon;
use clutch_platform::Outputs;
use glam::{DQuat, DVec2, dvec2, dvec3};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::fixtures::{body_pose, floor_showing};
use crate::{PointPair, RigidFit};

const LENS: DVec3 = dvec3(0.15, 0.0, 0.2);
const HALF_FIELD_OF_VIEW: f64 = 1.0;
const MARKER_RANGE: f64 = 3.0;
const WALLS: [[f64; 2]; 6] = [[0.0, 0.0], [5.0, 0.0], [5.0, 1.6], [2.0, 1.6], [2.0, 3.0], [0.0, 3.0]];
const MARKERS: [[f64; 2]; 6] = [[1.0, 0.0], [3.5, 0.0], [5.0, 0.9], [3.0, 1.6], [1.2, 3.0], [0.0, 1.4]];
const FEEDER: DVec2 = dvec2(3.0, 0.45);
const FEEDER_RADIUS: f64 = 0.15;
/// The robot turns once at each of these places. The first is home.
const STOPS: [[f64; 2]; 13] = [
    [0.6, 0.6],
    [1.5, 0.6],
    [2.3, 0.6],
    [2.3, 1.0],
    [3.0, 1.0],
    [3.7, 1.0],
    [3.7, 0.6],
    [4.4, 0.6],
    [4.4, 1.0],
    [1.4, 1.2],
    [1.4, 2.4],
    [0.6, 2.4],
    [0.6, 1.5],
];
const HOME_HEADING: f64 = 0.5;

/// A robot that walks through the pen above.
struct Walker {
    mapper: Mapper,
    pen_from_robot: DAffine2,
    odometry_from_robot: DAffine2,
    true_scale: f64,
    tilt_error: f64,
    markers: Vec<(u32, DVec2)>,
    sees_obstacles: bool,
    frames: u32,
    rng: Pcg64Mcg,
}

fn is_floor(point: DVec2) -> bool {
    polygon::contains(&WALLS, point.into()) && point.distance(FEEDER) > FEEDER_RADIUS
}

fn is_unhidden(from: DVec2, to: DVec2) -> bool {
    (0..20).all(|step| is_floor(from.lerp(to, f64::from(step) / 20.0)))
}

impl Walker {
    fn new(seed: u64) -> Self {
        let config = MapperConfig {
            lens: Point::new(LENS.x, LENS.y, LENS.z),
            marker_side: 0.16,
            mission: MissionConfig::default(),
        };
        Self {
            mapper: Mapper::new(config),
            pen_from_robot: DAffine2::from_angle_translation(HOME_HEADING, STOPS[0].into()),
            // Odometry begins wherever its sender was switched on.
            odometry_from_robot: DAffine2::from_angle_translation(2.0, dvec2(-3.0, 7.0)),
            true_scale: 1.0,
            tilt_error: 0.0,
            markers: (10..).zip(MARKERS.map(DVec2::from)).collect(),
            sees_obstacles: true,
            frames: 0,
            rng: Pcg64Mcg::seed_from_u64(seed),
        }
    }

    fn walk(mut self) -> Mapper {
        self.show_frame();
        for stop in STOPS.map(DVec2::from) {
            let offset = self.pen_from_robot.inverse().transform_point2(stop);
            if offset.length() > 0.01 {
                self.go(0.0, offset.to_angle());
                self.go(offset.length(), 0.0);
            }
            self.go(0.0, TAU);
        }
        self.mapper
    }

    fn go(&mut self, distance: f64, angle: f64) {
        let steps = (distance / 0.05).max(angle.abs() / 0.2).ceil();
        for _ in 0..steps as u32 {
            self.pen_from_robot *= DAffine2::from_angle_translation(angle / steps, DVec2::X * distance / steps);
            let counted = distance / steps / self.true_scale * self.rng.random_range(0.9..1.1);
            let gyroscope_bias = 2e-4;
            let step = DAffine2::from_angle_translation(angle / steps + gyroscope_bias, DVec2::X * counted);
            self.odometry_from_robot *= step;
            self.show_frame();
        }
    }

    fn show_frame(&mut self) {
        let pose = body_pose(self.odometry_from_robot).into();
        let lens = self.pen_from_robot.transform_point2(LENS.truncate());
        let tilt = DQuat::from_rotation_y(self.tilt_error);
        let floor = floor_showing(|point| {
            let ray = tilt * (point.extend(0.0) - LENS);
            let seen = self.pen_from_robot.transform_point2((LENS - ray * LENS.z / ray.z).truncate());
            match ray.truncate().to_angle().abs() < HALF_FIELD_OF_VIEW && point.length() < 1.05 {
                true if !self.sees_obstacles || (is_floor(seen) && is_unhidden(lens, seen)) => OccupancyGrid::FREE,
                true if is_unhidden(lens, seen.move_towards(lens, 0.05)) => OccupancyGrid::OCCUPIED,
                _ => OccupancyGrid::UNKNOWN,
            }
        });
        self.frames += 1;
        let time = Time(Duration::from_millis(100) * self.frames);
        self.mapper.add_frame(&Tracks { posed: true, pose, ..Tracks::default() }, &floor, time);

        let mut markers = Markers { pose, ..Markers::default() };
        for &(id, place) in self.markers.iter().filter(|(_, place)| is_unhidden(lens, *place)) {
            let from_lens = self.pen_from_robot.inverse().transform_point2(place).extend(0.25) - LENS;
            if from_lens.truncate().to_angle().abs() < HALF_FIELD_OF_VIEW && from_lens.length() < MARKER_RANGE {
                let DVec3 { x, y, z } = LENS + tilt.inverse() * from_lens * self.rng.random_range(0.96..1.04);
                markers.markers.push(Marker { id, position: Vector3 { x, y, z } });
            }
        }
        self.mapper.add_markers(&markers);
    }
}

/// How the map's markers lie on the true ones.
fn fit_to_truth(map: &PenMap) -> RigidFit {
    let pair =
        |marker: &PenMarker| PointPair { from: marker.position.into(), to: MARKERS[marker.id as usize - 10].into() };
    RigidFit::of(&map.markers.iter().map(pair).collect::<Vec<_>>()).unwrap()
}

#[test]
fn the_markers_the_tilt_and_the_scale_are_solved_together_and_the_walls_are_within_10_cm() {
    for (seed, true_scale, tilt_degrees) in [(1, 0.75, 1.5), (2, 1.25, -1.5)] {
        let walker = Walker { true_scale, tilt_error: f64::to_radians(tilt_degrees), ..Walker::new(seed) };
        let map = walker.walk().build(None).unwrap();
        assert!((map.odometry_scale - true_scale).abs() < 0.02, "{}", map.odometry_scale);
        assert!((map.tilt_error.to_degrees() - tilt_degrees).abs() < 0.1, "{}", map.tilt_error.to_degrees());
        let fit = fit_to_truth(&map);
        assert!(map.markers.len() == MARKERS.len() && fit.error < 0.03, "{fit:?}");
        // The axes go along the walls, and the origin is in the corner.
        assert!(fit.motion.abs_diff_eq(DAffine2::IDENTITY, 0.06), "{fit:?}");

        assert_eq!(map.open_length(), 0.0);
        let pen = map.to_pen().unwrap();
        let corners = pen.outline.iter().map(|&corner| fit.motion.transform_point2(corner.into()).into());
        let errors: Vec<f64> = corners.map(|corner| polygon::signed_distance(&WALLS, corner).abs()).collect();
        assert!(errors.iter().all(|&error| error < 0.1), "{errors:?}");
        assert!((polygon::signed_area(&pen.outline).abs() - polygon::signed_area(&WALLS)).abs() < 0.4);
        assert!(pen.clearance_at(FEEDER.into()) > 0.3, "the feeder may be moved, so it is not a wall");
        assert!(pen.obstacles.iter().any(|&point| FEEDER.distance(point.into()) < FEEDER_RADIUS));
    }
}

#[test]
fn a_new_map_keeps_the_frame_of_the_earlier_pen() {
    let mapper = Walker::new(3).walk();
    let earlier_from_true = DAffine2::from_angle_translation(2.5, dvec2(10.0, -4.0));
    let home = earlier_from_true.transform_point2(STOPS[0].into());
    let mut earlier = Pen::new(Vec::new(), HomePose { position: home.into(), heading: 2.5 + HOME_HEADING });
    let is_in_earlier_frame = |earlier: &Pen| {
        let true_from_map = fit_to_truth(&mapper.build(Some(earlier)).unwrap()).motion;
        true_from_map.inverse().abs_diff_eq(earlier_from_true, 0.05)
    };
    assert!(is_in_earlier_frame(&earlier), "by home");

    let marker = |(id, place): (u32, [f64; 2])| PenMarker {
        id,
        position: earlier_from_true.transform_point2(place.into()).into(),
    };
    earlier.markers = (10..).zip(MARKERS).map(marker).collect();
    earlier.home.heading += 0.3;
    assert!(is_in_earlier_frame(&earlier), "by the markers, though the robot was put down askew");
}

#[test]
fn a_walk_that_can_give_no_true_map_says_why() {
    let problem = |mapper: Mapper| mapper.build(None).unwrap_err();
    assert_eq!(problem(Walker::new(4).mapper), MappingError::NoOdometry);
    assert_eq!(problem(Walker { sees_obstacles: false, ..Walker::new(4) }.walk()), MappingError::NoWalls);

    let mut printed_twice = Walker::new(4);
    printed_twice.markers[2].0 = printed_twice.markers[5].0;
    assert_eq!(problem(printed_twice.walk()), MappingError::Inconsistent);

    let mut restarted = Walker::new(4);
    restarted.go(0.0, TAU);
    restarted.odometry_from_robot = DAffine2::IDENTITY;
    assert!(matches!(problem(restarted.walk()), MappingError::OdometryJumped { seconds } if seconds < 4.0));
}

#[test]
fn a_walk_that_saw_only_a_part_gives_a_map_that_says_so() {
    let mut walker = Walker::new(6);
    walker.go(0.0, TAU);
    let open_length = walker.mapper.build(None).unwrap().open_length();
    assert!((1.5..3.0).contains(&open_length), "{open_length}");
}

#[test]
fn without_markers_the_odometry_alone_gives_a_map() {
    let map = Walker { markers: Vec::new(), ..Walker::new(5) }.walk().build(None).unwrap();
    assert!((map.odometry_scale - 1.0).abs() < 1e-6 && map.markers.is_empty());
    assert!((map.floor_area() - polygon::signed_area(&WALLS)).abs() < 0.7, "{}", map.floor_area());
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/map-v1");

#[test]
fn version_1_is_read_and_is_written_again_as_it_was() {
    let map = PenMap::read(&Path::new(FIXTURE).with_extension("yaml")).unwrap();
    assert_eq!(map.markers.len(), 8);
    assert!((8.0..9.0).contains(&map.floor_area()));
    assert!(map.to_pen().unwrap().clearance_at(map.home.position) > 0.3);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map-v1.yaml");
    MapFiles::claim(&path, &Outputs::for_working_files()).unwrap().write(&map).unwrap();
    for extension in ["yaml", "pgm", "json"] {
        let [old, new] = [Path::new(FIXTURE), &path].map(|file| std::fs::read(file.with_extension(extension)).unwrap());
        assert!(old == new, "{extension}");
    }
}

/// The fixture, with one of its files changed.
fn read_changed(extension: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Result<PenMap, MapFileError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map-v1.yaml");
    for each in ["yaml", "pgm", "json"] {
        let bytes = std::fs::read(Path::new(FIXTURE).with_extension(each)).unwrap();
        std::fs::write(path.with_extension(each), if each == extension { change(bytes) } else { bytes }).unwrap();
    }
    PenMap::read(&path)
}

fn replacing(old: &'static str, new: &'static str) -> impl Fn(Vec<u8>) -> Vec<u8> {
    move |bytes| String::from_utf8(bytes).unwrap().replace(old, new).into()
}

#[test]
fn a_map_that_was_saved_by_other_programs_reads_the_same() {
    let clean = read_changed("", |bytes| bytes).unwrap();
    for extension in ["yaml", "json"] {
        let from_windows = |bytes| [b"\xef\xbb\xbf".into(), replacing("\n", "\r\n")(bytes)].concat();
        assert_eq!(read_changed(extension, from_windows).unwrap(), clean);
    }
    assert_eq!(read_changed("yaml", replacing("negate: 0", "negate: false")).unwrap(), clean);
    let from_gimp = |bytes: Vec<u8>| [b"P5\n# Created by GIMP", &bytes[2..]].concat();
    assert_eq!(read_changed("pgm", from_gimp).unwrap(), clean);
}

#[test]
fn a_damaged_map_is_refused_with_its_file_and_the_cause() {
    for (extension, old, new, cause) in [
        ("yaml", "0.05", "0.1", "`resolution` must be 0.05"),
        ("yaml", ", 0.0]", ", 1.0]", "not turned"),
        ("yaml", "free_thresh", "free", "`free_thresh` is missing"),
        ("yaml", "mode: trinary", "a: &a 1\nb: *a", "alias"),
        ("json", "\"version\": 1", "\"version\": 2, \"more\": 1", "it has version 2"),
        ("json", "0.16", "160", "`marker_side_m`"),
    ] {
        let error = read_changed(extension, replacing(old, new)).unwrap_err().to_string();
        assert!(error.contains(&format!("map-v1.{extension} is not")) && error.contains(cause), "{error}");
    }
    let huge = read_changed("pgm", |_| b"P5 100000 100000 255 ".into()).unwrap_err().to_string();
    assert!(huge.contains("map-v1.pgm") && huge.contains("limit"), "{huge}");
}

#[test]
fn no_change_to_a_map_s_bytes_makes_reading_it_panic() {
    let mut refused = 0;
    for seed in 0..150 {
        let damage = |mut bytes: Vec<u8>| {
            let mut rng = Pcg64Mcg::seed_from_u64(seed);
            let index = rng.random_range(0..bytes.len().min(150));
            bytes[index] = b"0159-e. \n"[rng.random_range(0..9)];
            bytes
        };
        let map = read_changed(["yaml", "pgm", "json"][seed as usize % 3], damage);
        refused += u32::from(!map.is_ok_and(|map| map.to_pen().is_ok()));
    }
    assert!((20..140).contains(&refused), "{refused}");
}

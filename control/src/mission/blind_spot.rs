//! Looking into the blind spots before a bend leads into a hen.
//!
//! The camera is at the nose, so a hen can walk up unseen, stand just outside the image, and stay outside it all the
//! way round a bend. Each point where a hen could be standing is therefore remembered, and the robot turns to look at
//! it before it comes too near. With a narrow lens such points lie even beside a straight path, and the robot then
//! looks to both sides every few steps.

use std::f64::consts::FRAC_PI_8;

use clutch_bus::messages::Twist;
use clutch_geometry::{Ground, Point};
use glam::{DAffine2, DVec2};

use super::MissionConfig;
use super::path_follower::TURN_GAIN;
use crate::hens::HEN_RADIUS;

/// A hen is noticed once the image holds a point within this many metres of her centre.
const NOTICED_RADIUS: f64 = 0.11;
/// The heights of her body's middle, of her belly and of her legs, in metres. The first that will do is looked at.
const HEN_HEIGHTS: [f64; 3] = [0.15, 0.1, 0.05];
/// A hen that walks up is taken to stop with her centre this many metres from the robot's footprint.
const STANDING_DISTANCE: f64 = 0.23;
/// With her centre this many metres from the footprint, she is almost touched.
const CONTACT_DISTANCE: f64 = 0.14;
/// Bearings are tried in this many steps for each radian, up to this many steps, which is a quarter turn.
const STEPS_PER_RADIAN: f64 = 40.0;
const MAX_STEPS: u8 = 63;
/// A point is forgotten within this share of the hidden bearing, so that rounding cannot remove a new point.
const FORGET_SHARE: f64 = 0.98;
/// The visible bearing is at most this share of the hidden one, so that a point that was looked at is forgotten.
const MAX_VISIBLE_SHARE: f64 = 0.95;
/// The remembered points are this many metres apart.
const POINT_SPACING: f64 = 0.015;
/// A point is forgotten this many metres beyond the standing distance.
const FORGET_DISTANCE: f64 = 0.05;
/// After a look to the side, the robot faces its way again within this many radians.
const RESUME_TOLERANCE: f64 = 0.15;

/// Where the view of a hen that stands near the robot ends on one side. Bearings are from the robot's centre, in
/// radians from straight ahead towards that side.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ViewEdge {
    /// Within this bearing, her centre is inside the image.
    visible: f64,
    /// Beyond this bearing, she is outside the image.
    hidden: f64,
}

/// Where the camera cannot see a hen that stands near the robot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlindSpots {
    left: ViewEdge,
    right: ViewEdge,
}

impl Default for BlindSpots {
    /// Those of the reference robot, which has a fisheye of 120° at its nose.
    fn default() -> Self {
        let edge = ViewEdge { visible: 0.75, hidden: 1.0 };
        Self { left: edge, right: edge }
    }
}

impl BlindSpots {
    /// Those of a robot of this radius, whose camera shows the points for which `sees` is true.
    pub fn of_camera(sees: impl Fn(Point<Ground>) -> bool, radius: f64) -> Self {
        let at_each_height = HEN_HEIGHTS.map(|height| {
            let on_side = |side: f64| ViewEdge::find(|point| sees(Point::new(point.x, side * point.y, height)), radius);
            Self { left: on_side(1.0), right: on_side(-1.0) }
        });
        at_each_height.into_iter().find(|spots| spots.are_safe(radius)).unwrap_or(at_each_height[0])
    }

    /// Whether the image holds the whole width of a hen that stands straight ahead. With less, turning to look at
    /// a place does not show how near she is.
    pub fn are_safe(&self, radius: f64) -> bool {
        self.left.visible.min(self.right.visible) >= (HEN_RADIUS / (radius + STANDING_DISTANCE)).asin()
    }

    /// Whether a hen could stand unseen beside even a straight path, so that the robot must keep stopping to look.
    pub fn flank_straight_paths(&self, radius: f64) -> bool {
        self.left.hidden.min(self.right.hidden) < passing_bearing(radius)
    }

    /// Whether the image would show the centre of a near hen at this bearing.
    pub(crate) fn is_well_in_view(&self, bearing: f64) -> bool {
        bearing.abs() <= self.edge_at(bearing).visible
    }

    /// The edge on the side of a bearing, which counts to the left.
    fn edge_at(&self, bearing: f64) -> ViewEdge {
        if bearing >= 0.0 { self.left } else { self.right }
    }
}

impl ViewEdge {
    /// The edge on the left, for a camera that shows the points for which `sees` is true.
    fn find(sees: impl Fn(DVec2) -> bool, radius: f64) -> Self {
        let outermost = |distance: f64, is_seen: &dyn Fn(DVec2) -> bool| {
            let mut bearings = (0..=MAX_STEPS).rev().map(|step| f64::from(step) / STEPS_PER_RADIAN);
            bearings.find(|&bearing| is_seen(DVec2::from_angle(bearing) * (radius + distance))).unwrap_or(0.0)
        };
        let is_noticed = |centre: DVec2| {
            (0..16).any(|step| sees(centre + DVec2::from_angle(f64::from(step) * FRAC_PI_8) * NOTICED_RADIUS))
        };
        let hidden = outermost(STANDING_DISTANCE, &is_noticed).min(outermost(CONTACT_DISTANCE, &is_noticed));
        let visible = outermost(STANDING_DISTANCE, &sees).min(MAX_VISIBLE_SHARE * hidden);
        Self { visible, hidden }
    }
}

/// Walking straight on passes a hen that stands beyond this bearing by more than the contact distance.
fn passing_bearing(radius: f64) -> f64 {
    ((radius + CONTACT_DISTANCE) / (radius + STANDING_DISTANCE)).asin()
}

#[derive(Default)]
pub(super) struct BlindSpotGuard {
    /// Where a hen could be standing. The points are in odometry's frame, since a marker's correction is not a motion.
    hidden_points: Vec<DVec2>,
    /// The point that the robot is turning to look at.
    checking: Option<DVec2>,
    /// The direction to turn back to afterwards. A narrow lens loses the egg ahead while it looks to the side, and
    /// nothing else would then turn the robot back.
    way_ahead: Option<DVec2>,
}

impl BlindSpotGuard {
    /// Passes the desired velocity on, or replaces it with a turn on the spot: towards a point that must be checked
    /// first, or back from there.
    pub(super) fn filter(&mut self, desired: Twist, odometry_from_robot: DAffine2, config: &MissionConfig) -> Twist {
        self.update_hidden_points(odometry_from_robot, config);

        let robot_from_odometry = odometry_from_robot.inverse();
        let forward = odometry_from_robot.x_axis;
        let bearing = |point: DVec2| robot_from_odometry.transform_point2(point).to_angle();
        let is_visible = |point: DVec2| config.blind_spots.is_well_in_view(bearing(point));
        let is_near_ahead = |point: DVec2| {
            let offset = robot_from_odometry.transform_point2(point);
            offset.x > 0.0 && offset.length() < config.radius + CONTACT_DISTANCE
        };
        self.checking = self.checking.filter(|&point| !is_visible(point));
        if self.checking.is_none() {
            self.way_ahead = self.way_ahead.filter(|&way| forward.angle_to(way).abs() > RESUME_TOLERANCE);
        }
        if self.checking.is_none() && self.way_ahead.is_none() && desired.linear.x > 0.0 {
            self.checking = self.hidden_points.iter().copied().find(|&point| is_near_ahead(point));
            if self.checking.is_some() && config.blind_spots.flank_straight_paths(config.radius) {
                self.way_ahead = Some(forward);
            }
        }
        match self.checking.map(bearing).or(self.way_ahead.map(|way| forward.angle_to(way))) {
            Some(angle) => config.limited_twist(0.0, TURN_GAIN * angle),
            None => desired,
        }
    }

    /// Forgets the points that have come into view or been left behind. Adds one at each edge of the image, and more
    /// from there outwards as far as a straight path would come too near.
    fn update_hidden_points(&mut self, odometry_from_robot: DAffine2, config: &MissionConfig) {
        let robot_from_odometry = odometry_from_robot.inverse();
        let range = config.radius + STANDING_DISTANCE;
        self.hidden_points.retain(|&point| {
            let offset = robot_from_odometry.transform_point2(point);
            let bearing = offset.to_angle();
            bearing.abs() > FORGET_SHARE * config.blind_spots.edge_at(bearing).hidden
                && offset.length() < range + FORGET_DISTANCE
        });
        for side in [1.0, -1.0] {
            let next = |bearing: &f64| {
                Some(bearing + POINT_SPACING / range).filter(|&next| next < passing_bearing(config.radius))
            };
            for bearing in std::iter::successors(Some(config.blind_spots.edge_at(side).hidden), next) {
                let point = odometry_from_robot.transform_point2(DVec2::from_angle(side * bearing) * range);
                if self.hidden_points.iter().all(|other| other.distance(point) > POINT_SPACING) {
                    self.hidden_points.push(point);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clutch_geometry::{Camera, Distortion, Intrinsics, Mount};
    use glam::dvec2;
    use rand::{Rng, SeedableRng};

    use super::*;

    const STEP_SECONDS: f64 = 0.02;
    const SPEED: f64 = 0.2;
    const RADIUS: f64 = 0.21;
    const NOSE: Mount = Mount { position: Point::new(0.15, 0.0, 0.2), yaw: 0.0, pitch: 25f64.to_radians(), roll: 0.0 };

    fn fisheye() -> Camera {
        let intrinsics =
            Intrinsics::with_distortion([640, 480], [305.0; 2], [319.5, 239.5], Distortion::Fisheye([0.0; 4]));
        Camera { intrinsics, ground_from_optical: NOSE.ground_from_optical() }
    }

    fn pinhole(degrees: f64, mount: Mount) -> Camera {
        let intrinsics = Intrinsics::ideal([640, 480], degrees.to_radians());
        Camera { intrinsics, ground_from_optical: mount.ground_from_optical() }
    }

    fn cameras() -> [Camera; 7] {
        [
            fisheye(),
            pinhole(140.0, NOSE),
            pinhole(90.0, NOSE),
            pinhole(70.0, NOSE),
            pinhole(120.0, Mount { yaw: 0.35, ..NOSE }),
            pinhole(90.0, Mount { position: Point::new(0.0, 0.0, 0.2), ..NOSE }),
            pinhole(90.0, Mount { position: Point::new(0.2, -0.05, 0.2), ..NOSE }),
        ]
    }

    fn blind_spots(camera: &Camera) -> BlindSpots {
        BlindSpots::of_camera(|point| camera.visible_pixel(point).is_some(), RADIUS)
    }

    /// Whether the image shows some of a hen whose centre is at this point of the ground frame.
    fn shows_hen(camera: &Camera, centre: DVec2) -> bool {
        let mut outline = (0..63).map(|step| centre + DVec2::from_angle(0.1 * f64::from(step)) * HEN_RADIUS);
        outline.any(|DVec2 { x, y }| camera.visible_pixel(Point::new(x, y, 0.15)).is_some())
    }

    /// The poses of a robot with this camera, which wants the velocity that `desired` gives for each pose.
    fn walk(camera: &Camera, seconds: f64, desired: impl Fn(DAffine2) -> Twist) -> Vec<DAffine2> {
        let config = MissionConfig { radius: RADIUS, blind_spots: blind_spots(camera), ..MissionConfig::default() };
        let mut guard = BlindSpotGuard::default();
        let mut robot = DAffine2::IDENTITY;
        let mut poses = Vec::new();
        for _ in 0..(seconds / STEP_SECONDS).round() as usize {
            let twist = guard.filter(desired(robot), robot, &config);
            let advance = dvec2(STEP_SECONDS * twist.linear.x, 0.0);
            robot *= DAffine2::from_angle_translation(STEP_SECONDS * twist.angular.z, advance);
            poses.push(robot);
        }
        poses
    }

    /// Walks along the x axis, and steers back to its direction.
    fn straight_on(robot: DAffine2) -> Twist {
        Twist::planar(SPEED, -TURN_GAIN * robot.x_axis.to_angle())
    }

    /// Asserts that a hen, who stands there from the first pose on, is in the image before she is too near ahead.
    #[track_caller]
    fn assert_seen_in_time(camera: &Camera, hen: DVec2, poses: &[DAffine2]) {
        let offsets = poses.iter().map(|robot| robot.inverse().transform_point2(hen));
        for offset in offsets.take_while(|&offset| offset.x > 0.0 && !shows_hen(camera, offset)) {
            assert!(offset.length() > RADIUS + CONTACT_DISTANCE - 0.015, "{offset} with {camera:?}");
        }
    }

    #[test]
    fn the_default_is_that_of_the_reference_camera() {
        assert_eq!(MissionConfig::default().radius, RADIUS);
        assert_eq!(blind_spots(&fisheye()), BlindSpots::default());
    }

    #[test]
    fn a_hen_inside_a_bend_is_faced_before_she_is_touched() {
        for camera in cameras() {
            for side in [1.0, -1.0] {
                let edge = blind_spots(&camera).edge_at(side);
                let hen = DVec2::from_angle(side * edge.hidden) * (RADIUS + STANDING_DISTANCE);
                let first_faced = walk(&camera, 8.0, |_| Twist::planar(SPEED, side * 0.3))
                    .into_iter()
                    .map(|robot| robot.inverse().transform_point2(hen))
                    .find(|offset| offset.x < 0.0 || offset.to_angle().abs() <= edge.visible)
                    .expect("the robot turns to her, or passes her");
                assert!(first_faced.length() > RADIUS + CONTACT_DISTANCE - 0.005, "{first_faced} with {camera:?}");
            }
        }
    }

    #[test]
    fn a_hen_that_walks_up_at_any_time_is_seen_before_a_straight_path_touches_her() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for camera in cameras() {
            let poses = walk(&camera, 20.0, straight_on);
            for _ in 0..200 {
                let poses = &poses[rng.random_range(0..poses.len() / 2)..];
                let offset = DVec2::from_angle(rng.random_range(-1.5..1.5)) * (RADIUS + STANDING_DISTANCE);
                assert_seen_in_time(&camera, poses[0].transform_point2(offset), poses);
            }
        }
    }

    #[test]
    fn a_straight_path_is_not_held_up_with_a_wide_lens() {
        for camera in [fisheye(), pinhole(120.0, NOSE), pinhole(140.0, NOSE)] {
            assert!(walk(&camera, 4.0, straight_on)[199].translation.abs_diff_eq(dvec2(0.8, 0.0), 1e-9));
        }
    }

    #[test]
    fn every_lens_gets_to_an_egg_that_is_only_walked_towards_while_it_is_in_view() {
        let egg = dvec2(0.8, 0.0);
        for camera in cameras() {
            let poses = walk(&camera, 30.0, |robot| {
                let offset = robot.inverse().transform_point2(egg);
                match camera.visible_pixel(Point::new(offset.x, offset.y, 0.02)) {
                    Some(_) => Twist::planar(SPEED, TURN_GAIN * offset.to_angle()),
                    None => Twist::default(),
                }
            });
            assert!(poses.iter().any(|robot| robot.translation.distance(egg) < 0.35), "{camera:?}");
        }
    }

    #[test]
    fn a_camera_that_cannot_show_a_whole_hen_ahead_is_not_safe() {
        for camera in cameras() {
            assert!(blind_spots(&camera).are_safe(RADIUS), "{camera:?}");
        }
        let sees_only_her_belly = pinhole(70.0, Mount { pitch: 0.7, ..NOSE });
        assert!(blind_spots(&sees_only_her_belly).are_safe(RADIUS));

        let turned = |yaw| Mount { yaw, ..NOSE };
        for camera in [pinhole(45.0, NOSE), pinhole(90.0, turned(0.6)), pinhole(120.0, turned(3.1))] {
            assert!(!blind_spots(&camera).are_safe(RADIUS), "{camera:?}");
        }
    }
}

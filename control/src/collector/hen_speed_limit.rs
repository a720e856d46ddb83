//! How a round base gets through a flock. It slows down as it comes near a hen, and creeps for the last part of the way.
//! That nudges her, and she makes room. One that does not may be ill or cornered, so the robot then gives way.
//!
//! Lengths are in metres, angles in radians, and times in seconds.

use clutch_bus::Time;
use clutch_bus::messages::{HenTrack, Twist};
use glam::{DAffine2, DVec2};

use crate::MissionConfig;
use crate::hens::{CREEP_SPEED, HEN_RADIUS, approach_speed, on_floor};

/// The robot creeps within this gap from her. Further off, its speed would take it to that gap in this time.
const CREEP_GAP: f64 = 0.08;
const BRAKING_TIME: f64 = 1.0;
/// A hen that walks at the robot is taken to be where she will be after this time.
const LOOK_AHEAD: f64 = 0.5;
/// Her bearing may be wrong by this much.
const BEARING_ERROR: f64 = 0.3;
/// Omni wheels slip unevenly, so a turn moves the base by up to this much for each radian.
const DRIFT_PER_RADIAN: f64 = 0.035;

/// A sighting counts for this long while its place is well in view, and for this long once it is not.
const MEMORY_IN_VIEW: f64 = 0.5;
const MEMORY_OUT_OF_VIEW: f64 = 3.0;
/// Meanwhile, she is taken to come nearer at this speed.
const UNSEEN_HEN_SPEED: f64 = 0.05;

/// The robot creeps against hens for at most this long. It may do so again once it sees none that is near.
const MAX_NUDGE_TIME: f64 = 4.0;

/// Where one frame has shown a hen.
struct Sighting {
    /// In odometry's frame.
    position: DVec2,
    radius: f64,
    approach_speed: f64,
    stamp: Time,
}

pub(super) struct HenSpeedLimit {
    config: MissionConfig,
    sightings: Vec<Sighting>,
    /// The pose and the stamp of the last frame.
    robot_from_odometry: DAffine2,
    stamp: Time,
    nudge_time: f64,
}

impl HenSpeedLimit {
    pub(super) fn new(config: MissionConfig) -> Self {
        let robot_from_odometry = DAffine2::IDENTITY;
        Self { config, sightings: Vec::new(), robot_from_odometry, stamp: Time::default(), nudge_time: 0.0 }
    }

    /// Takes in one frame. Unconfirmed tracks count too, since a hen at the image's edge shows only for a moment.
    pub(super) fn observe(&mut self, hens: &[HenTrack], odometry_from_robot: DAffine2, stamp: Time) {
        self.robot_from_odometry = odometry_from_robot.inverse();
        self.stamp = stamp;
        self.sightings.retain(|sighting| {
            let bearing = self.robot_from_odometry.transform_point2(sighting.position).to_angle();
            let is_in_view = self.config.blind_spots.is_well_in_view(bearing);
            stamp.since(sighting.stamp).as_secs_f64() < if is_in_view { MEMORY_IN_VIEW } else { MEMORY_OUT_OF_VIEW }
        });
        self.sightings.extend(hens.iter().map(|hen| Sighting {
            position: odometry_from_robot.transform_point2(on_floor(hen.position)),
            radius: hen.radius.into(),
            approach_speed: approach_speed(hen),
            stamp,
        }));
    }

    /// Takes the velocity that the base had in one step.
    pub(super) fn update(&mut self, twist: Twist, seconds: f64) {
        let is_near = |hen: &Sighting| self.age(hen) <= MEMORY_IN_VIEW && self.gap(hen) <= self.config.hen_distance;
        let is_nudged = |hen: &Sighting| self.gap(hen) < 0.0 && on_floor(twist.linear).dot(self.offset(hen)) > 0.0;
        if !self.sightings.iter().any(is_near) {
            self.nudge_time = 0.0;
        } else if self.sightings.iter().any(is_nudged) {
            self.nudge_time += seconds;
        }
    }

    pub(super) fn may_nudge(&self) -> bool {
        self.nudge_time < MAX_NUDGE_TIME
    }

    /// Slows the robot down, and keeps its direction.
    pub(super) fn limit(&self, twist: &mut Twist) {
        for hen in &self.sightings {
            let allowed = CREEP_SPEED + (self.least_gap(hen) - CREEP_GAP).max(0.0) / BRAKING_TIME;
            twist.angular.z = twist.angular.z.clamp(-allowed / DRIFT_PER_RADIAN, allowed / DRIFT_PER_RADIAN);
            let allowed = (allowed - DRIFT_PER_RADIAN * twist.angular.z.abs()).max(0.0);

            let velocity = on_floor(twist.linear);
            let least_angle = (velocity.angle_to(self.offset(hen)).abs() - BEARING_ERROR).max(0.0);
            let speed_towards_her = velocity.length() * least_angle.cos();
            if speed_towards_her > allowed {
                twist.linear.x *= allowed / speed_towards_her;
                twist.linear.y *= allowed / speed_towards_her;
            }
        }
    }

    fn offset(&self, hen: &Sighting) -> DVec2 {
        self.robot_from_odometry.transform_point2(hen.position)
    }

    fn age(&self, hen: &Sighting) -> f64 {
        self.stamp.since(hen.stamp).as_secs_f64()
    }

    /// From the bumper to her footprint, as it was seen.
    fn gap(&self, hen: &Sighting) -> f64 {
        self.offset(hen).length() - self.config.radius - hen.radius
    }

    /// The same, if she is larger than she seemed, and has come nearer.
    fn least_gap(&self, hen: &Sighting) -> f64 {
        // A hen that is seen from the front, or only in part, seems smaller than she is.
        let hidden_part = (HEN_RADIUS - hen.radius).max(0.0);
        self.gap(hen) - hidden_part - UNSEEN_HEN_SPEED * self.age(hen) - LOOK_AHEAD * hen.approach_speed
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use clutch_bus::messages::Vector3;
    use glam::dvec2;

    use super::*;

    const PERIOD: Duration = Duration::from_millis(100);
    const FULL_SPEED: f64 = 0.2;
    /// A part that meets a hen faster than this has bumped her.
    const CONTACT_SPEED: f64 = 0.02;

    /// A robot that wants to drive straight on.
    struct Drive {
        limit: HenSpeedLimit,
        position: DVec2,
        now: Time,
    }

    impl Drive {
        fn new() -> Self {
            Self { limit: HenSpeedLimit::new(MissionConfig::default()), position: DVec2::ZERO, now: Time::default() }
        }

        /// One frame, which shows a hen at this place, and with this radius. It returns the robot's speed.
        fn step(&mut self, hen: Option<(DVec2, f32)>) -> f64 {
            let track = hen.map(|(place, radius)| {
                let DVec2 { x, y } = place - self.position;
                HenTrack { position: Vector3 { x, y, z: 0.0 }, radius, ..HenTrack::default() }
            });
            self.now = Time(self.now.0 + PERIOD);
            self.limit.observe(track.as_slice(), DAffine2::from_translation(self.position), self.now);
            let mut twist = Twist::planar(FULL_SPEED, 0.0);
            self.limit.limit(&mut twist);
            self.limit.update(twist, PERIOD.as_secs_f64());
            self.position.x += twist.linear.x * PERIOD.as_secs_f64();
            twist.linear.x
        }
    }

    #[test]
    fn it_meets_a_hen_at_a_creep_and_gives_up_after_four_seconds_against_her() {
        for side in [0.0, 0.15, -0.25] {
            let hen = dvec2(1.0, side);
            let mut drive = Drive::new();
            assert_eq!(drive.step(Some((hen, 0.13))), FULL_SPEED);
            let mut frames_against_her = 0;
            while drive.limit.may_nudge() {
                let offset = hen - drive.position;
                let speed = drive.step(Some((hen, 0.13)));
                if offset.length() < MissionConfig::default().radius + 0.13 {
                    assert!(speed * offset.normalize().x < CONTACT_SPEED, "{speed} m/s at {offset}");
                    frames_against_her += 1;
                }
                assert!(drive.now.as_secs_f64() < 20.0, "it is still at {}", drive.position);
            }
            assert!((40..=41).contains(&frames_against_her), "{frames_against_her}");

            let speeds: Vec<f64> = (0..31).map(|_| drive.step(None)).collect();
            assert!(drive.limit.may_nudge() && speeds[30] == FULL_SPEED, "{speeds:?}");
        }
    }

    #[test]
    fn a_glimpse_of_a_hen_at_the_edge_of_the_image_slows_it_for_three_seconds() {
        let mut drive = Drive::new();
        drive.step(Some((dvec2(0.2, 0.3), 0.01)));
        let speeds: Vec<f64> = (0..30).map(|_| drive.step(None)).collect();
        assert!(speeds[..29].iter().all(|&speed| speed < 0.03) && speeds[29] == FULL_SPEED, "{speeds:?}");
    }

    #[test]
    fn beside_a_hen_it_turns_slowly_and_drives_away_from_her_at_full_speed() {
        let mut drive = Drive::new();
        drive.step(Some((dvec2(0.34, 0.0), 0.13)));
        let limited = |mut twist: Twist| {
            drive.limit.limit(&mut twist);
            twist
        };
        assert!((0.4..0.5).contains(&limited(Twist::planar(0.0, 0.8)).angular.z));
        assert_eq!(limited(Twist::planar(-FULL_SPEED, 0.0)), Twist::planar(-FULL_SPEED, 0.0));
    }
}

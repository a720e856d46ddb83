//! The velocity to ask for, given the eggs and hens in view.

use clutch_bus::messages::{Place, Sighting, Twist, Vector3};
use clutch_geometry::{Ground, Point, polygon};

/// Turn rate per radian of bearing, and speed per metre still to go; both per second.
const TURN_GAIN: f64 = 1.5;
const SPEED_GAIN: f64 = 1.0;
/// An egg this far to the side, in radians, is turned to on the spot.
const WIDEST_WALKING_BEARING: f64 = 0.6;
/// Near enough, in metres, and straight enough ahead, in radians.
const REACH_TOLERANCE: f64 = 0.01;
const BEARING_TOLERANCE: f64 = 0.05;

/// The limits within which the robot steers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Steering {
    /// In metres a second.
    pub max_speed: f64,
    /// In radians a second.
    pub max_turn_rate: f64,
    /// The distance from an egg at which to stop, in metres.
    pub reach: f64,
    /// The gap to keep between a hen and the line that the robot's middle follows, in metres.
    pub hen_clearance: f64,
}

impl Default for Steering {
    fn default() -> Self {
        Self { max_speed: 0.1, max_turn_rate: 0.6, reach: 0.25, hen_clearance: 0.2 }
    }
}

/// Why the robot does what it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Intent {
    /// Perception is silent, late or talking nonsense.
    Blind,
    /// No egg with a known place is in view.
    NoEgg,
    /// A hen is between the robot and the egg.
    HenInTheWay,
    /// On its way to the nearest egg.
    Approaching,
    /// The egg is within reach, straight ahead.
    Arrived,
    /// It was told to stop or to pause.
    Held,
}

impl std::fmt::Display for Intent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Blind => "stopped: no fresh perception",
            Self::NoEgg => "stopped: no egg in view",
            Self::HenInTheWay => "stopped: a hen is in the way",
            Self::Approaching => "approaching the nearest egg",
            Self::Held => "stopped: told to",
            Self::Arrived => "stopped: the egg is within reach",
        })
    }
}

/// A velocity and its reason.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// Why.
    pub intent: Intent,
    /// Zero unless approaching.
    pub twist: Twist,
}

impl Decision {
    pub(crate) fn stop(intent: Intent) -> Self {
        Self { intent, twist: Twist::default() }
    }
}

impl Steering {
    /// Heads for the nearest egg, unless a hen is in the way.
    pub fn decide(&self, eggs: &[Sighting], hens: &[Sighting]) -> Decision {
        let is_sane = |place: Place| (range(place.position) + place.radius).is_finite() && place.radius >= 0.0;
        if !eggs.iter().chain(hens).filter_map(Sighting::place).all(is_sane) {
            return Decision::stop(Intent::Blind);
        }
        let positions = eggs.iter().filter_map(Sighting::place).map(|egg| egg.position);
        let Some(egg) = positions.min_by(|&a, &b| range(a).total_cmp(&range(b))) else {
            return Decision::stop(Intent::NoEgg);
        };
        // While it turns to the egg the robot still walks straight on, so that way must be free too.
        let ways = [egg, Point::new(self.reach, 0.0, 0.0)];
        let blocks =
            |hen: Place| ways.iter().any(|&end| distance_to_way(hen.position, end) < hen.radius + self.hen_clearance);
        if hens.iter().filter_map(Sighting::place).any(blocks) {
            return Decision::stop(Intent::HenInTheWay);
        }
        let (bearing, to_go) = (libm::atan2(egg.y, egg.x), range(egg) - self.reach);
        if to_go < REACH_TOLERANCE && bearing.abs() < BEARING_TOLERANCE {
            return Decision::stop(Intent::Arrived);
        }
        let facing = (1.0 - bearing.abs() / WIDEST_WALKING_BEARING).max(0.0);
        let speed = (SPEED_GAIN * to_go).clamp(0.0, self.max_speed) * facing;
        let turn = (TURN_GAIN * bearing).clamp(-self.max_turn_rate, self.max_turn_rate);
        let twist = Twist {
            linear: Vector3 { x: speed, ..Vector3::default() },
            angular: Vector3 { z: turn, ..Vector3::default() },
        };
        Decision { intent: Intent::Approaching, twist }
    }
}

/// The distance along the floor.
fn range(point: Point<Ground>) -> f64 {
    libm::hypot(point.x, point.y)
}

/// The distance along the floor from `point` to the straight way from the robot to `end`.
fn distance_to_way(point: Point<Ground>, end: Point<Ground>) -> f64 {
    polygon::distance_to_line([[0.0; 2], [end.x, end.y]], [point.x, point.y])
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn at(x: f64, y: f64, radius: f64) -> Sighting {
        Sighting::new([0.0; 4], 1.0, Some(Place { position: Point::new(x, y, 0.0), radius }))
    }

    #[test]
    fn it_turns_to_the_nearest_egg() {
        let decision = Steering::default().decide(&[at(1.0, -0.3, 0.02), at(0.6, 0.1, 0.02), Sighting::default()], &[]);
        assert!(decision.twist.linear.x > 0.0 && decision.twist.angular.z > 0.0, "{decision:?}");
        assert_eq!(Steering::default().decide(&[Sighting::default()], &[]), Decision::stop(Intent::NoEgg));
    }

    #[test]
    fn only_a_hen_in_the_way_stops_it() {
        let intent = |x, y| Steering::default().decide(&[at(1.0, 0.5, 0.02)], &[at(x, y, 0.12)]).intent;
        for (x, y) in [(0.6, 0.3), (1.1, 0.6), (0.4, -0.2), (0.0, 0.25)] {
            assert_eq!(intent(x, y), Intent::HenInTheWay, "{x} {y}");
        }
        for (x, y) in [(1.6, 0.8), (0.9, -0.3), (0.2, 0.7)] {
            assert_eq!(intent(x, y), Intent::Approaching, "{x} {y}");
        }
    }

    #[test]
    fn nonsense_is_blindness() {
        for hen in [at(f64::NAN, 0.0, 0.1), at(0.5, f64::INFINITY, 0.1), at(0.5, 0.0, -9.0)] {
            assert_eq!(Steering::default().decide(&[at(1.0, 0.0, 0.02)], &[hen]), Decision::stop(Intent::Blind));
        }
    }

    #[test]
    fn from_anywhere_it_arrives_within_its_limits() {
        let (steering, mut dice) = (Steering::default(), rand_pcg::Pcg64Mcg::seed_from_u64(1));
        for _ in 0..200 {
            let (mut x, mut y) = (dice.random_range(0.3..2.0), dice.random_range(-2.0..2.0));
            let arrives = (0..3000).any(|_| {
                let Decision { intent, twist: Twist { linear, angular } } = steering.decide(&[at(x, y, 0.02)], &[]);
                assert!((0.0..=steering.max_speed).contains(&linear.x) && angular.z.abs() <= steering.max_turn_rate);
                let (ahead, (sin, cos)) = (x - linear.x * 0.02, (angular.z * 0.02).sin_cos());
                (x, y) = (ahead * cos + y * sin, y * cos - ahead * sin);
                intent == Intent::Arrived
            });
            assert!(arrives && (x - steering.reach).abs() < 0.011 && y.abs() < 0.015, "{x} {y}");
        }
    }
}

//! Looking over the shoulder before a bend leads into a hen.
//!
//! The camera is at the nose, so a hen can walk up unseen, stand just out of the picture, and stay out of it all the way
//! round a bend. So each place where one could be standing is remembered, and faced before the robot comes too near.

use clutch_bus::messages::Twist;
use glam::{DAffine2, DVec2};

use super::Errand;
use super::travel::{TURN_GAIN, twist};

/// From the robot's circle to a hen's middle, in metres: she is taken to stop at the first, and is all but touched at the second.
const STANDING: f64 = 0.23;
const TOUCHING: f64 = 0.14;
/// Standing so, she is out of a 120° picture beyond the first of these bearings, and well within it at the second. Walking
/// straight on passes the first by a little more than `TOUCHING`.
const HIDDEN: f64 = 1.0;
const PLAIN: f64 = 0.75;
/// Places are this many metres apart, and are forgotten so many metres further off.
const SPACING: f64 = 0.015;
const LEFT_BEHIND: f64 = 0.05;

#[derive(Debug, Default)]
pub(super) struct Shoulders {
    /// In odometry's frame, since a marker's correction is no motion.
    places: Vec<DVec2>,
    /// The one that it is turning to.
    facing: Option<DVec2>,
}

impl Shoulders {
    /// The velocity that is wanted; or first a turn on the spot, to a place that it would come too near.
    pub(super) fn check(&mut self, wanted: Twist, odometry_from_robot: DAffine2, errand: &Errand) -> Twist {
        let (robot_from_odometry, standing) = (odometry_from_robot.inverse(), errand.radius + STANDING);
        let from_robot = |place: &DVec2| robot_from_odometry.transform_point2(*place);
        let is_beyond = |place: &DVec2, bearing: f64| from_robot(place).to_angle().abs() > bearing;
        self.places
            .retain(|place| is_beyond(place, 0.98 * HIDDEN) && from_robot(place).length() < standing + LEFT_BEHIND);
        for bearing in [HIDDEN, -HIDDEN] {
            let place = odometry_from_robot.transform_point2(DVec2::from_angle(bearing) * standing);
            if self.places.iter().all(|other| other.distance(place) > SPACING) {
                self.places.push(place);
            }
        }
        let is_approached =
            |place: DVec2| wanted.linear.x > 0.0 && place.x > 0.0 && place.length() < errand.radius + TOUCHING;
        let too_near = || self.places.iter().copied().find(|place| is_approached(from_robot(place)));
        self.facing = self.facing.filter(|place| is_beyond(place, PLAIN)).or_else(too_near);
        self.facing.map_or(wanted, |place| twist(0.0, TURN_GAIN * from_robot(&place).to_angle(), errand))
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;

    /// The robot's poses, when it wants to walk for 4 s and to turn at this rate.
    fn walk(turn_rate: f64) -> Vec<DAffine2> {
        let (errand, mut shoulders, mut robot) = (Errand::default(), Shoulders::default(), DAffine2::IDENTITY);
        let step = |_| {
            let Twist { linear, angular } = shoulders.check(twist(0.2, turn_rate, &errand), robot, &errand);
            robot *= DAffine2::from_angle_translation(0.02 * angular.z, dvec2(0.02 * linear.x, 0.0));
            robot
        };
        (0..200).map(step).collect()
    }

    #[test]
    fn a_hen_inside_a_bend_is_faced_before_she_is_touched_and_a_straight_way_is_not_held_up() {
        let radius = Errand::default().radius;
        for side in [1.0, -1.0] {
            let hen = DVec2::from_angle(side * HIDDEN) * (radius + STANDING);
            let from_robot = walk(side * 0.3).into_iter().map(|robot| robot.inverse().transform_point2(hen));
            let shown = { from_robot }.find(|hen| hen.to_angle().abs() <= PLAIN).expect("it turns to her");
            assert!(shown.length() > radius + TOUCHING - 0.005, "{shown}");
        }
        assert!(walk(0.0)[199].translation.abs_diff_eq(dvec2(0.8, 0.0), 1e-9));
    }
}

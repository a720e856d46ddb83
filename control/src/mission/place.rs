//! Where the robot is in the pen: odometry, pulled back by the markers on the walls. It is a Kalman filter.

use std::collections::BTreeMap;

use clutch_bus::messages::Markers;
use clutch_geometry::Stance;
use glam::{DAffine2, DMat2, DMat3, DVec2, DVec3, dvec2, dvec3};

use super::Pen;

/// The standard deviations of putting it down at home, in metres and radians.
const AT_HOME: DVec3 = dvec3(0.05, 0.05, 0.1);
/// Odometry's errors are taken to be new after so many metres. The heading's is this share of each turn.
const ERROR_SPAN: f64 = 0.3;
const TURN_ERROR: f64 = 0.02;
/// Of a marker's place: across the line of sight and along it, as shares of its distance; and in metres besides.
const MARKER_ERROR: DVec3 = dvec3(0.01, 0.03, 0.01);
/// A marker that is further off than this square of standard deviations is passed over.
const GATE: f64 = 25.0;
/// Markers that put it further than this from where it took itself to be, in metres or radians, say it was lost.
const LOST: f64 = 0.2;

/// A stance on the floor, as the motion from the robot's ground frame.
pub(super) fn flat(stance: Stance) -> DAffine2 {
    DAffine2::from_angle_translation(stance.angles()[0], dvec2(stance.position.x, stance.position.y))
}

pub(super) fn heading(pose: DAffine2) -> f64 {
    pose.x_axis.to_angle()
}

#[derive(Debug)]
pub(super) struct Place {
    pub(super) pen_from_robot: DAffine2,
    odometry_from_robot: DAffine2,
    /// Of x, y and the heading.
    covariance: DMat3,
    /// Where odometry put each marker when it was last seen, and where it hangs.
    seen: BTreeMap<u32, [DVec2; 2]>,
}

impl Place {
    pub(super) fn at_home(pen: &Pen, stance: Stance) -> Self {
        Self {
            pen_from_robot: DAffine2::from_angle_translation(pen.home[2], pen.home_place()),
            odometry_from_robot: flat(stance),
            covariance: DMat3::from_diagonal(AT_HOME * AT_HOME),
            seen: BTreeMap::new(),
        }
    }

    pub(super) fn position(&self) -> DVec2 {
        self.pen_from_robot.translation
    }

    /// Where the robot was in the pen when it had a stance a moment ago.
    pub(super) fn pen_from(&self, stance: Stance) -> DAffine2 {
        self.pen_from_robot * self.odometry_from_robot.inverse() * flat(stance)
    }

    pub(super) fn advance(&mut self, stance: Stance, odometry_error: f64) {
        let now = self.pen_from(stance);
        let (step, turn) = (now.translation - self.position(), self.pen_from_robot.x_axis.angle_to(now.x_axis));
        let change = DMat3::from_cols(DVec3::X, DVec3::Y, step.perp().extend(1.0));
        let [of_place, of_heading] =
            [odometry_error.powi(2) * step.length(), TURN_ERROR.powi(2) * (turn.abs() + step.length())];
        let noise = DMat3::from_diagonal(dvec3(of_place, of_place, of_heading) * ERROR_SPAN);
        self.covariance = change * self.covariance * change.transpose() + noise;
        (self.pen_from_robot, self.odometry_from_robot) =
            (DAffine2::from_angle_translation(heading(now), now.translation), flat(stance));
    }

    pub(super) fn correct(&mut self, message: &Markers, pen: &Pen) {
        for marker in &message.markers {
            let Some(&(_, hangs)) = pen.markers.iter().find(|(id, _)| *id == marker.id) else { continue };
            let (from_robot, hangs) = (dvec2(marker.position.x, marker.position.y), DVec2::from(hangs));
            let appears = self.pen_from(message.pose.into()).transform_point2(from_robot);
            let (line, distance) = (appears - self.position()).normalize_and_length();
            if !(appears.is_finite() && distance > 0.0) {
                continue;
            }
            self.seen.insert(marker.id, [flat(message.pose.into()).transform_point2(from_robot), hangs]);
            // Across the line of sight and along it, the errors are independent: so they are taken in turn.
            let (mut shift, mut covariance, mut unlikeliness) = (DVec3::ZERO, self.covariance, 0.0);
            for (axis, error) in [(line.perp(), MARKER_ERROR.x), (line, MARKER_ERROR.y)] {
                let slope = axis.extend(axis.dot(line.perp()) * distance);
                let doubt = slope.dot(covariance * slope) + (error * distance + MARKER_ERROR.z).powi(2);
                let (gain, surprise) = (covariance * slope / doubt, axis.dot(hangs - appears) - slope.dot(shift));
                (shift, unlikeliness) = (shift + gain * surprise, unlikeliness + surprise * surprise / doubt);
                covariance -= DMat3::from_cols(gain * gain.x, gain * gain.y, gain * gain.z) * doubt;
            }
            if unlikeliness < GATE {
                self.pen_from_robot = DAffine2::from_angle_translation(
                    heading(self.pen_from_robot) + shift.z,
                    self.position() + shift.truncate(),
                );
                self.covariance = covariance;
            }
        }
    }

    /// After a look around: if the markers say that it is somewhere else altogether, it is. True if so.
    pub(super) fn find_itself(&mut self) -> bool {
        let count = self.seen.len() as f64;
        let [appear, hang] = [0, 1].map(|side| self.seen.values().map(|pair| pair[side]).sum::<DVec2>() / count);
        let turn: DVec2 =
            self.seen.values().map(|&[a, b]| dvec2((a - appear).dot(b - hang), (a - appear).perp_dot(b - hang))).sum();
        let rotation = DMat2::from_angle(turn.to_angle());
        let found = DAffine2::from_mat2_translation(rotation, hang - rotation * appear) * self.odometry_from_robot;
        let error =
            found.translation.distance(self.position()).max(found.x_axis.angle_to(self.pen_from_robot.x_axis).abs());
        let was_lost = count >= 2.0 && error > LOST;
        if was_lost {
            (self.pen_from_robot, self.covariance) = (found, DMat3::from_diagonal(AT_HOME * AT_HOME));
        }
        was_lost
    }
}

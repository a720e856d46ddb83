//! Where the robot is in the pen: an extended Kalman filter on x, y, the heading, and the odometry's scale and drift.
//! Odometry predicts the pose, and the markers on the walls correct it.

use std::collections::{BTreeMap, BTreeSet};

use clutch_bus::messages::Markers;
use clutch_geometry::BodyPose;
use glam::{DAffine2, DVec2, dvec2};
use nalgebra::{Matrix5, Vector5};

use super::marker_map::MarkerMap;
use super::noise::{OdometryStdDevs, marker_std_devs, odometry_std_devs};
use crate::{OdometryCorrection, PointPair, RigidFit};

/// The indices in the state, after x and y.
const HEADING: usize = 2;
const SCALE: usize = 3;
const DRIFT: usize = 4;
/// The standard deviations of the state at the start. The first three say how exactly the robot is put down at home.
const INITIAL_STD_DEVS: [f64; 5] = [0.05, 0.05, 0.1, 0.2, 0.02];
/// The scale and the drift change with the floor. These are their standard deviations after one metre.
const SCALE_CHANGE: f64 = 0.02;
const DRIFT_CHANGE: f64 = 0.001;
/// A marker is an outlier from this squared Mahalanobis distance.
const OUTLIER_GATE: f64 = 25.0;
/// The robot was lost if the markers put it further than this from the estimate, in metres or in radians.
const LOST_THRESHOLD: f64 = 0.2;

/// So many markers tell the robot where it is.
pub(crate) const MIN_MARKERS_FOR_FIX: usize = 2;
/// The markers give no pose if they miss their places by this many metres, as a root mean square.
const MAX_FIT_ERROR: f64 = 0.3;
/// The estimate is wrong if so many sightings in a row were outliers, unless all were of one marker.
const MAX_OUTLIERS: u32 = 12;

/// What the markers alone say of the estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fix {
    /// Too few were seen, or they disagree.
    None,
    Confirmed,
    /// The robot is somewhere else.
    Elsewhere,
}

/// The sightings since the last that agreed with the estimate.
#[derive(Clone, Default)]
struct Outliers {
    count: u32,
    marker_ids: BTreeSet<u32>,
}

/// A body's position on the floor and its heading, as `odometry_from_robot`.
pub(crate) fn planar_pose(body_pose: BodyPose) -> DAffine2 {
    DAffine2::from_angle_translation(body_pose.heading(), dvec2(body_pose.position.x, body_pose.position.y))
}

pub(super) fn heading(pose: DAffine2) -> f64 {
    pose.x_axis.to_angle()
}

/// What the base reports after one step.
pub(crate) struct OdometryStep {
    pub(crate) body_pose: BodyPose,
    /// What the base has already done to its odometry.
    pub(crate) applied: OdometryCorrection,
    /// For how long its feet have stepped since the last report.
    pub(crate) stepping_seconds: f64,
}

#[derive(Clone)]
pub(super) struct PoseFilter {
    pen_from_robot: DAffine2,
    pub(super) correction: OdometryCorrection,
    /// The last odometry.
    odometry_from_robot: DAffine2,
    covariance: Matrix5<f64>,
    /// For each marker that has been seen, by its id: where that last was by the odometry, and where it hangs.
    correspondences: BTreeMap<u32, PointPair>,
    outliers: Outliers,
}

impl PoseFilter {
    pub(super) fn new(pen_from_robot: DAffine2, body_pose: BodyPose, correction: OdometryCorrection) -> Self {
        Self {
            pen_from_robot,
            correction: correction.clamped(),
            odometry_from_robot: planar_pose(body_pose),
            covariance: covariance_of(INITIAL_STD_DEVS),
            correspondences: BTreeMap::new(),
            outliers: Outliers::default(),
        }
    }

    pub(super) fn pen_from_robot(&self) -> DAffine2 {
        self.pen_from_robot
    }

    pub(super) fn position(&self) -> DVec2 {
        self.pen_from_robot.translation
    }

    /// The robot's pose in the pen at a nearby moment, for which its odometry is given.
    pub(super) fn pen_from_robot_at(&self, body_pose: BodyPose) -> DAffine2 {
        self.pen_from_robot * self.odometry_from_robot.inverse() * planar_pose(body_pose)
    }

    /// Moves the estimate by the odometry. `odometry_error` is a standard deviation, as a share of the distance.
    pub(super) fn predict(&mut self, odometry: &OdometryStep, odometry_error: f64) {
        let &OdometryStep { body_pose, applied, stepping_seconds } = odometry;
        let predicted = self.pen_from_robot_at(body_pose);
        let by_drift = self.pen_from_robot.x_axis * stepping_seconds;
        let by_scale = (predicted.translation - self.position() - by_drift * applied.drift) / applied.scale;
        let step = by_scale * self.correction.scale + by_drift * self.correction.drift;
        let turn = self.pen_from_robot.x_axis.angle_to(predicted.x_axis);

        let mut jacobian = Matrix5::identity();
        for (column, derivative) in [(HEADING, step.perp()), (SCALE, by_scale), (DRIFT, by_drift)] {
            jacobian.fixed_view_mut::<2, 1>(0, column).copy_from_slice(&derivative.to_array());
        }
        let OdometryStdDevs { position, heading: turn_std_dev } =
            odometry_std_devs(step.length(), turn, odometry_error);
        let [scale, drift] = [SCALE_CHANGE, DRIFT_CHANGE].map(|change| change * step.length().sqrt());
        let noise = covariance_of([position, position, turn_std_dev, scale, drift]);
        self.covariance = jacobian * self.covariance * jacobian.transpose() + noise;

        // Building the pose from its angle keeps rounding errors out of the rotation matrix.
        self.pen_from_robot = DAffine2::from_angle_translation(heading(predicted), self.position() + step);
        self.odometry_from_robot = planar_pose(body_pose);
    }

    /// Corrects the estimate by the markers of one frame. Markers that have no place are ignored.
    pub(super) fn correct(&mut self, message: &Markers, places: &MarkerMap) {
        let body_pose = BodyPose::from(message.pose);
        for marker in &message.markers {
            let Some(in_pen) = places.position(marker.id) else { continue };
            let in_robot = dvec2(marker.position.x, marker.position.y);
            let observed = self.pen_from_robot_at(body_pose).transform_point2(in_robot);
            let (line_of_sight, distance) = (observed - self.position()).normalize_and_length();
            if observed.is_finite() && distance > 0.0 {
                let in_odometry = planar_pose(body_pose).transform_point2(in_robot);
                self.correspondences.insert(marker.id, PointPair { from: in_odometry, to: in_pen });
                if self.fuse_marker(in_pen - observed, line_of_sight, distance) {
                    self.outliers = Outliers::default();
                } else {
                    self.outliers.count += 1;
                    self.outliers.marker_ids.insert(marker.id);
                }
            }
        }
    }

    /// The Kalman update for one marker. For an outlier it does nothing, and returns false. `residual` leads from where the marker appears to
    /// where it hangs. Its errors across and along the line of sight are independent, so they are fused in turn.
    fn fuse_marker(&mut self, residual: DVec2, line_of_sight: DVec2, distance: f64) -> bool {
        let across = line_of_sight.perp();
        let mut change = Vector5::zeros();
        let mut covariance = self.covariance;
        let mut mahalanobis_squared = 0.0;
        let std_devs = marker_std_devs(distance);
        for (axis, std_dev) in [(across, std_devs.across), (line_of_sight, std_devs.along)] {
            let jacobian = Vector5::new(axis.x, axis.y, axis.dot(across) * distance, 0.0, 0.0);
            let measurement_variance = std_dev.powi(2);
            let innovation = axis.dot(residual) - jacobian.dot(&change);
            let innovation_variance = jacobian.dot(&(covariance * jacobian)) + measurement_variance;
            let gain = covariance * jacobian / innovation_variance;
            change += gain * innovation;
            mahalanobis_squared += innovation * innovation / innovation_variance;
            covariance -= gain * gain.transpose() * innovation_variance;
        }
        let is_inlier = mahalanobis_squared < OUTLIER_GATE;
        if is_inlier {
            self.pen_from_robot = DAffine2::from_angle_translation(
                heading(self.pen_from_robot) + change[HEADING],
                self.position() + dvec2(change.x, change.y),
            );
            let OdometryCorrection { scale, drift } = self.correction;
            self.correction =
                OdometryCorrection { scale: scale + change[SCALE], drift: drift + change[DRIFT] }.clamped();
            self.covariance = covariance;
        }
        is_inlier
    }

    /// Whether the markers keep showing that the robot is not where the estimate has it.
    pub(super) fn is_contradicted(&self) -> bool {
        self.outliers.count >= MAX_OUTLIERS && self.outliers.marker_ids.len() > 1
    }

    /// Forgets where the markers were seen, so that the next fit uses only new sightings.
    pub(super) fn forget_markers(&mut self) {
        self.correspondences.clear();
    }

    /// Restarts the filter from the markers alone, unless its estimate `is_trusted` and they agree with it.
    /// This finds a robot that was not put down at home, for which every marker is an outlier.
    pub(super) fn relocalise(&mut self, is_trusted: bool) -> Fix {
        let Some(pen_from_odometry) = self.fit_markers() else { return Fix::None };
        let fitted = pen_from_odometry * self.odometry_from_robot;
        let position_error = fitted.translation.distance(self.position());
        let heading_error = fitted.x_axis.angle_to(self.pen_from_robot.x_axis).abs();
        let fix = if position_error.max(heading_error) > LOST_THRESHOLD { Fix::Elsewhere } else { Fix::Confirmed };
        if fix == Fix::Elsewhere || !is_trusted {
            self.pen_from_robot = fitted;
            self.covariance = covariance_of(INITIAL_STD_DEVS);
            self.outliers = Outliers::default();
        }
        fix
    }

    /// The `pen_from_odometry` that fits all markers best, by least squares. It takes two markers that agree.
    fn fit_markers(&self) -> Option<DAffine2> {
        let pairs: Vec<PointPair> = self.correspondences.values().copied().collect();
        RigidFit::of(&pairs).filter(|fit| fit.error < MAX_FIT_ERROR).map(|fit| fit.motion)
    }
}

fn covariance_of(std_devs: [f64; 5]) -> Matrix5<f64> {
    Matrix5::from_diagonal(&std_devs.map(|std_dev| std_dev * std_dev).into())
}

//! Graph SLAM: the robot's poses, the markers' places, the camera's tilt and the odometry's scale, solved together.
//!
//! Odometry joins each pose to the next, and each sighting joins a pose to a marker. A marker's printed size gives its
//! distance, and so the scale. It seems to rise or sink with its distance if the tilt is wrong.

use std::collections::BTreeMap;

use clutch_bus::messages::Markers;
use factrs::assign_symbols;
use factrs::containers::FactorBuilder;
use factrs::core::{GaussianNoise, Graph, LevenMarquardt, PriorResidual, Values};
use factrs::linalg::{Const, ForwardProp, Numeric, Vector2, Vector3, VectorX};
use factrs::optimizers::OptError;
use factrs::residuals::Residual3;
use factrs::robust::Cauchy;
use factrs::traits::{Optimizer, Variable};
use factrs::variables::{SE2, VectorVar2, VectorVar3};
use glam::{DAffine2, DVec2, DVec3, dvec2, dvec3};

use super::are_apart;
use crate::mission::{marker_std_devs, odometry_std_devs, planar_pose};

/// A frame's markers are used once the robot has moved by this many metres or turned by this many radians, or if one is new.
const SIGHTING_DISTANCE: f64 = 0.08;
const SIGHTING_ANGLE: f64 = 0.15;
/// Without markers, the graph gets a pose after this many metres.
const MAX_POSE_SPACING: f64 = 0.4;
/// A marker needs this many sightings, since one may be a wrong reading of another.
const MIN_SIGHTINGS: usize = 3;
/// The standard deviations of the scale around 1, and of the tilt around its calibration, in radians.
const SCALE_STD_DEV: f64 = 0.3;
const TILT_STD_DEV: f64 = 0.05;
/// These are added to the standard deviations of each step, in metres and in radians.
const MIN_STEP_STD_DEV: f64 = 0.004;
const MIN_TURN_STD_DEV: f64 = 0.001;
/// The first pose is the origin, to within this.
const ORIGIN_STD_DEV: f64 = 1e-4;
/// A sighting loses weight from about this many standard deviations.
const OUTLIER_SCALE: f64 = 3.0;
/// There is no solution if more than this share of the sightings miss their marker by this share of its distance.
const MAX_OUTLIER_SHARE: f64 = 0.25;
const OUTLIER_ERROR: f64 = 0.2;

// The calibration is the odometry's scale, and the error of the tilt.
assign_symbols!(PoseKey: SE2; MarkerKey: VectorVar3; CalibrationKey: VectorVar2);

/// A pose of the robot, relative to a pose of the graph.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pose: usize,
    /// By the odometry.
    pose_from_robot: DAffine2,
}

struct Sighting {
    pose: usize,
    /// In the ground frame.
    position: DVec3,
}

#[derive(Default)]
pub(super) struct PoseGraph {
    /// Each pose, as `odometry_from_robot`.
    poses: Vec<DAffine2>,
    /// By the markers' ids.
    sightings: BTreeMap<u32, Vec<Sighting>>,
}

/// Positions are in the frame of the first pose, which is home.
pub(super) struct Solution {
    poses: Vec<DAffine2>,
    pub(super) markers: BTreeMap<u32, DVec2>,
    /// The true length of one metre of odometry.
    pub(super) odometry_scale: f64,
    /// How much further down the camera looks than its calibration says, in radians.
    pub(super) tilt_error: f64,
}

impl Solution {
    pub(super) fn home_from_robot(&self, Anchor { pose, mut pose_from_robot }: Anchor) -> DAffine2 {
        pose_from_robot.translation *= self.odometry_scale;
        self.poses[pose] * pose_from_robot
    }
}

impl PoseGraph {
    /// Ties a pose to the graph, which gets a new pose if its last is too far away.
    pub(super) fn anchor(&mut self, odometry_from_robot: DAffine2) -> Anchor {
        if self.poses.last().is_none_or(|&last| are_apart(last, odometry_from_robot, MAX_POSE_SPACING, f64::MAX)) {
            self.poses.push(odometry_from_robot);
        }
        let pose = self.poses.len() - 1;
        Anchor { pose, pose_from_robot: self.poses[pose].inverse() * odometry_from_robot }
    }

    pub(super) fn add_markers(&mut self, message: &Markers) {
        let odometry_from_robot = planar_pose(message.pose.into());
        let pose = self.poses.len();
        let mut is_used = false;
        for marker in &message.markers {
            let position = dvec3(marker.position.x, marker.position.y, marker.position.z);
            let sightings = self.sightings.entry(marker.id).or_default();
            let is_far = |last: &Sighting| {
                last.pose < pose
                    && are_apart(self.poses[last.pose], odometry_from_robot, SIGHTING_DISTANCE, SIGHTING_ANGLE)
            };
            if position.is_finite() && sightings.last().is_none_or(is_far) {
                sightings.push(Sighting { pose, position });
                is_used = true;
            }
        }
        if is_used {
            self.poses.push(odometry_from_robot);
        }
    }

    fn markers(&self) -> impl Iterator<Item = (u32, &[Sighting])> {
        self.sightings.iter().filter(|(_, all)| all.len() >= MIN_SIGHTINGS).map(|(&id, all)| (id, all.as_slice()))
    }

    /// `lens` is in the ground frame, and `odometry_error` is a standard deviation, as a share of the distance.
    pub(super) fn solve(&self, lens: DVec3, odometry_error: f64) -> Option<Solution> {
        // The robust cost would ignore the markers that close a long loop, so a plain one comes first.
        let mut values = self.initial_values();
        for is_robust in [false, true] {
            let mut optimiser = LevenMarquardt::new_default(self.factors(lens, odometry_error, is_robust));
            values = match optimiser.optimize(values.clone()) {
                Ok(values) | Err(OptError::MaxIterations(values)) => values,
                // No step lowers the cost any further.
                Err(OptError::FailedToStep) => values,
                Err(OptError::InvalidSystem) => return None,
            };
        }
        let to_pose = |pose: &SE2| {
            DAffine2::from_angle_translation(rounded(pose.theta()), dvec2(pose.x(), pose.y()).map(rounded))
        };
        let place = |id: u32| values.get(MarkerKey(id)).map(|marker| (id, dvec2(marker[0], marker[1]).map(rounded)));
        let calibration = values.get(CalibrationKey(0))?;
        let solution = Solution {
            poses: (0..self.poses.len()).map(|pose| values.get(key(pose)).map(to_pose)).collect::<Option<_>>()?,
            markers: self.markers().map(|(id, _)| place(id)).collect::<Option<_>>()?,
            odometry_scale: rounded(calibration[0]),
            tilt_error: rounded(calibration[1]),
        };
        (solution.poses.iter().all(DAffine2::is_finite) && self.agrees_with(&solution)).then_some(solution)
    }

    /// The odometry as it is, and each marker where it was first seen.
    fn initial_values(&self) -> Values {
        let home_from_robot = |pose: usize| self.poses[0].inverse() * self.poses[pose];
        let mut values = Values::new();
        values.insert(CalibrationKey(0), VectorVar2::new(1.0, 0.0));
        for pose in 0..self.poses.len() {
            values.insert(key(pose), to_se2(home_from_robot(pose)));
        }
        for (id, sightings) in self.markers() {
            let Sighting { pose, position } = sightings[0];
            let DVec2 { x, y } = home_from_robot(pose).transform_point2(position.truncate());
            values.insert(MarkerKey(id), VectorVar3::new(x, y, position.z));
        }
        values
    }

    fn factors(&self, lens: DVec3, odometry_error: f64, is_robust: bool) -> Graph {
        let calibration = CalibrationKey(0);
        let mut graph = Graph::new();
        let origin = FactorBuilder::new1(PriorResidual::new(SE2::identity()), key(0));
        graph.add_factor(origin.noise(GaussianNoise::<3>::from_scalar_sigma(ORIGIN_STD_DEV)).build());
        let as_calibrated = FactorBuilder::new1(PriorResidual::new(VectorVar2::new(1.0, 0.0)), calibration);
        graph
            .add_factor(as_calibrated.noise(GaussianNoise::<2>::from_diag_sigmas(SCALE_STD_DEV, TILT_STD_DEV)).build());

        for (pose, [from, to]) in self.poses.array_windows().enumerate() {
            let step = from.inverse() * *to;
            let turn = step.x_axis.to_angle();
            let std_devs = odometry_std_devs(step.translation.length(), turn, odometry_error);
            let position = std_devs.position + MIN_STEP_STD_DEV;
            let noise = GaussianNoise::<3>::from_diag_sigmas(position, position, std_devs.heading + MIN_TURN_STD_DEV);
            let residual = OdometryResidual { step: to_se2(step) };
            graph.add_factor(FactorBuilder::new3(residual, key(pose), key(pose + 1), calibration).noise(noise).build());
        }
        for (id, sightings) in self.markers() {
            for &Sighting { pose, position } in sightings {
                let std_devs = marker_std_devs(position.distance(lens));
                let noise = GaussianNoise::<3>::from_diag_sigmas(std_devs.along, std_devs.across, std_devs.across);
                let residual = SightingResidual { lens, from_lens: position - lens };
                let factor = FactorBuilder::new3(residual, key(pose), MarkerKey(id), calibration).noise(noise);
                graph.add_factor(if is_robust { factor.robust(Cauchy::new(OUTLIER_SCALE)) } else { factor }.build());
            }
        }
        graph
    }

    /// Whether most sightings of each marker lead to its place.
    fn agrees_with(&self, solution: &Solution) -> bool {
        self.markers().all(|(id, sightings)| {
            let is_outlier = |Sighting { pose, position }: &&Sighting| {
                let seen_at = solution.poses[*pose].transform_point2(position.truncate());
                seen_at.distance(solution.markers[&id]) > OUTLIER_ERROR * position.length()
            };
            sightings.iter().filter(is_outlier).count() as f64 <= MAX_OUTLIER_SHARE * sightings.len() as f64
        })
    }
}

/// The solver's last digits depend on the processor's vector instructions, and a walk must give the same map on each.
fn rounded(value: f64) -> f64 {
    (value * 1e5).round() / 1e5
}

fn key(pose: usize) -> PoseKey {
    PoseKey(pose as u32)
}

fn to_se2(pose: DAffine2) -> SE2 {
    SE2::new(pose.x_axis.to_angle(), pose.translation.x, pose.translation.y)
}

/// How the motion between two poses differs from the odometry's step: in x, in y, and in the heading.
#[derive(Clone, Debug)]
struct OdometryResidual {
    step: SE2,
}

#[factrs::mark]
impl Residual3 for OdometryResidual {
    type V1 = SE2;
    type V2 = SE2;
    type V3 = VectorVar2;
    type DimIn = Const<8>;
    type DimOut = Const<3>;
    type Differ = ForwardProp<Const<8>>;

    fn residual3<T: Numeric>(&self, from: SE2<T>, to: SE2<T>, calibration: VectorVar2<T>) -> VectorX<T> {
        let motion = from.inverse().compose(&to);
        let step = self.step.cast::<T>();
        let shift = motion.xy() - step.xy() * calibration[0];
        VectorX::from_row_slice(&[shift.x, shift.y, motion.rot().ominus(step.rot())[0]])
    }
}

/// How a marker's place differs from where it was seen: along the line of sight, across it, and upwards.
#[derive(Clone, Debug)]
struct SightingResidual {
    lens: DVec3,
    /// As the calibration gives it.
    from_lens: DVec3,
}

#[factrs::mark]
impl Residual3 for SightingResidual {
    type V1 = SE2;
    type V2 = VectorVar3;
    type V3 = VectorVar2;
    type DimIn = Const<8>;
    type DimOut = Const<3>;
    type Differ = ForwardProp<Const<8>>;

    fn residual3<T: Numeric>(&self, pose: SE2<T>, marker: VectorVar3<T>, calibration: VectorVar2<T>) -> VectorX<T> {
        let cast = |vector: DVec3| Vector3::from(vector.to_array().map(T::from));
        let in_robot = pose.inverse().compose(&SE2::new(T::from(0.0), marker[0], marker[1]));
        let expected = Vector3::new(in_robot.x(), in_robot.y(), marker[2]) - cast(self.lens);
        let seen = cast(self.from_lens);
        let (sin, cos) = calibration[1].sin_cos();
        let error = expected - Vector3::new(seen.x * cos + seen.z * sin, seen.y, seen.z * cos - seen.x * sin);
        let along = Vector2::from(self.from_lens.truncate().normalize_or(DVec2::X).to_array().map(T::from));
        VectorX::from_row_slice(&[error.xy().dot(&along), along.perp(&error.xy()), error.z])
    }
}

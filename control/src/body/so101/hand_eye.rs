//! Finds the camera's place and the joints' true zeros, from a printed marker that the jaws show in many poses.
//!
//! The floor has already given the camera's height, pitch and roll. Least squares give the rest, with the card's place
//! in the jaws. Each unknown is also drawn weakly to its drawn value, since some of them look alike in the picture.

use std::f64::consts::FRAC_PI_2;

use clutch_geometry::{Intrinsics, Mount, Pixel, Point};
use glam::{DVec2, DVec3, dvec2, dvec3};
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

use super::kinematics::{HandPose, forward_kinematics};
use super::{Angles, CORRECTED_JOINTS, So101, So101Arm};
use crate::Fault;
use crate::body::dimensions::DIMENSIONS;
use crate::body::{Arm, ArmCommand, ArmState, ArmTask, Posture};

/// The side of the marker's black square, and how far its middle is beyond the fingertips.
pub const MARKER_SIDE: f64 = 0.04;
const CARD_OVERHANG: f64 = 0.03;
/// The jaws open this far for the card.
const CARD_OPENING: f64 = 0.02;
/// The poses have the card this far ahead of the lens and this far below it, with the hand pitched so.
const DISTANCES: [(f64, f64, f64); 4] = [(0.13, 0.05, 1.3), (0.17, 0.02, 1.05), (0.2, 0.06, 1.05), (0.16, 0.1, 1.45)];
/// At each they have these azimuths and rolls.
const TURNS: [(f64, f64); 4] = [(-0.3, 0.5), (-0.1, -0.4), (0.1, 0.4), (0.3, -0.5)];
const MIN_VIEWS: usize = 10;

/// The standard deviations of the unknowns: the camera's x, y and yaw; the zeros of the four joints from the second on;
/// and the card's x, y, z and turn in the jaws.
const PRIORS: [f64; 11] = [0.02, 0.02, 0.1, 0.05, 0.05, 0.2, 0.2, 0.02, 0.02, 0.0005, 1.0];
/// That of a corner as the camera sees it, in radians. Most of it is the joints' backlash.
const CORNER_ERROR: f64 = 0.006;
/// A fit whose corners are further off than this, in radians, does not describe this arm.
const MAX_RMS: f64 = 0.02;
const DIFFERENCE_STEP: f64 = 1e-6;

/// The arm, as it holds the card into the camera's view.
pub struct CardHolder {
    arm: So101Arm,
    poses: Vec<HandPose>,
}

impl CardHolder {
    /// For a camera that is about at `mount`.
    pub fn new(arm: So101Arm, model: &So101, mount: &Mount) -> Result<Self, HandEyeError> {
        let lens = DVec3::from(<[f64; 3]>::from(mount.position)) - model.origin();
        let mut poses = Vec::new();
        for (index, (ahead, below, pitch)) in DISTANCES.into_iter().enumerate() {
            let tip = dvec2(lens.x + ahead, lens.z - below) - DVec2::from_angle(-pitch) * CARD_OVERHANG;
            // Going to and fro takes the backlash up from both sides.
            let side = if index % 2 == 0 { 1.0 } else { -1.0 };
            let pose =
                |(azimuth, roll)| HandPose { azimuth: side * azimuth, radius: tip.x, height: tip.y, pitch, roll };
            poses.extend(TURNS.into_iter().map(pose).filter(|&pose| model.reaches(pose)));
        }
        if poses.len() < MIN_VIEWS { Err(HandEyeError::OutOfReach) } else { Ok(Self { arm, poses }) }
    }

    /// The number of poses.
    pub fn pose_count(&self) -> usize {
        self.poses.len()
    }

    /// Begins to move to a pose, with the jaws shut on the card or open.
    pub fn show(&mut self, pose: usize, is_open: bool) {
        self.arm.show(self.poses[pose], is_open.then_some(CARD_OPENING));
    }

    /// One control period with a task, or else of the motion to a pose. A fault switches the servos off.
    pub fn step(&mut self, task: Option<ArmTask>, seconds: f64) -> Result<ArmState, Fault> {
        let state = match task {
            Some(task) => self.arm.step(&ArmCommand { task, posture: Posture::default() }, seconds),
            None => self.arm.go_on(seconds),
        };
        state.inspect_err(|_| self.arm.switch_off())
    }

    /// The joints as they are now, with the marker's corners in a picture that was just taken.
    pub fn view(&self, corners: [Pixel; 4]) -> View {
        View { angles: self.arm.measured(), corners }
    }
}

/// One sighting of the marker.
#[derive(Clone, Copy, Debug)]
pub struct View {
    angles: Angles,
    /// Anticlockwise in the picture, from any of them, but always the same.
    corners: [Pixel; 4],
}

/// What the views have shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HandEyeFit {
    /// The camera's place.
    pub mount: Mount,
    /// The arm, with its joints' corrections.
    pub model: So101,
    /// How far the corners are from where the result has them, in radians, as a root mean square.
    pub rms: f64,
}

/// Why the views give no result.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum HandEyeError {
    /// Too few of the poses can be taken.
    #[error("the arm cannot hold a card before this camera; check [mount], and `deck_m` under [arm]")]
    OutOfReach,
    /// The marker was found in only this many poses.
    #[error(
        "the marker was seen in only {0} poses, and {MIN_VIEWS} are needed; turn it to the camera, and give it light"
    )]
    TooFewViews(usize),
    /// The best fit is this many degrees off.
    #[error(
        "the views disagree by {0:.1}°; check that the card does not slip or bend, and calibrate the lens and the mount"
    )]
    Inconsistent(f64),
}

/// Solves for an arm and a camera that are about as described.
pub fn fit(views: &[View], model: &So101, mount: &Mount, lens: &Intrinsics) -> Result<HandEyeFit, HandEyeError> {
    if views.len() < MIN_VIEWS {
        return Err(HandEyeError::TooFewViews(views.len()));
    }
    // It is not known which corner comes first, so each is tried.
    let solved = [0.0, 1.0, 2.0, 3.0].map(|quarters| {
        let card_turn = quarters * FRAC_PI_2;
        let problem = Problem { views, model, mount, lens, card_turn, unknowns: DVector::zeros(PRIORS.len()) };
        LevenbergMarquardt::new().minimize(problem).0
    });
    let best = solved.into_iter().min_by(|a, b| a.rms().total_cmp(&b.rms())).expect("there are four");
    let rms = best.rms();
    if rms.is_nan() || rms > MAX_RMS {
        return Err(HandEyeError::Inconsistent(rms.to_degrees()));
    }
    let (mount, zeros, _) = best.unpack(&best.unknowns);
    let mut model = model.clone();
    for (calibration, zero) in model.calibration[CORRECTED_JOINTS].iter_mut().zip(zeros) {
        *calibration.correction.get_or_insert(0.0) += zero;
    }
    Ok(HandEyeFit { mount, model, rms })
}

struct Problem<'a> {
    views: &'a [View],
    model: &'a So101,
    mount: &'a Mount,
    lens: &'a Intrinsics,
    card_turn: f64,
    /// Each is a difference from its drawn value, in the order of [`PRIORS`].
    unknowns: DVector<f64>,
}

impl Problem<'_> {
    /// The mount, the joints' zeros, and the marker's corners in the hand's frame.
    fn unpack(&self, unknowns: &DVector<f64>) -> (Mount, [f64; 4], [DVec3; 4]) {
        let [x, y, yaw, lift, elbow, wrist, roll, card_x, card_y, card_z, turn] =
            std::array::from_fn(|index| unknowns[index]);
        let drawn = self.mount.position;
        let position = Point::new(drawn.x + x, drawn.y + y, drawn.z);
        // The card lies on the fixed finger, or on the rim of its pad.
        let face = DIMENSIONS.arm.fingertip[1] + 2.0 * self.model.pad_thickness;
        let centre = dvec3(CARD_OVERHANG + card_x, card_y, face + card_z);
        let corners = [0.0, 1.0, 2.0, 3.0].map(|quarters: f64| {
            let angle = self.card_turn + turn - quarters * FRAC_PI_2;
            centre + DVec2::from_angle(angle).rotate(DVec2::splat(MARKER_SIDE / 2.0)).extend(0.0)
        });
        (Mount { position, yaw: self.mount.yaw + yaw, ..*self.mount }, [lift, elbow, wrist, roll], corners)
    }

    /// For each corner of each view, the difference between two unit vectors: where it should be seen, and where it was.
    fn errors(&self, unknowns: &DVector<f64>) -> Vec<f64> {
        let (mount, zeros, corners) = self.unpack(unknowns);
        let optical_from_body = mount.ground_from_optical().inverse();
        let direction = |point| DVec3::from(<[f64; 3]>::from(point)).normalize();
        let mut errors = Vec::new();
        for &View { mut angles, corners: pixels } in self.views {
            angles[CORRECTED_JOINTS].iter_mut().zip(zeros).for_each(|(angle, zero)| *angle += zero);
            let hand = forward_kinematics(&angles);
            for (corner, pixel) in corners.into_iter().zip(pixels) {
                let DVec3 { x, y, z } = self.model.origin() + hand.position() + hand.rotation() * corner;
                let seen = self.lens.unproject(pixel).map_or(DVec3::ZERO, direction);
                errors.extend((direction(optical_from_body * Point::new(x, y, z)) - seen).to_array());
            }
        }
        errors
    }

    fn rms(&self) -> f64 {
        DVector::from(self.errors(&self.unknowns)).norm() / (4.0 * self.views.len() as f64).sqrt()
    }

    fn residuals_at(&self, unknowns: &DVector<f64>) -> DVector<f64> {
        let corners = self.errors(unknowns).into_iter().map(|error| error / CORNER_ERROR);
        let priors = unknowns.iter().zip(PRIORS).map(|(unknown, std_dev)| unknown / std_dev);
        corners.chain(priors).collect::<Vec<_>>().into()
    }
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, unknowns: &DVector<f64>) {
        self.unknowns.copy_from(unknowns);
    }

    fn params(&self) -> DVector<f64> {
        self.unknowns.clone()
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(self.residuals_at(&self.unknowns))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let here = self.residuals_at(&self.unknowns);
        let column = |index: usize| {
            let mut moved = self.params();
            moved[index] += DIFFERENCE_STEP;
            (self.residuals_at(&moved) - &here) / DIFFERENCE_STEP
        };
        Some(DMatrix::from_columns(&(0..PRIORS.len()).map(column).collect::<Vec<_>>()))
    }
}

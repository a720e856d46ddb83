//! The steps of a pick, of a stow, and of the way back.
//!
//! Between them the hand goes round on a *ring*: a circle that is clear of the camera and above the eggs in the basket.
//! It leaves the ring outwards and down, and so stays under the roof of a nest box.

use std::f64::consts::{FRAC_PI_2, PI};

use clutch_bus::messages::Grasp;
use clutch_geometry::{BodyPose, Point};
use glam::{DVec3, dvec3};

use super::kinematics::{HandPose, forward_kinematics};
use super::{Angles, ELBOW, So101};
use crate::body::Posture;
use crate::body::arm::EggWidth;
use crate::body::dimensions::DIMENSIONS;

/// Where the hand waits: on the ring, out of view, and within the circle in which the body turns.
pub(super) const REST: HandPose = HandPose { azimuth: 1.35, radius: 0.145, height: 0.105, pitch: 1.1, roll: FRAC_PI_2 };
/// Switched off, the arm lies against its stops: turned aside, folded back, and with the hand up.
const PARKED: Angles = [-1.75, -1.7, 1.53, -1.6, -1.52, 0.0];
/// An egg's middle is held this far from the fingertips.
pub(super) const GRASP_DEPTH: f64 = 0.015;
/// An egg that has sunk into litter lies further away than it seems, and lower. The hand allows so much for that.
const SUNK_EGG_FURTHER: f64 = 0.003;
const SUNK_EGG_LOWER: f64 = 0.002;
/// That never takes it below this height, at which the moving jaw would drag on a firm floor.
const LOWEST_SUNK_HEIGHT: f64 = 0.02;
/// If it drags all the same, the hand rises by this much, once or twice.
const FREEING_RISE: f64 = 0.004;
/// The room that each open finger has beside an egg, for the errors of the camera and of the arm.
const CLEARANCE: f64 = 0.012;
/// The jaws open this much further than an egg is wide, to let it go, and at least this wide. A small egg rolls about in its
/// pocket, and the pads' rims must not lift it out again.
const RELEASE_GAP: f64 = 0.014;
const MIN_RELEASE_WIDTH: f64 = 0.062;
/// The hand pauses this far above an egg. Over a pocket it takes the first of these that its wrist allows.
const HOVER_HEIGHT: f64 = 0.06;
const POCKET_HOVER_HEIGHTS: [f64; 3] = [0.03, 0.024, 0.02];
/// The fingertips stay this far above the sill in a pocket's rim.
const SILL_CLEARANCE: f64 = 0.003;
/// The middle of the largest egg is this far above the floor.
const MAX_EGG_HEIGHT: f64 = 0.025;
/// No egg's middle is taken to be nearer to the floor than this.
const MIN_EGG_HEIGHT: f64 = 0.017;
/// Jaws that close across the arm lean outwards by this angle, which keeps the hand off a wall behind the egg. To reach
/// further, the hand leans in such steps, up to a limit.
const USUAL_TILT: f64 = 0.55;
const TILT_STEP: f64 = 0.05;
const MAX_TILT: f64 = 0.65;
/// A hand must be able to go this much further out, since a straight arm has no play.
const REACH_MARGIN: f64 = 0.01;
/// Of the two rolls that close the jaws along one line, the one from here to half a turn more is taken.
const LEAST_ROLL: f64 = -1.0;
/// After an aborted grasp, an egg is put down here, from the deck under the first joint.
const PUT_DOWN_PLACE: [f64; 2] = [0.23, 0.06];
/// A hand that points down by less than this is not at an egg or a pocket.
const MIN_WORKING_PITCH: f64 = 0.5;
/// With its elbow above this angle, the arm is bent as its inverse kinematics bend it.
const MIN_ELBOW_UP: f64 = -1.25;

/// One thing that the arm does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// Begin to move the jaw to this angle, and go on.
    Jaw(f64),
    /// Begin to close the jaw, and go on. An open jaw at rest would stand out of the circle in which the body turns.
    Shut,
    /// Begin to have the base lower itself this far, and go on.
    Crouch(f64),
    /// Move the hand to a pose, on a line in its coordinates.
    Move(HandPose),
    /// Move each joint to its angle.
    Turn(Angles),
    /// Wait until the arm, the jaw and the base have got there.
    Settle,
    /// Move the hand to rest, and wait for the base. One that has just picked an egg stays, since a stow comes next.
    Rest,
    /// Move the hand down by this much, or until it touches something.
    Descend(f64),
    /// Move the hand up by this much.
    Rise(f64),
    /// Close the jaw until it stops, while the hand moves this far towards it. A hand that stopped short of its
    /// descent's end has landed on something, and leaves its jaws open until it has risen.
    Grip(f64),
    /// If the jaw has caught on the floor, raise the hand by this much while the jaw goes on closing.
    FreeJaw(f64),
    /// Open the jaw to let an egg go. If its descent into a pocket stopped short, the egg is laid on the floor instead.
    Release,
    /// If the jaws hold something, lay it on the floor.
    PutDown,
}

/// What the arm cannot get to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreachable {
    /// An egg at the mission's reach.
    Egg,
    /// The pocket with this index.
    Pocket(usize),
    /// The pose in which it is carried.
    Rest,
}

/// An egg that the jaws are to take or to leave.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// Its middle, from the deck under the first joint.
    position: DVec3,
    /// The direction of its long axis.
    heading: f64,
    /// The width of the room that it is to have between the fingers.
    gap: f64,
}

impl So101 {
    /// Checks that the arm can take an egg that is `reach` ahead, whichever way it lies, and stow it in every pocket.
    pub fn check(&self, reach: f64, posture: Posture) -> Result<(), Unreachable> {
        if !self.reaches(REST) {
            return Err(Unreachable::Rest);
        }
        if let Some(pocket) = (0..self.pockets.len()).find(|&pocket| self.stow(pocket, MAX_EGG_HEIGHT).is_none()) {
            return Err(Unreachable::Pocket(pocket));
        }
        let can_put_down = !self.put_down(EggWidth::TYPICAL.0, posture).is_empty();
        if can_put_down && self.reaches_floor(reach, posture) { Ok(()) } else { Err(Unreachable::Egg) }
    }

    pub(super) fn reaches_floor(&self, reach: f64, posture: Posture) -> bool {
        let body_pose = BodyPose::from_angles(Point::new(0.0, 0.0, posture.rise), 0.0, 0.0, 0.0);
        let position = Point::<()>::new(reach, 0.0, EggWidth::TYPICAL.radius()).into();
        [0.0, 0.8, 1.6, -0.8].into_iter().all(|heading| {
            self.pick(&Grasp { position, heading, ..Grasp::default() }, EggWidth::TYPICAL, body_pose, posture).is_some()
        })
    }

    /// `None` if the egg is out of reach.
    pub(super) fn pick(
        &self,
        grasp: &Grasp,
        width: EggWidth,
        body_pose: BodyPose,
        posture: Posture,
    ) -> Option<Vec<Step>> {
        let egg = grasp.position;
        let sinkage = (egg_height(grasp) - LOWEST_SUNK_HEIGHT).clamp(0.0, SUNK_EGG_LOWER);
        let aim = Point::new(egg.x + SUNK_EGG_FURTHER, egg.y, egg_height(grasp) - sinkage);
        let in_body = body_pose.ground_from_body().inverse() * aim;
        let position = dvec3(in_body.x, in_body.y, in_body.z + posture.max_crouch) - self.origin();
        // A pad's rim stands out by about as much as the pad is thick.
        let clearance = CLEARANCE + self.pad_thickness;
        let heading = if grasp.heading.is_finite() { grasp.heading.into() } else { 0.0 };
        let target = Target { position, heading, gap: width.0 + 2.0 * clearance };
        let at_egg = self.pose_on_floor(target)?;
        let mut steps = vec![Step::Jaw(self.jaw_angle(target.gap, GRASP_DEPTH))];
        let grip = [Step::Grip(clearance), Step::FreeJaw(FREEING_RISE), Step::FreeJaw(FREEING_RISE)];
        steps.extend(visit_floor(at_egg, &grip, posture));
        Some(steps)
    }

    /// For an egg that was picked with its middle `egg_height` above the floor. `None` if the pocket is out of reach.
    pub(super) fn stow(&self, pocket: usize, egg_height: f64) -> Option<Vec<Step>> {
        // Because of the sill, a small egg drops a few millimetres onto the padding.
        let height = egg_height.clamp(DIMENSIONS.basket.sill_height + SILL_CLEARANCE + GRASP_DEPTH, MAX_EGG_HEIGHT);
        let position = DVec3::from(*self.pockets.get(pocket)?) + DVec3::Z * height - self.origin();
        let target = Target { position, heading: FRAC_PI_2, gap: 2.0 * egg_height.min(MAX_EGG_HEIGHT) };
        let in_pocket = self.pose_at(target, FRAC_PI_2);
        let hover = POCKET_HOVER_HEIGHTS.into_iter().find(|&height| self.reaches(in_pocket.raised(height)))?;
        self.reaches(in_pocket).then(|| {
            vec![
                Step::Move(on_ring(in_pocket)),
                Step::Move(in_pocket.raised(hover)),
                Step::Settle,
                Step::Descend(hover),
                Step::Release,
                Step::Settle,
                Step::Rise(hover),
                Step::Move(on_ring(in_pocket)),
                Step::Shut,
                Step::Move(REST),
                Step::Settle,
            ]
        })
    }

    /// From any angles to rest. Since the jaws may hold an egg, they then close to feel for one.
    pub(super) fn withdraw(&self, from: &Angles, posture: Posture) -> Vec<Step> {
        let pose = forward_kinematics(from);
        let ring = on_ring(pose);
        let mut steps = Vec::new();
        if pose.pitch > MIN_WORKING_PITCH && from[ELBOW] > MIN_ELBOW_UP {
            // In a nest box the hand rises only as far as it must.
            let hover = posture.max_crouch - posture.rise - self.origin().z + HOVER_HEIGHT;
            let over_basket =
                DIMENSIONS.basket.pockets[0][2] + DIMENSIONS.basket.rim_height + MAX_EGG_HEIGHT - GRASP_DEPTH;
            let rise =
                (if pose.radius < REST.radius { over_basket } else { hover } - pose.height).clamp(0.0, HOVER_HEIGHT);
            steps.extend([Step::Rise(rise), Step::Move(ring)]);
        } else {
            steps.push(Step::Turn(self.angles_for(ring)));
        }
        steps.extend([Step::Crouch(0.0), Step::Rest, Step::Grip(0.0), Step::PutDown]);
        steps
    }

    pub(super) fn put_down(&self, width: f64, posture: Posture) -> Vec<Step> {
        let [x, y] = PUT_DOWN_PLACE;
        let position = dvec3(x, y, posture.max_crouch - posture.rise - self.origin().z + width / 2.0);
        let at_floor = self.pose_on_floor(Target { position, heading: 0.0, gap: width });
        at_floor.map(|pose| visit_floor(pose, &[Step::Release], posture)).unwrap_or_default()
    }

    /// From rest.
    pub(super) fn park(&self) -> Vec<Step> {
        let aside = HandPose { azimuth: -PARKED[0], ..REST };
        vec![Step::Grip(0.0), Step::Move(aside), Step::Turn(self.clamp(PARKED)), Step::Settle]
    }

    /// From rest or from another such pose, with the jaws as they are.
    pub(super) fn show(&self, pose: HandPose, is_at_rest: bool) -> Vec<Step> {
        let by_ring = is_at_rest.then_some(Step::Move(on_ring(pose)));
        by_ring.into_iter().chain([Step::Move(pose), Step::Settle]).collect()
    }

    /// The jaw's angle that lets go what it holds at this one.
    pub(super) fn release_angle(&self, holding: f64) -> f64 {
        self.jaw_angle((self.held_width(holding, GRASP_DEPTH) + RELEASE_GAP).max(MIN_RELEASE_WIDTH), GRASP_DEPTH)
    }

    /// The most upright pose that reaches an egg, and the point above it.
    fn pose_on_floor(&self, target: Target) -> Option<HandPose> {
        // Fingers that lean while they close along the arm would come down to different heights.
        let across_arm = (target.heading - target.position.truncate().to_angle()).cos().powi(8);
        let tilts = std::iter::successors(Some(USUAL_TILT * across_arm), |tilt| Some(tilt + TILT_STEP));
        tilts.take_while(|&tilt| tilt <= MAX_TILT).map(|tilt| self.pose_at(target, FRAC_PI_2 - tilt)).find(|&pose| {
            let further = HandPose { radius: pose.radius + REACH_MARGIN, ..pose };
            [pose, further, further.raised(HOVER_HEIGHT)].into_iter().all(|pose| self.reaches(pose))
        })
    }

    /// The pose with this pitch that has the egg midway between the fingers. The egg is then off the hand's axis, so the
    /// azimuth and the roll depend on each other, and are found in a few rounds.
    fn pose_at(&self, target: Target, pitch: f64) -> HandPose {
        let mut pose = HandPose { pitch, ..REST }.at(target.position);
        let mut least_roll = LEAST_ROLL;
        for _ in 0..4 {
            let (sin, cos) = (target.heading + FRAC_PI_2 - pose.azimuth).sin_cos();
            pose.roll = least_roll + ((-sin * pitch.sin()).atan2(cos) - least_roll).rem_euclid(PI);
            // The later rounds keep to the first one's choice.
            least_roll = pose.roll - FRAC_PI_2;
            pose = pose.at(target.position - pose.rotation() * self.grasp_point(target.gap, GRASP_DEPTH));
        }
        pose
    }
}

pub(super) fn egg_height(grasp: &Grasp) -> f64 {
    grasp.position.z.max(MIN_EGG_HEIGHT)
}

fn on_ring(pose: HandPose) -> HandPose {
    HandPose { azimuth: pose.azimuth, roll: pose.roll, ..REST }
}

/// From rest down to a pose, where the jaws act, and back.
fn visit_floor(pose: HandPose, action: &[Step], posture: Posture) -> Vec<Step> {
    let down = [
        Step::Crouch(posture.max_crouch),
        Step::Move(HandPose { roll: pose.roll.midpoint(REST.roll), ..on_ring(pose) }),
        Step::Move(pose.raised(HOVER_HEIGHT)),
        Step::Settle,
        Step::Descend(HOVER_HEIGHT),
    ];
    let back = [
        Step::Settle,
        Step::Rise(HOVER_HEIGHT),
        Step::Move(HandPose { roll: REST.roll, ..on_ring(pose) }),
        Step::Shut,
        Step::Crouch(0.0),
        Step::Rest,
    ];
    [&down, action, &back].concat()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::body::{ArmKind, BaseKind, BodyConfig};

    #[test]
    fn on_each_base_it_reaches_the_floor_and_its_pockets() {
        for base in [BaseKind::LeKiwi, BaseKind::SpotMicro] {
            let config = BodyConfig::new(base, ArmKind::So101);
            let reach = config.mission_defaults().reach;
            assert_eq!(config.so101.check(reach, config.posture()), Ok(()), "{base:?}");
            assert_eq!(config.so101.check(0.5, config.posture()), Err(Unreachable::Egg), "{base:?}");
        }
    }

    #[test]
    fn it_aims_lower_at_a_large_egg_and_not_at_a_small_one() {
        let arm = BodyConfig::new(BaseKind::LeKiwi, ArmKind::So101).so101;
        let aimed_height = |z: f64| {
            let grasp = Grasp { position: Point::<()>::new(0.3, 0.0, z).into(), heading: 1.57, ..Grasp::default() };
            let steps = arm.pick(&grasp, EggWidth::TYPICAL, BodyPose::ORIGIN, Posture::default()).unwrap();
            let Step::Move(hover) = steps[3] else { panic!("{steps:?}") };
            hover.height - HOVER_HEIGHT + arm.origin().z + GRASP_DEPTH
        };
        for (seen, aimed) in [(0.018, 0.018), (0.021, 0.02), (0.025, 0.023)] {
            assert!((aimed_height(seen) - aimed).abs() < 1e-4, "{seen}: {}", aimed_height(seen));
        }
    }

    #[test]
    fn the_jaws_come_down_around_any_egg_and_square_to_its_long_axis() {
        let arm = BodyConfig::new(BaseKind::LeKiwi, ArmKind::So101).so101;
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..500 {
            let position = dvec3(rng.random_range(0.27..0.38), rng.random_range(-0.07..0.07), 0.022) - arm.origin();
            let target = Target { position, heading: rng.random_range(-PI..PI), gap: rng.random_range(0.05..0.09) };
            let pose = arm.pose_on_floor(target).unwrap_or_else(|| panic!("{position}"));
            let pose = forward_kinematics(&arm.angles_for(pose));
            let between_fingers = pose.position() + pose.rotation() * arm.grasp_point(target.gap, GRASP_DEPTH);
            assert!(between_fingers.distance(position) < 2e-4, "{between_fingers} and {position}");
            let long_axis = glam::DVec2::from_angle(target.heading).extend(0.0);
            assert!((pose.rotation() * DVec3::Z).dot(long_axis).abs() < 0.01, "{pose:?}");
        }
    }
}
